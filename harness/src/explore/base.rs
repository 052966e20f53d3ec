//! What the clean runs of one case show: where it can be upset, and what it leaves behind.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::point::{Point, points};
use crate::check::World;
use crate::history::{Event, History, in_order};
use crate::report::Case;
use crate::spec::{Action, Intent, Rollout, Scenario, Step};

pub struct Base {
    /// As planned, with no outcome.
    pub case: Case,
    pub scenario: Arc<Scenario>,
    pub rollout: Arc<Rollout>,
    pub stretches: Vec<Stretch>,
    /// The most objects of each kind that there were at once.
    pub peaks: BTreeMap<String, usize>,
    /// The clean runs that it has learnt from.
    pub runs: u32,
    /// How many of them had each point, by the step that waits.
    sightings: BTreeMap<(usize, Point), u32>,
}

/// A step that waits, and the steps since the last one that did.
#[derive(Debug, Clone)]
pub struct Stretch {
    pub start: usize,
    pub wait: usize,
    /// The rollout was done at its end, in every clean run.
    pub ends_done: bool,
    pub points: BTreeSet<Point>,
}

/// Why a scenario can't be explored, if it can't.
pub fn obstacle(scenario: &Scenario, rollout: &Rollout) -> Option<&'static str> {
    let has_faults = scenario.steps.iter().any(|step| step.aim().is_some());
    if has_faults || !scenario.disruptions().is_empty() {
        Some("has faults of its own, and so no clean run")
    } else if scenario.steps.iter().any(|s| matches!(s, Step::Scrape)) {
        Some("reads metrics, which a restart resets")
    } else if rollout.profile.rolls_nodes() {
        Some("rolls nodes, whose manager may rightly stop at a fault and wait for a new request")
    } else if !rollout.profile.site.is_proxied() {
        Some("needs the controller behind the proxy, to see its writes")
    } else {
        None
    }
}

impl Base {
    pub fn new(case: Case, scenario: Arc<Scenario>, rollout: Arc<Rollout>) -> Self {
        let waits = (0..scenario.steps.len()).filter(|index| scenario.steps[*index].waits());
        let mut start = 0;
        let stretches = waits.map(|wait| Stretch {
            start: std::mem::replace(&mut start, wait + 1),
            wait,
            ends_done: true,
            points: BTreeSet::new(),
        });
        Self {
            case,
            stretches: stretches.collect(),
            scenario,
            rollout,
            peaks: BTreeMap::new(),
            runs: 0,
            sightings: BTreeMap::new(),
        }
    }

    /// Takes in a run that has passed.
    pub fn learn(&mut self, history: &History) {
        let steps = &self.scenario.steps;
        let wait_for = |step| {
            let mut waits = self.stretches.iter().map(|stretch| stretch.wait);
            waits.find(|wait| *wait >= step).unwrap_or(steps.len())
        };
        let found = points(history, &self.rollout, wait_for);
        self.count(found);
        let mut world = World::new(&self.rollout, &history.header.lane, history.header.started);
        let mut step = 0;
        for entry in in_order(&history.entries) {
            let _ = world.apply(entry);
            match &entry.event {
                Event::Step(index) => step = *index,
                Event::Change(change) => {
                    let peak = self.peaks.entry(change.kind.clone()).or_default();
                    *peak = world.objects(&change.kind).count().max(*peak);
                }
                Event::Reached => {
                    for stretch in self.stretches.iter_mut().filter(|one| one.wait == step) {
                        stretch.ends_done &= world.shortfalls().is_empty();
                    }
                }
                _ => {}
            }
        }
    }

    /// Takes in the points of one more run. A busy controller folds several status writes into one,
    /// so a try for a write that few runs have would most likely be wasted.
    pub fn count(&mut self, found: Vec<(usize, Point)>) {
        self.runs += 1;
        for sighting in found {
            *self.sightings.entry(sighting).or_default() += 1;
        }
        for stretch in &mut self.stretches {
            // A restart in any other wait could hide from it the state that it looks for.
            if let Step::Until(_) | Step::Stays(_) = self.scenario.steps[stretch.wait] {
                let likely = self.sightings.iter().filter(|((wait, point), runs)| {
                    *wait == stretch.wait && (point.skip == 0 || **runs * 2 >= self.runs)
                });
                stretch.points = likely.map(|((_, point), _)| point.clone()).collect();
            }
        }
    }

    /// A step as its file says it.
    pub fn step(&self, index: usize) -> Value {
        self.scenario.source["steps"][index].clone()
    }

    /// What is asked for by the time that a stretch waits.
    pub fn intent(&self, stretch: usize) -> Intent {
        let steps = &self.scenario.steps[..self.stretches[stretch].wait];
        intents(steps, &self.rollout).pop().unwrap_or_default()
    }

    /// Whether it is sure that from this stretch on, a controller left alone gets done with
    /// whatever is asked. Only then can the rest of the scenario give way to `until: done`.
    pub fn is_free(&self, stretch: usize) -> bool {
        let Stretch {
            wait, ends_done, ..
        } = self.stretches[stretch];
        let is_known = |step: &Step| match step {
            Step::Do(_) | Step::Write(_) | Step::Foreign(_) | Step::Break(_) => false,
            Step::Act(action, change) => {
                *action != Action::Delete && change.options.is_empty() && change.denied.is_none()
            }
            _ => true,
        };
        let intent = self.intent(stretch);
        ends_done
            && !intent.paused
            && intent.flaw.is_none()
            && self.scenario.steps[..wait].iter().all(is_known)
    }

    /// The watches that can be disturbed, as a scenario names them.
    pub fn watches(&self) -> Vec<String> {
        let profile = &self.rollout.profile;
        let is_named = |kind: &&String| {
            **kind != self.rollout.workload_kind.kind
                && *kind != profile.units.kind.name()
                && *kind != "Event"
                && (*kind != "Node" || profile.nodes.is_some())
        };
        let kinds = self.peaks.keys().filter(is_named).cloned();
        let usual = ["units", "workload"].map(str::to_owned);
        usual.into_iter().chain(kinds).collect()
    }
}

/// What is asked for at the start, and after each action that is meant to be accepted.
pub fn intents(steps: &[Step], rollout: &Rollout) -> Vec<Intent> {
    let mut all = vec![rollout.defaults.clone()];
    for step in steps {
        if let (Step::Act(action, change), Some(last)) = (step, all.last())
            && change.denied.is_none()
        {
            all.push(last.after(*action, change));
        }
    }
    all
}
