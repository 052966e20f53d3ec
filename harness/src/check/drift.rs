//! What has happened to the counts of units lately, which a controller may not have seen.

use std::collections::{HashMap, HashSet};

use super::tally::{Measure, Tally};
use super::unit::Unit;

/// How far the counts have moved over some stretch, in each direction.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Drift {
    pub gained: Tally,
    pub lost: Tally,
    /// The part of `lost` that counts again at another version, so that a total has not lost it.
    back: Tally,
    losses: Losses,
    pub newcomers: Newcomers,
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

/// The units that count now and began to within a stretch, so that a status may leave them out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Newcomers {
    /// UIDs. A unit that is updated in place is new to its version, and not to a total.
    to_total: HashMap<Measure, HashSet<String>>,
    live_at_version: HashMap<String, HashSet<String>>,
}

impl Newcomers {
    /// The measures of which a status must count every unit that it has seen.
    const OWED: [Measure; 3] = [Measure::Live, Measure::Ready, Measure::Available];

    /// `old` and `new` are one unit before and after a change, if it counts then.
    pub fn enter(&mut self, measure: Measure, old: Option<&Unit>, new: &Unit) {
        if old.is_none() && Self::OWED.contains(&measure) {
            let uids = self.to_total.entry(measure).or_default();
            uids.insert(new.uid.clone());
        }
        if measure == Measure::Live {
            let uids = self.live_at_version.entry(new.version.clone());
            uids.or_default().insert(new.uid.clone());
        }
    }

    pub fn leave(&mut self, measure: Measure, old: &Unit, new: Option<&Unit>) {
        if let (None, Some(uids)) = (new, self.to_total.get_mut(&measure)) {
            uids.remove(&old.uid);
        }
        if let (Measure::Live, Some(uids)) = (measure, self.live_at_version.get_mut(&old.version)) {
            uids.remove(&old.uid);
        }
    }

    /// Only live units are kept by version.
    pub fn count(&self, measure: Measure, version: Option<&str>) -> i64 {
        let uids = match version {
            Some(version) => self.live_at_version.get(version),
            None => self.to_total.get(&measure),
        };
        uids.map_or(0, |uids| i64::try_from(uids.len()).unwrap_or(i64::MAX))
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
