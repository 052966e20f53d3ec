//! Counts of units by version, kept up one change at a time so that rules never scan the units.

use std::collections::BTreeMap;

use super::unit::Unit;
use crate::spec::version_carries;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Measure {
    /// In any state.
    Present,
    /// Neither terminating nor finished.
    Live,
    Ready,
    Available,
    Terminating,
    /// Controllers differ on whether a unit counts while it lingers: terminating, and still ready.
    ReadyOrLingering,
    AvailableOrLingering,
    /// Not finished, so that its containers may be running.
    Unfinished,
}

impl Measure {
    pub const ALL: [Self; 8] = [
        Self::Present,
        Self::Live,
        Self::Ready,
        Self::Available,
        Self::Terminating,
        Self::ReadyOrLingering,
        Self::AvailableOrLingering,
        Self::Unfinished,
    ];

    pub fn includes(self, unit: &Unit) -> bool {
        let lingers = unit.terminating && unit.ready;
        match self {
            Self::Present => true,
            Self::Live => unit.is_live(),
            Self::Ready => unit.is_live() && unit.ready,
            Self::Available => unit.available,
            Self::Terminating => unit.terminating,
            Self::ReadyOrLingering => lingers || Self::Ready.includes(unit),
            Self::AvailableOrLingering => lingers || unit.available,
            Self::Unfinished => !unit.finished,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Tally {
    by_version: BTreeMap<String, [i64; Measure::ALL.len()]>,
    /// Units that share their identity with an earlier one.
    pub doubles: i64,
}

impl Tally {
    pub fn add(&mut self, measure: Measure, version: &str, amount: i64) {
        let counts = match self.by_version.get_mut(version) {
            Some(counts) => counts,
            None => self.by_version.entry(version.to_owned()).or_default(),
        };
        counts[measure as usize] += amount;
    }

    pub fn total(&self, measure: Measure) -> i64 {
        self.by_version
            .values()
            .map(|counts| counts[measure as usize])
            .sum()
    }

    pub fn of(&self, measure: Measure, version: &str) -> i64 {
        self.by_version
            .get(version)
            .map_or(0, |counts| counts[measure as usize])
    }

    /// How many carry a patch, whatever else they carry.
    pub fn carrying(&self, measure: Measure, patch: &str) -> i64 {
        self.by_version(measure)
            .filter(|(version, _)| version_carries(version, patch))
            .map(|(_, count)| count)
            .sum()
    }

    pub fn by_version(&self, measure: Measure) -> impl Iterator<Item = (&str, i64)> {
        self.by_version
            .iter()
            .map(move |(version, counts)| (version.as_str(), counts[measure as usize]))
    }
}
