//! Opens the cluster that a run is played on, and leaves it as it was found.

mod envtest;
mod existing;
mod kind;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;

use self::kind::export_logs;
use super::error::RunError;
use super::executables::Executables;
use super::results::Results;
use crate::cluster::{Context, Envtest, KEPT, KindCluster, KindOptions};
use crate::controller::{Executable, Instance};
use crate::report::Outcome;
use crate::spec::Kind;
use crate::tenant::{Fleet, Tenant};

pub const CLEAN_UP: &str = "clean-up";

/// The cluster that the user has asked for.
#[derive(Clone, Default)]
pub enum Place {
    #[default]
    Envtest,
    Kind(KindOptions),
    Existing(Context),
}

/// A cluster that is ready for the controller.
pub struct Venue {
    pub tenant: Arc<Tenant>,
    pub controller_manager: Option<Executable>,
    /// The controller, where its image runs on this machine.
    pub controller_container: Option<Executable>,
    /// Empty where nodes are simulated.
    pub fleet: Fleet,
    /// The name under which the nodes know the controller's image.
    pub controller_image: Option<String>,
}

/// What must be given back, also when the run is cut short at any moment.
#[derive(Default)]
pub struct Holdings {
    envtests: Vec<Envtest>,
    /// envtest's system controllers, where those run in a container.
    systems: Vec<Instance>,
    executables: Executables,
    kind: Option<KindCluster>,
    tenant: Option<Arc<Tenant>>,
}

impl Holdings {
    /// Only envtest can give several `clusters`.
    pub async fn open(
        &mut self,
        results: &mut Results<'_>,
        recorded: &BTreeSet<Kind>,
        clusters: usize,
    ) -> Result<Vec<Venue>, RunError> {
        Ok(match &results.settings.place {
            Place::Envtest => self.start_envtests(results, recorded, clusters).await?,
            Place::Kind(options) => vec![self.start_kind(results, options).await?],
            Place::Existing(context) => vec![self.enter(results, context, recorded).await?],
        })
    }

    pub async fn give_back(self, results: &mut Results<'_>) {
        for system in self.systems {
            system.stop(Duration::ZERO).await;
        }
        self.executables.remove_containers().await;
        join_all(self.envtests.into_iter().map(Envtest::stop)).await;
        if let Some(kind) = &self.kind {
            export_logs(kind, results).await;
        }
        let lasts = self.kind.as_ref().is_none_or(KindCluster::is_kept);
        if let Some(tenant) = self.tenant.filter(|_| lasts) {
            results.observer.note("Removing what the run has made");
            if let Some(kind) = &self.kind
                && let Err(error) = kind.switch_off(&[]).await
            {
                results.problem(Outcome::Error, CLEAN_UP, error.to_string());
            }
            if let Err(error) = tenant.move_out().await {
                let message = format!("the run has left objects in the cluster: {error}");
                results.problem(Outcome::Error, CLEAN_UP, message);
            }
        }
        match self.kind {
            Some(kind) if !lasts => {
                results
                    .observer
                    .note(&format!("Deleting the kind cluster `{}`", kind.name));
                if let Err(error) = kind.delete().await {
                    results.problem(Outcome::Error, CLEAN_UP, error.to_string());
                }
            }
            Some(kind) if kind.exists().await.unwrap_or(false) => results.observer.note(&format!(
                "The kind cluster stays; remove it with `kind delete cluster --name {KEPT}`"
            )),
            _ => {}
        }
    }
}

fn check_version(results: &mut Results<'_>, found: &str, cure: &str) -> Result<(), RunError> {
    results.report.kubernetes = Some(found.to_owned());
    match results.settings.kubernetes {
        Some(asked) if asked.to_string() != found => Err(RunError::Other(format!(
            "the cluster runs Kubernetes {found}, not {asked}. Leave out --kubernetes-version, or {cure}"
        ))),
        _ => Ok(()),
    }
}
