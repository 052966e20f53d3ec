//! Tells the work of a real scheduler and kubelet from the controller's, by what has changed.

use serde_json::Value;

use crate::history::Change;
use crate::spec::{is_terminating, items};

const KUBELETS_CONDITIONS: [&str; 5] = [
    "PodScheduled",
    "PodReadyToStartContainers",
    "Initialized",
    "ContainersReady",
    "Ready",
];

/// Labels are left out of account, since a controller's webhook may add some to the kubelet's write.
pub fn is_nodes_work(before: &Value, change: &Change) -> bool {
    let after = &*change.object.tree();
    let differs = |pointer: &str| before.pointer(pointer) != after.pointer(pointer);
    if change.kind != "Pod" || differs("/metadata/deletionTimestamp") && !is_terminating(before) {
        return false;
    } else if change.deleted || differs("/metadata/deletionGracePeriodSeconds") {
        return is_terminating(before) && !differs("/metadata/finalizers");
    }
    !differs("/spec/containers")
        && foreign_conditions(before).eq(foreign_conditions(after))
        && (differs("/status") || differs("/spec/nodeName"))
}

fn foreign_conditions(pod: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    items(&pod["status"]["conditions"])
        .filter(|condition| {
            KUBELETS_CONDITIONS
                .iter()
                .all(|own| condition["type"] != *own)
        })
        .map(|condition| (&condition["type"], &condition["status"]))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn conditions(ready: &str, gate: &str) -> Value {
        json!({"status": {"conditions": [{"type": "Gate", "status": gate}, {"type": "Ready", "status": ready}]}})
    }

    fn going(grace: u32) -> Value {
        json!({"metadata": {"deletionTimestamp": grace.to_string(), "deletionGracePeriodSeconds": grace}})
    }

    #[rstest]
    #[case::bound(json!({}), json!({"spec": {"nodeName": "a"}}), false, true)]
    #[case::unready(conditions("True", "True"), conditions("False", "True"), false, true)]
    #[case::gate_closed(conditions("True", "True"), conditions("False", "False"), false, false)]
    #[case::labelled(json!({}), json!({"metadata": {"labels": {"a": "b"}}}), false, false)]
    #[case::new_image(json!({}), json!({"spec": {"containers": []}, "status": {}}), false, false)]
    #[case::deleted(json!({}), going(30), false, false)]
    #[case::deleted_by_force(json!({}), json!({}), true, false)]
    #[case::ended(going(30), going(0), false, true)]
    #[case::gone(going(0), going(0), true, true)]
    fn tells(
        #[case] before: Value,
        #[case] after: Value,
        #[case] deleted: bool,
        #[case] expected: bool,
    ) {
        let change = Change {
            kind: "Pod".into(),
            managers: None,
            deleted,
            object: after.into(),
        };
        assert_eq!(is_nodes_work(&before, &change), expected);
    }
}
