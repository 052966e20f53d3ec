//! Paces the pods of a real kubelet. A readiness gate keeps a pod unready, and a container that
//! outlives SIGTERM keeps it from going or restarting, until it is told to exit.

mod attach;
mod image;

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

pub use self::attach::tell_to_exit;
pub use self::image::archive;
use super::pod::{self, container_status};
use super::write::volume_for;
use super::{Claims, Machines, Move, NodeWrite, Pods};
use crate::history::Snapshot;
use crate::spec::{
    Breakage, Kubelet, READY_GATE, REAL_POOL, RUN_LABEL, Verb, is_finished, is_terminating, items,
    name_of, text,
};

pub const ATTACH: &str = "pods/attach";

pub struct Real {
    lane: String,
    run: String,
    /// The nodes that the lane's pool is drawn from, or none if its pods may run anywhere.
    pool: Arc<[String]>,
    /// The IDs of the containers that have been told to exit.
    told: HashSet<String>,
    /// The UIDs of the claims that have been given a volume.
    served: HashSet<String>,
}

impl Real {
    pub fn new(lane: &str, run: &str, pool: Arc<[String]>) -> Self {
        Self {
            lane: lane.to_owned(),
            run: run.to_owned(),
            pool,
            told: HashSet::new(),
            served: HashSet::new(),
        }
    }

    /// The containers that stand in the kubelet's way.
    fn in_the_way<'a>(&self, pod: &'a Value) -> impl Iterator<Item = &'a Value> {
        waiting_containers(pod)
            .filter(|(container, status)| is_terminating(pod) || is_outdated(container, status))
            .map(|(_, status)| status)
            .filter(|status| !self.told.contains(text(&status["containerID"])))
    }

    /// Whether the scheduler has all that it needs.
    fn can_schedule(pod: &Value, claims: &Claims) -> bool {
        let exists = |name: &Value| {
            let mut claims = claims.values();
            claims.any(|claim| claim["metadata"]["name"] == *name && !is_terminating(claim))
        };
        let is_turned_down = items(&pod["status"]["conditions"]).any(|condition| {
            let says = |part: &str| text(&condition["message"]).contains(part);
            condition["type"] == "PodScheduled"
                && says("affinity")
                && !says("Too many pods")
                && !says("Insufficient")
        });
        !is_turned_down && !pod::has_scheduling_gates(pod) && pod::claim_names(pod).all(exists)
    }

    fn is_at_work_on(&self, pod: &Value, claims: &Claims) -> bool {
        let is_told = |(_, status): (_, &Value)| self.told.contains(text(&status["containerID"]));
        if pod["spec"]["nodeName"].is_null() {
            !is_terminating(pod) && Self::can_schedule(pod, claims)
        } else if self.in_the_way(pod).next().is_some() {
            false
        } else if is_terminating(pod) {
            pod::has_grace(pod)
        } else {
            !is_finished(pod)
                && (waiting_containers(pod).any(is_told)
                    || !pod::containers_ready(pod)
                    || pod::holds(pod, "Ready") != pod::gates_open(pod))
        }
    }
}

impl Machines for Real {
    fn set_member(&mut self, number: i64, is_member: bool) -> Option<NodeWrite> {
        let name = self.pool.get(usize::try_from(number).ok()?)?;
        let label = format!("{REAL_POOL}{}", self.lane);
        let patch =
            json!({"metadata": {"name": name, "labels": {label: is_member.then_some("true")}}});
        Some(NodeWrite::about(
            &patch,
            Verb::Patch,
            "nodes",
            patch.clone(),
        ))
    }

    /// The cluster binds it. Every node has the volume's folder, and nothing writes to it.
    fn claim_chores(&mut self, claim: &Value) -> Vec<NodeWrite> {
        let is_open = claim["spec"]["volumeName"].is_null() && !is_terminating(claim);
        if !is_open
            || !self
                .served
                .insert(text(&claim["metadata"]["uid"]).to_owned())
        {
            return Vec::new();
        }
        let mut volume = volume_for(&self.lane, claim);
        volume["metadata"]["labels"][RUN_LABEL] = self.run.as_str().into();
        volume["spec"]["hostPath"] = json!({"path": "/tmp", "type": "Directory"});
        vec![NodeWrite::about(
            &volume,
            Verb::Create,
            "persistentvolumes",
            volume.clone(),
        )]
    }

    fn next_move(&self, pod: &Value) -> Option<Move> {
        let statuses = || items(&pod["status"]["containerStatuses"]);
        let is_restarting = waiting_containers(pod).any(|(one, status)| is_outdated(one, status))
            || statuses().any(|s| s["state"]["running"].is_null() && has_run(s));
        if is_terminating(pod) {
            pod::has_grace(pod).then_some(Move::FinishDeletion)
        } else if is_finished(pod) || !statuses().any(has_run) {
            None
        } else if is_restarting {
            Some(Move::Restart)
        } else {
            (has_gate(pod) && !pod::holds(pod, READY_GATE)).then_some(Move::Ready)
        }
    }

    fn make(&mut self, pod: &Value, next: Move, _: Kubelet) -> Vec<NodeWrite> {
        if next == Move::Ready {
            return vec![set_gate(pod, true)];
        }
        let exit = |status: &Value| {
            let body = json!({"container": status["name"], "id": status["containerID"]});
            // Its event is the kubelet's to send, in its own time.
            NodeWrite {
                subject: None,
                ..NodeWrite::about(pod, Verb::Create, ATTACH, body)
            }
        };
        let mut writes: Vec<NodeWrite> = self.in_the_way(pod).map(exit).collect();
        let ids = writes
            .iter()
            .map(|write| text(&write.body["id"]).to_owned());
        self.told.extend(ids);
        // A container that starts again is ready at once, so the gate has to say otherwise.
        if next == Move::Restart && pod::holds(pod, READY_GATE) {
            writes.push(set_gate(pod, false));
        }
        writes
    }

    fn breaking(&self, pod: &Value, how: Breakage, _: Kubelet) -> Option<NodeWrite> {
        match how {
            Breakage::Unready => Some(set_gate(pod, false)),
            Breakage::Deleted => Some(NodeWrite::deletion(pod)),
            Breakage::Failed | Breakage::Succeeded | Breakage::Stopped => None,
        }
    }

    fn retry(&mut self, write: &NodeWrite) {
        self.told.remove(text(&write.body["id"]));
        self.served
            .remove(text(&write.body["spec"]["claimRef"]["uid"]));
    }

    fn awaited(&self, pods: &Pods, claims: &Claims) -> Option<Arc<Value>> {
        let mut pods = pods.values().map(Snapshot::tree);
        pods.find(|pod| self.is_at_work_on(pod, claims))
    }

    fn trouble_with(&self, pod: &Value) -> Option<String> {
        let name = name_of(pod);
        if !has_gate(pod) {
            return Some(format!(
                "pod {name} lacks the readiness gate of `template`, so it can't be paced on a real \
                 node; use all of `template` in the profile's workload, or run on envtest"
            ));
        }
        trouble(pod)
    }
}

/// Why the kubelet can't run a pod, and the cure.
fn trouble(pod: &Value) -> Option<String> {
    let (name, status) = (name_of(pod), &pod["status"]);
    let is_unasked = |condition: &&Value| condition["reason"] != "EvictionByEvictionAPI";
    if let Some(eviction) = pod::disruption(pod).filter(is_unasked) {
        return Some(format!(
            "the cluster has evicted pod {name}: {}",
            text(&eviction["message"])
        ));
    } else if is_terminating(pod) {
        return None;
    } else if status["phase"] == "Failed" {
        let (reason, message) = (text(&status["reason"]), text(&status["message"]));
        return Some(format!(
            "its node has turned pod {name} away: {reason}: {message}"
        ));
    }
    let lacks_image =
        |container: &&Value| text(&container["state"]["waiting"]["reason"]).contains("Image");
    let container = items(&status["containerStatuses"]).find(lacks_image)?;
    Some(format!(
        "the node of pod {name} can't get the image {}: {}. `rollcheck images` writes the pods' \
         images: load them onto the nodes, or push them and name their repository with --pod-images",
        text(&container["image"]),
        text(&container["state"]["waiting"]["message"])
    ))
}

/// The running containers that wait for a byte on their input, each with its status.
pub fn waiting_containers(pod: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    items(&pod["spec"]["containers"])
        .filter(|container| container["stdin"] == true)
        .filter_map(|container| Some((container, container_status(pod, container)?)))
        .filter(|(_, status)| status["state"]["running"].is_object())
}

fn is_outdated(container: &Value, status: &Value) -> bool {
    // A runtime fills in the registry that a name leaves out.
    let tagged = |holder: &Value| text(&holder["image"]).rsplit('/').next().map(str::to_owned);
    tagged(status) != tagged(container)
}

fn has_run(status: &Value) -> bool {
    status["containerID"].is_string()
}

fn has_gate(pod: &Value) -> bool {
    pod::gates(pod).any(|gate| gate == READY_GATE)
}

fn set_gate(pod: &Value, is_open: bool) -> NodeWrite {
    let condition = json!({
        "type": READY_GATE,
        "status": if is_open { "True" } else { "False" },
        "lastTransitionTime": format!("{:.0}", Timestamp::now()),
    });
    let patch =
        json!({"metadata": {"uid": pod["metadata"]["uid"]}, "status": {"conditions": [condition]}});
    NodeWrite::about(pod, Verb::Patch, "pods/status", patch)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn running(image: &str, conditions: &Value) -> Value {
        let status = json!({"name": "a", "image": image, "containerID": "1", "ready": true, "state": {"running": {}}});
        json!({
            "spec": {
                "nodeName": "n",
                "containers": [{"name": "a", "image": "me/app:v2", "stdin": true}],
                "readinessGates": [{"conditionType": READY_GATE}],
            },
            "status": {"containerStatuses": [status], "conditions": conditions},
        })
    }

    #[rstest]
    #[case("me/app:v2", Move::Ready)]
    #[case("registry.example/me/app:v2", Move::Ready)]
    #[case("registry.example/me/app:v1", Move::Restart)]
    fn only_another_image_calls_for_a_restart(#[case] image: &str, #[case] expected: Move) {
        let real = Real::new("lane", "run", Arc::default());
        assert_eq!(real.next_move(&running(image, &json!([]))), Some(expected));
    }

    #[rstest]
    #[case("PreemptionByScheduler", true)]
    #[case("EvictionByEvictionAPI", false)]
    fn the_clusters_own_eviction_is_not_the_controllers(
        #[case] reason: &str,
        #[case] expected: bool,
    ) {
        let pod = running(
            "",
            &json!([{"type": "DisruptionTarget", "status": "True", "reason": reason}]),
        );
        assert_eq!(trouble(&pod).is_some(), expected);
    }

    #[rstest]
    #[case("4 node(s) didn't match Pod's node affinity/selector", false)]
    #[case(
        "1 Too many pods, 3 node(s) didn't match Pod's node affinity/selector",
        true
    )]
    fn a_pod_that_waits_for_room_waits_on_the_nodes_time(
        #[case] message: &str,
        #[case] expected: bool,
    ) {
        let pod = json!({"status": {"conditions": [{"type": "PodScheduled", "message": message}]}});
        let real = Real::new("lane", "run", Arc::default());
        assert_eq!(real.is_at_work_on(&pod, &Claims::new()), expected);
    }
}
