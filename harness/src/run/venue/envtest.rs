//! Control planes that are the run's alone.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use futures::StreamExt;
use futures::future::try_join_all;
use futures::stream::FuturesUnordered;

use super::{Holdings, Venue};
use crate::cluster::{Envtest, Job, Watching, find_binaries};
use crate::controller::{Executable, Instance};
use crate::history::Actor;
use crate::run::Settings;
use crate::run::error::RunError;
use crate::run::provenance;
use crate::run::results::Results;
use crate::spec::{Definition, Kind};
use crate::tenant::{Fleet, Tenant};

impl Holdings {
    pub(super) async fn start_envtests(
        &mut self,
        results: &mut Results<'_>,
        recorded: &BTreeSet<Kind>,
        clusters: usize,
    ) -> Result<Vec<Venue>, RunError> {
        let (observer, settings) = (results.observer, results.settings);
        let controller_container = match &settings.controller_image {
            Some(image) => {
                let (container, id) = self.executables.image(image).await?;
                results.report.provenance.controller =
                    Some(provenance::image(image, id.as_deref()));
                Some(container)
            }
            None => None,
        };
        let binaries = find_binaries(settings.kubernetes, &|line| observer.note(line)).await?;
        let controller_manager = self
            .executables
            .controller_manager(&binaries, observer)
            .await?;
        results.report.kubernetes = Some(binaries.version.to_string());
        let twice = if clusters > 1 { ", twice" } else { "" };
        observer.note(&format!("Starting Kubernetes {}{twice}", binaries.version));
        let start = |_| Envtest::start(&binaries, watching(settings, recorded));
        self.envtests = try_join_all((0..clusters).map(start)).await?;
        let venue = |envtest: &Envtest| Venue {
            tenant: Arc::new(Tenant::new(envtest.api().clone(), None)),
            controller_manager: controller_manager.clone(),
            fleet: Fleet::default(),
            controller_image: None,
            controller_container: controller_container.clone(),
        };
        Ok(self.envtests.iter().map(venue).collect())
    }

    /// Those of envtest. A real cluster has its own.
    pub async fn start_system_controllers(
        &mut self,
        cluster: usize,
        venue: &Venue,
    ) -> Result<(), RunError> {
        match (self.envtests.get_mut(cluster), &venue.controller_manager) {
            (Some(envtest), Some(image @ Executable::Image(..))) => {
                let job = |path: &Path| {
                    Ok(Job {
                        arguments: envtest.system_arguments(path),
                        ..Job::default()
                    })
                };
                let kubeconfig = envtest.kubeconfig()?;
                self.systems
                    .push(image.start(Actor::Child, &kubeconfig, job, drop).await?);
            }
            (Some(envtest), _) => envtest.start_system_controllers()?,
            (None, _) => {}
        }
        Ok(())
    }

    /// Resolves if a program of our own control plane exits. The recorder notices any other's end.
    pub async fn died(&self) -> RunError {
        let mut envtests: FuturesUnordered<_> = self.envtests.iter().map(Envtest::died).collect();
        let mut systems: FuturesUnordered<_> = self.systems.iter().map(Instance::exited).collect();
        tokio::select! {
            Some(error) = envtests.next() => error.into(),
            Some(Ok(status) | Err(status)) = systems.next() => RunError::Other(format!("the container of kube-controller-manager stopped unexpectedly ({status})")),
            else => std::future::pending().await,
        }
    }
}

/// The recorder must be able to resume, whatever becomes of a conversion webhook or a CRD.
fn watching(settings: &Settings, kinds: &BTreeSet<Kind>) -> Watching {
    let (installation, previous) = (&settings.installation, settings.previous.as_ref());
    let is_redefined = previous.is_some_and(|old| old.manifests != installation.manifests);
    let definitions = installation.all_manifests().flat_map(Definition::all);
    let mut converted = definitions
        .filter(|definition| definition.converter().is_some())
        .flat_map(Definition::served);
    if is_redefined || converted.any(|kind| kinds.contains(&kind)) {
        Watching::Storage
    } else {
        Watching::Cache
    }
}
