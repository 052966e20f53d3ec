//! The controller under test, as a process that can be started, stopped and killed.

mod account;
mod buildinfo;
mod by_hand;
mod canary;
mod conversion;
mod deployed;
mod identify;
mod install;
mod instance;
mod launch;
mod log;
mod metrics;
mod releases;
mod subject;
mod webhooks;

use std::future::pending;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

pub use account::sign_in;
pub use deployed::Deployed;
pub use identify::identify;
pub use install::{install, register, supply_secrets, warm_up};
pub use instance::{Executable, Instance};
pub use launch::{Launch, NO_CONTROLLER_MANAGER, Reach};
pub use log::Log;
pub use metrics::Metrics;
pub use releases::Manifests;
pub use subject::{Own, Subject};
pub use webhooks::Probe;

use crate::cluster::{ContainerError, Job};
use crate::history::{Actor, Redactor};
use crate::proxy::{Proxy, ProxyError, Session};
use crate::spec::{EvalError, PREVIOUS, Signal};
use crate::tenant::Tenant;

#[derive(Debug, thiserror::Error)]
pub enum ControllerError {
    #[error("could not prepare the controller's folder: {0}")]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Container(#[from] ContainerError),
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
    #[error("could not listen on --host-address {0}: {1}; give an address of this machine")]
    HostAddress(std::net::Ipv4Addr, io::Error),
    #[error("the controller's pod: {0}")]
    Pod(String),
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
    instance: Instance,
    session: Arc<Session>,
    started: Instant,
    log: Arc<Log>,
}

impl Running {
    async fn exited(&self) -> Exit {
        let status = self.instance.exited().await;
        Exit {
            actor: self.actor,
            status,
            output: self.last_output(),
        }
    }

    fn last_output(&self) -> String {
        self.log.last_output(self.started)
    }
}

/// How to tell that a controller is at work.
pub struct Readiness {
    pub tenant: Arc<Tenant>,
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
    pub releases: Option<Manifests>,
    running: Option<Running>,
    /// kube-controller-manager.
    children: Option<Running>,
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
            releases: None,
            running: None,
            children: None,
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

    pub fn log(&self) -> Arc<Log> {
        Arc::clone(&self.log)
    }

    pub fn session(&self) -> Option<&Session> {
        self.running.as_ref().map(|running| &*running.session)
    }

    async fn start_children(&mut self) -> Result<(), ControllerError> {
        if self.children.is_none() && !self.launch.spec.kubernetes_children().is_empty() {
            let manager = self.launch.controller_manager.as_ref();
            let manager = manager.ok_or(ControllerError::NoChildren)?;
            let job = |kubeconfig: &Path| Ok(self.launch.childrens_job(kubeconfig));
            self.children = Some(
                self.spawn(Actor::Child, Arc::default(), manager, job)
                    .await?,
            );
        }
        Ok(())
    }

    /// Starts it unless it runs in that mode, and waits until it is at work.
    pub async fn start(&mut self, mode: Option<&str>) -> Result<(), ControllerError> {
        self.start_children().await?;
        if self.mode.as_deref() != mode {
            self.stop(Signal::Kill).await;
            let was_previous = self.mode.as_deref() == Some(PREVIOUS);
            self.mode = mode.map(str::to_owned);
            let due = match &self.releases {
                Some(releases) if mode == Some(PREVIOUS) => Some(&releases.previous),
                Some(releases) if was_previous => Some(&releases.present),
                _ => None,
            };
            if let Some(manifests) = due {
                releases::switch(&self.readiness.tenant, manifests, &self.launch).await?;
            }
        }
        if self.running.is_some() {
            return Ok(());
        }
        let executable = match self.launch.previous(mode) {
            Some((program, _)) => Executable::File(program.clone()),
            None => self.launch.executable()?,
        };
        let job = |kubeconfig: &Path| self.launch.job(mode, kubeconfig);
        let running = self.spawn(self.actor, self.log(), &executable, job).await?;
        tokio::select! {
            exit = running.exited() => return Err(ControllerError::Exited(exit)),
            ready = self.until_ready(&running) => ready?,
        }
        self.running = Some(running);
        Ok(())
    }

    async fn until_ready(&self, running: &Running) -> Result<(), ControllerError> {
        let Readiness {
            tenant,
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
        let answered = webhooks::until_answering(tenant, Some(address), probe, *patience).await;
        answered.map_err(|problem| ControllerError::Admission {
            problem,
            output: running.last_output(),
        })?;
        if self.launch.ca_pem.is_none() {
            webhooks::copy_configurations(tenant).await?;
        }
        Ok(())
    }

    fn admit(&self, actor: Actor) -> Result<Arc<Session>, ProxyError> {
        let session = self.proxy.admit(actor)?;
        self.redactor.lock().learn(&session.token);
        Ok(session)
    }

    async fn spawn(
        &self,
        actor: Actor,
        log: Arc<Log>,
        executable: &Executable,
        job: impl FnOnce(&Path) -> Result<Job, ControllerError>,
    ) -> Result<Running, ControllerError> {
        let session = self.admit(actor)?;
        let (kubeconfig, started, sink) = (
            self.proxy.kubeconfig(&session),
            Instant::now(),
            Arc::clone(&log),
        );
        let instance = executable.start(actor, &kubeconfig, job, move |line| sink.push(line));
        let instance = instance.await.map_err(|error| match error {
            ControllerError::Container(ContainerError::ExitedAtOnce) => {
                ControllerError::Exited(Exit {
                    actor,
                    status: "at once".to_owned(),
                    output: log.last_output(started),
                })
            }
            other => other,
        })?;
        Ok(Running {
            actor,
            instance,
            session,
            started,
            log,
        })
    }

    /// Stops it as a kubelet would: one that outstays SIGTERM is killed. One that the user has
    /// started stays.
    pub async fn stop(&mut self, signal: Signal) {
        let is_ours = |running: &mut Running| !matches!(running.instance, Instance::ByHand(_));
        if let Some(running) = self.running.take_if(is_ours) {
            let grace = if signal == Signal::Term {
                self.readiness.patience
            } else {
                Duration::ZERO
            };
            running.instance.stop(grace).await;
            self.proxy.revoke(&running.session).await;
        }
    }

    /// Resolves if it, or its kube-controller-manager, ends unasked. Cancel-safe.
    pub async fn exited(&self) -> Exit {
        let all = self.running.iter().chain(&self.children);
        let mut exits: FuturesUnordered<_> = all.map(Running::exited).collect();
        match exits.next().await {
            Some(exit) => exit,
            None => pending().await,
        }
    }
}
