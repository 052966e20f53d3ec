//! A profile with one of its strategies chosen: all that a lane and the checker need of it.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::command::Deed;
use super::disruption::Disruption;
use super::error::{SpecError, suggest};
use super::expression::{Answer, EvalError, Evaluator, Expression, Fact, scope};
use super::feature::{ActionName, Feature};
use super::intent::{Action, Intent};
use super::profile::{Profile, Promises};
use super::rule::{Invariant, Rule};
use super::scenario::{Scenario, Variant};
use super::step::Step;
use super::template::Template;
use super::values::Kind;
use super::versions::check_compared_versions;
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
                .chain(
                    profile
                        .rolls_nodes()
                        .then(|| Feature::built_in("node-pools")),
                )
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
        Ok(count(self.profile.nodes.as_ref(), intent)?
            .unwrap_or((!self.profile.rolls_nodes()).into()))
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

    pub fn deeds_for(&self, action: Action) -> Cow<'_, [Deed]> {
        let workload = ObjectWrite::default();
        let write = match (self.profile.actions.get(&ActionName(action.name())), action) {
            (Some(deeds), _) => return Cow::Borrowed(deeds),
            (None, Action::Create) => Write::Create(workload),
            (None, Action::Delete) => Write::Remove(workload),
            (None, _) => Write::Patch(workload),
        };
        vec![Deed::Write(write)].into()
    }

    /// The kind that its controller must watch: the workload's, or the units' if that is outside.
    pub fn kind_in_cluster(&self) -> Kind {
        if self.profile.is_outside() {
            self.profile.units.kind.kind()
        } else {
            self.workload_kind.clone()
        }
    }

    pub fn rolls_by_itself(&self) -> bool {
        self.profile.rolls_nodes() || self.features.contains(&Feature::built_in("rolling-update"))
    }

    /// Whether a scenario's rules need to know who manages which field.
    pub fn needs_managers(&self, scenario: &Scenario) -> bool {
        let is_of_owners = |invariant: &Invariant| {
            matches!(
                invariant,
                Invariant::Rule(Rule::StableManagers | Rule::NoFieldFights)
            )
        };
        scenario.invariants().chain(&self.always).any(is_of_owners)
            || scenario
                .steps
                .iter()
                .any(|step| matches!(step, Step::Foreign(_)))
    }

    /// Whether the first of `disruptions` is a stop that must leave the process running: with its
    /// webhooks gone, the API server would turn down what the scenario does until the next start.
    pub fn must_fence(&self, scenario: &Scenario, disruptions: &[(usize, Disruption)]) -> bool {
        let Some((from, Disruption::Stop(_))) = disruptions.first() else {
            return false;
        };
        let is_start = |(_, next): &&(usize, Disruption)| matches!(next, Disruption::Start(_));
        let until = disruptions
            .iter()
            .find(is_start)
            .map_or(*from, |(step, _)| *step);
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

    /// The name of the kind that a scenario means by a watch's name, or else that name.
    pub fn watched<'a>(&'a self, name: &'a str) -> &'a str {
        match self.watches.get(name).map_or(name, String::as_str) {
            "units" => self.profile.units.kind.name(),
            "workload" => &self.workload_kind.kind,
            kind => kind,
        }
    }

    /// The kinds that every lane records.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        let written = self.profile.actions.values().flatten();
        let written = written.filter_map(|deed| deed.write()?.details().object.as_ref());
        let child = &self.profile.leaves_to_others.child_object;
        let written = written.chain(child).filter_map(|object| object.0.kind());
        let mut kinds =
            BTreeSet::from(["Pod", "Node", "PersistentVolumeClaim", "Secret"].map(Kind::core));
        kinds.extend(written.chain(self.profile.observe.iter().cloned()));
        kinds.extend((!self.profile.is_outside()).then(|| self.workload_kind.clone()));
        kinds
    }

    /// The kinds that the profile's readings of a workload, and its conditions, look at.
    pub fn kinds_read(&self) -> BTreeSet<&str> {
        let caught_up = self.profile.status.caught_up.as_deref();
        let readings = self
            .status_readings()
            .chain(caught_up)
            .chain(&self.promises.surge_count);
        let live = self.profile.live.iter().flat_map(|live| live.spec.kinds());
        let conditions = self.always.iter().filter_map(Invariant::condition);
        let kinds = readings.flat_map(Expression::kinds).chain(live);
        kinds
            .chain(conditions.flat_map(Expression::kinds))
            .collect()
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

    /// Why this strategy can't run, though the profile's others can.
    pub fn obstacle(&self) -> Option<String> {
        (self.workload.kind().as_ref() != Some(&self.workload_kind)).then(|| {
            format!(
                "the strategy `{}` can't change the workload's `apiVersion` or `kind`; write a \
                 profile that `extends` this one",
                self.strategy
            )
        })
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
        let mut kinds = self.kinds_read().into_iter();
        kinds.try_for_each(|kind| recorded(kind, &self.kinds()))?;
        self.check_templates()?;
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

    /// A kind that is not recorded would read as an empty list.
    fn check_templates(&self) -> Result<(), String> {
        let (profile, kinds) = (&self.profile, self.kinds());
        let check = |key: &str, template: &Template<scope::Lane>| {
            let mut read = template
                .expressions()
                .into_iter()
                .flat_map(Expression::kinds);
            read.try_for_each(|kind| recorded(kind, &kinds))
                .map_err(|message| format!("in `{key}`, {message}"))
        };
        check("workload", &self.workload)?;
        for (name, deeds) in &profile.actions {
            for template in deeds.iter().flat_map(Deed::templates) {
                check(&format!("actions.{}", name.0), template)?;
            }
        }
        if let Some(command) = &profile.status.command {
            for template in command.templates() {
                check("status.command", template)?;
            }
        }
        if let Some(child) = &profile.leaves_to_others.child_object {
            check("leavesToOthers.childObject", &child.0)?;
        }
        Ok(())
    }

    /// Finds the names in a scenario that mean nothing for this profile.
    pub fn check_names(&self, variant: &Variant) -> Result<(), SpecError> {
        let Variant {
            scenario, document, ..
        } = variant;
        // A profile's own reading of a version can give any text, and so can a node's size.
        if self.profile.units.version.is_none() && !self.profile.rolls_nodes() {
            check_compared_versions(scenario)
                .map_err(|(path, message)| document.nearest(path).error(message))?;
        }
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
    let facts = |_: Fact<'_>| Ok(Answer::Owned(json!(intent)));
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
