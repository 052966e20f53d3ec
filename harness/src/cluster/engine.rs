//! The container engine and kind, by their command lines.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::process::Command;
use tokio::time::timeout;

use crate::process::output_sparing_daemons;

/// kind's own way to choose.
pub const PROVIDER: &str = "KIND_EXPERIMENTAL_PROVIDER";
const ENGINES: [&str; 2] = ["docker", "podman"];
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(
        "no container engine works:\n  - {}\nInstall Docker or podman, and start it. {PROVIDER} chooses between them.",
        tried.join("\n  - ")
    )]
    Missing { tried: Vec<String> },
    #[error("{engine} has no image `{image}`; build it, or fetch it with `{engine} pull {image}`")]
    NoImage { engine: &'static str, image: String },
    #[error("`{command}` failed: {problem}")]
    Failed { command: String, problem: String },
}

#[derive(Debug, Clone)]
pub struct Engine {
    pub name: &'static str,
    program: PathBuf,
}

impl Engine {
    /// The first that answers.
    pub async fn find() -> Result<Self, EngineError> {
        let chosen = std::env::var(PROVIDER).unwrap_or_default();
        let mut tried = Vec::new();
        for name in ENGINES {
            if ENGINES.contains(&chosen.as_str()) && chosen != name {
                continue;
            }
            let Ok(program) = which::which(name) else {
                tried.push(format!("{name} is not on PATH"));
                continue;
            };
            let engine = Self { name, program };
            match timeout(PATIENCE, engine.run(&["ps", "--quiet"])).await {
                Ok(Ok(_)) => return Ok(engine),
                Ok(Err(error)) => tried.push(error.to_string()),
                Err(_) => tried.push(format!("`{name} ps` did not answer within a minute")),
            }
        }
        Err(EngineError::Missing { tried })
    }

    pub async fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<String, EngineError> {
        let mut command = Command::new(&self.program);
        command.args(arguments);
        output_of(command).await
    }

    pub async fn image_id(&self, image: &str) -> Result<String, EngineError> {
        self.run(&["image", "inspect", "--format", "{{.Id}}", "--", image])
            .await
    }

    /// The name that the engine has stored a local image under, which may have a longer prefix.
    pub async fn full_name(&self, image: &str) -> Result<String, EngineError> {
        let format = "{{range .RepoTags}}{{println .}}{{end}}";
        let inspect = ["image", "inspect", "--format", format, "--", image];
        let names = self.run(&inspect).await.map_err(|_| EngineError::NoImage {
            engine: self.name,
            image: image.to_owned(),
        })?;
        let latest = format!("{image}:latest");
        let is_meant = |name: &&str| name.ends_with(image) || name.ends_with(&latest);
        let name = names.lines().find(is_meant).or(names.lines().next());
        Ok(name
            .filter(|name| !name.is_empty())
            .unwrap_or(image)
            .to_owned())
    }
}

/// What a short command prints. It is killed if this is dropped or rollcheck dies, and never by the
/// terminal's Ctrl-C.
pub async fn output_of(command: Command) -> Result<String, EngineError> {
    let program = Path::new(command.as_std().get_program()).file_name();
    let words = program
        .into_iter()
        .chain(command.as_std().get_args().take(2));
    let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
    let name = words.join(" ");
    let problem = match output_sparing_daemons(command).await {
        Ok(output) if output.status.success() => {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        Ok(output) if output.stderr.is_empty() => output.status.to_string(),
        Ok(output) => String::from_utf8_lossy(&output.stderr).trim().to_owned(),
        Err(error) => error.to_string(),
    };
    Err(EngineError::Failed {
        command: name,
        problem,
    })
}
