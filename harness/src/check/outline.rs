//! The fields of a pod, or of a node, that every profile reads in the same way.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::spec::{APP_LABEL, WORKLOAD_NAME, parts};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    metadata: Metadata,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    labels: BTreeMap<String, String>,
    #[expect(clippy::zero_sized_map_values, reason = "it is a map in JSON")]
    annotations: BTreeMap<String, IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    containers: Vec<Container>,
    node_name: String,
    readiness_gates: Vec<Gate>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
    container_statuses: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    name: String,
    image: String,
    env: Vec<Variable>,
}

#[derive(Deserialize)]
struct Variable {
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Gate {
    condition_type: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: Option<Claim>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Claim {
    claim_name: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    last_transition_time: Option<String>,
}

impl Outline {
    pub fn has_app_label(&self) -> bool {
        let app = self.metadata.labels.get(APP_LABEL);
        app.is_some_and(|app| app == WORKLOAD_NAME)
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Failed" | "Succeeded")
    }

    /// In Unix milliseconds, or 0 where its condition has no time.
    pub fn ready_since(&self) -> Option<i64> {
        let ready = self
            .true_condition("Ready")
            .filter(|_| !self.is_finished())?;
        let time = ready.last_transition_time.as_ref();
        Some(
            time.and_then(|time| time.parse().ok())
                .map_or(0, Timestamp::as_millisecond),
        )
    }

    /// The tag of its main container's image, and the patches that it carries.
    pub fn version(&self) -> String {
        let containers = &self.spec.containers;
        let main = containers.iter().find(|one| one.name == WORKLOAD_NAME);
        let tag = main
            .or(containers.first())
            .and_then(|main| main.image.rsplit(':').next());
        let images = containers.iter().map(|one| (&*one.name, &*one.image));
        let variables = containers.iter().flat_map(|one| &one.env);
        let patches = parts::carried_by(
            images,
            variables.map(|variable| &*variable.name),
            self.metadata.annotations.keys().map(String::as_str),
        );
        tag.unwrap_or_default().to_owned() + &patches
    }

    pub fn node_name(&self) -> &str {
        &self.spec.node_name
    }

    pub fn claim_names(&self) -> Vec<String> {
        let volumes = self.spec.volumes.iter();
        let claims = volumes.filter_map(|volume| volume.persistent_volume_claim.as_ref());
        claims.map(|claim| claim.claim_name.clone()).collect()
    }

    /// `Ready` lags behind a closed gate or a changed image, but the pod is out of service at once.
    /// The runtime of a cluster that is only watched spells images in its own way.
    pub fn runs_as_specified(&self, is_watched: bool) -> bool {
        let is_open = |gate: &Gate| self.true_condition(&gate.condition_type).is_some();
        let runs = |container: &Container| {
            let mut statuses = self.status.container_statuses.iter();
            statuses.any(|status| status.name == container.name && status.image == container.image)
        };
        self.spec.readiness_gates.iter().all(is_open)
            && (is_watched || self.spec.containers.iter().all(runs))
    }

    fn true_condition(&self, name: &str) -> Option<&Condition> {
        let mut conditions = self.status.conditions.iter();
        conditions.find(|one| one.r#type == name && one.status == "True")
    }
}
