//! The pods that are waiting for the kubelet, and which of them a scenario keeps waiting.

use std::collections::{BTreeMap, HashMap};

use crate::spec::{Keep, Order};

/// What the patient kubelet does to one pod at a time.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Move {
    /// Restart containers on a changed image.
    Restart,
    /// For a node, to boot.
    Ready,
    /// For a node, to stop.
    FinishDeletion,
}

struct Waiting {
    uid: String,
    version: Option<String>,
    next: Move,
    is_kept: bool,
    /// While it is kept, it does not get its restart either.
    is_kept_before_restart: bool,
}

impl Waiting {
    /// A restart is the first half of getting ready, so what was decided for it still holds.
    fn goes_on_with(&self, next: Option<Move>) -> bool {
        next == Some(self.next) || (self.next, next) == (Move::Restart, Some(Move::Ready))
    }
}

struct Keeping {
    step: usize,
    kept: Move,
    choice: Keep,
    matched: u32,
}

pub struct Queue {
    /// By their places in the queue.
    waiting: BTreeMap<u64, Waiting>,
    /// By UID.
    places: HashMap<String, u64>,
    keeping: Vec<Keeping>,
    random: fastrand::Rng,
    /// The steps that have kept a pod since this was last emptied.
    pub fired: Vec<usize>,
}

impl Queue {
    pub fn new(seed: u64) -> Self {
        Self {
            waiting: BTreeMap::new(),
            places: HashMap::new(),
            keeping: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            fired: Vec::new(),
        }
    }

    /// Says what a pod waits for now. It keeps its place for as long as that stays the same.
    pub fn set(&mut self, uid: &str, version: Option<&str>, next: Option<Move>, is_kept: bool) {
        self.retag(uid, version, next);
        let earlier = self.places.get(uid).and_then(|at| self.waiting.get(at));
        if earlier.map(|waiting| waiting.next) == next {
            return;
        }
        let decided = earlier
            .filter(|waiting| waiting.goes_on_with(next))
            .map(|waiting| waiting.is_kept);
        if let Some(place) = self.places.remove(uid) {
            self.waiting.remove(&place);
        }
        if let Some(next) = next {
            let mut waiting = Waiting {
                uid: uid.to_owned(),
                version: version.map(str::to_owned),
                next,
                is_kept: is_kept || decided == Some(true),
                is_kept_before_restart: false,
            };
            for keeping in self.keeping.iter_mut().filter(|_| decided.is_none()) {
                keeping.consider(&mut waiting, &mut self.fired);
            }
            let place = self
                .waiting
                .last_key_value()
                .map_or(0, |(last, _)| last + 1);
            self.places.insert(uid.to_owned(), place);
            self.waiting.insert(place, waiting);
        }
    }

    /// A pod can be updated in place while it waits. Steps that name no version have counted it already.
    fn retag(&mut self, uid: &str, version: Option<&str>, next: Option<Move>) {
        let waiting = self.places.get(uid).and_then(|at| self.waiting.get_mut(at));
        let is_retagged = |waiting: &&mut Waiting| {
            waiting.goes_on_with(next)
                && waiting
                    .version
                    .as_deref()
                    .zip(version)
                    .is_some_and(|(old, new)| old != new)
        };
        if let Some(waiting) = waiting.filter(is_retagged) {
            waiting.version = version.map(str::to_owned);
            for keeping in self
                .keeping
                .iter_mut()
                .filter(|one| one.choice.version.is_some())
            {
                keeping.consider(waiting, &mut self.fired);
            }
        }
    }

    pub fn keep(&mut self, step: usize, kept: Move, choice: Keep) {
        let mut keeping = Keeping {
            step,
            kept,
            choice,
            matched: 0,
        };
        self.waiting
            .values_mut()
            .for_each(|waiting| keeping.consider(waiting, &mut self.fired));
        self.keeping.push(keeping);
    }

    pub fn may_keep(&self, kept: Move) -> bool {
        self.keeping.iter().any(|keeping| keeping.kept == kept)
    }

    pub fn release(&mut self) {
        self.keeping.clear();
        self.waiting
            .values_mut()
            .for_each(|waiting| waiting.is_kept = false);
    }

    /// The pods that may move, first the one that should.
    pub fn free(&mut self, order: Order) -> Box<dyn Iterator<Item = (&str, Move)> + '_> {
        let free = self.waiting.values().filter(|waiting| {
            !waiting.is_kept || (waiting.next == Move::Restart && !waiting.is_kept_before_restart)
        });
        let free = free.map(|waiting| (waiting.uid.as_str(), waiting.next));
        match order {
            Order::Oldest => Box::new(free),
            Order::Newest => Box::new(free.rev()),
            Order::Random => {
                let mut free: Vec<_> = free.collect();
                self.random.shuffle(&mut free);
                Box::new(free.into_iter())
            }
        }
    }
}

impl Keeping {
    fn consider(&mut self, waiting: &mut Waiting, fired: &mut Vec<usize>) {
        let Keep {
            version,
            skip,
            count,
            before_restart,
        } = &self.choice;
        let is_chosen =
            waiting.version.is_some() && (version.is_none() || *version == waiting.version);
        let next = if waiting.next == Move::Restart {
            Move::Ready
        } else {
            waiting.next
        };
        if next != self.kept || waiting.is_kept || !is_chosen {
            return;
        }
        self.matched += 1;
        if self.matched > *skip && count.is_none_or(|count| self.matched - skip <= count.get()) {
            waiting.is_kept = true;
            waiting.is_kept_before_restart = *before_restart;
            fired.push(self.step);
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(false, 1)]
    #[case(true, 0)]
    fn a_kept_pod_restarts_unless_it_is_kept_before_that(
        #[case] before_restart: bool,
        #[case] free: usize,
    ) {
        let mut queue = Queue::new(1);
        let choice = Keep {
            version: None,
            skip: 0,
            count: None,
            before_restart,
        };
        queue.keep(0, Move::Ready, choice);
        queue.set("pod", Some("v2"), Some(Move::Restart), false);
        assert_eq!(queue.free(Order::Oldest).count(), free);
        queue.release();
        assert_eq!(queue.free(Order::Oldest).count(), 1);
    }

    #[test]
    fn a_pod_that_is_updated_again_before_its_restart_is_kept_at_its_new_version() {
        let mut queue = Queue::new(1);
        let choice = Keep {
            version: Some("v3".into()),
            skip: 0,
            count: None,
            before_restart: false,
        };
        queue.keep(0, Move::Ready, choice);
        for (version, next) in [
            ("v2", Move::Restart),
            ("v3", Move::Restart),
            ("v3", Move::Ready),
        ] {
            queue.set("pod", Some(version), Some(next), false);
        }
        assert_eq!(queue.free(Order::Oldest).count(), 0);
        assert_eq!(queue.fired, [0]);
    }
}
