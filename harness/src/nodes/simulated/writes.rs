//! The writes of the simulated scheduler, kubelet and volume binder.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::kubelet::{self, Happening};
use crate::nodes::write::{NodeWrite, volume_for};
use crate::spec::{Kubelet, LANE_LABEL, POOL_LABEL, Verb, is_terminating};

pub fn bind(pod: &Value, node: &str) -> NodeWrite {
    let binding = json!({
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": {"name": pod["metadata"]["name"], "uid": pod["metadata"]["uid"]},
        "target": {"apiVersion": "v1", "kind": "Node", "name": node},
    });
    NodeWrite::about(pod, Verb::Create, "pods/binding", binding)
}

/// The pod's `resourceVersion` goes with it, as a precondition.
pub fn status(pod: &Value, happening: Happening, settings: Kubelet) -> Option<NodeWrite> {
    let now = format!("{:.0}", Timestamp::now());
    let mut next = kubelet::report(pod, happening, &now)?;
    let conditions = next["status"]["conditions"]
        .as_array_mut()
        .filter(|_| settings.omits_times);
    conditions
        .into_iter()
        .flatten()
        .for_each(|condition| condition["lastTransitionTime"] = Value::Null);
    Some(NodeWrite::about(pod, Verb::Update, "pods/status", next))
}

/// Ends a graceful deletion, and never that of a successor with the same name.
pub fn finish_deletion(pod: &Value) -> NodeWrite {
    let options =
        json!({"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}});
    NodeWrite::about(pod, Verb::Delete, "pods", options)
}

/// Takes a claim one step towards being bound to a volume of its own.
pub fn bind_claim(lane: &str, claim: &Value) -> Vec<NodeWrite> {
    let spec = &claim["spec"];
    if claim["status"]["phase"] == "Bound" || is_terminating(claim) {
        return Vec::new();
    }
    let (mut volume, capacity) = (volume_for(lane, claim), &spec["resources"]["requests"]);
    let name = volume["metadata"]["name"].clone();
    volume["spec"]["csi"] = json!({"driver": "rollcheck.test", "volumeHandle": name});
    if spec["volumeName"].is_null() {
        return vec![
            NodeWrite::about(&volume, Verb::Create, "persistentvolumes", volume.clone()),
            NodeWrite::about(
                claim,
                Verb::Patch,
                "persistentvolumeclaims",
                json!({"spec": {"volumeName": name}}),
            ),
        ];
    }
    let bound = json!({"status": {"phase": "Bound", "accessModes": spec["accessModes"], "capacity": capacity}});
    vec![
        NodeWrite::about(
            &volume,
            Verb::Patch,
            "persistentvolumes/status",
            json!({"status": {"phase": "Bound"}}),
        ),
        NodeWrite::about(claim, Verb::Patch, "persistentvolumeclaims/status", bound),
    ]
}

pub fn create_node(lane: &str, name: &str) -> NodeWrite {
    let room = json!({"cpu": "64", "memory": "256Gi", "pods": "10000"});
    let node = json!({
        "metadata": {
            "name": name,
            "labels": {LANE_LABEL: lane, POOL_LABEL: lane, "kubernetes.io/hostname": name, "kubernetes.io/os": "linux"},
        },
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    });
    NodeWrite::about(&node, Verb::Create, "nodes", node.clone())
}

/// A node leaves the pool by its label, so that its pods are still there for the controller to remove.
pub fn set_pool(name: &str, pool: Option<&str>) -> NodeWrite {
    let patch = json!({"metadata": {"name": name, "labels": {POOL_LABEL: pool}}});
    NodeWrite::about(&patch, Verb::Patch, "nodes", patch.clone())
}
