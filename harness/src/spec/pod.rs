//! The pod template that every profile's workload carries.

use serde_json::{Value, json};

use super::intent::{Flaw, Intent};
use super::patch::sidecar;

pub const WORKLOAD_NAME: &str = "app";
/// Marks the pods that are units.
pub const APP_LABEL: &str = "rollcheck.test/app";
/// Marks what belongs to a lane but has no namespace.
pub const LANE_LABEL: &str = "rollcheck.test/lane";
/// Marks the nodes that a lane's pods may run on.
pub const POOL_LABEL: &str = "rollcheck.test/pool";

/// Marks the namespaces whose writes pass the mutating webhooks twice.
pub const TWICE_LABEL: &str = "rollcheck.test/admit-twice";

const CLAIM_NAME: &str = "data";

pub fn selector() -> Value {
    json!({"matchLabels": {APP_LABEL: WORKLOAD_NAME}})
}

pub fn template(lane: &str, intent: &Intent) -> Value {
    // Kubernetes refuses white space around an image in a pod, but not in a template.
    let space = if intent.flaw == Some(Flaw::Invalid) {
        " "
    } else {
        ""
    };
    let priority = (intent.flaw == Some(Flaw::Forbidden)).then_some("rollcheck-missing");
    let mounts = intent
        .volume_claims
        .then(|| json!([{"name": CLAIM_NAME, "mountPath": "/data"}]));
    let main = json!({
        "name": WORKLOAD_NAME,
        "image": format!("{space}rollcheck.test/app:{}", intent.version),
        "volumeMounts": mounts,
    });
    let containers: Value = [main]
        .into_iter()
        .chain(intent.sidecars.iter().map(|name| sidecar(name)))
        .collect();
    let mut template = json!({
        "metadata": {"labels": {APP_LABEL: WORKLOAD_NAME}},
        "spec": {"nodeSelector": {POOL_LABEL: lane}, "priorityClassName": priority, "containers": containers},
    });
    for patch in intent.patches.values() {
        patch.apply(&mut template);
    }
    template
}

/// The claim templates, or null when the scenario asks for none.
pub fn claims(intent: &Intent) -> Value {
    let claims = json!([{
        "metadata": {"name": CLAIM_NAME},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}},
    }]);
    if intent.volume_claims {
        claims
    } else {
        Value::Null
    }
}
