//! Installs the controller under test and its children, and starts them.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::error::RunError;
use super::lane::sample_workload;
use super::recorder::RecorderError;
use super::results::Results;
use super::venue::{Place, Venue};
use crate::cluster::Resource;
use crate::controller::{
    self, Controller, Deployed, Executable, Launch, Manifests, Metrics, Own, Probe, Reach,
    Readiness, Subject,
};
use crate::manifests::service_names;
use crate::proxy::Proxy;
use crate::spec::{self, Definition, Hosting, Kind, Profile, items};
use crate::tenant::Tenant;

/// How long another controller gets to give itself away.
const RIVALRY: Duration = Duration::from_secs(3);

/// A controller that is installed, and yet to be started.
struct Member<'a> {
    profile: &'a Profile,
    manifests: &'a [Value],
    launch: Launch,
}

pub struct Cast<'a> {
    own: Member<'a>,
    children: Vec<Member<'a>>,
}

impl<'a> Cast<'a> {
    pub async fn install(
        results: &Results<'a>,
        venue: &Venue,
        mut spec: spec::Controller,
        recorded: &BTreeSet<Kind>,
    ) -> Result<Self, RunError> {
        let (settings, profile) = (results.settings, &results.plan.profile);
        let (installation, site) = (&settings.installation, &profile.site);
        let install = async |profile, manifests: &'a [Value], spec, program, reach: &Reach| {
            for secret in manifests.iter().filter(|object| object["kind"] == "Secret") {
                results.redactor.lock().learn_secrets(secret);
            }
            let launch = Launch::new(spec, program, venue.controller_manager.clone(), reach)?;
            controller::install(&venue.tenant, manifests, &launch).await?;
            controller::warm_up(&venue.tenant, manifests, recorded).await?;
            Ok::<_, RunError>(Member {
                profile,
                manifests,
                launch,
            })
        };
        let local = settings
            .host_address
            .map_or(Reach::Loopback, Reach::Address);
        let mut children = Vec::new();
        for (profile, manifests) in &installation.children {
            if let Some(mut child) = profile.controller.clone() {
                // One kube-controller-manager serves them all.
                spec.children.append(&mut child.children);
                children.push(install(profile, manifests, child, None, &local).await?);
            }
        }
        if site.has_own_children {
            spec.children.clear();
        }
        let manifests: &[Value] = match site.hosting {
            Hosting::Installed => &[],
            _ => &installation.manifests,
        };
        let reach = match site.hosting {
            Hosting::Proxied | Hosting::ByHand => local,
            _ => Reach::Services(service_names(manifests).into_iter().collect()),
        };
        let file = settings.controller_bin.clone().map(Executable::File);
        let program = venue.controller_container.clone().or(file);
        let mut own = install(profile, manifests, spec, program, &reach).await?;
        let previous = settings.previous.as_ref();
        own.launch.previous = previous.map(|old| (old.program.clone(), old.controller.clone()));
        for object in venue.tenant.take_found() {
            let warning = format!("warning: {object} was there before, and is used as it is");
            results.observer.note(&warning);
        }
        Ok(Self { own, children })
    }

    pub fn own_launch(&self) -> &Launch {
        &self.own.launch
    }

    pub fn launches(&self) -> Vec<&Launch> {
        let all = self.children.iter().chain([&self.own]);
        all.map(|member| &member.launch).collect()
    }

    /// Returns once all are at work.
    pub async fn start(
        self,
        results: &Results<'_>,
        venue: &Venue,
        proxy: &Arc<Proxy>,
    ) -> Result<(Subject, Option<Metrics>), RunError> {
        let (tenant, scale) = (&venue.tenant, results.settings.timeout_scale);
        let local = |launch, readiness| {
            let (proxy, redactor) = (Arc::clone(proxy), Arc::clone(&results.redactor));
            Controller::new(launch, proxy, redactor, readiness)
        };
        let mut children = Vec::new();
        for child in self.children {
            let readiness = child.readiness(tenant, scale).await?;
            controller::register(tenant, child.manifests, &child.launch).await?;
            let name = &child.profile.name;
            children.push(local(child.launch, readiness).start_as_child(name).await?);
        }
        let readiness = self.own.readiness(tenant, scale).await?;
        self.own.check_company(&readiness, scale).await?;
        let Member {
            profile,
            manifests,
            launch,
        } = self.own;
        controller::register(tenant, manifests, &launch).await?;
        let deployment = results.settings.installation.deployment.clone();
        let (metrics, own) = match deployment.zip(venue.controller_image.as_ref()) {
            Some((deployment, image)) => {
                controller::supply_secrets(tenant, manifests, &deployment, &launch).await?;
                // A node would otherwise run an earlier build that has the same tag.
                let must_pull = matches!(results.settings.place, Place::Existing(_))
                    && !image.starts_with("localhost/");
                let deployed =
                    Deployed::new(deployment.with_image(image, must_pull), launch, readiness);
                (deployed.metrics(), Own::Deployed(deployed.into()))
            }
            None if profile.site.hosting == Hosting::Installed => (None, Own::Installed),
            None => {
                let (metrics, mut own) = (launch.metrics()?, local(launch, readiness));
                let previous = results.settings.previous.as_ref();
                own.releases = previous
                    .filter(|old| old.manifests != manifests)
                    .map(|old| Manifests {
                        previous: old.manifests.clone(),
                        present: manifests.to_vec(),
                    });
                if profile.site.hosting == Hosting::ByHand {
                    let (kubeconfig, observer) = (results.output.kubeconfig(), results.observer);
                    own.await_user(&kubeconfig, |text| observer.tell(text))
                        .await?;
                }
                (metrics, Own::Local(own.into()))
            }
        };
        let mut subject = Subject { own, children };
        subject.start(None).await?;
        Ok((subject, metrics))
    }
}

impl Member<'_> {
    async fn readiness(
        &self,
        tenant: &Arc<Tenant>,
        timeout_scale: f64,
    ) -> Result<Readiness, RunError> {
        let rollout = self.profile.rollouts().next();
        let rollout = rollout.expect("a profile that has loaded has a strategy");
        let workload = Resource::discover(&tenant.api, &rollout.kind_in_cluster()).await;
        let (workload, home) = (workload.map_err(RecorderError::from)?, tenant.home());
        Ok(Readiness {
            tenant: Arc::clone(tenant),
            watched: workload.plural.clone(),
            probe: Probe {
                collection: workload.within(&home),
                object: sample_workload(&rollout, &home, 1)?,
                empty: tenant
                    .run()
                    .map(|_| sample_workload(&rollout, &home, 0))
                    .transpose()?
                    .unwrap_or_default(),
                converted: Definition::all(self.manifests)
                    .filter(|definition| definition.converter().is_some())
                    .map(|definition| definition.name().to_owned())
                    .filter(|name| tenant.owns("", "customresourcedefinitions", name))
                    .collect(),
            },
            patience: self.profile.timing.scaled(timeout_scale).start.0,
        })
    }

    /// A second controller would do the work of a broken one, and none would fail every scenario.
    async fn check_company(
        &self,
        readiness: &Readiness,
        timeout_scale: f64,
    ) -> Result<(), RunError> {
        let (kinds, hosting) = (&readiness.watched, self.profile.site.hosting);
        let is_answered = async |patience| {
            readiness.is_answered(patience).await.map_err(|error| {
                RunError::Other(format!(
                    "could not try whether a controller acts on {kinds}: {error}"
                ))
            })
        };
        let problem = match hosting {
            _ if readiness.tenant.run().is_none() || self.profile.is_outside() => return Ok(()),
            Hosting::Installed if is_answered(readiness.patience).await? => return Ok(()),
            Hosting::Installed => format!(
                "no controller in the cluster acts on {kinds}; install it, or leave out --installed"
            ),
            Hosting::Deployed if Self::has_strangers(readiness).await? => format!(
                "the cluster has {kinds} of its own, which a controller in a pod would act on; use \
                 --installed, or run it on this machine"
            ),
            _ if is_answered(RIVALRY.mul_f64(timeout_scale)).await? => format!(
                "a controller in the cluster acts on {kinds} already. To test that one, use --cluster \
                 existing --installed. On kind, name one of Kubernetes' own in the profile's `controller.replaces`"
            ),
            _ => return Ok(()),
        };
        Err(RunError::Other(problem))
    }

    /// The run has made no workload yet, so any is somebody else's.
    async fn has_strangers(Readiness { tenant, probe, .. }: &Readiness) -> Result<bool, RunError> {
        let all = probe
            .collection
            .replace(&format!("/namespaces/{}", tenant.home()), "");
        let list = tenant.api.get(&format!("{all}?limit=1")).await?;
        Ok(items(&list["items"]).next().is_some())
    }
}
