//! A controller that the user starts, such as under a debugger.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::local::Running;
use super::{Controller, ControllerError, Executable, Instance};
use crate::process::shell_line;

/// A kubeconfig at a path that stays the same, for an editor's launch settings. It goes with the run.
pub struct Invitation(PathBuf);

impl Invitation {
    fn write(path: &Path, kubeconfig: &str) -> io::Result<Self> {
        // A killed run may have left one, and a new file is sure to be private.
        let _ = std::fs::remove_file(path);
        let mut file = OpenOptions::new()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(path)?;
        let invitation = Self(std::path::absolute(path)?);
        file.write_all(kubeconfig.as_bytes())?;
        Ok(invitation)
    }
}

impl Drop for Invitation {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

impl Controller {
    /// Says how to start it, and waits until it is at work, however long that takes.
    pub async fn await_user(
        &mut self,
        kubeconfig: &Path,
        tell: impl Fn(&str),
    ) -> Result<(), ControllerError> {
        self.start_children().await?;
        let session = self.admit(self.actor)?;
        let invitation = Invitation::write(kubeconfig, &self.proxy.kubeconfig(&session))?;
        let job = self.launch.job(None, &invitation.0)?;
        let program = match self.launch.executable()? {
            Executable::File(path) => path.display().to_string(),
            Executable::Image(_, image) => image.name,
        };
        let variables = [("KUBECONFIG".to_owned(), invitation.0.display().to_string())];
        let variables = variables.into_iter().chain(job.environment);
        let variables = variables.map(|(name, value)| format!("{name}={} ", shell_line([value])));
        let command =
            variables.collect::<String>() + &shell_line([program].into_iter().chain(job.arguments));
        tell(&format!(
            "Start the controller now, with these variables and arguments:\n\n  {command}\n"
        ));
        session.has_called().await;
        let running = Running {
            actor: self.actor,
            instance: Instance::ByHand(invitation),
            session,
            started: Instant::now(),
            log: Arc::clone(&self.log),
        };
        // It may stand at a breakpoint on its way up.
        self.readiness.patience = Duration::from_hours(24);
        self.until_ready(&running).await?;
        self.running = Some(running);
        Ok(())
    }
}
