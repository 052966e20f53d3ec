//! A profile with one of its strategies chosen: all that a lane and the checker need of it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::error::{SpecError, suggest};
use super::expression::{EvalError, Evaluator, Expression, Fact, scope};
use super::feature::{ActionName, Feature};
use super::intent::{Action, Intent};
use super::profile::{Profile, Promises};
use super::rule::{Invariant, Rule};
use super::scenario::{Scenario, Variant};
use super::sequence::Disruption;
use super::step::Step;
use super::template::Template;
use super::values::Kind;
use super::writes::{ObjectWrite, Write};

/// The names for writes that every profile has, unless it gives them another meaning.
const WRITES: [&str; 9] = [
    "any",
    "brings-up",
    "moves-unit",
    "creates-unit",
    "deletes-unit",
    "takes-down",
    "records-revision",
    "writes-status",
    "says-done",
];

#[derive(Debug, Clone)]
pub struct Rollout {
    pub profile: Profile,
    pub strategy: String,
    pub workload: Template<scope::Lane>,
    pub workload_kind: Kind,
    pub features: BTreeSet<Feature>,
    pub always: Vec<Invariant>,
    pub promises: Promises,
    pub watches: BTreeMap<String, String>,
    /// What is asked for before the first step.
    pub defaults: Intent,
}

/// The budgets for one intent, as counts. `None` is no promise.
#[derive(Debug, Clone, Copy, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub max_unavailable: Option<i64>,
    pub max_surge: Option<i64>,
}

impl Rollout {
    pub fn new(profile: &Profile, strategy: &str) -> Option<Self> {
        let chosen = profile.strategies.get(strategy)?;
        let mut workload = profile.workload.0.clone();
        if let Some(overlay) = &chosen.workload {
            workload.overlay(overlay);
        }
        let (own, shared) = (chosen.budget.clone(), profile.budget.clone());
        // A budget that is stated is promised.
        let stated = [
            (
                Rule::WithinBudget,
                own.max_unavailable.is_some() || shared.max_unavailable.is_some(),
            ),
            (
                Rule::WithinSurge,
                own.max_surge.is_some() || shared.max_surge.is_some(),
            ),
        ];
        let stated = stated
            .into_iter()
            .filter(|(_, is_stated)| *is_stated)
            .map(|(rule, _)| Invariant::Rule(rule));
        Some(Self {
            strategy: strategy.to_owned(),
            workload_kind: profile.workload.0.kind()?,
            workload,
            features: profile
                .features
                .iter()
                .chain(&chosen.features)
                .cloned()
                .collect(),
            always: stated
                .chain(profile.always.iter().chain(&chosen.always).cloned())
                .collect(),
            promises: Promises {
                max_unavailable: own.max_unavailable.or(shared.max_unavailable),
                max_surge: own.max_surge.or(shared.max_surge),
                surge_count: own.surge_count.or(shared.surge_count),
                replaces_unavailable_at_once: own.replaces_unavailable_at_once
                    || shared.replaces_unavailable_at_once,
                surge_ends_when_available: own.surge_ends_when_available
                    || shared.surge_ends_when_available,
            },
            watches: profile
                .watches
                .clone()
                .into_iter()
                .chain(chosen.watches.clone())
                .collect(),
            defaults: Intent {
                max_unavailable: chosen.defaults.max_unavailable.clone(),
                max_surge: chosen.defaults.max_surge.clone(),
                ..Intent::default()
            },
            profile: profile.clone(),
        })
    }

    pub fn budget(&self, intent: &Intent) -> Result<Budget, EvalError> {
        Ok(Budget {
            max_unavailable: count(self.promises.max_unavailable.as_ref(), intent)?,
            max_surge: count(self.promises.max_surge.as_ref(), intent)?,
        })
    }

    pub fn nodes(&self, intent: &Intent) -> Result<i64, EvalError> {
        Ok(count(self.profile.nodes.as_ref(), intent)?.unwrap_or(1))
    }

    /// How many units the controller must bring to the intent's version by itself.
    pub fn to_update(&self, intent: &Intent) -> i64 {
        if intent.paused
            || intent.concurrent
            || !self.features.contains(&Feature::built_in("rolling-update"))
        {
            return 0;
        }
        i64::from(intent.replicas) - intent.kept_old()
    }

    pub fn writes_for(&self, action: Action) -> Cow<'_, [Write]> {
        let workload = ObjectWrite::default();
        match (self.profile.actions.get(&ActionName(action.name())), action) {
            (Some(writes), _) => Cow::Borrowed(writes),
            (None, Action::Create) => vec![Write::Create(workload)].into(),
            (None, Action::Delete) => vec![Write::Remove(workload)].into(),
            (None, _) => vec![Write::Patch(workload)].into(),
        }
    }

    /// Whether the first of `disruptions` is a stop that must leave the process running: with its
    /// webhooks gone, the API server would turn down what the scenario does until the next start.
    pub fn must_fence(&self, scenario: &Scenario, disruptions: &[(usize, Disruption)]) -> bool {
        let Some((from, Disruption::Stop(_))) = disruptions.first() else {
            return false;
        };
        let until = disruptions.get(1).map_or(*from, |(step, _)| *step);
        let is_written_to = scenario.steps[*from..until]
            .iter()
            .any(|step| step.denial().is_some() || matches!(step, Step::Break(_)));
        let controller = self.profile.controller.as_ref();
        controller.is_some_and(|controller| controller.webhooks.is_some())
            && (is_written_to || self.reads_through_controller(scenario))
    }

    /// Whether a recorded kind can be read only while the controller's conversion webhook answers.
    pub fn reads_through_controller(&self, scenario: &Scenario) -> bool {
        let mut kinds = self.kinds().into_iter().chain(scenario.kinds());
        let controller = self.profile.controller.as_ref();
        controller.is_some_and(|controller| kinds.any(|kind| controller.converts.contains(&kind)))
    }

    /// The most nodes that a scenario asks for at any step.
    pub fn most_nodes(&self, scenario: &Scenario) -> i64 {
        let (mut intent, mut most) = (self.defaults.clone(), 1);
        for step in &scenario.steps {
            if let Step::Act(action, change) = step {
                intent = intent.after(*action, change);
                most = most.max(self.nodes(&intent).unwrap_or(0));
            }
        }
        most
    }

    /// The kinds that every lane records.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        let written = self.profile.actions.values().flatten();
        let written = written.filter_map(|write| write.details().object.as_ref()?.0.kind());
        let mut kinds =
            BTreeSet::from(["Pod", "Node", "PersistentVolumeClaim", "Secret"].map(Kind::core));
        kinds.extend(written.chain(self.profile.observe.iter().cloned()));
        kinds.insert(self.workload_kind.clone());
        kinds
    }

    /// Whether the reading of the status looks at objects of this kind.
    pub fn status_reads(&self, kind: &str) -> bool {
        self.status_readings()
            .flat_map(Expression::kinds)
            .any(|read| read == kind)
    }

    fn status_readings(&self) -> impl Iterator<Item = &Expression<scope::Workload>> {
        let status = &self.profile.status;
        let counts = [
            &status.replicas,
            &status.ready,
            &status.available,
            &status.updated,
            &status.patches,
        ];
        let revisions = [&status.current_revision, &status.update_revision];
        counts
            .into_iter()
            .chain(revisions)
            .flatten()
            .chain(status.facts.values())
            .chain([&*status.observed, &*status.done])
    }

    /// Why this can't run a scenario, if it can't.
    pub fn lacks(&self, scenario: &Scenario) -> Option<String> {
        self.profile_lacks(scenario)
            .or_else(|| self.profile.site.lacks(scenario, self))
    }

    fn profile_lacks(&self, scenario: &Scenario) -> Option<String> {
        let missing: Vec<String> = scenario
            .features()
            .difference(&self.features)
            .map(|f| format!("`{f}`"))
            .collect();
        if !missing.is_empty() {
            return Some(format!("needs the feature {}", missing.join(" and ")));
        }
        let controller = self.profile.controller.as_ref();
        let has = |name: &str| {
            self.profile
                .actions
                .contains_key(&ActionName(name.to_owned()))
        };
        let lacking = scenario.steps.iter().find_map(|step| match step {
            Step::Do(step) if !has(&step.action.0) => Some(format!("actions.{}", step.action.0)),
            Step::Act(action @ (Action::Track | Action::WithdrawPatch), _)
                if !has(&action.name()) =>
            {
                Some(format!("actions.{}", action.name()))
            }
            Step::Scrape if controller.is_none_or(|c| c.metrics_port.is_none()) => {
                Some("controller.metricsPort".to_owned())
            }
            Step::Restart(Some(mode)) if controller.is_none_or(|c| !c.modes.contains_key(mode)) => {
                Some(format!("controller.modes.{mode}"))
            }
            _ => None,
        });
        if let Some(key) = lacking {
            return Some(format!("needs `{key}` from the profile"));
        }
        // A status with no counts tells no lies, and the rest of such a scenario still applies.
        let rules = scenario
            .invariants()
            .filter(|invariant| !matches!(invariant, Invariant::Rule(Rule::HonestStatus)))
            .filter_map(|invariant| self.missing_for(invariant));
        let fields = scenario.expressions().flat_map(|expression| {
            ["status", "budget"].into_iter().flat_map(|variable| {
                expression
                    .fields_of(variable)
                    .map(move |field| format!("{variable}.{field}"))
            })
        });
        let mut needs = rules.map(str::to_owned).chain(fields);
        needs
            .find(|key| !self.defines(key))
            .map(|key| format!("needs `{key}` from the profile"))
    }

    /// The key that a rule needs and the profile lacks.
    fn missing_for(&self, invariant: &Invariant) -> Option<&'static str> {
        let key = match invariant {
            Invariant::Rule(Rule::WithinBudget) => "budget.maxUnavailable",
            Invariant::Rule(Rule::WithinSurge) => "budget.maxSurge",
            Invariant::Rule(Rule::OnePerIdentity) => "units.identity",
            Invariant::Rule(Rule::HonestStatus) => "status.ready",
            Invariant::Rule(Rule::InComponentOrder) => "units.component",
            _ => return None,
        };
        (!self.defines(key)).then_some(key)
    }

    fn defines(&self, key: &str) -> bool {
        let status = &self.profile.status;
        match key {
            "budget.maxUnavailable" => self.promises.max_unavailable.is_some(),
            "budget.maxSurge" => self.promises.max_surge.is_some(),
            "units.identity" => self.profile.units.identity.is_some(),
            "units.component" => self.profile.units.component.is_some(),
            "status.replicas" => status.replicas.is_some(),
            "status.ready" => status.ready.is_some(),
            "status.patches" => status.patches.is_some(),
            "status.available" => status.available.is_some(),
            "status.updated" => status.updated.is_some(),
            "status.currentRevision" => status.current_revision.is_some(),
            "status.updateRevision" => status.update_revision.is_some(),
            _ => true,
        }
    }

    /// Finds the mistakes that show only when a strategy and its profile are put together.
    pub(super) fn check(&self) -> Result<(), String> {
        if let Some(key) = self
            .always
            .iter()
            .find_map(|invariant| self.missing_for(invariant))
        {
            return Err(format!(
                "a rule in `always` needs `{key}`; add it, or remove the rule"
            ));
        }
        let others = self
            .profile
            .status
            .caught_up
            .as_deref()
            .into_iter()
            .chain(&self.promises.surge_count);
        let mut kinds = self
            .status_readings()
            .chain(others)
            .flat_map(Expression::kinds);
        kinds.try_for_each(|kind| recorded(kind, &self.kinds()))?;
        let mut watched = self.watches.values();
        watched.try_for_each(|kind| recorded(kind, &self.kinds()))?;
        if self.features.contains(&Feature::built_in("components"))
            && !self.defines("units.component")
        {
            return Err("the feature `components` needs `units.component`; add it".to_owned());
        }
        let sample = Intent {
            replicas: 1,
            ..self.defaults.clone()
        };
        let counts = self.budget(&sample).and_then(|_| self.nodes(&sample));
        counts
            .map(drop)
            .map_err(|error| format!("{error}; does it need `defaults`?"))
    }

    /// Finds the names in a scenario that mean nothing for this profile.
    pub fn check_names(&self, variant: &Variant) -> Result<(), SpecError> {
        let Variant {
            scenario, document, ..
        } = variant;
        let mut kinds = self.kinds();
        kinds.extend(scenario.kinds());
        let at = |index: usize, message| {
            document
                .nearest(["steps", &index.to_string()])
                .error(message)
        };
        for (index, step) in scenario.steps.iter().enumerate() {
            let own = self.profile.writes.keys().chain(scenario.writes.keys());
            let names: Vec<&str> = own.map(String::as_str).chain(WRITES).collect();
            if let Some(name) = step.aim().filter(|name| !names.contains(name)) {
                return Err(at(
                    index,
                    format!("unknown write `{name}`; {}", suggest(name, names)),
                ));
            }
            let mut read = step.expressions().into_iter().flat_map(Expression::kinds);
            read.try_for_each(|kind| recorded(kind, &kinds))
                .map_err(|message| at(index, message))?;
        }
        let mut read = scenario.expressions().flat_map(Expression::kinds);
        read.try_for_each(|kind| recorded(kind, &kinds))
            .map_err(|m| document.nearest(["always"]).error(m))?;
        for (index, disruption) in scenario.disruptions() {
            let names = || {
                kinds
                    .iter()
                    .map(|kind| kind.kind.as_str())
                    .chain(self.watches.keys().map(String::as_str))
                    .chain(["units", "workload", "all"])
            };
            if let Some(name) = disruption
                .watch()
                .filter(|name| !names().any(|known| known == *name))
            {
                return Err(at(
                    index,
                    format!("unknown watch `{name}`; {}", suggest(name, names())),
                ));
            }
        }
        Ok(())
    }
}

fn count(
    expression: Option<&Expression<scope::Spec>>,
    intent: &Intent,
) -> Result<Option<i64>, EvalError> {
    let facts = |_: Fact<'_>| Ok(Cow::Owned(json!(intent)));
    expression
        .map(|expression| Evaluator::new(&facts).count(expression))
        .transpose()
}

fn recorded(kind: &str, kinds: &BTreeSet<Kind>) -> Result<(), String> {
    if kinds.iter().any(|known| known.kind == kind) {
        return Ok(());
    }
    let hint = suggest(kind, kinds.iter().map(|known| &known.kind));
    Err(format!(
        "`{kind}` is not recorded; {hint} (add other kinds to `observe`)"
    ))
}
