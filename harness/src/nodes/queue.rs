//! The pods that are waiting for the kubelet, and which of them a scenario keeps waiting.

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

struct Keeping {
    step: usize,
    kept: Move,
    choice: Keep,
    matched: u32,
}

pub struct Queue {
    waiting: Vec<Waiting>,
    keeping: Vec<Keeping>,
    random: fastrand::Rng,
    /// The steps that have kept a pod since this was last emptied.
    pub fired: Vec<usize>,
}

impl Queue {
    pub fn new(seed: u64) -> Self {
        Self {
            waiting: Vec::new(),
            keeping: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            fired: Vec::new(),
        }
    }

    /// Says what a pod waits for now. It keeps its place for as long as that stays the same.
    pub fn set(&mut self, uid: &str, version: Option<&str>, next: Option<Move>, is_kept: bool) {
        if self
            .waiting
            .iter()
            .any(|waiting| waiting.uid == uid && Some(waiting.next) == next)
        {
            return;
        }
        // A restart is the first half of getting ready, so what was decided for it still holds.
        let restarted = self
            .waiting
            .iter()
            .find(|waiting| waiting.uid == uid && waiting.next == Move::Restart);
        let decided = restarted
            .filter(|_| next == Some(Move::Ready))
            .map(|waiting| waiting.is_kept);
        self.waiting.retain(|waiting| waiting.uid != uid);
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
            self.waiting.push(waiting);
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
            .iter_mut()
            .for_each(|waiting| keeping.consider(waiting, &mut self.fired));
        self.keeping.push(keeping);
    }

    pub fn release(&mut self) {
        self.keeping.clear();
        self.waiting
            .iter_mut()
            .for_each(|waiting| waiting.is_kept = false);
    }

    /// The pods that may move, first the one that should.
    pub fn free(&mut self, order: Order) -> Vec<(String, Move)> {
        let free = self.waiting.iter().filter(|waiting| {
            !waiting.is_kept || (waiting.next == Move::Restart && !waiting.is_kept_before_restart)
        });
        let mut free: Vec<_> = free
            .map(|waiting| (waiting.uid.clone(), waiting.next))
            .collect();
        match order {
            Order::Oldest => {}
            Order::Newest => free.reverse(),
            Order::Random => self.random.shuffle(&mut free),
        }
        free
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
        assert_eq!(queue.free(Order::Oldest).len(), free);
        queue.release();
        assert_eq!(queue.free(Order::Oldest).len(), 1);
    }
}
