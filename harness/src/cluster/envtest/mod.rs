//! A throwaway control plane on loopback: etcd, an API server and a few system controllers. It has
//! no nodes.

mod commands;
mod files;
mod options;

#[cfg(test)]
mod tests;

use std::convert::identity;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures::future::select_all;
use futures::{StreamExt, stream};
use tokio::process::Command;
use tokio::time::sleep;

pub use self::commands::manager_arguments;
use self::options::Options;

use super::program::Program;
use super::{Api, ApiError, Binaries, ReservedPort};
use crate::process::ScratchDir;

/// Why a control plane did not start, or did not last.
#[derive(Debug, thiserror::Error)]
pub enum ClusterError {
    #[error("{name} is `{value}`: set it to a duration such as 90s or 2m")]
    BadDuration { name: &'static str, value: String },
    #[error("could not prepare the control plane's {what}: {source}")]
    Prepare {
        what: &'static str,
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    #[error("could not run {}: {source}; check that it is a program for this machine", path.display())]
    Spawn { path: PathBuf, source: io::Error },
    #[error(
        "{program} stopped unexpectedly ({status}). Its last output:\n{output}\n\
         Set KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT=true to see all of it."
    )]
    Exited {
        program: &'static str,
        status: String,
        output: String,
    },
    #[error(
        "{program} was not ready after {}: {waiting_for}. Its last output:\n{output}\n\
         On a slow machine, raise KUBEBUILDER_CONTROLPLANE_START_TIMEOUT.",
        humantime::format_duration(*timeout)
    )]
    NotReady {
        program: &'static str,
        timeout: Duration,
        waiting_for: String,
        output: String,
    },
}

impl ClusterError {
    fn preparing<E: std::error::Error + Send + Sync + 'static>(
        what: &'static str,
    ) -> impl FnOnce(E) -> Self {
        move |source| Self::Prepare {
            what,
            source: Box::new(source),
        }
    }
}

/// Where the API server serves watches from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Watching {
    #[default]
    Cache,
    /// Slower, but a watch can always resume. A kind's cache forgets its past when its CRD's spec
    /// changes, or when its conversion webhook fails once.
    Storage,
}

/// A running control plane. Dropping it kills its programs and removes its data.
pub struct Envtest {
    api: Api,
    binaries: Binaries,
    options: Options,
    /// In the order they started. Declared before `folder`, so that they die before it goes.
    programs: Vec<Program>,
    folder: ScratchDir,
}

impl Envtest {
    /// Starts etcd and the API server, and waits until they are ready and the `default` namespace
    /// exists.
    pub async fn start(binaries: &Binaries, watching: Watching) -> Result<Self, ClusterError> {
        let options = Options::read(|name| std::env::var(name).ok())?;
        Self::start_with(
            binaries,
            Options {
                watching,
                ..options
            },
        )
        .await
    }

    async fn start_with(binaries: &Binaries, options: Options) -> Result<Self, ClusterError> {
        let folder = ScratchDir::new().map_err(ClusterError::preparing("temporary folder"))?;
        let port = ReservedPort::new().map_err(ClusterError::preparing("port"))?;
        let config = files::write(folder.path(), port.number)?;
        let api = Api::new(&config).map_err(ClusterError::preparing("client"))?;
        let timeout = options.start_timeout;
        let mut cluster = Self {
            api,
            binaries: binaries.clone(),
            options,
            programs: Vec::new(),
            folder,
        };

        cluster.spawn(
            "etcd",
            commands::etcd(&binaries.etcd, cluster.folder.path()),
        )?;
        let mut waiting_for = String::new();
        let booted =
            tokio::time::timeout(timeout, cluster.boot(port.number, &mut waiting_for)).await;
        if let Ok(outcome) = booted {
            return outcome.map(|()| cluster);
        }
        let latest = &cluster.programs[cluster.programs.len() - 1];
        Err(ClusterError::NotReady {
            program: latest.name,
            timeout,
            waiting_for,
            output: latest.last_output(),
        })
    }

    /// Takes a starting etcd to a ready API server, and keeps `waiting_for` current for the
    /// timeout's message.
    async fn boot(&mut self, port: u16, waiting_for: &mut String) -> Result<(), ClusterError> {
        // An API server that finds no etcd waits a second before it tries again.
        "its socket has not appeared".clone_into(waiting_for);
        let socket = self.folder.path().join(commands::ETCD_SOCKET);
        self.unless_dead(async {
            while !socket.exists() {
                sleep(Duration::from_millis(2)).await;
            }
        })
        .await?;

        let mut command = commands::api_server(&self.binaries.api_server, self.folder.path(), port);
        if self.options.watching == Watching::Storage {
            command.args(["--watch-cache=false", "--etcd-compaction-interval=0"]);
        }
        self.spawn("kube-apiserver", command)?;
        "it has not answered".clone_into(waiting_for);
        self.unless_dead(async {
            for path in ["/readyz", "/api/v1/namespaces/default"] {
                while let Some(problem) = problem_with(&self.api, path).await {
                    *waiting_for = problem;
                    sleep(Duration::from_millis(20)).await;
                }
            }
        })
        .await
    }

    async fn unless_dead(&self, work: impl Future<Output = ()>) -> Result<(), ClusterError> {
        tokio::select! {
            () = work => Ok(()),
            error = self.died() => Err(error),
        }
    }

    fn spawn(&mut self, name: &'static str, command: Command) -> Result<(), ClusterError> {
        let path = command.as_std().get_program().into();
        let program = Program::spawn(name, command, self.options.attach_output)
            .map_err(|source| ClusterError::Spawn { path, source })?;
        self.programs.push(program);
        Ok(())
    }

    /// Starts garbage collection, namespace deletion, quotas, disruption budgets and claim
    /// protection, without waiting for them. Install CRDs first: the collector looks for new kinds
    /// only every 30 s.
    ///
    /// Does nothing if they run already, or there is no kube-controller-manager.
    pub fn start_system_controllers(&mut self) -> Result<(), ClusterError> {
        let name = "kube-controller-manager";
        match &self.binaries.controller_manager {
            Some(path) if self.programs.iter().all(|program| program.name != name) => {
                let command =
                    commands::system_controllers(path, self.folder.path(), self.binaries.version);
                self.spawn(name, command)
            }
            _ => Ok(()),
        }
    }

    /// The arguments that run those from an image instead, with their kubeconfig at `path`.
    pub fn system_arguments(&self, path: &std::path::Path) -> Vec<String> {
        commands::system_arguments(path, self.binaries.version)
    }

    /// An administrator's.
    pub fn kubeconfig(&self) -> Result<String, ClusterError> {
        let path = self.folder.path().join(files::KUBECONFIG);
        std::fs::read_to_string(path).map_err(ClusterError::preparing("kubeconfig"))
    }

    pub fn api(&self) -> &Api {
        &self.api
    }

    /// Resolves if any program of the control plane exits or is suspended. Cancel-safe.
    pub async fn died(&self) -> ClusterError {
        let exits = self
            .programs
            .iter()
            .map(|program| Box::pin(program.ceased()));
        let (status, index, _) = select_all(exits).await;
        let program = &self.programs[index];
        ClusterError::Exited {
            program: program.name,
            status,
            output: program.last_output(),
        }
    }

    /// Kills the programs, after the grace in `KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT` if that is
    /// set.
    pub async fn stop(self) {
        let grace = self.options.stop_grace;
        let stops = self
            .programs
            .iter()
            .rev()
            .map(|program| program.stop(grace));
        // To end gracefully, each needs those that started before it.
        let at_once = (!grace.is_zero()).then_some(1);
        stream::iter(stops)
            .for_each_concurrent(at_once, identity)
            .await;
    }
}

/// Why a GET of `path` does not succeed yet.
async fn problem_with(api: &Api, path: &str) -> Option<String> {
    match api.get(path).await {
        // A green /readyz is plain text.
        Ok(_) | Err(ApiError::NotJson { .. }) => None,
        Err(ApiError::Status { code, message, .. }) => {
            let failing: Vec<_> = message
                .lines()
                .filter(|line| !line.starts_with("[+]"))
                .collect();
            Some(format!("{path} answers {code} ({})", failing.join("; ")))
        }
        Err(error) => Some(error.to_string()),
    }
}
