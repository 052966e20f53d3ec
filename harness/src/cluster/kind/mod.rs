//! A cluster whose nodes are containers, made by kind. It has a kubeconfig of its own.

mod control_plane;

use std::ffi::OsStr;
use std::fmt::Write;
use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::process::Command;

use super::binaries::{BinariesError, find_kind};
use super::engine::{Engine, EngineError, PROVIDER, output_of};
use super::{Context, Relay, Version};
use crate::process::{Guard, Process, ScratchDir};

const ONE_NODE: &str = include_str!("../../../../kind/one.yaml");
const SEVERAL_NODES: &str = include_str!("../../../../kind/several.yaml");
/// The name of the cluster that `--keep` leaves.
pub const KEPT: &str = "rollcheck";
/// kind edits a kubeconfig even to delete. Twice, because a node may be starting at that moment.
const DELETE: &str = r#"d=$(mktemp -d); for pause in 1 0; do
    KIND_EXPERIMENTAL_PROVIDER=$3 "$1" delete cluster --name "$2" --kubeconfig "$d/config"; sleep $pause
done; rm -rf "$d""#;

#[derive(Debug, thiserror::Error)]
pub enum KindError {
    #[error(transparent)]
    Engine(#[from] EngineError),
    #[error(transparent)]
    Binaries(#[from] BinariesError),
    #[error("could not prepare kind's files: {0}")]
    Files(#[from] io::Error),
    #[error(
        "there is no node image `{0}` here, and it could not be pulled; name another with \
         --node-image. Without a registry, build one with rollcheck's kind/offline-image/build"
    )]
    NoNodeImage(String),
    #[error("kind could not create the cluster; check --kind-config and --node-image. It said:{0}")]
    Create(String),
    #[error("another run is using the kind cluster `{KEPT}`; wait for it, or leave out --keep")]
    Busy,
    #[error("{0}")]
    Other(String),
}

#[derive(Debug, Clone)]
pub struct KindOptions {
    /// The text of the user's own config.
    pub config: Option<String>,
    pub node_image: Option<String>,
    pub keep: bool,
}

/// Dropping it deletes the cluster, unless that is kept. So does rollcheck's death.
pub struct Kind {
    pub name: String,
    pub engine: Engine,
    program: PathBuf,
    relays: Vec<Relay>,
    guard: Option<Guard>,
    folder: ScratchDir,
    /// Keeps two runs from making the kept cluster at once, where the loser would delete it.
    _lock: Option<File>,
}

fn lock() -> Result<File, KindError> {
    let user = rustix::process::getuid().as_raw();
    let path = std::env::temp_dir().join(format!("rollcheck-kind-{user}.lock"));
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(KindError::Busy),
        _ => Ok(file),
    }
}

impl Kind {
    /// Makes nothing yet.
    pub async fn new(
        name: String,
        engine: Engine,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Self, KindError> {
        Ok(Self {
            _lock: (name == KEPT).then(lock).transpose()?,
            name,
            engine,
            program: find_kind(progress).await?,
            relays: Vec::new(),
            guard: None,
            folder: ScratchDir::new()?,
        })
    }

    fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(words).args(["--name", &self.name]);
        command.env(PROVIDER, self.engine.name);
        command.env("KUBECONFIG", self.folder.path().join("kubeconfig"));
        command
    }

    async fn nodes(&self) -> Result<Vec<String>, KindError> {
        let names = output_of(self.command(&["get", "nodes"])).await?;
        Ok(names.lines().map(str::to_owned).collect())
    }

    pub async fn exists(&self) -> Result<bool, KindError> {
        Ok(!self.nodes().await?.is_empty())
    }

    /// Even one that failed is left standing until this is dropped, for its logs.
    pub async fn create(
        &mut self,
        options: &KindOptions,
        version: Version,
        needs_several_nodes: bool,
    ) -> Result<(), KindError> {
        let arguments = [
            self.program.as_os_str(),
            self.name.as_ref(),
            self.engine.name.as_ref(),
        ];
        self.guard = Some(Guard::with_environment(DELETE, &arguments)?);
        let own = if needs_several_nodes {
            SEVERAL_NODES
        } else {
            ONE_NODE
        };
        let config = self.folder.path().join("kind.yaml");
        std::fs::write(&config, options.config.as_deref().unwrap_or(own))?;
        let stock = format!("kindest/node:v{version}");
        let image = options.node_image.as_ref().unwrap_or(&stock);
        let mut command = self.command(&["create", "cluster", "--retain", "--image", image]);
        command.arg("--config").arg(config);
        // kubeadm's reason comes far above the end of its stack trace.
        let errors = Arc::new(Mutex::new(String::new()));
        let sink = Arc::clone(&errors);
        let process = Process::spawn(command, move |line| {
            if line.to_lowercase().starts_with("error") {
                let _ = write!(sink.lock(), "\n  {line}");
            }
        })?;
        if process.exited().await.success() {
            return Ok(());
        }
        let output = errors.lock().clone();
        Err(if output.contains("failed to pull image") {
            KindError::NoNodeImage(image.clone())
        } else {
            KindError::Create(output)
        })
    }

    /// From now on it outlasts rollcheck.
    pub fn keep(&mut self) {
        if let Some(guard) = self.guard.take() {
            guard.dismiss();
        }
    }

    pub async fn delete(mut self) -> Result<(), KindError> {
        output_of(self.command(&["delete", "cluster"])).await?;
        self.keep();
        Ok(())
    }

    pub fn is_kept(&self) -> bool {
        self.guard.is_none()
    }

    pub async fn context(&self) -> Result<Context, KindError> {
        let text = output_of(self.command(&["get", "kubeconfig"])).await?;
        Context::parse(format!("kind-{}", self.name), &text).map_err(KindError::Other)
    }

    /// `archive` is in the format of `docker save`.
    pub async fn load(&self, archive: &[u8]) -> Result<(), KindError> {
        let path = self.folder.path().join("images.tar");
        std::fs::write(&path, archive)?;
        self.load_file(&path).await
    }

    /// Copies one of the engine's images to every node.
    pub async fn load_image(&self, image: &str) -> Result<(), KindError> {
        let path = self.folder.path().join("controller.tar");
        let save: [&OsStr; 4] = [
            "save".as_ref(),
            "-o".as_ref(),
            path.as_ref(),
            image.as_ref(),
        ];
        self.engine.run(&save).await?;
        self.load_file(&path).await
    }

    async fn load_file(&self, path: &Path) -> Result<(), KindError> {
        let mut command = self.command(&["load", "image-archive"]);
        command.arg(path);
        output_of(command).await?;
        Ok(std::fs::remove_file(path)?)
    }

    /// Says whether there was a node to take any from.
    pub async fn export_logs(&self, folder: &Path) -> Result<bool, KindError> {
        if !self.exists().await? {
            return Ok(false);
        }
        let mut command = self.command(&["export", "logs"]);
        command.arg(folder);
        match output_of(command).await {
            // It goes on past a node that gives it only some.
            Err(error) if !folder.is_dir() => Err(error.into()),
            _ => Ok(true),
        }
    }
}
