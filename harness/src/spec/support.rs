//! Whether a profile offers all that a scenario needs.

use super::feature::{ActionName, Feature};
use super::intent::Action;
use super::rollout::Rollout;
use super::rule::{Invariant, Rule};
use super::scenario::Scenario;
use super::step::{PREVIOUS, Step};

impl Rollout {
    /// Why this can't run a scenario, if it can't.
    pub fn lacks(&self, scenario: &Scenario) -> Option<String> {
        self.profile_lacks(scenario)
            .or_else(|| self.profile.site.lacks(scenario, self))
    }

    fn profile_lacks(&self, scenario: &Scenario) -> Option<String> {
        if self.profile.rolls_nodes()
            && !scenario
                .features()
                .contains(&Feature::built_in("node-pools"))
        {
            return Some("needs units that are pods".to_owned());
        }
        if !scenario.strategies.is_empty() && !scenario.strategies.contains(&self.strategy) {
            let names = scenario.strategies.join("` or `");
            return Some(format!("is for the strategy `{names}`"));
        }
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
            Step::Act(action, _) => {
                let has_default = !self.profile.is_outside()
                    && !matches!(action, Action::Track | Action::WithdrawPatch);
                (!has_default && !has(&action.name())).then(|| format!("actions.{}", action.name()))
            }
            Step::Scrape if controller.is_none_or(|c| c.metrics_port.is_none()) => {
                Some("controller.metricsPort".to_owned())
            }
            Step::Restart(Some(mode))
                if mode != PREVIOUS && controller.is_none_or(|c| !c.modes.contains_key(mode)) =>
            {
                Some(format!("controller.modes.{mode}"))
            }
            _ => None,
        });
        if let Some(key) = lacking {
            return Some(format!("needs `{key}` from the profile"));
        }
        let unshared = scenario.steps.iter().find_map(|step| match step {
            Step::Foreign(foreign) => self.profile.leaves_to_others.lacks(*foreign),
            _ => None,
        });
        if let Some(reason) = unshared.or_else(|| self.lacks_object(scenario)) {
            return Some(reason);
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

    fn lacks_object(&self, scenario: &Scenario) -> Option<String> {
        let mut aims = scenario.steps.iter().filter_map(Step::aim);
        let disruptions = scenario.disruptions();
        let is_faulted = aims.any(|aim| ["writes-status", "says-done"].contains(&aim))
            || disruptions
                .iter()
                .any(|(_, one)| one.watch() == Some("workload"));
        (self.profile.is_outside() && is_faulted)
            .then(|| "needs a workload that is in the cluster, to aim a fault at it".to_owned())
    }

    /// The key that a rule needs and the profile lacks.
    pub(super) fn missing_for(&self, invariant: &Invariant) -> Option<&'static str> {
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

    pub(super) fn defines(&self, key: &str) -> bool {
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
}
