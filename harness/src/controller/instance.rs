//! One start of a program on this machine: as a process, or in a container.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use tokio::process::Command;

use super::ControllerError;
use super::by_hand::Invitation;
use crate::cluster::{Container, Containers, Image, Job, KUBECONFIG_IN_CONTAINER};
use crate::history::Actor;
use crate::process::{Process, ScratchDir};

#[derive(Clone)]
pub enum Executable {
    File(PathBuf),
    Image(Arc<Containers>, Image),
}

pub enum Instance {
    Process(
        Process,
        #[expect(dead_code, reason = "it goes with the process")] ScratchDir,
    ),
    Container(Box<Container>),
    ByHand(#[expect(dead_code, reason = "it goes with the run")] Invitation),
}

impl Executable {
    pub fn is_image(&self) -> bool {
        matches!(self, Self::Image(..))
    }

    /// `job` is given the kubeconfig's path, as the program sees it.
    pub async fn start(
        &self,
        actor: Actor,
        kubeconfig: &str,
        job: impl FnOnce(&Path) -> Result<Job, ControllerError>,
        on_line: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Instance, ControllerError> {
        let program = match self {
            Self::File(program) => program,
            Self::Image(containers, image) => {
                let job = job(Path::new(KUBECONFIG_IN_CONTAINER))?;
                let container = containers.start(image, job, kubeconfig, on_line).await?;
                return Ok(Instance::Container(container.into()));
            }
        };
        let folder = ScratchDir::new()?;
        let (home, path) = (folder.path().join("home"), folder.path().join("kubeconfig"));
        std::fs::create_dir(&home)?;
        std::fs::write(&path, kubeconfig)?;
        let (job, mut command) = (job(&path)?, Command::new(program));
        command.env_clear();
        command.envs(std::env::vars_os().filter(|(name, _)| !leads_elsewhere(name)));
        command.env("HOME", home).env("KUBECONFIG", path);
        command.args(job.arguments).envs(job.environment);
        let process =
            Process::spawn(command, on_line).map_err(|source| ControllerError::Spawn {
                actor,
                program: program.clone(),
                source,
            })?;
        Ok(Instance::Process(process, folder))
    }
}

impl Instance {
    /// Its status, or else why that can't be told. Cancel-safe.
    pub async fn exited(&self) -> Result<String, String> {
        match self {
            Self::Process(process, _) => Ok(process.ceased().await),
            Self::Container(container) => container.exited().await,
            Self::ByHand(_) => std::future::pending().await,
        }
    }

    pub async fn stop(self, grace: Duration) {
        match self {
            Self::Process(ref process, _) => drop(process.stop(grace).await),
            Self::Container(container) => container.stop(grace).await,
            Self::ByHand(_) => {}
        }
    }
}

/// Variables by which a client could find another cluster, or a route around loopback.
fn leads_elsewhere(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    name.starts_with("KUBERNETES_") || name.starts_with("XDG_") || name.ends_with("_PROXY")
}
