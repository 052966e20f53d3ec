//! A kind cluster: a new one, or the one that is kept.

use std::sync::Arc;
use std::time::Duration;

use super::{Holdings, Venue, check_version};
use crate::cluster::{
    Binaries, Engine, KEPT, KindCluster, KindError, KindOptions, Version, find_binaries,
};
use crate::controller::Launch;
use crate::nodes::real::archive;
use crate::report::Outcome;
use crate::run::error::RunError;
use crate::run::provenance;
use crate::run::results::Results;
use crate::spec::{IMAGES, Profile};
use crate::tenant::{self, Fleet, Runs, Tenant, new_run_id, until_nodes_are_ready};

const NODE_START: Duration = Duration::from_mins(2);

impl Holdings {
    pub(super) async fn start_kind(
        &mut self,
        results: &mut Results<'_>,
        options: &KindOptions,
    ) -> Result<Venue, RunError> {
        let (observer, settings, plan) = (results.observer, results.settings, results.plan);
        let (engine, run) = (Engine::find().await?, new_run_id());
        let controller_image = match &settings.controller_image {
            Some(image) => {
                let id = engine.image_id(image).await.ok();
                results.report.provenance.controller =
                    Some(provenance::image(image, id.as_deref()));
                Some(engine.full_name(image).await?)
            }
            None => None,
        };
        let name = if options.keep {
            KEPT.to_owned()
        } else {
            format!("{KEPT}-{run}")
        };
        let kind = KindCluster::new(name, engine, &|line| observer.note(line)).await?;
        let kind = self.kind.insert(kind);
        let is_reused = kind.exists().await?;
        if is_reused {
            observer.note(&format!("Reusing the kind cluster `{}`", kind.name));
        } else {
            observer.note(&format!(
                "Creating the kind cluster `{}` on {}",
                kind.name, kind.engine.name
            ));
            let version = settings.kubernetes.unwrap_or(Version::DEFAULT);
            kind.create(options, version, plan.profile.nodes.is_some())
                .await?;
        }
        let (api, version) = kind
            .context()
            .await?
            .connect()
            .await
            .map_err(RunError::Other)?;
        let anew = format!("for a new one, run `kind delete cluster --name {KEPT}`");
        let cure = if is_reused {
            &anew
        } else {
            "check --kind-config and --node-image"
        };
        check_version(results, &version, cure)?;
        let patience = NODE_START.mul_f64(settings.timeout_scale);
        let slow = format!("On a slow machine, raise --timeout-scale; otherwise, {cure}");
        until_nodes_are_ready(&api, patience, &slow).await?;
        if is_reused {
            let runs = Runs::of(&api).await?;
            if !runs.alive.is_empty() {
                return Err(KindError::Busy.into());
            }
            for dead in &runs.dead {
                tenant::sweep(&api, dead).await?;
            }
        } else if options.keep {
            kind.keep();
        }
        let tenant = self.tenant.insert(Arc::new(Tenant::new(api, Some(run))));
        tenant.move_in().await?;
        let fleet = Fleet::of(&tenant.api).await?;
        let images = archive(IMAGES, &plan.pod_images(), &fleet.architecture);
        kind.load(&images.map_err(|error| RunError::Other(error.to_string()))?)
            .await?;
        if let Some(image) = &controller_image {
            kind.load_image(image).await?;
        }
        let controller_manager = match binaries_if_needed(results, &version).await? {
            Some(binaries) => {
                self.executables
                    .controller_manager(&binaries, observer)
                    .await?
            }
            None => None,
        };
        Ok(Venue {
            tenant: Arc::clone(tenant),
            controller_manager,
            fleet,
            controller_image,
            controller_container: None,
        })
    }

    /// Clears the way for controllers on this machine: their webhooks can be called, and the
    /// cluster's own controllers leave their work to them.
    pub async fn make_way(&mut self, launches: &[&Launch]) -> Result<(), RunError> {
        let Some(kind) = &mut self.kind else {
            return Ok(());
        };
        let mut replaced = Vec::new();
        for launch in launches {
            replaced.extend(launch.spec.replaces.iter().map(String::as_str));
            replaced.extend(launch.spec.kubernetes_children());
            if let Some(address) = launch.webhook_address()? {
                kind.share_port(address.port).await?;
            }
        }
        Ok(kind.switch_off(&replaced).await?)
    }
}

pub(super) async fn export_logs(kind: &KindCluster, results: &Results<'_>) {
    let report = &results.report;
    let is_bad = |outcome| matches!(outcome, Outcome::Failed | Outcome::Error);
    let has_failed =
        !report.problems.is_empty() || report.cases.iter().any(|case| is_bad(case.outcome));
    if has_failed && report.signal.is_none() {
        let folder = results.output.cluster_logs(report.started);
        match kind.export_logs(&folder).await {
            Ok(true) => results
                .observer
                .note(&format!("The cluster's logs are in {}", folder.display())),
            Ok(false) => {}
            Err(error) => results
                .observer
                .note(&format!("warning: no logs of the cluster: {error}")),
        }
    }
}

/// This machine needs kube-controller-manager only to run it as the controller, or as a child.
async fn binaries_if_needed(
    results: &Results<'_>,
    version: &str,
) -> Result<Option<Binaries>, RunError> {
    let (settings, own) = (results.settings, &results.plan.profile);
    let children = settings
        .installation
        .children
        .iter()
        .map(|(profile, _)| profile);
    let needs_one = |profile: &Profile| {
        profile.controller.as_ref().is_some_and(|controller| {
            !controller.kubernetes_children().is_empty() || controller.runs_controller_manager()
        })
    };
    if !own.site.is_proxied() || !children.chain([own]).any(needs_one) {
        return Ok(None);
    }
    let version = version
        .parse::<Version>()
        .map_err(|error| RunError::Other(error.to_string()))?;
    let observer = results.observer;
    let binaries = find_binaries(Some(version), &|line| observer.note(line)).await?;
    Ok(Some(binaries))
}
