//! The status that a kubelet would report for a pod.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::nodes::pod::{container_status as current, gates_open};
use crate::spec::items;

/// What happens to a pod's containers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Happening {
    /// Nothing; only `Ready` follows the readiness gates.
    Nothing,
    /// Those that aren't running the image in the spec start on it, not yet ready.
    Start,
    /// A new pod's all start, and are ready at once, as without a readiness probe.
    StartReady,
    Ready,
    Unready,
    Exit {
        code: i32,
    },
}

pub fn has_started(pod: &Value) -> bool {
    !pod["status"]["containerStatuses"].is_null()
}

pub fn runs_old_image(pod: &Value) -> bool {
    items(&pod["spec"]["containers"])
        .any(|container| current(pod, container).is_some_and(|s| s["image"] != container["image"]))
}

/// The pod with its next status, or `None` if that is the one it has: a stray write would wake a
/// controller that has forgotten to requeue. `now` is in RFC 3339.
pub fn report(pod: &Value, happening: Happening, now: &str) -> Option<Value> {
    let mut status = pod["status"].clone();
    let containers = items(&pod["spec"]["containers"]);
    let statuses = containers.map(|container| container_status(pod, container, happening, now));
    status["containerStatuses"] = statuses.collect();
    if !has_started(pod) {
        let address = json!("127.0.0.1");
        (status["hostIP"], status["podIP"]) = (address.clone(), address);
        status["startTime"] = now.into();
    }
    status["phase"] = match happening {
        Happening::Exit { code: 0 } => "Succeeded",
        Happening::Exit { .. } => "Failed",
        _ => "Running",
    }
    .into();
    let containers_ready = items(&status["containerStatuses"]).all(|one| one["ready"] == true);
    let mut conditions = match status["conditions"].take() {
        Value::Array(conditions) => conditions,
        _ => Vec::new(),
    };
    for (name, holds) in [
        ("PodScheduled", true),
        ("Initialized", true),
        ("ContainersReady", containers_ready),
        ("Ready", containers_ready && gates_open(pod)),
    ] {
        set_condition(&mut conditions, name, holds, now);
    }
    status["conditions"] = conditions.into();
    (status != pod["status"]).then(|| {
        let fields = pod.as_object().into_iter().flatten();
        let kept = fields.filter(|(key, _)| *key != "status");
        let kept = kept.map(|(key, value)| (key.clone(), value.clone()));
        kept.chain([("status".to_owned(), status)]).collect()
    })
}

fn container_status(pod: &Value, container: &Value, happening: Happening, now: &str) -> Value {
    let mut status = match current(pod, container) {
        Some(status) if happening != Happening::Start || status["image"] == container["image"] => {
            status.clone()
        }
        earlier => {
            let restarts =
                earlier.map_or(0, |status| status["restartCount"].as_i64().unwrap_or(0) + 1);
            let digest = |text: String| hex::encode(Sha256::digest(text));
            let instance = format!("{}{}{restarts}", pod["metadata"]["uid"], container["name"]);
            json!({
                "name": container["name"],
                "image": container["image"],
                "imageID": format!("sha256:{}", digest(container["image"].to_string())),
                "containerID": format!("rollcheck://{}", digest(instance)),
                "restartCount": restarts,
                "started": true,
                "ready": false,
                "state": {"running": {"startedAt": now}},
            })
        }
    };
    match happening {
        Happening::Nothing | Happening::Start => {}
        Happening::StartReady | Happening::Ready | Happening::Unready => {
            status["ready"] = (happening != Happening::Unready).into();
        }
        Happening::Exit { code } => {
            let reason = if code == 0 { "Completed" } else { "Error" };
            (status["ready"], status["started"]) = (false.into(), false.into());
            status["state"] =
                json!({"terminated": {"exitCode": code, "reason": reason, "finishedAt": now}});
        }
    }
    status
}

/// Leaves alone the conditions that others own, and the time of one that keeps its value.
fn set_condition(conditions: &mut Vec<Value>, name: &str, holds: bool, now: &str) {
    let status = if holds { "True" } else { "False" };
    let wanted = || json!({"type": name, "status": status, "lastTransitionTime": now});
    match conditions
        .iter_mut()
        .find(|condition| condition["type"] == name)
    {
        Some(condition) if condition["status"] == status => {}
        Some(condition) => *condition = wanted(),
        None => conditions.push(wanted()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(pod: &Value, happenings: &[Happening]) -> Value {
        happenings.iter().fold(pod.clone(), |pod, happening| {
            report(&pod, *happening, "then").unwrap()
        })
    }

    fn pod() -> Value {
        json!({"spec": {"containers": [{"name": "a", "image": "a:1"}, {"name": "b", "image": "b:1"}]}})
    }

    fn ready(pod: &Value) -> bool {
        items(&pod["status"]["conditions"]).any(|c| c["type"] == "Ready" && c["status"] == "True")
    }

    #[test]
    fn says_nothing_when_nothing_changes() {
        let running = after(&pod(), &[Happening::Start, Happening::Ready]);
        assert!(ready(&running));
        assert_eq!(report(&running, Happening::Nothing, "later"), None);
    }

    #[test]
    fn ready_follows_the_gates_and_keeps_their_conditions() {
        let mut gated = pod();
        gated["spec"]["readinessGates"] = json!([{"conditionType": "Open"}]);
        let mut gated = after(&gated, &[Happening::Start, Happening::Ready]);
        assert!(!ready(&gated));
        let open = json!({"type": "Open", "status": "True", "reason": "theirs"});
        gated["status"]["conditions"]
            .as_array_mut()
            .unwrap()
            .push(open.clone());
        let gated = after(&gated, &[Happening::Nothing]);
        assert!(ready(&gated));
        assert!(items(&gated["status"]["conditions"]).any(|condition| *condition == open));
    }

    #[test]
    fn a_new_image_restarts_that_container_alone() {
        let mut running = after(&pod(), &[Happening::Start, Happening::Ready]);
        running["spec"]["containers"][1]["image"] = "b:2".into();
        assert!(runs_old_image(&running));
        let restarted = after(&running, &[Happening::Start]);
        let [old, new] = [&running, &restarted].map(|pod| &pod["status"]["containerStatuses"]);
        assert_eq!(new[0], old[0]);
        assert_eq!(
            (&new[1]["image"], &new[1]["restartCount"]),
            (&json!("b:2"), &json!(1))
        );
        assert_ne!(new[1]["imageID"], old[1]["imageID"]);
        assert!(!ready(&restarted));
    }
}
