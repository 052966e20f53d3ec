//! How a rollout has changed, where both sides pass.

use std::cmp::Reverse;

use super::{Change, Comparison};
use crate::check::trace::Behaviour;
use crate::report::Case;

pub struct Movement<'a> {
    pub id: &'a str,
    pub base: Behaviour,
    pub head: Behaviour,
}

/// The worst of its tries.
pub fn behaviour(case: &Case) -> Option<Behaviour> {
    let all = case.tries.iter().filter_map(|attempt| attempt.behaviour);
    all.reduce(|one, other| Behaviour {
        restarts: one.restarts.max(other.restarts),
        writes: one.writes.max(other.writes),
        lowest_available: lower(one, other),
    })
}

fn lower(one: Behaviour, other: Behaviour) -> Option<i64> {
    one.lowest_available
        .into_iter()
        .chain(other.lowest_available)
        .min()
}

impl Movement<'_> {
    pub const COLUMNS: [&'static str; 3] = ["pods restarted", "writes made", "lowest availability"];

    /// A controller batches its status writes differently from run to run.
    fn is_notable(&self) -> bool {
        const NOISE: u64 = 5;
        let (base, head) = (self.base, self.head);
        let fewer = base.writes.min(head.writes).unsigned_abs();
        base.restarts != head.restarts
            || base.lowest_available != head.lowest_available
            || base.writes.abs_diff(head.writes) > NOISE.max(fewer / 2)
    }

    /// In the order of `COLUMNS`.
    pub fn cells(&self) -> [String; 3] {
        let figures = |one: Behaviour| [Some(one.restarts), Some(one.writes), one.lowest_available];
        let (base, head) = (figures(self.base), figures(self.head));
        let show = |figure: Option<i64>| figure.map_or("-".to_owned(), |figure| figure.to_string());
        std::array::from_fn(|at| match (show(base[at]), show(head[at])) {
            (base, head) if base == head => base,
            (base, head) => format!("{base} -> {head}"),
        })
    }
}

impl Comparison<'_> {
    /// The sums first, then the cases that have moved, the most telling first.
    pub fn movements(&self) -> Vec<Movement<'_>> {
        let both = self.of(Change::PassingOnBoth).filter_map(|case| {
            let (base, head) = (behaviour(case.base?)?, behaviour(case.head?)?);
            Some(Movement {
                id: &case.id,
                base,
                head,
            })
        });
        let mut moved: Vec<Movement<'_>> = both.collect();
        let add = |sum: Behaviour, one: Behaviour| Behaviour {
            restarts: sum.restarts.saturating_add(one.restarts),
            writes: sum.writes.saturating_add(one.writes),
            lowest_available: lower(sum, one),
        };
        let sums = moved
            .iter()
            .map(|one| (one.base, one.head))
            .reduce(|sum, one| (add(sum.0, one.0), add(sum.1, one.1)));
        moved.retain(Movement::is_notable);
        moved.sort_by_key(|Movement { base, head, .. }| {
            Reverse((
                head.lowest_available < base.lowest_available,
                base.restarts.abs_diff(head.restarts),
                base.writes.abs_diff(head.writes),
            ))
        });
        let all = sums.map(|(base, head)| Movement {
            id: "all that pass on both",
            base,
            head,
        });
        all.into_iter().chain(moved).collect()
    }
}
