//! A control plane that is the run's alone.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use futures::future::OptionFuture;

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
    pub(super) async fn start_envtest(
        &mut self,
        results: &mut Results<'_>,
        recorded: &BTreeSet<Kind>,
    ) -> Result<Venue, RunError> {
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
        observer.note(&format!("Starting Kubernetes {}", binaries.version));
        let started = Envtest::start(&binaries, watching(settings, recorded)).await?;
        let api = self.envtest.insert(started).api().clone();
        Ok(Venue {
            tenant: Arc::new(Tenant::new(api, None)),
            controller_manager,
            fleet: Fleet::default(),
            controller_image: None,
            controller_container,
        })
    }

    /// Those of envtest. A real cluster has its own.
    pub async fn start_system_controllers(&mut self, venue: &Venue) -> Result<(), RunError> {
        match (&mut self.envtest, &venue.controller_manager) {
            (Some(envtest), Some(image @ Executable::Image(..))) => {
                let job = |path: &Path| {
                    Ok(Job {
                        arguments: envtest.system_arguments(path),
                        ..Job::default()
                    })
                };
                let kubeconfig = envtest.kubeconfig()?;
                self.system = Some(image.start(Actor::Child, &kubeconfig, job, drop).await?);
            }
            (Some(envtest), _) => envtest.start_system_controllers()?,
            (None, _) => {}
        }
        Ok(())
    }

    /// Resolves if a program of our own control plane exits. The recorder notices any other's end.
    pub async fn died(&self) -> RunError {
        let envtest = OptionFuture::from(self.envtest.as_ref().map(Envtest::died));
        let system = OptionFuture::from(self.system.as_ref().map(Instance::exited));
        tokio::select! {
            Some(error) = envtest => error.into(),
            Some(Ok(status) | Err(status)) = system => RunError::Other(format!("the container of kube-controller-manager stopped unexpectedly ({status})")),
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
