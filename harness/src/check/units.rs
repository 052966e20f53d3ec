//! A lane's units and their counts, and which changes to them the controller may not have seen.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::drift::{Drift, Losses};
use super::tally::{Measure, Tally};
use super::unit::Unit;

/// One change to one unit.
#[derive(Debug, Clone)]
pub struct Transition {
    pub before: Option<Unit>,
    pub after: Option<Unit>,
    /// Made by the scenario or the nodes.
    pub outside: bool,
    /// The unit became available so lately that the controller may not know.
    pub was_fresh: bool,
}

impl Transition {
    /// The unit, if it has just appeared.
    pub fn created(&self) -> Option<&Unit> {
        self.after.as_ref().filter(|_| self.before.is_none())
    }

    /// The unit, if it has just come to its version: as a new one, or in place.
    pub fn brought_up(&self) -> Option<&Unit> {
        let is_new = |unit: &&Unit| {
            self.before
                .as_ref()
                .is_none_or(|before| before.version != unit.version)
        };
        self.after.as_ref().filter(is_new)
    }

    /// The unit as it was, if it has just been deleted or given another version.
    pub fn taken_down(&self) -> Option<&Unit> {
        let survives = |before: &Unit| {
            self.after
                .as_ref()
                .is_some_and(|after| !after.terminating && after.version == before.version)
        };
        self.before
            .as_ref()
            .filter(|before| before.is_live() && !survives(before))
    }

    /// The node as it was, if it has just booted again.
    pub fn rebooted(&self) -> Option<&Unit> {
        let (before, after) = (self.before.as_ref()?, self.after.as_ref()?);
        (![after.boot_id(), ""].contains(&before.boot_id())).then_some(before)
    }

    /// The unit as it was, if it has just stopped being available.
    pub fn made_unavailable(&self) -> Option<&Unit> {
        let still = self.after.as_ref().is_some_and(|after| after.available);
        self.before
            .as_ref()
            .filter(|before| before.available && !still)
    }
}

#[derive(Debug, Default)]
pub struct Units {
    by_uid: HashMap<String, Unit>,
    /// The UIDs of the units with each identity.
    identities: HashMap<String, BTreeSet<String>>,
    /// When each unit that is waiting out `minReadySeconds` will be available.
    maturing: BTreeSet<(i64, String)>,
    pub now: Tally,
    pub created: BTreeMap<String, i64>,
    /// By the controller; what the scenario breaks doesn't count.
    pub taken_down: BTreeMap<String, i64>,
    /// Since the status last agreed with the units.
    pub drift: Drift,
    /// The stretch before that, as a status can agree by chance while it is still catching up.
    pub earlier_drift: Drift,
    /// What outside changes have taken away since then, and the controller may still count on.
    pub lost_outside: Tally,
    /// `now` and `lost_outside` again, for each component.
    pub components: BTreeMap<i64, Share>,
    outside_losses: Losses,
    fresh: HashSet<String>,
}

#[derive(Debug, Default)]
pub struct Share {
    pub now: Tally,
    pub lost_outside: Tally,
}

impl Units {
    pub fn get(&self, uid: &str) -> Option<&Unit> {
        self.by_uid.get(uid)
    }

    /// In the order of their identities, with `app-2` before `app-10`.
    pub fn sorted(&self) -> Vec<&Unit> {
        let mut units: Vec<&Unit> = self.by_uid.values().collect();
        units.sort_by_key(|unit| (unit.identity.len(), &unit.identity, &unit.name));
        units
    }

    pub fn with_identity(&self, identity: &str) -> impl Iterator<Item = &Unit> {
        self.identities
            .get(identity)
            .into_iter()
            .flatten()
            .filter_map(|uid| self.get(uid))
    }

    /// Whether any is ready, and lacks more than time to be available.
    pub fn any_out_of_service(&self) -> bool {
        let mut ready = self
            .by_uid
            .values()
            .filter(|unit| Measure::Ready.includes(unit));
        ready.any(|unit| unit.serving_since.is_none())
    }

    /// When the next unit becomes available by the passing of time alone.
    pub fn next_maturity(&self) -> Option<i64> {
        self.maturing.first().map(|(at, _)| *at)
    }

    /// Makes available the units whose time has come, and says whether there were any.
    pub fn mature(&mut self, now: i64, min_ready: i64) -> bool {
        let mut any = false;
        while self.next_maturity().is_some_and(|at| at <= now) {
            let uid = self
                .maturing
                .pop_first()
                .map(|(_, uid)| uid)
                .unwrap_or_default();
            if let Some(unit) = self.get(&uid).cloned() {
                self.replace(&uid, Some(unit), true, now, min_ready);
                any = true;
            }
        }
        any
    }

    /// Times are in Unix milliseconds.
    pub fn replace(
        &mut self,
        uid: &str,
        mut after: Option<Unit>,
        outside: bool,
        now: i64,
        min_ready: i64,
    ) -> Transition {
        let before = self.by_uid.remove(uid);
        if let Some(since) = before.as_ref().and_then(|unit| unit.serving_since) {
            self.maturing.remove(&(since + min_ready, uid.to_owned()));
        }
        if let Some(unit) = &mut after {
            let due = unit.serving_since.map(|since| since + min_ready);
            unit.available = due.is_some_and(|due| min_ready == 0 || due <= now);
            self.maturing.extend(
                due.filter(|_| !unit.available)
                    .map(|due| (due, uid.to_owned())),
            );
            self.by_uid.insert(uid.to_owned(), unit.clone());
        }
        let transition = Transition {
            before,
            after,
            outside,
            was_fresh: self.fresh.contains(uid),
        };
        self.count(&transition);
        self.index(uid, &transition);
        transition
    }

    /// The controller's status has shown that it has seen all changes so far.
    pub fn acknowledge(&mut self) {
        if self.drift != Drift::default() {
            self.earlier_drift = std::mem::take(&mut self.drift);
        }
        self.lost_outside = Tally::default();
        for share in self.components.values_mut() {
            share.lost_outside = Tally::default();
        }
        self.outside_losses = Losses::default();
        self.fresh.clear();
    }

    fn count(&mut self, transition: &Transition) {
        let Transition {
            before,
            after,
            outside,
            ..
        } = transition;
        for measure in Measure::ALL {
            let [old, new] =
                [before, after].map(|unit| unit.as_ref().filter(|unit| measure.includes(unit)));
            if old.map(|unit| &unit.version) == new.map(|unit| &unit.version) {
                continue;
            }
            if let Some(unit) = old {
                self.lose(measure, unit, *outside);
                self.drift.newcomers.leave(measure, unit, new);
                self.earlier_drift.newcomers.leave(measure, unit, new);
            }
            if let Some(unit) = new {
                self.gain(measure, unit, *outside);
                self.drift.newcomers.enter(measure, old, unit);
            }
        }
        if let Some(unit) = transition.brought_up() {
            *self.created.entry(unit.version.clone()).or_default() += 1;
        }
        let taken = transition.taken_down().filter(|_| !outside);
        if let Some(unit) = taken {
            // Whatever else it has seen, the controller knows of its own write.
            self.forget_outside_loss(Measure::Available, unit);
        }
        if let Some(unit) = transition.rebooted().or(taken) {
            *self.taken_down.entry(unit.version.clone()).or_default() += 1;
        }
    }

    fn lose(&mut self, measure: Measure, unit: &Unit, is_outside: bool) {
        let (share, version) = (
            self.components.entry(unit.component).or_default(),
            &unit.version,
        );
        share.now.add(measure, version, -1);
        self.now.add(measure, version, -1);
        self.drift.lose(measure, unit);
        if is_outside {
            share.lost_outside.add(measure, version, 1);
            self.lost_outside.add(measure, version, 1);
            self.outside_losses.note(measure, unit);
        }
    }

    fn gain(&mut self, measure: Measure, unit: &Unit, is_outside: bool) {
        let (share, version) = (
            self.components.entry(unit.component).or_default(),
            &unit.version,
        );
        share.now.add(measure, version, 1);
        self.now.add(measure, version, 1);
        self.drift.gained.add(measure, version, 1);
        self.drift.regain(measure, unit);
        self.earlier_drift.regain(measure, unit);
        self.forget_outside_loss(measure, unit);
        if measure == Measure::Available && is_outside {
            self.fresh.insert(unit.uid.clone());
        }
    }

    fn forget_outside_loss(&mut self, measure: Measure, unit: &Unit) {
        if let Some(loss) = self.outside_losses.take(measure, unit) {
            let share = self.components.entry(loss.component).or_default();
            share.lost_outside.add(measure, &loss.version, -1);
            self.lost_outside.add(measure, &loss.version, -1);
        }
    }

    fn index(&mut self, uid: &str, Transition { before, after, .. }: &Transition) {
        let [old, new] = [before, after].map(|unit| unit.as_ref().map(|unit| &unit.identity));
        if old == new {
            return;
        }
        if let Some(sharing) = old.and_then(|identity| self.identities.get_mut(identity)) {
            sharing.remove(uid);
            let was_double = i64::from(!sharing.is_empty());
            self.now.doubles -= was_double;
            self.drift.lost.doubles += was_double;
        }
        if let Some(identity) = new {
            let sharing = self.identities.entry(identity.clone()).or_default();
            self.now.doubles += i64::from(!sharing.is_empty());
            sharing.insert(uid.to_owned());
        }
    }
}
