//! Replays a history in order, holding each state against the scenario's steps and rules.

use std::collections::{BTreeSet, HashSet};

use super::authors::Authors;
use super::done::{Rest, true_done};
use super::explain::{self, Scene};
use super::ownership::Ownership;
use super::rules::Rules;
use super::world::{Effect, World};
use super::{Finding, Verdict};
use crate::history::{Entry, Event, Header, in_order};
use crate::spec::{
    ADMISSION, Condition, EvalError, Invariant, KEEPS_FOREIGN_FIELDS, KEEPS_RUNNING,
    RESTS_WHEN_DONE, Rollout, Scenario, Step, TRUE_DONE, one_line,
};

pub const NO_VERDICT: &str = "no-verdict";
pub const EMPTY_PASS: &str = "empty-pass";

pub fn judge(
    scenario: &Scenario,
    rollout: &Rollout,
    header: &Header,
    entries: &[Entry],
) -> Verdict {
    Judge::replay(scenario, rollout, header, entries).verdict()
}

/// Whether the condition of the `sees` step at `index` has held yet.
pub fn has_seen(
    scenario: &Scenario,
    rollout: &Rollout,
    header: &Header,
    entries: &[Entry],
    index: usize,
) -> bool {
    Judge::replay(scenario, rollout, header, entries)
        .seen
        .contains(&index)
}

struct Judge<'a> {
    scenario: &'a Scenario,
    world: World<'a>,
    entries: Vec<&'a Entry>,
    position: usize,
    step: usize,
    invariants: Vec<&'a Invariant>,
    rules: Rules,
    rest: Rest,
    /// Only where a rule needs to know who manages which field.
    ownership: Option<(Ownership, Authors<'a>)>,
    fired: HashSet<usize>,
    reached: HashSet<usize>,
    seen: BTreeSet<usize>,
    findings: Vec<Finding>,
    error: Option<Finding>,
    has_written: bool,
    ended: bool,
}

impl<'a> Judge<'a> {
    fn replay(
        scenario: &'a Scenario,
        rollout: &'a Rollout,
        header: &Header,
        entries: &'a [Entry],
    ) -> Self {
        let entries = in_order(entries);
        let mut judge = Self {
            ownership: rollout
                .needs_managers(scenario)
                .then(|| (Ownership::default(), Authors::new(&entries))),
            scenario,
            world: World::new(rollout, &header.lane, header.started),
            entries,
            position: 0,
            step: 0,
            invariants: Vec::new(),
            rules: Rules::default(),
            rest: Rest::default(),
            fired: HashSet::new(),
            reached: HashSet::new(),
            seen: BTreeSet::new(),
            findings: Vec::new(),
            error: None,
            has_written: false,
            ended: false,
        };
        rollout
            .always
            .iter()
            .chain(&scenario.always)
            .for_each(|invariant| judge.adopt(invariant));
        for position in 0..judge.entries.len() {
            judge.position = position;
            if let Err(error) = judge.entry(judge.entries[position]) {
                judge.give_up(NO_VERDICT, error.to_string(), &[]);
            }
            if judge.error.is_some() || judge.ended {
                break;
            }
        }
        judge
    }

    fn adopt(&mut self, invariant: &'a Invariant) {
        let is_same = |known: &&Invariant| matches!((known, invariant), (Invariant::Rule(a), Invariant::Rule(b)) if a == b);
        if !self.invariants.iter().any(is_same) {
            self.invariants.push(invariant);
        }
    }

    fn current(&self) -> Option<&'a Step> {
        self.scenario.steps.get(self.step)
    }

    fn entry(&mut self, entry: &'a Entry) -> Result<(), EvalError> {
        // A unit can become available between two entries, and be gone again with the second.
        if self.world.advance(entry.ms) {
            self.conditions()?;
        }
        let effect = self.world.apply(entry)?;
        self.has_written |= if self.world.rollout.profile.site.is_proxied() {
            is_controller_write(entry)
        } else {
            matches!(&effect, Effect::Object { wrote_status: true })
                || matches!(&effect, Effect::Unit(change) if !change.outside)
        };
        match &entry.event {
            Event::Step(index) => {
                self.step = *index;
                if let Some(Step::Always(invariant)) = self.current() {
                    self.adopt(invariant);
                }
            }
            Event::Fired(index) => drop(self.fired.insert(*index)),
            Event::Answered { denied } => self.answered(denied.as_deref()),
            Event::Reached => self.reached()?,
            Event::Expired { ms } => self.expired(*ms)?,
            Event::ControllerExited(how) => self.fail(
                KEEPS_RUNNING,
                format!("the controller exited unasked: {how}"),
                &[],
            ),
            Event::Aborted(why) => self.give_up(NO_VERDICT, why.clone(), &[]),
            Event::End => self.ended = true,
            _ => {}
        }
        self.named_rules(entry, &effect)?;
        match &entry.event {
            Event::Request(request) if !request.is_refused() => Ok(()),
            Event::Quiet | Event::Fired(_) | Event::Intent(_) | Event::End => Ok(()),
            _ => self.conditions(),
        }
    }

    fn named_rules(&mut self, entry: &Entry, effect: &Effect) -> Result<(), EvalError> {
        for index in 0..self.invariants.len() {
            if let Invariant::Rule(rule) = self.invariants[index]
                && let Some(message) = self.rules.broken(*rule, &self.world, effect)?
            {
                self.fail(rule.name(), message, &[]);
            }
        }
        if let Some(message) = true_done(&self.world, effect) {
            self.fail(TRUE_DONE, message, &[]);
        }
        // On a cluster that is only watched, an outside change can't be told from the controller's.
        if self.world.rollout.profile.site.watched.is_none()
            && let Some(message) = self.rest.broken(&self.world, entry, effect)
        {
            self.fail(RESTS_WHEN_DONE, message, &[]);
        }
        self.ownership_rules(entry);
        Ok(())
    }

    fn ownership_rules(&mut self, entry: &Entry) {
        let setting = match self.current() {
            Some(Step::Foreign(foreign)) => Some(foreign.field),
            _ => None,
        };
        let Some((ownership, authors)) = &mut self.ownership else {
            return;
        };
        let broken = match &entry.event {
            Event::Change(change) => ownership.change(change, authors.of(entry), setting),
            Event::Intent(intent) => return ownership.note_replicas(intent.replicas),
            Event::ControllerStopped => return ownership.note_stop(),
            _ => return,
        };
        for (rule, message) in broken {
            let is_on = |invariant: &&Invariant| matches!(invariant, Invariant::Rule(on) if Some(*on) == rule);
            match rule {
                None => self.fail(KEEPS_FOREIGN_FIELDS, message, &[]),
                Some(rule) if self.invariants.iter().any(is_on) => {
                    self.fail(rule.name(), message, &[]);
                }
                Some(_) => {}
            }
        }
    }

    fn conditions(&mut self) -> Result<(), EvalError> {
        for index in 0..self.invariants.len() {
            if let Invariant::Condition(condition) = self.invariants[index] {
                self.require("always", condition, "must always hold")?;
            }
        }
        if let Some(Step::Stays(stays)) = self.current() {
            self.require("stays", &stays.that, "did not stay true")?;
        }
        // A `sees` looks back to the last step that acted, since what it waits for may be over.
        let following = self.scenario.steps.iter().enumerate().skip(self.step);
        for (index, step) in
            following.take_while(|(index, step)| *index == self.step || step.condition().is_some())
        {
            if let Step::Sees(condition) = step
                && !self.seen.contains(&index)
                && self.holds(condition)?
            {
                self.seen.insert(index);
            }
        }
        Ok(())
    }

    fn holds(&self, condition: &Condition) -> Result<bool, EvalError> {
        self.world.evaluate(|cel| cel.holds(condition))
    }

    fn require(
        &mut self,
        rule: &str,
        condition: &Condition,
        complaint: &str,
    ) -> Result<(), EvalError> {
        if !self.is_reported(rule) && !self.holds(condition)? {
            let parts = explain::false_parts(&self.world, condition);
            self.fail(
                rule,
                format!(
                    "`{}` {complaint}: {}",
                    one_line(condition.source()),
                    parts.join("; ")
                ),
                &[],
            );
        }
        Ok(())
    }

    fn answered(&mut self, denied: Option<&str>) {
        let Some((expected, allowed)) = self.current().and_then(Step::denial) else {
            return;
        };
        let message = match (expected, denied) {
            (None, Some(reason)) if !allowed => format!("the write was denied: {reason}"),
            (Some(text), None) => {
                format!("the write was accepted; it should have been denied with \"{text}\"")
            }
            (Some(text), Some(reason)) if !reason.contains(text) => {
                format!("the write was denied without \"{text}\" in the reason: {reason}")
            }
            _ => return,
        };
        self.fail(ADMISSION, message, &[]);
    }

    fn reached(&mut self) -> Result<(), EvalError> {
        self.reached.insert(self.step);
        let is_borne_out = match self.current() {
            Some(Step::Expect(condition)) => return self.require("expect", condition, "is false"),
            Some(Step::Until(condition)) => self.holds(condition)?,
            Some(Step::Sees(_)) => self.seen.contains(&self.step),
            _ => true,
        };
        let is_crash = |index: &usize| matches!(self.scenario.steps[*index], Step::Crash(_));
        let crash = (0..self.step).rev().find(is_crash);
        if let Some(crash) = crash.filter(|crash| !self.fired.contains(crash))
            && self.current().is_some_and(Step::awaits_crash)
        {
            self.give_up(EMPTY_PASS, self.never_fired(crash), &[]);
        } else if !is_borne_out {
            self.give_up(
                NO_VERDICT,
                "the run went on, but the history does not show the condition holding".into(),
                &[],
            );
        }
        Ok(())
    }

    fn expired(&mut self, ms: u64) -> Result<(), EvalError> {
        let waited = format!("after {} without progress", explain::seconds(ms));
        let (rule, condition) = match self.current() {
            Some(Step::Until(condition)) => ("until", condition),
            Some(Step::Sees(condition)) => ("sees", condition),
            _ => {
                self.fail(
                    "until",
                    format!("the status had not observed the latest spec {waited}"),
                    &[],
                );
                return Ok(());
            }
        };
        if self.holds(condition)? {
            let message = format!(
                "`{}` held, but the lane never came to rest",
                one_line(condition.source())
            );
            self.give_up(NO_VERDICT, message, &[]);
            return Ok(());
        }
        let parts = explain::false_parts(&self.world, condition).join("; ");
        let message = format!(
            "`{}` was still false {waited}: {parts}",
            one_line(condition.source())
        );
        let notes = explain::last_refusal(&self.entries[..self.position]);
        let waits_for_fault = ["crashed", "held", "refused"]
            .into_iter()
            .any(|name| condition.hangs_on(name));
        match self
            .unfired()
            .filter(|index| waits_for_fault && self.scenario.steps[*index].aim().is_some())
        {
            Some(index) => self.give_up(EMPTY_PASS, self.never_fired(index), &[message]),
            None => self.fail(rule, message, notes.as_slice()),
        }
        Ok(())
    }

    fn unfired(&self) -> Option<usize> {
        let armed = self.scenario.steps.iter().enumerate().take(self.step);
        armed
            .rev()
            .find(|(index, step)| step.must_fire() && !self.fired.contains(index))
            .map(|(index, _)| index)
    }

    fn never_fired(&self, index: usize) -> String {
        format!(
            "step {} (`{}`) never took effect, so nothing was tested",
            index + 1,
            self.scenario.describe(index)
        )
    }

    /// The controller may answer a write before or after the next step begins. Its answer is
    /// charged to the next step that waits, so that a known failure can name one step.
    fn step_for(&self, rule: &str) -> usize {
        if [ADMISSION, NO_VERDICT].contains(&rule) {
            return self.step;
        }
        let steps = &self.scenario.steps;
        (self.step..steps.len())
            .find(|index| steps[*index].waits())
            .unwrap_or(steps.len())
    }

    /// A broken rule usually stays broken; each is reported once a step, and `always` just once.
    fn is_reported(&self, rule: &str) -> bool {
        self.findings.iter().any(|found| {
            found.rule == rule && (found.step == self.step_for(rule) + 1 || rule == "always")
        })
    }

    fn fail(&mut self, rule: &str, message: String, notes: &[String]) {
        if !self.is_reported(rule) {
            self.findings.push(self.finding(rule, message, notes));
        }
    }

    fn give_up(&mut self, rule: &str, message: String, notes: &[String]) {
        self.error = Some(self.finding(rule, message, notes));
    }

    fn finding(&self, rule: &str, message: String, notes: &[String]) -> Finding {
        let scene = Scene {
            scenario: self.scenario,
            world: &self.world,
            entries: &self.entries,
            position: self.position,
            step: self.step_for(rule),
        };
        Finding {
            rule: rule.to_owned(),
            step: scene.step + 1,
            ms: self.entries.get(self.position).map_or(0, |entry| entry.ms),
            position: Some(self.position),
            message,
            evidence: scene.evidence(notes),
        }
    }

    fn verdict(self) -> Verdict {
        let steps = &self.scenario.steps;

        let all_reached = steps
            .iter()
            .enumerate()
            .all(|(index, step)| !step.waits() || self.reached.contains(&index));
        let names_a_rule = self
            .scenario
            .invariants()
            .any(|invariant| matches!(invariant, Invariant::Rule(_)));
        let (rule, message) = if !self.findings.is_empty() {
            // Or a known failure could hide that the rest of its scenario tested nothing.
            let unfired = self.unfired().filter(|_| self.step == steps.len());
            let empty = unfired.map(|index| self.finding(EMPTY_PASS, self.never_fired(index), &[]));
            return Verdict::Failed(
                self.findings
                    .into_iter()
                    .chain(self.error.or(empty))
                    .collect(),
            );
        } else if let Some(error) = self.error {
            return Verdict::Error(error);
        } else if !self.ended || !all_reached || self.step < steps.len() {
            (
                NO_VERDICT,
                "the history stops before the scenario does".to_owned(),
            )
        } else if let Some(index) = self.unfired() {
            (EMPTY_PASS, self.never_fired(index))
        } else if names_a_rule && self.world.units.created.is_empty() {
            (
                EMPTY_PASS,
                "the rules never had a unit to look at".to_owned(),
            )
        } else if !self.has_written {
            (
                EMPTY_PASS,
                "the controller never wrote anything in this scenario".to_owned(),
            )
        } else {
            return Verdict::Passed;
        };
        Verdict::Error(self.finding(rule, message, &[]))
    }
}

fn is_controller_write(entry: &Entry) -> bool {
    matches!(&entry.event, Event::Request(request)
        if request.actor == crate::history::Actor::Controller && request.verb.is_write())
}
