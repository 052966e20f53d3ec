//! A controller on this machine, behind the proxy.

use std::future::pending;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::{
    ControllerError, Executable, Exit, Instance, Launch, Log, Manifests, Probe, admission, releases,
};
use crate::cluster::{ContainerError, Job};
use crate::history::{Actor, Redactor};
use crate::proxy::{Proxy, ProxyError, Session};
use crate::spec::{PREVIOUS, Signal};
use crate::tenant::Tenant;

pub(super) struct Running {
    pub(super) actor: Actor,
    pub(super) instance: Instance,
    pub(super) session: Arc<Session>,
    pub(super) started: Instant,
    pub(super) log: Arc<Log>,
}

impl Running {
    async fn exited(&self) -> Exit {
        let ending = self.instance.exited().await;
        Exit {
            actor: self.actor,
            lost_by: ending.is_err().then_some("the container engine"),
            status: ending.unwrap_or_else(|why| why),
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
    pub(super) actor: Actor,
    pub(super) launch: Launch,
    pub(super) proxy: Arc<Proxy>,
    redactor: Arc<Mutex<Redactor>>,
    pub(super) readiness: Readiness,
    pub(super) log: Arc<Log>,
    mode: Option<String>,
    pub releases: Option<Manifests>,
    pub(super) running: Option<Running>,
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

    pub(super) async fn start_children(&mut self) -> Result<(), ControllerError> {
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

    pub(super) async fn until_ready(&self, running: &Running) -> Result<(), ControllerError> {
        let Readiness {
            watched, patience, ..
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
        let output = || running.last_output();
        admission::until_working(
            &self.readiness,
            &self.launch,
            Some(address),
            *patience,
            output,
        )
        .await
    }

    pub(super) fn admit(&self, actor: Actor) -> Result<Arc<Session>, ProxyError> {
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
                    lost_by: None,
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
