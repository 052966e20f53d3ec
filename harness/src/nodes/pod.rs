//! What a pod's own fields say of its state.

use serde_json::Value;

use crate::spec::{items, true_condition};

/// The condition that says why the cluster is taking the pod away. A taking can be called off.
pub fn disruption(pod: &Value) -> Option<&Value> {
    true_condition(pod, "DisruptionTarget")
}

/// With no grace left, only finalizers hold it, and those are not the kubelet's.
pub fn has_grace(pod: &Value) -> bool {
    pod["metadata"]["deletionGracePeriodSeconds"] != 0
}

pub fn container_status<'a>(pod: &'a Value, container: &Value) -> Option<&'a Value> {
    items(&pod["status"]["containerStatuses"]).find(|status| status["name"] == container["name"])
}

pub fn containers_ready(pod: &Value) -> bool {
    items(&pod["spec"]["containers"])
        .all(|container| container_status(pod, container).is_some_and(|s| s["ready"] == true))
}

pub fn holds(pod: &Value, condition: &str) -> bool {
    true_condition(pod, condition).is_some()
}

pub fn gates(pod: &Value) -> impl Iterator<Item = &str> {
    items(&pod["spec"]["readinessGates"]).filter_map(|gate| gate["conditionType"].as_str())
}

pub fn gates_open(pod: &Value) -> bool {
    gates(pod).all(|gate| holds(pod, gate))
}

pub fn claim_names(pod: &Value) -> impl Iterator<Item = &Value> {
    items(&pod["spec"]["volumes"]).filter_map(|v| v.pointer("/persistentVolumeClaim/claimName"))
}

pub fn has_scheduling_gates(pod: &Value) -> bool {
    items(&pod["spec"]["schedulingGates"]).next().is_some()
}
