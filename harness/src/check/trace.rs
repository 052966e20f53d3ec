//! A history as a row of moments, for timelines, and the figures that sum up its rollout.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Finding;
use super::authors::Authors;
use super::diff::differences;
use super::tally::Measure;
use super::timeline;
use super::unit::Unit;
use super::world::{Effect, World};
use crate::history::{Actor, Change, Entry, Event, History, Snapshot, in_order};
use crate::spec::{Rollout, Scenario};

/// Only this many entries, around the first finding or before the end, keep their diffs.
const MOST_DETAILED: usize = 4000;
const MOST_FIELDS: usize = 60;
const LONGEST_VALUE: usize = 1500;

#[derive(Debug, Default, Serialize)]
pub struct Trace {
    /// The name of each row. A unit that returns under its old name keeps its row.
    pub units: Vec<String>,
    pub moments: Vec<Moment>,
    #[serde(skip)]
    pub behaviour: Behaviour,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Behaviour {
    /// Units that the controller deleted, or updated in place.
    pub restarts: i64,
    /// Those of the controller that succeeded, less Events and Leases.
    pub writes: i64,
    /// From the first time that every unit was available, while the workload was wanted.
    pub lowest_available: Option<i64>,
}

#[derive(Debug, Default, Serialize)]
pub struct Moment {
    pub ms: u64,
    pub kind: Kind,
    pub text: String,
    /// The rows that change, each with its new look.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<(usize, Look)>,
    pub available: i64,
    /// The fewest that the budget allows, if there is one.
    pub floor: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    /// A path, the old value and the new one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub diff: Vec<[String; 3]>,
    /// The rule and the step of each finding here.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub broke: Vec<(String, usize)>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    Write,
    /// Counted from 1.
    Step(usize),
    Fault,
    Crash,
    Start,
    /// Time alone has made a unit available, or a wait has ended.
    #[default]
    Time,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Look {
    pub version: String,
    pub state: State,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Unready,
    /// But not yet available.
    Ready,
    Available,
    Ending,
    Gone,
}

impl Look {
    fn of(unit: &Unit, is_gone: bool) -> Self {
        let state = match unit {
            _ if is_gone => State::Gone,
            _ if !unit.is_live() => State::Ending,
            Unit {
                available: true, ..
            } => State::Available,
            Unit { ready: true, .. } => State::Ready,
            _ => State::Unready,
        };
        Self {
            version: unit.version.clone(),
            state,
        }
    }
}

struct Tracer<'a> {
    scenario: &'a Scenario,
    world: World<'a>,
    authors: Authors<'a>,
    /// The last version of each object, by UID.
    previous: HashMap<String, Snapshot>,
    /// By the unit's name.
    rows: HashMap<String, (usize, Option<Look>)>,
    trace: Trace,
}

impl Trace {
    pub(super) fn new(
        scenario: &Scenario,
        rollout: &Rollout,
        history: &History,
        findings: &[Finding],
    ) -> Self {
        let entries = in_order(&history.entries);
        let first = findings.first().and_then(|finding| finding.position);
        let last_detailed = first.map_or(entries.len(), |at| {
            entries.len().min(at + MOST_DETAILED / 2)
        });
        let detailed = last_detailed.saturating_sub(MOST_DETAILED)..last_detailed;
        let mut tracer = Tracer {
            scenario,
            world: World::new(rollout, &history.header.lane, history.header.started),
            authors: Authors::new(&entries),
            previous: HashMap::new(),
            rows: HashMap::new(),
            trace: Self::default(),
        };
        for (position, entry) in entries.iter().enumerate() {
            let here = findings
                .iter()
                .filter(|found| found.position == Some(position));
            let mut entry = Entry::clone(entry);
            if let Event::Change(change) = &mut entry.event {
                change.object.unpack();
            }
            tracer.entry(
                &entry,
                &here.collect::<Vec<_>>(),
                detailed.contains(&position),
            );
        }
        tracer.trace.behaviour.restarts = tracer.world.units.taken_down.values().sum();
        tracer.trace
    }
}

impl Tracer<'_> {
    fn entry(&mut self, entry: &Entry, findings: &[&Finding], is_detailed: bool) {
        if self.world.advance(entry.ms) {
            let units: Vec<Unit> = self.world.units.sorted().into_iter().cloned().collect();
            let matured = Moment {
                text: "`minReadySeconds` has passed".to_owned(),
                units: units
                    .iter()
                    .filter_map(|unit| self.restyle(unit, false))
                    .collect(),
                ..Moment::default()
            };
            self.push(entry.ms, matured);
        }
        // The verdict already names an expression that can't be evaluated.
        let effect = self.world.apply(entry).unwrap_or(Effect::None);
        let moment = match &entry.event {
            Event::Change(change) if change.kind == "Event" => None,
            Event::Change(change) => Some(self.write(entry, change, &effect, is_detailed)),
            other => self.mark(other),
        };
        let wait = |found: &&Finding| Moment {
            text: found.message.clone(),
            ..Moment::default()
        };
        if let Some(mut moment) = moment.or_else(|| findings.first().map(wait)) {
            moment.broke = findings
                .iter()
                .map(|found| (found.rule.clone(), found.step))
                .collect();
            self.push(entry.ms, moment);
        }
    }

    fn mark(&mut self, event: &Event) -> Option<Moment> {
        let kind = match event {
            Event::Request(request) => {
                let counts = request.actor == Actor::Controller
                    && request.verb.is_write()
                    && request.succeeded()
                    && !request.is_chatter();
                self.trace.behaviour.writes += i64::from(counts);
                Kind::Fault
            }
            Event::Step(index) => Kind::Step(index + 1),
            Event::Crashed(_) | Event::ControllerStopped | Event::ControllerExited(_) => {
                Kind::Crash
            }
            Event::ControllerStarted => Kind::Start,
            _ => Kind::Fault,
        };
        let text = match event {
            Event::Fired(index) => format!(
                "step {} takes effect: {}",
                index + 1,
                self.scenario.describe(*index)
            ),
            Event::ControllerExited(how) => format!("the controller exits unasked: {how}"),
            other => timeline::mark(other, self.scenario)?,
        };
        Some(Moment {
            kind,
            text: text.trim_start_matches("-- ").to_owned(),
            ..Moment::default()
        })
    }

    fn write(
        &mut self,
        entry: &Entry,
        change: &Change,
        effect: &Effect,
        is_detailed: bool,
    ) -> Moment {
        let old = if change.deleted {
            self.previous.remove(change.uid())
        } else {
            let held = change.object.held_among(self.previous.len());
            self.previous.insert(change.uid().to_owned(), held)
        };
        let old = || old.as_ref().map(Snapshot::tree);
        let mut moment = Moment {
            kind: Kind::Write,
            text: format!("{} {} changes", change.kind, change.name()),
            author: self
                .authors
                .of(entry)
                .map(|request| format!("{}: {request}", request.actor)),
            ..Moment::default()
        };
        let described = if let Effect::Unit(transition) = effect {
            let (before, after) = (transition.before.as_ref(), transition.after.as_ref());
            let unit = after.or(before);
            let restyled = unit.and_then(|unit| self.restyle(unit, after.is_none()));
            moment.units = restyled.into_iter().collect();
            unit.and_then(|unit| timeline::describe_unit(before, unit, change.deleted))
        } else {
            timeline::describe_object(change, old().as_deref(), self.world.rollout)
        };
        moment.text = described.unwrap_or(moment.text);
        if is_detailed && !change.deleted {
            moment.diff = diff(old().as_deref(), &change.object.tree());
        }
        moment
    }

    /// A unit's row and look, if that is new.
    fn restyle(&mut self, unit: &Unit, is_gone: bool) -> Option<(usize, Look)> {
        let names = &mut self.trace.units;
        let (row, shown) = self.rows.entry(unit.name.clone()).or_insert_with(|| {
            names.push(unit.name.clone());
            (names.len() - 1, None)
        });
        let look = Look::of(unit, is_gone);
        (shown.replace(look.clone()).as_ref() != Some(&look)).then_some((*row, look))
    }

    fn push(&mut self, ms: u64, moment: Moment) {
        let (intent, budget) = (self.world.intent(), self.world.asked.budget);
        let replicas = i64::from(intent.replicas);
        let available = self.world.units.now.total(Measure::Available);
        let lowest = &mut self.trace.behaviour.lowest_available;
        if intent.exists && (lowest.is_some() || (available >= replicas && replicas > 0)) {
            *lowest = Some(lowest.unwrap_or(available).min(available));
        }
        // Each component has a budget of its own.
        let spare = budget.max_unavailable.map(|shared| {
            let own = intent.components.iter();
            let own = own.map(|part| {
                part.max_unavailable
                    .map_or(shared, i64::from)
                    .min(part.replicas.into())
            });
            own.reduce(|sum, spare| sum + spare).unwrap_or(shared)
        });
        let last = self.trace.moments.last().map_or(0, |last| last.ms);
        self.trace.moments.push(Moment {
            // Entries are timed on arrival, and kinds arrive out of order.
            ms: ms.max(last),
            available,
            floor: spare
                .filter(|_| intent.exists)
                .map(|spare| (replicas - spare).max(0)),
            ..moment
        });
    }
}

fn diff(old: Option<&Value>, new: &Value) -> Vec<[String; 3]> {
    let show = |value: &Value| match value {
        Value::Null => String::new(),
        value => {
            let mut text = value.to_string();
            if text.len() > LONGEST_VALUE {
                text.replace_range(text.floor_char_boundary(LONGEST_VALUE).., "…");
            }
            text
        }
    };
    let nothing = Value::Object(serde_json::Map::new());
    let found = differences(old.unwrap_or(&nothing), new, &["resourceVersion"]);
    let more = found.len().saturating_sub(MOST_FIELDS);
    let more = (more > 0).then(|| [format!("and {more} more"), String::new(), String::new()]);
    let shown = found.into_iter().take(MOST_FIELDS);
    shown
        .map(|one| [one.path, show(one.old), show(one.new)])
        .chain(more)
        .collect()
}
