//! Counts of units by version, kept up one change at a time so that rules never scan the units.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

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

/// How far the counts have moved over some stretch, in each direction.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Drift {
    pub gained: Tally,
    pub lost: Tally,
    /// The part of `lost` that counts again at another version, so that a total has not lost it.
    back: Tally,
    losses: Losses,
}

impl Drift {
    pub fn lose(&mut self, measure: Measure, unit: &Unit) {
        self.lost.add(measure, &unit.version, 1);
        self.losses.note(measure, unit);
    }

    pub fn regain(&mut self, measure: Measure, unit: &Unit) {
        if let Some(loss) = self.losses.take(measure, unit) {
            self.lost.add(measure, &loss.version, -1);
            self.back
                .add(measure, &loss.version, -i64::from(loss.is_back));
        }
        let mut own = self.losses.0.get_mut(&unit.uid).into_iter().flatten();
        if let Some(loss) = own.find(|loss| loss.measure == measure && !loss.is_back) {
            loss.is_back = true;
            self.back.add(measure, &loss.version, 1);
        }
    }

    /// How many units counted, at the version or at any, and no longer do.
    pub fn missing(&self, measure: Measure, version: Option<&str>) -> i64 {
        match version {
            Some(version) => self.lost.of(measure, version),
            None => self.lost.total(measure) - self.back.total(measure),
        }
    }
}

/// A unit has stopped counting in one measure.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Loss {
    pub measure: Measure,
    pub version: String,
    pub component: i64,
    is_back: bool,
}

/// Whose each loss was, by UID, so that a unit which returns does not count twice.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Losses(HashMap<String, Vec<Loss>>);

impl Losses {
    pub fn note(&mut self, measure: Measure, unit: &Unit) {
        self.0.entry(unit.uid.clone()).or_default().push(Loss {
            measure,
            version: unit.version.clone(),
            component: unit.component,
            is_back: false,
        });
    }

    /// Forgets that the unit was lost to this measure at its present version, if it was.
    pub fn take(&mut self, measure: Measure, unit: &Unit) -> Option<Loss> {
        let own = self.0.get_mut(&unit.uid)?;
        let is_it = |loss: &Loss| loss.measure == measure && loss.version == unit.version;
        own.iter().position(is_it).map(|at| own.swap_remove(at))
    }
}
