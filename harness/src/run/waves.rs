//! Sorts tries into waves whose lanes can run side by side.
//!
//! A crash or a watch fault hits every lane that is running, so a wave holds only lanes that ask
//! for the same disruptions in the same order. They wait for each other, and share each one.

use std::sync::Arc;

use super::stage::Limits;
use crate::check::Finding;
use crate::spec::{Disruption, KEEPS_RUNNING, KnownFailure, Rollout, Scenario, Step};

/// One run of one case.
#[derive(Clone)]
pub struct Try {
    /// Its index in the plan, or its ticket if it is a sequel's.
    pub case: usize,
    pub is_extra: bool,
    /// Its `suite/name`.
    pub id: String,
    /// Counted from 0.
    pub number: u32,
    pub scenario: Arc<Scenario>,
    pub rollout: Arc<Rollout>,
    /// The known failures that cover it.
    pub known: Arc<[KnownFailure]>,
}

impl Try {
    /// Whether it is known to get stuck at this step, counted from 0.
    pub fn sticks_at(&self, step: usize) -> bool {
        self.sticks().any(|known| known.step == step + 1)
    }

    fn sticks(&self) -> impl Iterator<Item = &KnownFailure> {
        self.known.iter().filter(|known| known.rule == "until")
    }

    fn may_stick(&self) -> bool {
        self.sticks().next().is_some()
    }

    /// Whether it is known to make the controller exit.
    pub fn may_exit(&self) -> bool {
        self.known.iter().any(|known| known.rule == KEEPS_RUNNING)
    }

    /// Whether it is known to leave the controller in need of a restart.
    pub fn spoils(&self) -> bool {
        self.known.iter().any(|known| known.spoils)
    }

    pub fn is_failed_by(&self, findings: &[Finding]) -> bool {
        findings
            .iter()
            .any(|found| found.blames_controller() && !found.is_among(&self.known))
    }

    pub fn holds_writes(&self) -> bool {
        self.scenario
            .steps
            .iter()
            .any(|step| matches!(step, Step::Hold(_)))
    }

    /// Whether it may leave the controller retrying, which all lanes pay for out of one budget.
    pub fn causes_retries(&self) -> bool {
        self.scenario.steps.iter().any(|step| match step {
            Step::Act(_, change) => change.flaw.is_some(),
            Step::Refuse(_) => true,
            _ => false,
        }) || self
            .scenario
            .kinds()
            .any(|kind| kind.kind == "ResourceQuota")
    }

    fn disruptions(&self) -> Vec<Disruption> {
        self.scenario
            .disruptions()
            .into_iter()
            .map(|(_, disruption)| disruption)
            .collect()
    }

    /// One name can mean another watch in each strategy.
    fn means_same_watches(&self, other: &Self, disruptions: &[Disruption]) -> bool {
        let mut names = disruptions.iter().filter_map(Disruption::watch);
        names.all(|name| self.rollout.watched(name) == other.rollout.watched(name))
    }
}

pub struct Wave {
    pub tries: Vec<Try>,
    pub disruptions: Vec<Disruption>,
    /// No lane of another wave runs beside it, not even one that is past its disruptions.
    pub is_alone: bool,
}

impl Wave {
    pub fn alone(single: Try) -> Self {
        Self {
            disruptions: single.disruptions(),
            tries: vec![single],
            is_alone: true,
        }
    }
}

/// `jobs` caps a wave that has disruptions, since all its lanes must be running at once.
pub fn waves(mut tries: Vec<Try>, Limits { jobs, workers }: Limits) -> Vec<Wave> {
    // Retries go first, while a fresh controller's budget for them is whole.
    tries.sort_by_key(|one| (!one.may_stick(), !one.causes_retries(), !one.holds_writes()));
    let mut waves: Vec<Wave> = Vec::new();
    for one in tries {
        let disruptions = one.disruptions();
        // A held write takes a worker, which lanes waiting for each other could run out of.
        if one.may_exit()
            || one.spoils()
            || (one.holds_writes() && (workers == 1 || !disruptions.is_empty()))
        {
            waves.push(Wave::alone(one));
            continue;
        }
        let has_room = |wave: &&mut Wave| {
            !wave.is_alone
                && wave.disruptions == disruptions
                && wave.tries[0].means_same_watches(&one, &disruptions)
                && (disruptions.is_empty() || wave.tries.len() < jobs)
        };
        match waves.iter_mut().find(has_room) {
            Some(wave) => wave.tries.push(one),
            None => waves.push(Wave {
                tries: vec![one],
                disruptions,
                is_alone: false,
            }),
        }
    }
    // A stuck lane holds up the next disruption, so those that are expected to stick go last.
    waves.sort_by_key(|wave| {
        let ends_in_start = matches!(wave.disruptions.last(), Some(Disruption::Start(_)));
        (
            !wave.is_alone,
            wave.disruptions.is_empty(),
            wave.tries.iter().any(Try::may_stick),
            ends_in_start,
        )
    });
    waves
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::run::{Plan, Selection, catalog};

    #[rstest]
    #[case("workload", 1)]
    #[case::a_pod_in_one_strategy_and_a_child_in_the_other("units", 2)]
    fn lanes_share_a_watch_fault_only_if_they_mean_the_same_watch(
        #[case] of: &str,
        #[case] expected: usize,
    ) {
        let selection = Selection {
            suites: vec!["restart-recovery".into()],
            ..Selection::default()
        };
        let plan = Plan::new(catalog::profile("vmcluster", &[]).unwrap(), &[], &selection).unwrap();
        let lagging = plan.cases.into_iter().filter(|one| {
            one.case.scenario == "lagging-watch" && one.case.name.contains(&format!("of={of}"))
        });
        let tries: Vec<Try> = lagging
            .map(|one| Try {
                case: 0,
                is_extra: false,
                id: one.case.id(),
                number: 0,
                scenario: one.scenario,
                rollout: one.rollout,
                known: Arc::default(),
            })
            .collect();
        assert_eq!(tries.len(), 2);
        assert_eq!(
            waves(
                tries,
                Limits {
                    jobs: 8,
                    workers: 8
                }
            )
            .len(),
            expected
        );
    }
}
