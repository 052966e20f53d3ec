//! A cluster that is somebody else's.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Holdings, Venue, check_version};
use crate::cluster::Context;
use crate::run::error::RunError;
use crate::run::provenance;
use crate::run::results::Results;
use crate::spec::{Hosting, Kind};
use crate::tenant::{Fleet, Needs, Tenant, new_run_id};

impl Holdings {
    pub(super) async fn enter(
        &mut self,
        results: &mut Results<'_>,
        context: &Context,
        recorded: &BTreeSet<Kind>,
    ) -> Result<Venue, RunError> {
        let (settings, profile) = (results.settings, &results.plan.profile);
        let (api, version) = context.connect().await.map_err(RunError::Other)?;
        check_version(results, &version, "name another --context")?;
        let image = settings.controller_image.as_ref();
        results.report.provenance.controller = image.map(|name| provenance::image(name, None));
        let installed = settings.installation.all_manifests().flatten().cloned();
        let needs = Needs {
            recorded,
            manifests: installed
                .filter(|_| profile.site.hosting != Hosting::Installed)
                .collect(),
            labels_nodes: profile.nodes.is_some(),
        };
        needs.check(&api).await?;
        let (fleet, run) = (Fleet::of(&api).await?, new_run_id());
        results.observer.note(&format!(
            "Using the context `{}`, as the run `{run}`",
            context.name
        ));
        let tenant = self.tenant.insert(Arc::new(Tenant::new(api, Some(run))));
        tenant.move_in().await?;
        Ok(Venue {
            tenant: Arc::clone(tenant),
            controller_manager: None,
            fleet,
            controller_image: settings.controller_image.clone(),
            controller_container: None,
        })
    }
}
