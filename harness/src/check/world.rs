//! A lane's state, replayed from its history. The run paces itself by it, and the checker judges it.

use std::collections::{BTreeMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value, json};

use super::kubelet::is_nodes_work;
use super::status::{Status, Untruth, Updated, is_restamped};
use super::tally::Measure;
use super::templates::Templates;
use super::unit::Unit;
use super::units::{Transition, Units};
use crate::history::{Change, Entry, Event, Request, Snapshot};
use crate::spec::{Budget, EvalError, Intent, Rollout, parts};

/// Something that the user asked for, with the budgets that follow from it.
#[derive(Debug, Clone, Default)]
pub struct Asked {
    pub intent: Intent,
    /// The version that it asks for.
    pub head: String,
    pub budget: Budget,
}

/// What an entry did that rules care about.
#[derive(Debug)]
pub enum Effect {
    None,
    Unit(Box<Transition>),
    /// An object that is no unit changed.
    Object {
        wrote_status: bool,
    },
    /// The controller has shown that it has seen every change; it had created units since it last did.
    Acknowledged {
        after_creating: bool,
    },
}

#[expect(
    clippy::struct_excessive_bools,
    reason = "independent facts that rules read"
)]
pub struct World<'a> {
    pub(super) rollout: &'a Rollout,
    pub(super) lane: String,
    started: i64,
    now: i64,
    /// By kind, then name.
    pub(super) objects: BTreeMap<String, BTreeMap<String, Snapshot>>,
    workload: Option<Arc<Value>>,
    pub units: Units,
    pub status: Status,
    /// Whether its last reading differed from the one before.
    pub(super) status_is_new: bool,
    /// Whether the last change was to nothing but the times of the workload's conditions.
    pub(super) only_restamped: bool,
    pub(super) asked: Asked,
    /// Its intent, as expressions read it.
    pub(super) spec: Value,
    /// Earlier intents, on which the controller may still be acting.
    pub(super) superseded: Vec<Asked>,
    pub(super) templates: Templates,
    /// Whether the writes for `asked` have all landed.
    pub(super) landed: bool,
    /// The version that every unit last had, which is what a partition keeps. Empty if there
    /// has been none that could run.
    pub(super) base_version: String,
    /// How many of the wanted places have had a unit. A scale-out adds places that are empty,
    /// though nothing was taken down.
    pub(super) filled: i64,
    pub crashed: bool,
    pub held: bool,
    pub(super) refused: i64,
    pub(super) denial: Option<String>,
    pub(super) saved: Map<String, Value>,
    /// It counted too few ready units when one was lost, so until it is written it can agree by chance.
    status_was_behind: bool,
    outside_versions: HashSet<u64>,
    outside_deletions: HashSet<String>,
    /// The UIDs of what the scenario wrote itself.
    scenario_objects: HashSet<String>,
}

impl<'a> World<'a> {
    pub fn new(rollout: &'a Rollout, lane: &str, started: Timestamp) -> Self {
        let started = started.as_millisecond();
        Self {
            rollout,
            lane: lane.to_owned(),
            started,
            now: started,
            objects: BTreeMap::new(),
            workload: None,
            units: Units::default(),
            status: Status::absent(&rollout.profile),
            status_is_new: false,
            only_restamped: false,
            asked: Asked {
                intent: rollout.defaults.clone(),
                ..Asked::default()
            },
            spec: json!(rollout.defaults),
            superseded: Vec::new(),
            templates: Templates::default(),
            landed: true,
            base_version: String::new(),
            filled: 0,
            crashed: false,
            held: false,
            refused: 0,
            denial: None,
            saved: Map::new(),
            status_was_behind: false,
            outside_versions: HashSet::new(),
            outside_deletions: HashSet::new(),
            scenario_objects: HashSet::new(),
        }
    }

    pub fn intent(&self) -> &Intent {
        &self.asked.intent
    }

    pub fn objects(&self, kind: &str) -> impl Iterator<Item = &Snapshot> {
        self.objects
            .get(kind)
            .into_iter()
            .flat_map(BTreeMap::values)
    }

    pub fn was_written_by_scenario(&self, uid: &str) -> bool {
        self.scenario_objects.contains(uid)
    }

    pub fn workload(&self) -> Option<&Value> {
        self.workload.as_deref()
    }

    /// Every intent that the controller may be acting on.
    pub(super) fn candidates(&self) -> impl Iterator<Item = &Asked> {
        self.superseded.iter().chain([&self.asked])
    }

    /// Lets time pass to `ms` after the lane's start, and says whether a unit became available.
    pub fn advance(&mut self, ms: u64) -> bool {
        // Timestamps are cut to whole milliseconds at the start and again at each entry.
        const ROUNDING: i64 = 2;
        self.now = self.now.max(
            self.started
                .saturating_add_unsigned(ms)
                .saturating_add(ROUNDING),
        );
        self.units.mature(self.now, self.min_ready())
    }

    fn min_ready(&self) -> i64 {
        i64::from(self.intent().min_ready_seconds) * 1000
    }

    pub fn apply(&mut self, entry: &Entry) -> Result<Effect, EvalError> {
        self.advance(entry.ms);
        match &entry.event {
            Event::Change(change) => return self.change(change, entry.rv),
            Event::Quiet => return self.acknowledge(),
            Event::Request(request) => self.request(request),
            Event::Intent(intent) => self.ask(intent)?,
            Event::Step(_) => self.landed = true,
            Event::Answered { denied } => {
                self.denial.clone_from(denied);
                // A watch has no steps between its intents.
                self.landed |= self.rollout.profile.site.watched.is_some();
            }
            Event::Saved(values) => self.saved.extend(values.clone()),
            Event::Held(_) => self.held = true,
            Event::Released => self.held = false,
            Event::Crashed(_) => self.crashed = true,
            Event::ControllerStarted => (self.crashed, self.held) = (false, false),
            _ => {}
        }
        Ok(Effect::None)
    }

    fn ask(&mut self, intent: &Intent) -> Result<(), EvalError> {
        let asked = Asked {
            intent: intent.clone(),
            head: intent.head(),
            budget: self.rollout.budget(intent)?,
        };
        let earlier = std::mem::replace(&mut self.asked, asked);
        self.spec = json!(intent);
        let template = Value::Array(vec![
            parts::template(&self.lane, intent),
            parts::claims(intent, &self.rollout.profile.site),
        ]);
        self.templates.ask(&self.asked.head, template);
        if earlier.intent.exists {
            self.superseded.push(earlier);
        } else if intent.flaw.is_none() {
            // A watch can begin in the midst of a rollout.
            let head = self.asked.head.as_str();
            let found = self.units.now.by_version(Measure::Live);
            let older = found.filter(|(version, count)| *version != head && *count > 0);
            let older = older.filter(|_| self.rollout.profile.site.watched.is_some());
            self.base_version = older
                .max_by_key(|(_, count)| *count)
                .map_or(head, |(version, _)| version)
                .to_owned();
        }
        self.landed = false;
        self.count_filled();
        self.read_status()
    }

    fn count_filled(&mut self) {
        let most = self.filled.max(self.units.now.total(Measure::Live));
        self.filled = most.min(self.intent().replicas.into());
    }

    fn request(&mut self, request: &Request) {
        self.refused += i64::from(request.is_refused());
        if !request.actor.is_outside() || !request.succeeded() {
            return;
        }
        self.outside_versions.extend(request.version);
        if request.is_deletion() {
            self.outside_deletions.extend(request.uid.clone());
        } else if request.actor == crate::history::Actor::Scenario {
            self.scenario_objects.extend(request.uid.clone());
        }
    }

    fn change(&mut self, change: &Change, rv: u64) -> Result<Effect, EvalError> {
        let mut snapshot = change.object.clone();
        snapshot.unpack();
        let objects = self.objects.entry(change.kind.clone()).or_default();
        let before = if change.deleted {
            objects.remove(change.name())
        } else {
            objects.insert(change.name().to_owned(), snapshot.held_among(objects.len()))
        };
        self.only_restamped = change.kind == self.rollout.workload_kind.kind
            && before
                .as_ref()
                .is_some_and(|before| is_restamped(&before.tree(), &snapshot.tree()));
        let by_real_nodes = self.rollout.profile.site.has_real_nodes()
            && before
                .as_ref()
                .is_some_and(|before| is_nodes_work(&before.tree(), change));
        let outside = by_real_nodes
            || (self.outside_versions.contains(&rv) && !change.is_polled())
            || (change.is_going() && self.outside_deletions.contains(change.uid()));
        if change.kind == self.rollout.profile.units.kind.name() {
            let unit = if change.deleted {
                None
            } else {
                Unit::read(&snapshot, &self.rollout.profile)?
            };
            if unit.is_some() || self.units.get(change.uid()).is_some() {
                let ready = self.units.now.total(Measure::Ready);
                let transition =
                    self.units
                        .replace(change.uid(), unit, outside, self.now, self.min_ready());
                self.count_filled();
                self.status_was_behind |= outside
                    && self.units.now.total(Measure::Ready) < ready
                    && self.status.ready.is_some_and(|counted| counted < ready);
                return Ok(Effect::Unit(Box::new(transition)));
            }
        }
        let is_workload = change.kind == self.rollout.workload_kind.kind
            && change.name() == self.rollout.profile.workload_name();
        if is_workload {
            self.workload = (!change.deleted).then(|| snapshot.tree());
        }
        if is_workload || self.rollout.status_reads(&change.kind) {
            self.read_status()?;
        }
        let differs = |before: Snapshot| before.tree()["status"] != snapshot.tree()["status"];
        let wrote_status =
            is_workload && !outside && (change.is_polled() || before.is_some_and(differs));
        self.status_was_behind &= !wrote_status;
        Ok(Effect::Object { wrote_status })
    }

    fn read_status(&mut self) -> Result<(), EvalError> {
        let profile = &self.rollout.profile;
        let status = match self.workload() {
            Some(_) => self.evaluate(|cel| Status::read(profile, cel))?,
            None => Status::absent(profile),
        };
        self.status_is_new = std::mem::replace(&mut self.status, status) != self.status;
        Ok(())
    }

    /// Quiet is only a pause, so nothing is taken as seen until the status shows it.
    fn acknowledge(&mut self) -> Result<Effect, EvalError> {
        if !self.has_seen_spec()? {
            return Ok(Effect::None);
        }
        self.superseded.clear();
        let now = &self.units.now;
        // A status that still counts a unit which the scenario deleted hasn't shown that it knows.
        let overlooks_loss = self.units.lost_outside.total(Measure::Ready) > 0
            && self
                .status
                .ready
                .is_some_and(|ready| ready > now.total(Measure::Ready));
        if overlooks_loss || self.status_was_behind || !self.untruths().is_empty() {
            return Ok(Effect::None);
        }
        let version = &self.asked.head;
        let counts = [
            now.total(Measure::Live),
            now.of(Measure::Available, version),
        ];
        if counts == [i64::from(self.intent().replicas); 2] && self.status.done {
            self.base_version.clone_from(version);
            self.templates.settle(version);
        }
        let after_creating = self.units.drift.gained.total(Measure::Present) > 0;
        self.units.acknowledge();
        Ok(Effect::Acknowledged { after_creating })
    }

    /// Whether the controller, and whatever it acts through, has seen the last step.
    pub fn has_seen_spec(&self) -> Result<bool, EvalError> {
        match &self.rollout.profile.status.caught_up {
            Some(caught_up) if self.status.observed => self.evaluate(|cel| cel.holds(caught_up)),
            _ => Ok(self.status.observed),
        }
    }

    /// The counts in the status that differ from the units as they are now.
    pub fn untruths(&self) -> Vec<Untruth> {
        let updated = self.counted_version().map(Updated::All);
        self.status.untruths(&self.units.now, &[], updated)
    }

    /// The version that the status counts as updated. With patches, each track has its own count.
    pub(super) fn counted_version(&self) -> Option<&str> {
        (!self.intent().concurrent).then_some(&self.asked.head)
    }

    /// What keeps the rollout from being done, by the controller's word and by the units.
    pub fn shortfalls(&self) -> Vec<String> {
        let (intent, now) = (self.intent(), &self.units.now);
        if self.workload().is_none() {
            return vec!["there is no workload".to_owned()];
        }
        let replicas = i64::from(intent.replicas);
        let (present, available) = (now.total(Measure::Present), now.total(Measure::Available));
        let (updated, wanted) = (
            now.of(Measure::Live, &self.asked.head),
            self.rollout.to_update(intent),
        );
        let mut found = Vec::new();
        if present != replicas {
            found.push(format!("there are {present} units, not {replicas}"));
        }
        if available < replicas {
            found.push(format!("{available} of {replicas} units are available"));
        }
        if updated < wanted {
            found.push(format!(
                "{updated} of {wanted} units are at {}",
                self.asked.head
            ));
        }
        found.extend(self.unrolled());
        for (name, patch) in &intent.patches {
            let carriers = now.carrying(Measure::Live, name);
            if let Some(wanted) = patch
                .carriers(intent.replicas)
                .filter(|wanted| *wanted != carriers && !intent.paused)
            {
                found.push(format!("{carriers} units carry patch {name}, not {wanted}"));
            }
        }
        if self.rollout.profile.units.mid_lifecycle.is_some() {
            let unfinished = self
                .units
                .sorted()
                .into_iter()
                .filter(|unit| unit.mid_lifecycle);
            found.extend(unfinished.map(|unit| format!("{} is mid-lifecycle", unit.name)));
        }
        if !self.status.observed {
            found.push("the status has not observed the latest spec".to_owned());
        } else if !self.status.done {
            found.push("the status does not say done".to_owned());
        }
        found.extend(self.untruths().iter().map(ToString::to_string));
        found
    }

    /// Equal for states that differ in nothing that counts as progress.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        let objects: Vec<usize> = self
            .objects
            .iter()
            .filter(|(kind, _)| *kind != "Event")
            .map(|(_, all)| all.len())
            .collect();
        (
            &self.units.now,
            &self.status,
            &self.units.taken_down,
            objects,
            self.crashed,
            self.held,
        )
            .hash(&mut hasher);
        hasher.finish()
    }
}
