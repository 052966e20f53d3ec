//! The pod template that every profile's workload carries.

use serde_json::{Value, json};

use super::intent::{Flaw, Intent};
use super::ownership::INJECTED;
use super::patch::sidecar;
use super::site::Site;

pub const WORKLOAD_NAME: &str = "app";
/// Marks the pods that are units.
pub const APP_LABEL: &str = "rollcheck.test/app";
/// Marks what belongs to a lane but has no namespace.
pub const LANE_LABEL: &str = "rollcheck.test/lane";
/// Marks the nodes that a lane's pods may run on.
pub const POOL_LABEL: &str = "rollcheck.test/pool";
/// A real node can be in many pools, so it has a label for each: this, and the lane's name.
pub const REAL_POOL: &str = "pool.rollcheck.test/";
/// Marks all that a run makes in a cluster that may outlast it, with the run's ID.
pub const RUN_LABEL: &str = "rollcheck.test/run";

/// The repository that the pods' images are named for.
pub const IMAGES: &str = "rollcheck.test";
/// The images whose containers outlive SIGTERM on a real node, until a byte on their input ends them.
pub const HELD_IMAGES: [&str; 2] = ["app", "sidecar"];
/// The readiness gate by which a scenario decides when a pod on a real node is ready.
pub const READY_GATE: &str = "rollcheck.test/ready";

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

/// The container that another manager puts in.
pub fn injected() -> Value {
    json!({"name": INJECTED, "image": format!("{IMAGES}/sidecar:{}", Intent::FIRST_VERSION)})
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
        "image": format!("{space}{IMAGES}/app:{}", intent.version),
        "volumeMounts": mounts,
        "env": options.get("env").map(|value| json!([{"name": "SETTING", "value": value}])),
        "securityContext": options.get("privileged").map(|is_on| json!({"privileged": is_on})),
    });
    let containers: Value = [main]
        .into_iter()
        .chain(intent.sidecars.iter().map(|name| sidecar(name)))
        .chain(intent.injected.then(injected))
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

/// Makes a template's pods wait on a real kubelet, both to get ready and to go. Without a `pool`
/// they run on any node.
pub fn for_real_nodes(template: &mut Value, images: &str, pool: Option<&str>) {
    /// Longer than a scenario keeps a pod, and the most that one can outlast a killed run.
    const GRACE_SECONDS: u32 = 600;
    let spec = &mut template["spec"];
    spec["nodeSelector"] = json!(pool.map(|lane| json!({format!("{REAL_POOL}{lane}"): "true"})));
    spec["readinessGates"] = json!([{"conditionType": READY_GATE}]);
    spec["terminationGracePeriodSeconds"] = GRACE_SECONDS.into();
    spec["automountServiceAccountToken"] = false.into();
    for container in spec["containers"].as_array_mut().into_iter().flatten() {
        let image = container["image"].as_str().unwrap_or_default();
        container["image"] = image.replacen(IMAGES, images, 1).into();
        container["stdin"] = true.into();
    }
}

/// The claim templates, or null when the scenario asks for none.
pub fn claims(intent: &Intent, site: &Site) -> Value {
    let storage = option(intent, "claimSize", "1Mi");
    let mut claims = json!([{
        "metadata": {"name": claim_name(intent)},
        "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": storage}}},
    }]);
    if site.has_real_nodes() {
        // The volumes are ours, so the cluster's default class must not provision any.
        claims[0]["spec"]["storageClassName"] = "".into();
    }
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
            &claims(&intent, &Site::default())[0],
        );
        assert_eq!(main["env"][0]["value"], "x");
        assert_eq!(main["securityContext"]["privileged"], true);
        assert_eq!(main["volumeMounts"][0]["name"], "other");
        assert_eq!(claim["metadata"]["name"], "other");
        assert_eq!(claim["spec"]["resources"]["requests"]["storage"], "2Mi");
    }
}
