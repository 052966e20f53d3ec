//! The controller under test, as a process that can be started, stopped and killed.

mod account;
mod conversion;
mod install;
mod launch;
mod log;
mod metrics;
mod webhooks;

use std::future::pending;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::process::Command;
use tokio::time::{Instant, timeout};

pub use account::sign_in;
pub use install::{install, register, warm_up};
pub use launch::{Launch, NO_CONTROLLER_MANAGER};
pub use log::Log;
pub use metrics::scrape;
pub use webhooks::Probe;

use crate::cluster::Api;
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
    #[error(
        "could not run {}: {source}; build the controller{}",
        program.display(),
        if *actor == Actor::Controller { ", or name it with --controller-bin" } else { "" }
    )]
    Spawn {
        actor: Actor,
        program: PathBuf,
        source: io::Error,
    },
    #[error("could not make the webhook's certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("`{0}` in the profile's `controller` is no port; give a number, or `${{ports.NAME}}`")]
    Port(String),
    #[error(
        "the profile installs webhooks, but does not say where they listen; add `controller.webhooks.port`"
    )]
    NoWebhookPort,
    #[error("could not install {what}: {problem}")]
    Install { what: String, problem: String },
    #[error("the controller's webhooks do not answer: {problem}. {output}")]
    Admission { problem: String, output: String },
    #[error("the child `{name}` did not start: {source}")]
    Child { name: String, source: Box<Self> },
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

/// How to tell that a controller is at work.
pub struct Readiness {
    pub api: Api,
    /// The workload's resource, which it must watch.
    pub watched: String,
    pub probe: Probe,
    pub patience: Duration,
}

pub struct Controller {
    actor: Actor,
    launch: Launch,
    proxy: Arc<Proxy>,
    redactor: Arc<Mutex<Redactor>>,
    readiness: Readiness,
    log: Arc<Log>,
    mode: Option<String>,
    running: Option<Running>,
    /// kube-controller-manager.
    children: Option<Running>,
    /// The controllers of other profiles.
    adopted: Vec<Self>,
}

impl Controller {
    pub fn new(
        launch: Launch,
        proxy: Arc<Proxy>,
        redactor: Arc<Mutex<Redactor>>,
        readiness: Readiness,
    ) -> Self {
        Self {
            actor: Actor::Controller,
            launch,
            proxy,
            redactor,
            readiness,
            log: Arc::default(),
            mode: None,
            running: None,
            children: None,
            adopted: Vec::new(),
        }
    }

    /// Starts it as one that is relied on, and never faulted or killed.
    pub async fn start_as_child(mut self, name: &str) -> Result<Self, ControllerError> {
        self.actor = Actor::Child;
        let started = self.start(None).await;
        started.map_err(|error| ControllerError::Child {
            name: name.to_owned(),
            source: Box::new(error),
        })?;
        Ok(self)
    }

    /// Keeps children for as long as this one lasts.
    pub fn adopt(&mut self, children: Vec<Self>) {
        self.adopted = children;
    }

    pub fn log(&self) -> Arc<Log> {
        Arc::clone(&self.log)
    }

    pub fn session(&self) -> Option<&Session> {
        self.running.as_ref().map(|running| &*running.session)
    }

    /// Starts it unless it runs in that mode, and waits until it is at work.
    pub async fn start(&mut self, mode: Option<&str>) -> Result<(), ControllerError> {
        if self.children.is_none() && !self.launch.spec.kubernetes_children().is_empty() {
            let command = |home: &Path, config: &Path| {
                self.launch
                    .children(home, config)
                    .ok_or(ControllerError::NoChildren)
            };
            self.children = Some(self.spawn(Actor::Child, Arc::default(), command)?);
        }
        if self.mode.as_deref() != mode {
            self.stop(Signal::Kill).await;
            self.mode = mode.map(str::to_owned);
        }
        if self.running.is_some() {
            return Ok(());
        }
        let running = self.spawn(self.actor, self.log(), |home, config| {
            Ok(self.launch.controller(mode, home, config)?)
        })?;
        tokio::select! {
            exit = running.exited() => return Err(ControllerError::Exited(exit)),
            ready = self.until_ready(&running) => ready?,
        }
        self.running = Some(running);
        Ok(())
    }

    async fn until_ready(&self, running: &Running) -> Result<(), ControllerError> {
        let Readiness {
            api,
            watched,
            probe,
            patience,
        } = &self.readiness;
        let called = timeout(*patience, running.session.has_called()).await;
        called.map_err(|_| ControllerError::Silent {
            waited: *patience,
            output: running.last_output(),
        })?;
        // One that polls, or looks at the wrong thing, is left for the scenarios to judge.
        let _ = timeout(*patience, running.session.is_watching(watched)).await;
        let Some(address) = self.launch.webhook_address()? else {
            return Ok(());
        };
        let answered = webhooks::until_answering(api, address, probe, *patience).await;
        answered.map_err(|problem| ControllerError::Admission {
            problem,
            output: running.last_output(),
        })?;
        if self.launch.ca_pem.is_none() {
            webhooks::copy_configurations(api, address).await?;
        }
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
        let process = process.map_err(|source| ControllerError::Spawn {
            actor,
            program,
            source,
        })?;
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
                self.readiness.patience
            } else {
                Duration::ZERO
            };
            running.process.stop(grace).await;
            self.proxy.revoke(&running.session).await;
        }
    }

    /// Resolves if it, or a child controller, ends unasked. Cancel-safe.
    pub async fn exited(&self) -> Exit {
        let family = self.adopted.iter().chain([self]);
        let all = family.flat_map(|one| one.running.iter().chain(&one.children));
        let mut exits: FuturesUnordered<_> = all.map(Running::exited).collect();
        match exits.next().await {
            Some(exit) => exit,
            None => pending().await,
        }
    }
}
