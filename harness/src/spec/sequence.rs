//! What follows from the order of a scenario's steps: which make no sense where they stand.

use std::collections::BTreeSet;

use super::error::{Mistake, suggest};
use super::intent::{Action, Change, Intent};
use super::rule::Invariant;
use super::scenario::Scenario;
use super::step::{Break, Breakage, Keep, Step};
use super::values::Amount;
use super::versions::Asked;

pub fn check(scenario: &Scenario) -> Result<(), Mistake> {
    let mut walk = Walk {
        asked: Asked::by(scenario),
        ..Walk::default()
    };
    for (index, invariant) in scenario.always.iter().enumerate() {
        let at = |message| (vec!["always".to_owned(), index.to_string()], message);
        walk.names(&Step::Always(Invariant::clone(invariant)))
            .map_err(at)?;
    }
    for (index, step) in scenario.steps.iter().enumerate() {
        let at = |message| (vec!["steps".to_owned(), index.to_string()], message);
        walk.names(step)
            .and_then(|()| walk.step(index, step).map_err(str::to_owned))
            .map_err(at)?;
    }
    let mut optional = scenario.expressions().flat_map(|e| e.fields_of("saved?"));
    if let Some(name) = optional.find(|name| !walk.saved.contains(*name)) {
        let message = format!("no step remembers `{name}`; {}", suggest(name, &walk.saved));
        return Err((vec!["steps".to_owned()], message));
    }
    if let Some(crash) = walk.crash {
        let message = "nothing waits for this crash; follow it with `until: crashed`";
        return Err((
            vec!["steps".to_owned(), crash.to_string()],
            message.to_owned(),
        ));
    }
    if !scenario
        .steps
        .iter()
        .any(|step| matches!(step, Step::Until(_) | Step::Sees(_)))
    {
        let message = "a controller that does nothing would pass; add a step such as `until: done`";
        return Err((vec!["steps".to_owned()], message.to_owned()));
    }
    Ok(())
}

#[derive(Default)]
struct Walk<'a> {
    asked: Asked<'a>,
    saved: BTreeSet<String>,
    intent: Intent,
    crash: Option<usize>,
    down: bool,
    has_hold: bool,
}

impl Walk<'_> {
    /// A misspelt version counts no units, and `== 0` would then always hold.
    fn names(&self, step: &Step) -> Result<(), String> {
        let expressions = step.expressions();
        let chosen = match step {
            Step::KeepUnready(Keep { version, .. })
            | Step::KeepTerminating(Keep { version, .. })
            | Step::Break(Break { version, .. }) => version.as_deref(),
            _ => None,
        };
        for version in expressions.iter().flat_map(|e| e.versions()).chain(chosen) {
            self.asked.check_version(version)?;
        }
        for expression in &expressions {
            for patch in expression.patches().chain(expression.fields_of("tracks")) {
                self.asked.check_patch(patch)?;
            }
        }
        let mut saved = expressions.iter().flat_map(|e| e.fields_of("saved"));
        if let Some(name) = saved.find(|name| !self.saved.contains(*name)) {
            let hint = suggest(name, &self.saved);
            return Err(format!("no earlier step remembers `{name}`; {hint}"));
        }
        Ok(())
    }

    fn step(&mut self, index: usize, step: &Step) -> Result<(), &'static str> {
        if let Some((Some(_), true)) = step.denial() {
            return Err("keep one of `denied` and `mayBeDenied`");
        }
        match step {
            Step::Act(action, change) => return self.action(*action, change),
            Step::Write(write) if write.details().object.is_none() => {
                return Err("missing key `object`");
            }
            Step::Foreign(_) if !self.intent.exists => {
                return Err("there is no workload here; `create` it first");
            }
            Step::Break(Break {
                how: Breakage::Stopped,
                ..
            }) if !self.intent.is_pool() => {
                return Err(
                    "only a node can be `stopped`; a pod can be `unready`, `failed`, `succeeded` or `deleted`",
                );
            }
            Step::KeepTerminating(keep) if keep.before_restart => {
                return Err("`beforeRestart` belongs to `keepUnready`");
            }
            Step::Foreign(foreign) => self.intent = foreign.after(&self.intent),
            Step::Remember(values) => self.saved.extend(values.keys().cloned()),
            Step::Crash(_) | Step::Stop(_) | Step::Restart(_) if self.crash.is_some() => {
                return Err("a crash is still to come; put `until: crashed` before this step");
            }
            Step::Crash(_) => self.crash = Some(index),
            _ if step.awaits_crash() && !self.down => {
                self.crash
                    .take()
                    .ok_or("no crash is to come; put a `crash` step before this one")?;
                self.down = true;
            }
            Step::Stop(_) if self.down => return Err("the controller is down; `restart` it first"),
            Step::Stop(_) => self.down = true,
            Step::Restart(_) => self.down = false,
            Step::Hold(_) => self.has_hold = true,
            Step::Scrape => drop(self.saved.insert("metrics".to_owned())),
            Step::Until(condition) if condition.reads("held") && !self.has_hold => {
                return Err("nothing is to be held; put a `hold` step before this one");
            }
            Step::Until(condition) if condition.reads("done") && self.down => {
                return Err("the controller is down, and can't get done; `restart` it first");
            }
            Step::Until(condition) if condition.reads("done") && !self.intent.exists => {
                return Err("there is no workload to be done; `create` it first");
            }
            _ => {}
        }
        Ok(())
    }

    fn action(&mut self, action: Action, change: &Change) -> Result<(), &'static str> {
        if change
            .max_unavailable
            .as_ref()
            .is_some_and(Amount::exceeds_all)
        {
            return Err("`maxUnavailable` is at most 100%");
        }
        let is_known_patch = change
            .patch
            .as_ref()
            .is_some_and(|name| self.intent.patches.contains_key(&name.0));
        match action {
            Action::Create if self.intent.exists => {
                return Err("the workload exists; use `update`");
            }
            _ if change.components.as_ref().is_some_and(Vec::is_empty) => {
                return Err("list a component, as in `[{replicas: 2}]`");
            }
            _ if change.batches.as_ref().is_some_and(Vec::is_empty) => {
                return Err("list the size of each batch, as in `[1, 2, 1]`");
            }
            _ if change.batch_limit == Some(0) => return Err("`batchLimit` is at least 1"),
            _ if change.batch_limit.is_some()
                && change.batches.is_none()
                && self.intent.batches.is_empty() =>
            {
                return Err("there are no batches to limit; add `batches`");
            }
            Action::Store | Action::Roll | Action::Cancel if !self.intent.is_pool() => {
                return Err("this step is for a pool of nodes; `create` one with `roles` first");
            }
            Action::Store if change.roles.is_empty() => return Err("missing key `roles`"),
            Action::Scale if self.intent.is_pool() && change.replicas.is_some() => {}
            Action::Create if !change.roles.is_empty() && change.components.is_some() => {
                return Err("keep one of `roles` and `components`");
            }
            _ if change.replicas.is_some()
                && !self.intent.after(action, change).components.is_empty() =>
            {
                return Err("each component has its own replicas; leave out `replicas`");
            }
            Action::Create | Action::Scale
                if change.replicas.is_none()
                    && change.components.is_none()
                    && change.roles.is_empty() =>
            {
                return Err("missing key `replicas`");
            }
            Action::Create => {}
            _ if !self.intent.exists => return Err("there is no workload here; `create` it first"),
            Action::Partition if change.partition.is_none() => {
                return Err("missing key `partition`");
            }
            Action::Update if change.version.is_none() && change.flaw.is_some() => {
                return Err("a flaw belongs to a version; add `version`");
            }
            Action::Update if self.intent.after(action, change).is_same_spec(&self.intent) => {
                return Err("this changes nothing; name a new version, as in `update: v2`");
            }
            Action::Mode if change.concurrent.is_none() => return Err("missing key `concurrent`"),
            Action::Mode if change.changes.is_some() && change.patch.is_none() => {
                return Err("`changes` belongs to a patch; add `patch`");
            }
            Action::Edit if change.patch.is_none() => return Err("missing key `patch`"),
            Action::Edit if !self.intent.concurrent => {
                return Err(
                    "a patch needs its mode; put `mode: {concurrent: true}` before this step",
                );
            }
            Action::Track | Action::WithdrawPatch | Action::RevertPatch if !is_known_patch => {
                return Err("name a `patch` that an earlier `edit` has made");
            }
            Action::Withdraw if self.intent.earlier.is_empty() => {
                return Err("there is no update to withdraw; put an `update` before this step");
            }
            _ => {}
        }
        if change.denied.is_none() {
            self.intent = self.intent.after(action, change);
        }
        Ok(())
    }
}
