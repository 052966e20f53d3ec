//! A scheduler, a volume binder and a kubelet that are nothing but writes to the API.

mod kubelet;
mod machine;
mod scheduler;
mod writes;

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use self::kubelet::Happening;
use super::pod;
use super::{Claims, Machines, Move, NodeWrite};
use crate::history::Change;
use crate::spec::{Breakage, Kubelet, Pace, is_finished, is_terminating};

#[derive(Default)]
pub struct Simulated {
    lane: String,
    /// By name.
    nodes: BTreeMap<String, Arc<Value>>,
    nodes_made: i64,
    bindings: usize,
}

impl Simulated {
    pub fn new(lane: &str) -> Self {
        Self {
            lane: lane.to_owned(),
            ..Self::default()
        }
    }

    fn schedule(&mut self, pod: &Value, claims: &Claims) -> Option<NodeWrite> {
        let is_bound = |name: &Value| {
            claims
                .values()
                .any(|c| c["metadata"]["name"] == *name && c["status"]["phase"] == "Bound")
        };
        let fitting: Vec<&String> = self
            .nodes
            .iter()
            .filter(|(_, node)| scheduler::fits(pod, node))
            .map(|(name, _)| name)
            .collect();
        if fitting.is_empty()
            || pod::has_scheduling_gates(pod)
            || !pod::claim_names(pod).all(is_bound)
        {
            return None;
        }
        self.bindings += 1;
        Some(writes::bind(pod, fitting[self.bindings % fitting.len()]))
    }
}

impl Machines for Simulated {
    fn observe_node(&mut self, change: &Change) {
        self.nodes.remove(change.name());
        if !change.deleted {
            let node = change.object.tree();
            self.nodes.insert(change.name().to_owned(), node);
        }
    }

    fn set_member(&mut self, number: i64, is_member: bool) -> Option<NodeWrite> {
        let name = format!("{}-{number}", self.lane);
        if number < self.nodes_made {
            return Some(writes::set_pool(&name, is_member.then_some(&self.lane)));
        }
        self.nodes_made = number + 1;
        Some(writes::create_node(&self.lane, &name))
    }

    fn claim_chores(&mut self, claim: &Value) -> Vec<NodeWrite> {
        writes::bind_claim(&self.lane, claim)
    }

    fn pod_chore(&mut self, pod: &Value, claims: &Claims, kubelet: Kubelet) -> Option<NodeWrite> {
        if is_terminating(pod) || is_finished(pod) {
            let has_ended = is_terminating(pod) && is_finished(pod) && pod::has_grace(pod);
            has_ended.then(|| writes::finish_deletion(pod))
        } else if pod["spec"]["nodeName"].is_null() {
            self.schedule(pod, claims)
        } else if kubelet::has_started(pod) {
            writes::status(pod, Happening::Nothing, kubelet)
        } else if kubelet.pace == Pace::Eager {
            writes::status(pod, Happening::StartReady, kubelet)
        } else {
            writes::status(pod, Happening::Start, kubelet)
        }
    }

    fn next_move(&self, pod: &Value) -> Option<Move> {
        if is_node(pod) {
            machine::next_move(pod)
        } else if is_terminating(pod) {
            (pod::has_grace(pod) && !is_finished(pod)).then_some(Move::FinishDeletion)
        } else if is_finished(pod) || !kubelet::has_started(pod) {
            None
        } else if kubelet::runs_old_image(pod) {
            Some(Move::Restart)
        } else {
            (!pod::containers_ready(pod)).then_some(Move::Ready)
        }
    }

    fn make(&mut self, pod: &Value, next: Move, kubelet: Kubelet) -> Vec<NodeWrite> {
        Vec::from_iter(match next {
            _ if is_node(pod) => machine::make(pod, next),
            Move::Restart => writes::status(pod, Happening::Start, kubelet),
            Move::Ready => writes::status(pod, Happening::Ready, kubelet),
            // A kubelet reports the end of a pod's containers before it lets the pod go.
            Move::FinishDeletion if kubelet::has_started(pod) => {
                writes::status(pod, Happening::Exit { code: 0 }, kubelet)
            }
            Move::FinishDeletion => Some(writes::finish_deletion(pod)),
        })
    }

    fn breaking(&self, pod: &Value, how: Breakage, kubelet: Kubelet) -> Option<NodeWrite> {
        match how {
            _ if is_node(pod) => machine::breaking(pod, how),
            Breakage::Stopped => None,
            Breakage::Unready => writes::status(pod, Happening::Unready, kubelet),
            Breakage::Failed => writes::status(pod, Happening::Exit { code: 1 }, kubelet),
            Breakage::Succeeded => writes::status(pod, Happening::Exit { code: 0 }, kubelet),
            Breakage::Deleted => Some(NodeWrite::deletion(pod)),
        }
    }

    fn trouble_with(&self, unit: &Value) -> Option<String> {
        machine::trouble_with(unit)
    }
}

fn is_node(object: &Value) -> bool {
    object["kind"] == "Node"
}
