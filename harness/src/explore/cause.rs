//! What it takes to make a scenario fail. Failures of one rule that take the same count as one.

use std::collections::BTreeSet;

use crate::run::catalog::{self, InputError};
use crate::spec::{
    Action, Breakage, Change, Intent, KnownFailure, Pace, Profile, Rollout, Scenario, Step,
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub rule: String,
    /// What the user has done, and what the kubelet is doing.
    doings: BTreeSet<String>,
    faults: BTreeSet<&'static str>,
}

/// A failure that the profile lists, in one variant of its scenario.
pub struct Listed {
    pub known: KnownFailure,
    strategy: String,
    cause: Cause,
}

impl Cause {
    /// For a rule that broke at this step, counted from 1. A `hold` only chooses a moment, and so
    /// is no part of it.
    pub fn new(scenario: &Scenario, rollout: &Rollout, rule: &str, step: usize) -> Self {
        let (mut doings, mut faults) = (BTreeSet::new(), BTreeSet::new());
        let (mut intent, mut is_kept, mut is_eager) = (rollout.defaults.clone(), false, false);
        let mut is_created = false;
        for step in scenario.steps.iter().take(step) {
            faults.extend(fault(step));
            match step {
                Step::Until(goal) => is_created |= !goal.reads("crashed") && !goal.reads("held"),
                // Or it would cover every failure of an ordinary update.
                Step::Act(Action::Update, change) if !is_created => {
                    doings.insert("early-update".to_owned());
                    intent = intent.after(Action::Update, change);
                }
                Step::Act(action, change) => {
                    doings.extend(asked(*action, change, &intent));
                    intent = intent.after(*action, change);
                }
                Step::Break(one) if one.how == Breakage::Deleted => {
                    doings.insert("lost-unit".to_owned());
                }
                Step::Break(_) => drop(doings.insert("broken-unit".to_owned())),
                Step::Do(step) => drop(doings.insert(step.action.0.replace('/', "-"))),
                Step::Write(_) | Step::Foreign(_) => drop(doings.insert("other-write".to_owned())),
                Step::KeepUnready(_) | Step::KeepTerminating(_) => is_kept = true,
                Step::Release => is_kept = false,
                Step::Kubelet(kubelet) => is_eager = kubelet.pace == Pace::Eager,
                _ => {}
            }
        }
        doings.extend(is_kept.then(|| "kept-unit".to_owned()));
        doings.extend(is_eager.then(|| "eager-kubelet".to_owned()));
        Self {
            rule: rule.to_owned(),
            doings,
            faults,
        }
    }

    /// Whether all that this takes is in `other` too.
    pub fn is_within(&self, other: &Self) -> bool {
        self.rule == other.rule
            && self.doings.is_subset(&other.doings)
            && self.faults.is_subset(&other.faults)
    }

    /// Whether it takes nothing more than one of these did. A broken rule usually stays broken.
    pub fn repeats_any(&self, earlier: &[Self]) -> bool {
        earlier.iter().any(|one| self.is_within(one))
    }

    /// For a file, as in `crash-scale-down-update-breaks-until`.
    pub fn name(&self) -> String {
        let doings = self.doings.iter().map(String::as_str);
        let words: Vec<&str> = self.faults.iter().copied().chain(doings).collect();
        let all = if words.is_empty() {
            "create".to_owned()
        } else {
            words.join("-")
        };
        format!("{all}-breaks-{}", self.rule).to_lowercase()
    }

    /// The known failure that this is, if it is one: by its scenario's steps, or by its file's name.
    pub fn among<'a>(
        &self,
        listed: &'a [Listed],
        rollout: &'a Rollout,
    ) -> Option<&'a KnownFailure> {
        let is_alike = |one: &&Listed| one.strategy == rollout.strategy && one.cause == *self;
        let matrix = [("strategy".to_owned(), rollout.strategy.clone())].into();
        let is_named = |known: &&KnownFailure| {
            known.scenario.rsplit('/').next() == Some(&self.name())
                && known.covers(&known.scenario, &matrix)
        };
        let by_name = rollout.profile.known_failures.iter().find(is_named);
        by_name.or(listed.iter().find(is_alike).map(|one| &one.known))
    }
}

fn fault(step: &Step) -> Option<&'static str> {
    Some(match step {
        Step::Crash(_) | Step::Stop(_) | Step::Restart(_) => "crash",
        Step::Refuse(_) => "refusal",
        Step::LoseReply(_) => "lost-reply",
        Step::LagWatch(_) => "lag",
        Step::FreezeWatch(_) | Step::DropWatch(_) | Step::ExpireWatch(_) => "missed-state",
        _ => return None,
    })
}

fn asked(action: Action, change: &Change, before: &Intent) -> impl Iterator<Item = String> {
    let after = before.after(action, change);
    let name = match action {
        Action::Create | Action::Resume | Action::Scale => None,
        Action::Update if !before.earlier.is_empty() => Some("second-update".to_owned()),
        action => Some(action.name()),
    };
    let has_budget = change.max_unavailable.is_some() || change.max_surge.is_some();
    let details = [
        (
            before.exists && after.replicas > before.replicas,
            "scale-up",
        ),
        (after.replicas < before.replicas, "scale-down"),
        (change.partition.is_some(), "partition"),
        (has_budget, "budget"),
        (change.min_ready_seconds.is_some(), "min-ready"),
        (change.volume_claims.is_some(), "claims"),
        (change.batches.is_some(), "batches"),
        (change.components.is_some(), "components"),
        (change.flaw.is_some(), "flaw"),
        (!change.options.is_empty(), "options"),
    ];
    let details = details.into_iter().filter(|(is_used, _)| *is_used);
    details.map(|(_, name)| name.to_owned()).chain(name)
}

/// The profile's known failures in the built-in suites and in these.
pub fn listed(profile: &Profile, suites: &[String]) -> Result<Vec<Listed>, InputError> {
    let rollouts: Vec<Rollout> = profile.rollouts().collect();
    let mut files = catalog::scenarios(&[])?;
    if !suites.is_empty() {
        files.extend(catalog::scenarios(suites)?);
    }
    let mut all = Vec::new();
    for file in files {
        let id = format!("{}/{}", file.suite, file.stem);
        for known in profile.known_failures.iter().filter(|k| k.scenario == id) {
            for variant in Scenario::variants(file.document.clone())? {
                for rollout in &rollouts {
                    let strategy = ("strategy".to_owned(), rollout.strategy.clone());
                    let matrix = variant.matrix.iter().cloned().chain([strategy]).collect();
                    if known.covers(&id, &matrix) && rollout.lacks(&variant.scenario).is_none() {
                        all.push(Listed {
                            known: known.clone(),
                            strategy: rollout.strategy.clone(),
                            cause: Cause::new(&variant.scenario, rollout, &known.rule, known.step),
                        });
                    }
                }
            }
        }
    }
    Ok(all)
}
