//! How the pod of a controller has ended, and whose doing that was.

use serde_json::Value;

use crate::nodes::disruption;
use crate::spec::{is_terminating, items, text};

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Own(String),
    /// By a drain, a preemption, a node in trouble or somebody's `kubectl`.
    Imposed(String),
}

impl Ending {
    pub fn deleted() -> Self {
        Self::Imposed("its pod was deleted".to_owned())
    }

    /// What is imposed comes first, since it makes the containers exit too.
    pub fn of(pod: &Value) -> Option<Self> {
        let status = &pod["status"];
        if let Some(why) = disruption(pod).map(reason) {
            Some(Self::Imposed(format!("its pod was evicted: {why}")))
        } else if is_terminating(pod) {
            Some(Self::deleted())
        } else if let Some(exit) = container_exit(status) {
            Some(Self::Own(exit))
        } else {
            // A kubelet marks no disruption on a pod that has outgrown its own limits.
            (status["phase"] == "Failed").then(|| Self::Own(reason(status)))
        }
    }
}

fn reason(state: &Value) -> String {
    format!("{}: {}", text(&state["reason"]), text(&state["message"]))
}

fn container_exit(status: &Value) -> Option<String> {
    let has_failed = |one: &&Value| one["state"]["terminated"]["exitCode"].as_i64() > Some(0);
    let has_ended = |one: &&Value| one["state"]["terminated"].is_object();
    let ended = items(&status["initContainerStatuses"])
        .find(has_failed)
        .or_else(|| items(&status["containerStatuses"]).find(has_ended))?;
    let state = &ended["state"]["terminated"];
    let reason = text(&state["reason"]);
    Some(format!(
        "container {}: {reason}, exit status {}",
        ended["name"], state["exitCode"]
    ))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn exited(code: i32) -> Value {
        json!([{"name": "c", "state": {"terminated": {"reason": "Error", "exitCode": code}}}])
    }

    fn disrupted(status: &str) -> Value {
        json!([{"type": "DisruptionTarget", "status": status, "reason": "Why", "message": "so"}])
    }

    #[rstest]
    #[case::running(json!({"status": {"initContainerStatuses": exited(0)}}), None)]
    #[case::an_eviction_called_off(json!({"status": {"conditions": disrupted("False")}}), None)]
    #[case::an_exit(
        json!({"status": {"containerStatuses": exited(0)}}),
        Some(Ending::Own("container \"c\": Error, exit status 0".into()))
    )]
    #[case::a_failed_init_container(
        json!({"status": {"initContainerStatuses": exited(2)}}),
        Some(Ending::Own("container \"c\": Error, exit status 2".into()))
    )]
    #[case::over_its_own_limit(
        json!({"status": {"phase": "Failed", "reason": "Evicted", "message": "too much"}}),
        Some(Ending::Own("Evicted: too much".into()))
    )]
    #[case::evicted(
        json!({"status": {"conditions": disrupted("True"), "containerStatuses": exited(143)}}),
        Some(Ending::Imposed("its pod was evicted: Why: so".into()))
    )]
    #[case::deleted(
        json!({"metadata": {"deletionTimestamp": "now"}, "status": {"containerStatuses": exited(143)}}),
        Some(Ending::deleted())
    )]
    fn only_its_own_ending_is_the_controllers(
        #[case] pod: Value,
        #[case] expected: Option<Ending>,
    ) {
        assert_eq!(Ending::of(&pod), expected);
    }
}
