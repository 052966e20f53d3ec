//! A run's share of its cluster. In one that outlasts the run, all that the run makes is marked
//! with its ID, and all else is left as it is.

mod heartbeat;
mod nodes;
mod permissions;
mod sweep;

use std::collections::HashSet;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio_util::task::AbortOnDropHandle;

pub use self::heartbeat::Runs;
pub use self::nodes::{Fleet, until_nodes_are_ready};
pub use self::permissions::Needs;
pub use self::sweep::{reap_pods, sweep};
use crate::cluster::{Api, ApiError, Resource};
use crate::spec::RUN_LABEL;

/// Every lane's name starts so, and has one length in a run, so that none is part of another.
pub const LANE_PREFIX: &str = "lane-";
const NAMESPACES: &str = "/api/v1/namespaces";

#[derive(Debug, thiserror::Error)]
pub enum TenantError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(
        "it belongs to another run of rollcheck, `{0}`. Wait for that to end, or if it was killed, \
         run `rollcheck clean`"
    )]
    Taken(String),
    #[error(
        "the context lacks permissions that the run needs, so nothing was changed. Use a context that may:\n  {}",
        .0.join("\n  ")
    )]
    Forbidden(Vec<String>),
    #[error(
        "{0} is not the run's, and would go with a CRD that is, so nothing was removed. Delete it, or \
         take the label {RUN_LABEL} off all that is to stay; then run `rollcheck clean`"
    )]
    InUse(String),
    #[error("{0}")]
    Nodes(String),
    #[error("these did not go: {}. Look at their finalizers, and then run `rollcheck clean`", .0.join(", "))]
    Stuck(Vec<String>),
}

pub struct Tenant {
    pub api: Api,
    /// `None` where the control plane is the run's alone.
    run: Option<String>,
    /// The namespace, plural and name of each object that it has installed.
    installed: Mutex<HashSet<[String; 3]>>,
    /// Those that it would have installed, but found there.
    found: Mutex<Vec<String>>,
    heartbeat: Mutex<Option<AbortOnDropHandle<()>>>,
}

pub fn new_run_id() -> String {
    // No vowels, so that it spells no word, and no digits, which YAML would take for a number.
    let letter = || fastrand::choice(b"bcdfghjklmnpqrstvwxz").map_or('x', |byte| char::from(*byte));
    std::iter::repeat_with(letter).take(6).collect()
}

fn home_of(run: &str) -> String {
    format!("rollcheck-{run}")
}

fn lanes_of(run: &str) -> String {
    format!("{LANE_PREFIX}{run}-")
}

impl Tenant {
    /// Makes nothing yet.
    pub fn new(api: Api, run: Option<String>) -> Self {
        Self {
            api,
            run,
            installed: Mutex::default(),
            found: Mutex::default(),
            heartbeat: Mutex::default(),
        }
    }

    pub async fn move_in(&self) -> Result<(), ApiError> {
        if self.run.is_some() {
            self.make_namespace(&self.home(), json!({})).await?;
            let heartbeat = heartbeat::start(self).await?;
            *self.heartbeat.lock() = Some(heartbeat);
        }
        Ok(())
    }

    /// Removes all that it has made.
    pub async fn move_out(&self) -> Result<(), TenantError> {
        // Until its Lease goes with the rest, no other run may take this one for dead.
        let _heartbeat = self.heartbeat.lock().take();
        match &self.run {
            Some(run) => sweep(&self.api, run).await.map(drop),
            None => Ok(()),
        }
    }

    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The namespace for probes.
    pub fn home(&self) -> String {
        self.run().map_or("default".to_owned(), home_of)
    }

    pub fn lane(&self, number: usize) -> String {
        let prefix = self.run().map_or(LANE_PREFIX.to_owned(), lanes_of);
        format!("{prefix}{number:06}")
    }

    /// A name that no other run uses.
    pub fn unique(&self, name: &str) -> String {
        self.run()
            .map_or(name.to_owned(), |run| format!("{run}-{name}"))
    }

    pub fn marked(&self, mut object: Value) -> Value {
        if let Some(run) = self.run() {
            object["metadata"]["labels"][RUN_LABEL] = run.into();
        }
        object
    }

    /// The query that lists only what it has marked.
    pub fn selector(&self) -> String {
        let query = |run| format!("?labelSelector={RUN_LABEL}%3D{run}");
        self.run().map(query).unwrap_or_default()
    }

    /// Pods can be created in it at once.
    pub async fn make_namespace(&self, name: &str, mut labels: Value) -> Result<(), ApiError> {
        if self.run.is_some() {
            labels["pod-security.kubernetes.io/enforce"] = "privileged".into();
        }
        let namespace = self.marked(json!({"metadata": {"name": name, "labels": labels}}));
        self.api.create(NAMESPACES, &namespace).await?;
        if self.run.is_none() {
            return Ok(());
        }
        let account = json!({"metadata": {"name": "default"}});
        let accounts = format!("{NAMESPACES}/{name}/serviceaccounts");
        match self.api.create(&accounts, &account).await {
            Err(error) if error.code() != Some(409) => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether it may install an object: not if that was there before.
    pub async fn claim(
        &self,
        resource: &Resource,
        namespace: &str,
        name: &str,
    ) -> Result<bool, TenantError> {
        let Some(run) = self.run() else {
            return Ok(true);
        };
        match self
            .api
            .get(&format!("{}/{name}", resource.within(namespace)))
            .await
        {
            Err(error) if error.code() == Some(404) => {}
            found => match found?["metadata"]["labels"][RUN_LABEL].as_str() {
                None => {
                    self.found
                        .lock()
                        .push(format!("{}/{name}", resource.plural));
                    return Ok(false);
                }
                Some(other) if other != run => return Err(TenantError::Taken(other.to_owned())),
                Some(_) => {}
            },
        }
        let namespace = if resource.namespaced { namespace } else { "" };
        let key = [namespace, &resource.plural, name].map(str::to_owned);
        self.installed.lock().insert(key);
        Ok(true)
    }

    pub fn take_found(&self) -> Vec<String> {
        std::mem::take(&mut self.found.lock())
    }

    /// Whether an object goes when the run does. `namespace` is empty if it has none.
    pub fn owns(&self, namespace: &str, plural: &str, name: &str) -> bool {
        let Some(run) = self.run() else {
            return true;
        };
        let has = |key: [&str; 3]| self.installed.lock().contains(&key.map(str::to_owned));
        let is_lanes = if namespace.is_empty() {
            name
        } else {
            namespace
        }
        .contains(&lanes_of(run));
        is_lanes
            || namespace == home_of(run)
            || has(["", "namespaces", namespace])
            || has([namespace, plural, name])
    }
}
