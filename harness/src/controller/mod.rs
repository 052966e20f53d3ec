//! The controller under test, as a process that can be started, stopped and killed.

mod launch;
mod log;

use std::future::pending;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::process::Command;
use tokio::time::{Instant, timeout};

pub use launch::{Launch, NO_CONTROLLER_MANAGER};
pub use log::Log;

use crate::history::{Actor, Redactor};
use crate::process::{Process, ScratchDir};
use crate::proxy::{Proxy, ProxyError, Session};
use crate::spec::{EvalError, Signal};

const LAST_LINES: usize = 20;

#[derive(Debug, thiserror::Error)]
pub enum ControllerError {
    #[error("could not prepare the controller's folder: {0}")]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error("the profile's `controller` is wrong: {0}")]
    Profile(#[from] EvalError),
    #[error("the profile's `children` can't run: {NO_CONTROLLER_MANAGER}")]
    NoChildren,
    #[error("could not run {}: {source}; build the controller, or name it with --controller-bin", program.display())]
    Spawn { program: PathBuf, source: io::Error },
    #[error("{0}")]
    Exited(Exit),
    #[error(
        "the controller did not call the API within {}. It must use the kubeconfig that KUBECONFIG \
         names; if it is just slow, raise --timeout-scale. {output}",
        humantime::format_duration(*waited)
    )]
    Silent { waited: Duration, output: String },
}

/// The end of a process that nobody had asked to end.
#[derive(Debug, Clone)]
pub struct Exit {
    pub actor: Actor,
    pub status: String,
    pub output: String,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} exited ({}). {}",
            self.actor, self.status, self.output
        )
    }
}

struct Running {
    actor: Actor,
    process: Process,
    session: Arc<Session>,
    started: Instant,
    log: Arc<Log>,
    _folder: ScratchDir,
}

impl Running {
    async fn exited(&self) -> Exit {
        let status = self.process.exited().await.to_string();
        Exit {
            actor: self.actor,
            status,
            output: self.last_output(),
        }
    }

    fn last_output(&self) -> String {
        let lines = self.log.since(self.started, LAST_LINES, |_| true);
        if lines.is_empty() {
            return "It printed nothing.".to_owned();
        }
        lines
            .iter()
            .fold("Its last output:".to_owned(), |text, (_, line)| {
                text + "\n  " + line
            })
    }
}

pub struct Controller {
    launch: Launch,
    proxy: Arc<Proxy>,
    redactor: Arc<Mutex<Redactor>>,
    log: Arc<Log>,
    /// The workload's resource. A controller is ready once it watches that.
    watched: String,
    patience: Duration,
    running: Option<Running>,
    children: Option<Running>,
}

impl Controller {
    pub fn new(
        launch: Launch,
        proxy: Arc<Proxy>,
        redactor: Arc<Mutex<Redactor>>,
        watched: String,
        patience: Duration,
    ) -> Self {
        Self {
            launch,
            proxy,
            redactor,
            log: Arc::default(),
            watched,
            patience,
            running: None,
            children: None,
        }
    }

    pub fn log(&self) -> Arc<Log> {
        Arc::clone(&self.log)
    }

    pub fn session(&self) -> Option<&Session> {
        self.running.as_ref().map(|running| &*running.session)
    }

    /// Starts it unless it runs, and waits until it is at work.
    pub async fn start(&mut self) -> Result<(), ControllerError> {
        if self.children.is_none() && !self.launch.spec.children.is_empty() {
            let command = |home: &Path, config: &Path| {
                self.launch
                    .children(home, config)
                    .ok_or(ControllerError::NoChildren)
            };
            self.children = Some(self.spawn(Actor::Child, Arc::default(), command)?);
        }
        if self.running.is_some() {
            return Ok(());
        }
        let running = self.spawn(Actor::Controller, self.log(), |home, config| {
            Ok(self.launch.controller(home, config)?)
        })?;
        let ready = async {
            let called = timeout(self.patience, running.session.has_called()).await;
            // One that polls, or looks at the wrong thing, is left for the scenarios to judge.
            if called.is_ok() {
                let _ = timeout(self.patience, running.session.is_watching(&self.watched)).await;
            }
            called
        };
        tokio::select! {
            exit = running.exited() => return Err(ControllerError::Exited(exit)),
            called = ready => called.map_err(|_| ControllerError::Silent { waited: self.patience, output: running.last_output() })?,
        }
        self.running = Some(running);
        Ok(())
    }

    fn spawn(
        &self,
        actor: Actor,
        log: Arc<Log>,
        command: impl FnOnce(&Path, &Path) -> Result<Command, ControllerError>,
    ) -> Result<Running, ControllerError> {
        let (folder, session) = (ScratchDir::new()?, self.proxy.admit(actor)?);
        self.redactor.lock().learn(&session.token);
        let (home, kubeconfig) = (folder.path().join("home"), folder.path().join("kubeconfig"));
        std::fs::create_dir(&home)?;
        std::fs::write(&kubeconfig, self.proxy.kubeconfig(&session))?;
        let command = command(&home, &kubeconfig)?;
        let program = command.as_std().get_program().into();
        let (started, sink) = (Instant::now(), Arc::clone(&log));
        let process = Process::spawn(command, move |line| sink.push(line));
        let process = process.map_err(|source| ControllerError::Spawn { program, source })?;
        Ok(Running {
            actor,
            process,
            session,
            started,
            log,
            _folder: folder,
        })
    }

    /// Stops it as a kubelet would: one that outstays SIGTERM is killed.
    pub async fn stop(&mut self, signal: Signal) {
        if let Some(running) = self.running.take() {
            let grace = if signal == Signal::Term {
                self.patience
            } else {
                Duration::ZERO
            };
            running.process.stop(grace).await;
            self.proxy.revoke(&running.session).await;
        }
    }

    /// Resolves if it, or a child controller, ends unasked. Cancel-safe.
    pub async fn exited(&self) -> Exit {
        async fn of(running: Option<&Running>) -> Exit {
            match running {
                Some(running) => running.exited().await,
                None => pending().await,
            }
        }
        tokio::select! {
            exit = of(self.running.as_ref()) => exit,
            exit = of(self.children.as_ref()) => exit,
        }
    }
}
