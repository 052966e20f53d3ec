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

/// Marks the namespaces whose writes pass no webhook, so that they can be cleared while it is down.
pub const CLOSED_LABEL: &str = "rollcheck.test/closed";
/// Marks the namespaces whose writes pass the mutating webhooks twice.
pub const TWICE_LABEL: &str = "rollcheck.test/admit-twice";

pub fn selector() -> Value {
    json!({"matchLabels": {APP_LABEL: WORKLOAD_NAME}})
}

fn option(intent: &Intent, name: &str, default: &str) -> Value {
    let chosen = intent.options.get(name);
    chosen.cloned().unwrap_or_else(|| default.into())
}

fn claim_name(intent: &Intent) -> Value {
    option(intent, "claimName", "data")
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
        .then(|| json!([{"name": claim_name(intent), "mountPath": "/data"}]));
    let options = &intent.options;
    let main = json!({
        "name": WORKLOAD_NAME,
        "image": format!("{space}rollcheck.test/app:{}", intent.version),
        "volumeMounts": mounts,
        "env": options.get("env").map(|value| json!([{"name": "SETTING", "value": value}])),
        "securityContext": options.get("privileged").map(|is_on| json!({"privileged": is_on})),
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
    let size = option(intent, "claimSize", "1Mi");
    let claims = json!([{
        "metadata": {"name": claim_name(intent)},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}},
    }]);
    if intent.volume_claims {
        claims
    } else {
        Value::Null
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_reach_the_container_and_its_claim() {
        let options =
            json!({"env": "x", "privileged": true, "claimName": "other", "claimSize": "2Mi"});
        let intent: Intent =
            serde_json::from_value(json!({"volumeClaims": true, "options": options})).unwrap();
        let (main, claim) = (
            &template("lane", &intent)["spec"]["containers"][0],
            &claims(&intent)[0],
        );
        assert_eq!(main["env"][0]["value"], "x");
        assert_eq!(main["securityContext"]["privileged"], true);
        assert_eq!(main["volumeMounts"][0]["name"], "other");
        assert_eq!(claim["metadata"]["name"], "other");
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "2Mi");
    }
}
