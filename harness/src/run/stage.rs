//! What the lanes of a run share.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell, Semaphore, SemaphorePermit};
use tokio::time::{sleep, timeout};

use super::jobs::{Job, Jobs};
use super::pace::Pace;
use super::recorder::Recorder;
use super::venue::Venue;
use super::{OnFailure, Settings};
use crate::controller::Metrics;
use crate::history::Actor;
use crate::process::ScratchDir;
use crate::proxy::Proxy;
use crate::spec::Kind;
use crate::tenant::Tenant;

/// More lanes than this retrying at once use up a controller's retry budget for all the others.
const MOST_RETRYING: usize = 4;
const MOST_EXPIRING: usize = 2;

/// How much can go on at once.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub jobs: usize,
    pub workers: usize,
}

pub struct Stage {
    pub tenant: Arc<Tenant>,
    /// The real nodes that take pods.
    pub nodes: Arc<[String]>,
    pub proxy: Arc<Proxy>,
    pub recorder: Recorder,
    pub pace: Arc<Pace>,
    pub seed: u64,
    /// A lane that fails leaves its objects, for the user to look at.
    pub keeps_failures: bool,
    pub metrics: Option<Metrics>,
    /// The controller's, by name.
    pub ports: Value,
    kubeconfig: OnceLock<Result<(PathBuf, ScratchDir), String>>,
    pub jobs: Jobs,
    /// Lets one lane at a time queue for a job, so that those which bypass it never wait long.
    turnstile: Mutex<()>,
    /// One for each lane that holds a write, so that a worker is always left for the others.
    pub holds: Semaphore,
    retries: Semaphore,
    /// Lanes that stand still have no job, and run out of time or are halted together. If they all
    /// took their last look at once, they would stall the API server themselves.
    pub last_looks: Semaphore,
    system_is_up: OnceCell<Result<(), String>>,
}

impl Stage {
    pub fn new(
        venue: &Venue,
        proxy: Arc<Proxy>,
        recorder: Recorder,
        pace: Arc<Pace>,
        settings: &Settings,
        (metrics, ports): (Option<Metrics>, Value),
        Limits { jobs, workers }: Limits,
    ) -> Self {
        Self {
            tenant: Arc::clone(&venue.tenant),
            nodes: Arc::clone(&venue.fleet.names),
            proxy,
            recorder,
            pace,
            seed: settings.seed,
            keeps_failures: settings.on_failure == OnFailure::Pause,
            metrics,
            ports,
            kubeconfig: OnceLock::new(),
            jobs: Jobs::new(jobs),
            turnstile: Mutex::default(),
            holds: Semaphore::new(workers.saturating_sub(1).max(1)),
            retries: Semaphore::new(MOST_RETRYING),
            last_looks: Semaphore::new(MOST_EXPIRING),
            system_is_up: OnceCell::new(),
        }
    }

    /// One that leads through the proxy, so that what is written with it counts as the scenario's.
    pub fn kubeconfig(&self) -> Result<&Path, String> {
        let write = || -> Result<_, Box<dyn std::error::Error>> {
            let (folder, session) = (ScratchDir::new()?, self.proxy.admit(Actor::Scenario)?);
            let path = folder.path().join("kubeconfig");
            std::fs::write(&path, self.proxy.kubeconfig(&session))?;
            Ok((path, folder))
        };
        let written = self.kubeconfig.get_or_init(|| {
            write().map_err(|error| format!("could not write a kubeconfig: {error}"))
        });
        written
            .as_ref()
            .map(|(path, _)| path.as_path())
            .map_err(String::clone)
    }

    /// Waits until a lane may start, and returns its job, and its turn at retries if it needs one.
    pub async fn admit(&self, causes_retries: bool) -> (Job<'_>, Option<SemaphorePermit<'_>>) {
        let turn = if causes_retries {
            self.retries.acquire().await.ok()
        } else {
            None
        };
        let _queued = if causes_retries {
            None
        } else {
            Some(self.turnstile.lock().await)
        };
        (self.jobs.take().await, turn)
    }

    /// Waits until a workload's garbage is collected, so that a slow start of the system
    /// controllers is never taken for a stuck controller.
    pub async fn await_system_controllers(&self, workload: &Kind) -> Result<(), String> {
        let api = &self.tenant.api;
        let maps = format!("/api/v1/namespaces/{}/configmaps", self.tenant.home());
        let probe = async {
            let owner = json!({"apiVersion": workload.api_version, "kind": workload.kind, "name": "gone", "uid": "gone"});
            let orphan =
                json!({"metadata": {"name": "rollcheck-orphan", "ownerReferences": [owner]}});
            match api.create(&maps, &orphan).await {
                // It is there if the lane that began this was halted.
                Err(error) if error.code() != Some(409) => return Err(error.to_string()),
                _ => {}
            }
            let path = format!("{maps}/rollcheck-orphan");
            while !api
                .get(&path)
                .await
                .is_err_and(|error| error.code() == Some(404))
            {
                sleep(Duration::from_millis(20)).await;
            }
            Ok(())
        };
        let stalled = |_| Err("the cluster collected no garbage within two minutes".to_owned());
        let probe = || async {
            timeout(Duration::from_mins(2), probe)
                .await
                .unwrap_or_else(stalled)
        };
        self.system_is_up.get_or_init(probe).await.clone()
    }
}
