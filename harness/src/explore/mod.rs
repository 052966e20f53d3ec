//! Tries faults and a user's actions at every write of a scenario, to find the bugs that nobody
//! wrote one for. Each try is an ordinary scenario, which `run` plays and the checker judges.

mod agenda;
mod base;
mod cause;
mod ending;
mod explorer;
mod file;
mod findings;
mod inquiries;
mod inquiry;
mod point;
mod recipe;
mod script;
#[cfg(test)]
mod tests;
mod upset;

use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use self::base::Base;
use self::cause::Listed;
use self::explorer::Explorer;
use self::findings::Writer;
use crate::report::exploration::TryKind;
use crate::report::shard::{Part, Shard};
use crate::report::{Outcome, Report};
use crate::run::catalog::InputError;
use crate::run::output::Output;
use crate::run::{self, Observer, Plan, Selection, Settings};

/// The tag of the scenarios to start from, when none is chosen.
pub const PLAIN: &str = "plain";
/// One run may lack a write that another has.
const FEWEST_CLEAN_RUNS: u32 = 2;

#[derive(Debug, Default)]
pub struct Options {
    pub seed: u64,
    pub budget: Option<Duration>,
    /// All, when empty.
    pub kinds: Vec<TryKind>,
    pub shard: Option<Part>,
}

pub struct Exploration {
    options: Options,
    listed: Vec<Listed>,
}

impl Exploration {
    /// Narrows the plan, which must not be a shard yet, to the clean runs. Every shard has them all.
    pub fn new(plan: &mut Plan, chosen: &Selection, options: Options) -> Result<Self, InputError> {
        let cases = &mut plan.cases;
        cases.retain(|one| chosen.excuse(&one.case.id(), &one.case.tags).is_none());
        for planned in cases.iter_mut().filter(|planned| planned.is_pending()) {
            if let Some(reason) = base::obstacle(&planned.scenario, &planned.rollout) {
                planned.case.set_aside(Outcome::Skipped, reason.to_owned());
            }
        }
        let ids = cases.iter().map(|planned| planned.case.id());
        plan.shard = options.shard.map(|part| Shard {
            part,
            plan: run::digest(ids.chain([format!("{:?}", options.kinds)])),
            all_cases: cases.len(),
            elsewhere: Vec::new(),
        });
        plan.more_versions = bases(plan)
            .map(|(_, base)| ending::new_version(&base))
            .collect();
        Ok(Self {
            listed: cause::listed(&plan.profile, &chosen.suites)?,
            options,
        })
    }

    /// As [`run::run`]. `rerun` gives the command that runs a case, from its file and its `suite/name`.
    pub async fn run(
        &self,
        (plan, settings): (&Plan, &Settings),
        blank: Report,
        (output, observer): (&Output, &dyn Observer),
        rerun: &dyn Fn(&str, &str) -> String,
        interruption: impl Future<Output = u8>,
    ) -> Report {
        let started = Instant::now();
        let mut explorer = Explorer::new(bases(plan).collect(), self, settings, observer);
        let sequel = Some(&mut explorer as &mut dyn run::Sequel);
        let ran = run::run_with(
            sequel,
            plan,
            settings,
            blank,
            output,
            observer,
            interruption,
        );
        let mut report = ran.await;
        let writer = Writer {
            output,
            listed: &self.listed,
            strict: settings.strict,
            rerun,
            stems: HashSet::new(),
        };
        explorer.conclude(writer, &mut report);
        report.finish(started.elapsed());
        report
    }
}

/// How often to run each case as it is. Unless the user has `asked` for more than once, those runs
/// fill the jobs, so that the controller is as busy in them as in the tries, and writes alike.
pub fn clean_runs(plan: &Plan, jobs: NonZeroUsize, asked: NonZeroU32) -> NonZeroU32 {
    let filling = u32::try_from(jobs.get() / plan.pending().count().max(1)).unwrap_or(u32::MAX);
    let runs = NonZeroU32::new(filling.max(FEWEST_CLEAN_RUNS));
    runs.filter(|_| asked.get() < FEWEST_CLEAN_RUNS)
        .unwrap_or(asked)
}

/// By their indices in the plan.
fn bases(plan: &Plan) -> impl Iterator<Item = (usize, Base)> {
    plan.pending().map(|(index, planned)| {
        let (scenario, rollout) = (Arc::clone(&planned.scenario), Arc::clone(&planned.rollout));
        (index, Base::new(planned.case.clone(), scenario, rollout))
    })
}
