//! One lane's nodes, simulated or real, made patient.
//!
//! They are fed the lane's changes and answer with writes. *Chores* are done at once. *Moves* make
//! a pod ready or let it go, and wait until the controller has shown all that it would do without.

mod pod;
mod queue;
pub mod real;
mod simulated;
mod write;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

pub use self::pod::{disruption, holds};
pub use self::queue::Move;
use self::queue::Queue;
pub use self::simulated::Simulated;
pub use self::write::NodeWrite;
use crate::history::{Change, Snapshot};
use crate::spec::{Breakage, Keep, Kubelet, Pace};

/// By UID.
pub type Claims = HashMap<String, Arc<Value>>;

/// By UID, with the nodes that are units.
pub type Pods = HashMap<String, Snapshot>;

/// Each write in flight takes a connection of its own.
const MOST_AT_ONCE: usize = 32;

/// What simulated and real nodes do differently.
pub trait Machines: Send + Sync {
    fn observe_node(&mut self, _: &Change) {}

    /// Puts the node with this number into the lane's pool, or takes it out.
    fn set_member(&mut self, number: i64, is_member: bool) -> Option<NodeWrite>;

    fn claim_chores(&mut self, claim: &Value) -> Vec<NodeWrite>;

    fn pod_chore(&mut self, _: &Value, _: &Claims, _: Kubelet) -> Option<NodeWrite> {
        None
    }

    fn next_move(&self, pod: &Value) -> Option<Move>;

    /// No write means that it can't be made just now.
    fn make(&mut self, pod: &Value, next: Move, kubelet: Kubelet) -> Vec<NodeWrite>;

    fn breaking(&self, pod: &Value, how: Breakage, kubelet: Kubelet) -> Option<NodeWrite>;

    /// Forgets a write that had no effect.
    fn retry(&mut self, _: &NodeWrite) {}

    /// A pod that is about to change with no write of ours.
    fn awaited(&self, _: &Pods, _: &Claims) -> Option<Arc<Value>> {
        None
    }

    /// Why a unit can't run or be paced, through no fault of the controller.
    fn trouble_with(&self, _: &Value) -> Option<String> {
        None
    }
}

pub struct Nodes {
    machines: Box<dyn Machines>,
    pub kubelet: Kubelet,
    /// Why the lane can't go on.
    pub trouble: Option<String>,
    claims: Claims,
    pods: Pods,
    queue: Queue,
    /// The pods and claims that have changed since their chores were last looked at.
    changed: BTreeSet<String>,
    unscheduled: BTreeSet<String>,
    /// Those that have been written to, and whose events have not arrived.
    written: HashSet<String>,
    /// Pods that a scenario has made unready.
    broken: HashSet<String>,
    pool_size: i64,
}

impl Nodes {
    pub fn new(machines: Box<dyn Machines>, seed: u64) -> Self {
        Self {
            machines,
            kubelet: Kubelet::default(),
            trouble: None,
            claims: HashMap::new(),
            pods: HashMap::new(),
            queue: Queue::new(seed),
            changed: BTreeSet::new(),
            unscheduled: BTreeSet::new(),
            written: HashSet::new(),
            broken: HashSet::new(),
            pool_size: 0,
        }
    }

    /// `version` is that of the unit, if the change is to one.
    pub fn observe(&mut self, change: &Change, version: Option<&str>) {
        let (uid, object) = (
            change.uid(),
            (!change.deleted).then(|| change.object.tree()),
        );
        match change.kind.as_str() {
            // A node that is a unit waits for its machine as a pod does for its kubelet.
            "Pod" | "Node"
                if change.kind == "Pod" || version.is_some() || self.pods.contains_key(uid) =>
            {
                if change.kind == "Node" {
                    self.changed.append(&mut self.unscheduled);
                    self.machines.observe_node(change);
                }
                let next = object
                    .as_deref()
                    .and_then(|pod| self.machines.next_move(pod));
                self.queue.set(
                    uid,
                    version,
                    next,
                    next == Some(Move::Ready) && self.broken.contains(uid),
                );
                if self.trouble.is_none() && version.is_some() {
                    self.trouble = self.machines.trouble_with(&change.object.tree());
                }
                self.pods.remove(uid);
                let held = object.map(|_| change.object.held_among(self.pods.len()));
                self.pods.extend(held.map(|held| (uid.to_owned(), held)));
            }
            "PersistentVolumeClaim" => {
                self.changed.append(&mut self.unscheduled);
                self.claims.remove(uid);
                self.claims
                    .extend(object.map(|claim| (uid.to_owned(), claim)));
            }
            "Node" => {
                self.changed.append(&mut self.unscheduled);
                return self.machines.observe_node(change);
            }
            _ => return,
        }
        self.written.remove(uid);
        self.changed.insert(uid.to_owned());
    }

    /// The writes that give the lane's pods `size` nodes to run on.
    pub fn resize(&mut self, size: i64) -> Vec<NodeWrite> {
        let before = std::mem::replace(&mut self.pool_size, size);
        (before.min(size)..before.max(size))
            .filter_map(|number| self.machines.set_member(number, number < size))
            .collect()
    }

    pub fn chores(&mut self) -> Vec<NodeWrite> {
        let mut chores = Vec::new();
        while chores.len() < MOST_AT_ONCE
            && let Some(uid) = self.changed.pop_first()
        {
            if self.written.contains(&uid) {
                continue;
            }
            if let Some(claim) = self.claims.get(&uid) {
                chores.extend(self.machines.claim_chores(claim));
            }
            chores.extend(self.pod_chore(uid));
        }
        self.written
            .extend(chores.iter().filter_map(|write| write.subject.clone()));
        if self.kubelet.pace == Pace::Eager {
            chores.extend(self.moves(MOST_AT_ONCE));
        }
        chores
    }

    fn pod_chore(&mut self, uid: String) -> Option<NodeWrite> {
        let pod = self
            .pods
            .get(&uid)
            .map(Snapshot::tree)
            .filter(|pod| pod["kind"] != "Node")?;
        let mut kubelet = self.kubelet;
        // A pod must be unready for a while, for a scenario to keep it so.
        if self.queue.may_keep(Move::Ready) {
            kubelet.pace = Pace::Patient;
        }
        let chore = self.machines.pod_chore(&pod, &self.claims, kubelet);
        if chore.is_none() && pod["spec"]["nodeName"].is_null() {
            self.unscheduled.insert(uid);
        }
        chore
    }

    /// Lets up to `most` pods move.
    pub fn moves(&mut self, most: usize) -> Vec<NodeWrite> {
        let free = self.queue.free(self.kubelet.order);
        let moves: Vec<NodeWrite> = free
            .filter(|(uid, _)| !self.written.contains(*uid))
            .filter_map(|(uid, next)| {
                Some(
                    self.machines
                        .make(&self.pods.get(uid)?.tree(), next, self.kubelet),
                )
            })
            .filter(|writes| !writes.is_empty())
            .take(most)
            .flatten()
            .collect();
        self.written
            .extend(moves.iter().filter_map(|write| write.subject.clone()));
        moves
    }

    /// Whether the events of all their writes have arrived.
    pub fn are_settled(&self) -> bool {
        self.written.is_empty()
    }

    /// A pod that a real scheduler or kubelet has yet to act on.
    pub fn awaited(&self) -> Option<Arc<Value>> {
        self.machines.awaited(&self.pods, &self.claims)
    }

    /// A write had no effect, so no event will come; its subject is looked at again.
    pub fn retry(&mut self, write: &NodeWrite) {
        self.machines.retry(write);
        self.changed.extend(self.claims.keys().cloned());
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
        let pod = &self.pods.get(uid)?.tree();
        if how == Breakage::Unready {
            self.broken.insert(uid.to_owned());
        }
        self.machines.breaking(pod, how, self.kubelet)
    }
}
