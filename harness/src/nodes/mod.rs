//! One lane's simulated nodes: a scheduler, a volume binder and a patient kubelet.
//!
//! They are fed the lane's changes and answer with writes. *Chores* are done at once. *Moves* make
//! a pod ready or let it go, and wait until the controller has shown all that it would do without.

mod kubelet;
mod queue;
mod scheduler;
mod writes;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use self::kubelet::Happening;
pub use self::queue::Move;
use self::queue::Queue;
pub use self::writes::NodeWrite;
use crate::history::Change;
use crate::spec::{Breakage, Keep, Kubelet, Pace, items};

pub struct Nodes {
    lane: String,
    pub kubelet: Kubelet,
    /// By name.
    machines: BTreeMap<String, Arc<Value>>,
    /// These two by UID.
    claims: HashMap<String, Arc<Value>>,
    pods: HashMap<String, Arc<Value>>,
    queue: Queue,
    /// The pods and claims that have changed since their chores were last looked at.
    changed: BTreeSet<String>,
    unscheduled: BTreeSet<String>,
    /// Those that have been written to, and whose events have not arrived.
    written: HashSet<String>,
    /// Pods that a scenario has made unready.
    broken: HashSet<String>,
    machines_made: i64,
    pool_size: i64,
    bindings: usize,
}

impl Nodes {
    pub fn new(lane: &str, seed: u64) -> Self {
        Self {
            lane: lane.to_owned(),
            kubelet: Kubelet::default(),
            machines: BTreeMap::new(),
            claims: HashMap::new(),
            pods: HashMap::new(),
            queue: Queue::new(seed),
            changed: BTreeSet::new(),
            unscheduled: BTreeSet::new(),
            written: HashSet::new(),
            broken: HashSet::new(),
            machines_made: 0,
            pool_size: 0,
            bindings: 0,
        }
    }

    /// `version` is that of the unit, if the change is to one.
    pub fn observe(&mut self, change: &Change, version: Option<&str>) {
        let (uid, object) = (
            change.uid(),
            Some(Arc::clone(&change.object)).filter(|_| !change.deleted),
        );
        let by_uid = match change.kind.as_str() {
            "Pod" => {
                let next = object.as_deref().and_then(next_move);
                self.queue.set(
                    uid,
                    version,
                    next,
                    next == Some(Move::Ready) && self.broken.contains(uid),
                );
                &mut self.pods
            }
            "PersistentVolumeClaim" => {
                self.changed.append(&mut self.unscheduled);
                &mut self.claims
            }
            "Node" => {
                self.changed.append(&mut self.unscheduled);
                self.machines.remove(change.name());
                self.machines
                    .extend(object.map(|node| (change.name().to_owned(), node)));
                return;
            }
            _ => return,
        };
        by_uid.remove(uid);
        by_uid.extend(object.map(|object| (uid.to_owned(), object)));
        self.written.remove(uid);
        self.changed.insert(uid.to_owned());
    }

    /// The writes that give the lane's pods `size` nodes to run on.
    pub fn resize(&mut self, size: i64) -> Vec<NodeWrite> {
        let numbers = self.pool_size.min(size)..self.pool_size.max(size);
        let writes = numbers.map(|number| match format!("{}-{number}", self.lane) {
            name if number >= self.machines_made => writes::create_node(&self.lane, &name),
            name => writes::set_pool(&name, (number < size).then_some(&self.lane)),
        });
        let writes = writes.collect();
        (self.pool_size, self.machines_made) = (size, self.machines_made.max(size));
        writes
    }

    pub fn chores(&mut self) -> Vec<NodeWrite> {
        let mut chores = Vec::new();
        for uid in std::mem::take(&mut self.changed) {
            if self.written.contains(&uid) {
                continue;
            }
            chores.extend(
                self.claims
                    .get(&uid)
                    .into_iter()
                    .flat_map(|claim| writes::bind_claim(&self.lane, claim)),
            );
            chores.extend(self.pod_chore(uid));
        }
        self.written
            .extend(chores.iter().filter_map(|write| write.subject.clone()));
        if self.kubelet.pace == Pace::Eager {
            chores.extend(self.moves(usize::MAX));
        }
        chores
    }

    fn pod_chore(&mut self, uid: String) -> Option<NodeWrite> {
        let pod = self
            .pods
            .get(&uid)
            .filter(|pod| !is_terminating(pod) && !kubelet::is_finished(pod))?;
        if !pod["spec"]["nodeName"].is_null() {
            return writes::status(
                pod,
                if kubelet::has_started(pod) {
                    Happening::Nothing
                } else {
                    Happening::Start
                },
                self.kubelet,
            );
        }
        let is_bound = |name: &Value| {
            self.claims
                .values()
                .any(|c| c["metadata"]["name"] == *name && c["status"]["phase"] == "Bound")
        };
        let mut claims = items(&pod["spec"]["volumes"])
            .filter_map(|volume| volume.pointer("/persistentVolumeClaim/claimName"));
        let is_free =
            claims.all(is_bound) && items(&pod["spec"]["schedulingGates"]).next().is_none();
        let fitting: Vec<&String> = self
            .machines
            .iter()
            .filter(|(_, node)| scheduler::fits(pod, node))
            .map(|(name, _)| name)
            .collect();
        if !is_free || fitting.is_empty() {
            self.unscheduled.insert(uid);
            return None;
        }
        self.bindings += 1;
        Some(writes::bind(pod, fitting[self.bindings % fitting.len()]))
    }

    /// Lets up to `most` pods move.
    pub fn moves(&mut self, most: usize) -> Vec<NodeWrite> {
        let free = self
            .queue
            .free(self.kubelet.order)
            .into_iter()
            .filter(|(uid, _)| !self.written.contains(uid));
        let write = |(uid, next): (String, Move)| match (self.pods.get(&uid)?, next) {
            (pod, Move::Restart) => writes::status(pod, Happening::Start, self.kubelet),
            (pod, Move::Ready) => writes::status(pod, Happening::Ready, self.kubelet),
            (pod, Move::FinishDeletion) => Some(writes::finish_deletion(pod)),
        };
        let moves: Vec<NodeWrite> = free.filter_map(write).take(most).collect();
        self.written
            .extend(moves.iter().filter_map(|write| write.subject.clone()));
        moves
    }

    /// Whether the events of all their writes have arrived.
    pub fn are_settled(&self) -> bool {
        self.written.is_empty()
    }

    /// A write had no effect, so no event will come; its subject is looked at again.
    pub fn retry(&mut self, write: &NodeWrite) {
        if let Some(uid) = &write.subject {
            self.written.remove(uid);
            self.changed.insert(uid.clone());
        }
    }

    pub fn keep(&mut self, step: usize, kept: Move, choice: Keep) {
        self.queue.keep(step, kept, choice);
    }

    /// The steps that have kept a pod since the last call.
    pub fn take_fired(&mut self) -> Vec<usize> {
        std::mem::take(&mut self.queue.fired)
    }

    pub fn release(&mut self) {
        self.broken.clear();
        self.queue.release();
    }

    /// The write that breaks a pod. One made unready stays so until `release`.
    pub fn breaking(&mut self, uid: &str, how: Breakage) -> Option<NodeWrite> {
        let pod = self.pods.get(uid)?;
        match how {
            Breakage::Unready => {
                self.broken.insert(uid.to_owned());
                writes::status(pod, Happening::Unready, self.kubelet)
            }
            Breakage::Failed => writes::status(pod, Happening::Exit { code: 1 }, self.kubelet),
            Breakage::Succeeded => writes::status(pod, Happening::Exit { code: 0 }, self.kubelet),
            Breakage::Deleted => Some(writes::start_deletion(pod)),
        }
    }
}

fn next_move(pod: &Value) -> Option<Move> {
    if is_terminating(pod) {
        // With no grace left, only finalizers hold it, and those are not the kubelet's.
        return (pod["metadata"]["deletionGracePeriodSeconds"] != 0)
            .then_some(Move::FinishDeletion);
    }
    if kubelet::is_finished(pod) || !kubelet::has_started(pod) {
        None
    } else if kubelet::runs_old_image(pod) {
        Some(Move::Restart)
    } else {
        (!kubelet::containers_ready(pod)).then_some(Move::Ready)
    }
}

fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}
