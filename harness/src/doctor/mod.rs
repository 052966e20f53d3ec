//! Tries each action and observation of a profile once, and says which is wrong.

mod diagnosis;
mod evidence;
mod probe;
mod summary;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use self::diagnosis::{Mark, Note, diagnose};
pub use self::probe::recipes;
use self::probe::{Probe, Recipe, Stage, has};
pub use self::summary::Summary;
use crate::cluster::Version;
use crate::report::{Case, Outcome, Report};
use crate::run::output::{self, Output};
use crate::run::{self, Observer, Plan, Planned, Settings};
use crate::spec::{Definition, Rollout, SpecError, Step};

pub struct Doctor<'a> {
    /// What the built-in suites would run.
    suites: &'a Plan,
    settings: &'a Settings,
    probes: Vec<Probe<'a>>,
    /// What is wrong without any need to try it.
    known: Vec<Note>,
}

impl<'a> Doctor<'a> {
    pub fn new(
        suites: &'a Plan,
        settings: &'a Settings,
        recipes: &'a [Recipe],
    ) -> Result<Self, SpecError> {
        let rollouts: Vec<Rollout> = suites.profile.rollouts().collect();
        let rolls = |rollout: &&Rollout| has(rollout, "rolling-update");
        // The strategies share one reading of the status.
        let reader = rollouts.iter().find(rolls).or(rollouts.first());
        let (mut probes, mut known) = (Vec::new(), Vec::new());
        for recipe in recipes {
            for rollout in &rollouts {
                let is_reader = reader.is_some_and(|reader| reader.strategy == rollout.strategy);
                if recipe.stage == Stage::Status && !is_reader {
                    continue;
                }
                let Some(probe) = recipe.probe(rollout, &aimed(suites, rollout))? else {
                    continue;
                };
                match rollout.lacks(&probe.scenario) {
                    None => probes.push(probe),
                    Some(reason) => known.push(Note::new(
                        &recipe.key,
                        &rollout.strategy,
                        Mark::Wrong,
                        vec![format!("It {reason}.")],
                    )),
                }
            }
        }
        Ok(Self {
            suites,
            settings,
            probes,
            known,
        })
    }

    fn plan(&self) -> Plan {
        let planned = |probe: &Probe<'_>| {
            let (key, strategy) = (probe.recipe.key.replace(' ', "-"), &probe.rollout.strategy);
            Planned {
                case: Case {
                    suite: "doctor".to_owned(),
                    name: format!("{key}[strategy={strategy}]"),
                    file: probe.recipe.key.clone(),
                    ..Case::default()
                },
                scenario: Arc::new(probe.scenario.clone()),
                rollout: Arc::new(probe.rollout.clone()),
                suite_argument: String::new(),
                folder: format!("{}/doctor/{key}.{strategy}", output::SCENARIOS),
                lines: Vec::new(),
            }
        };
        Plan {
            profile: self.suites.profile.clone(),
            cases: self.probes.iter().map(planned).collect(),
            suites: BTreeMap::new(),
            shard: None,
            warnings: Vec::new(),
            more_versions: BTreeSet::new(),
        }
    }

    /// `folder` is that of `output`. `interruption` resolves to a signal's number.
    pub async fn examine(
        &self,
        (output, folder): (&Output, &Path),
        progress: &(dyn Fn(&str) + Sync),
        interruption: impl Future<Output = u8>,
    ) -> Summary {
        let plan = self.plan();
        let rounds = Rounds {
            doctor: self,
            plan: &plan,
            folder,
            progress,
            notes: Mutex::new(vec![None; self.probes.len()]),
            is_settled: CancellationToken::new(),
        };
        let cases = plan.cases.iter().map(|planned| planned.case.clone());
        let blank = Report::new(plan.profile.name.clone(), cases.collect());
        let ending = async {
            let settled = rounds.is_settled.run_until_cancelled(interruption);
            settled.await.unwrap_or(0)
        };
        let report = run::run(&plan, self.settings, blank, output, &rounds, ending).await;
        let last = rounds.blocked_at().unwrap_or(Stage::Promises);
        let mut notes = self.known.clone();
        let version = report
            .kubernetes
            .as_ref()
            .and_then(|v| v.parse::<Version>().ok());
        let names_unknown_fields = version.is_none_or(|version| version.minor() >= 25);
        let found = rounds.notes.into_inner();
        for ((probe, found), case) in self.probes.iter().zip(found).zip(&report.cases) {
            if probe.recipe.strict && !names_unknown_fields {
                continue;
            }
            match found.filter(|_| probe.recipe.stage <= last) {
                Some(found) => notes.extend(found),
                None => notes.extend(probe.checks.iter().map(|check| {
                    Note::new(&check.key, &probe.rollout.strategy, Mark::Untried, vec![])
                })),
            }
            // The cluster does not serve a kind that it needs.
            let is_unserved = case.outcome == Outcome::Error && case.tries.is_empty();
            let reason = case.reason.as_ref().filter(|_| is_unserved);
            if let Some(reason) = reason.and_then(|r| r.strip_prefix(&format!("{}: ", case.file))) {
                let lines = vec![reason.to_owned()];
                notes.push(Note::new(
                    "workload",
                    &probe.rollout.strategy,
                    Mark::Wrong,
                    lines,
                ));
            }
        }
        Summary::new(&self.suites.profile, self.definition(), notes, &report)
    }

    fn definition(&self) -> Option<Definition<'a>> {
        let kind = self.suites.profile.workload.0.kind()?;
        Definition::serving(&self.settings.installation.manifests, &kind)
    }
}

/// The names of the writes that the built-in scenarios of a strategy aim at.
fn aimed<'a>(suites: &'a Plan, rollout: &Rollout) -> BTreeSet<&'a str> {
    let cases = suites.pending().map(|(_, planned)| planned);
    let own = cases.filter(|planned| planned.rollout.strategy == rollout.strategy);
    own.flat_map(|planned| planned.scenario.steps.iter().filter_map(Step::aim))
        .collect()
}

/// Diagnoses each probe as it ends, and ends the run once the rest could tell nothing.
struct Rounds<'a> {
    doctor: &'a Doctor<'a>,
    plan: &'a Plan,
    folder: &'a Path,
    progress: &'a (dyn Fn(&str) + Sync),
    /// For each probe that has ended.
    notes: Mutex<Vec<Option<Vec<Note>>>>,
    is_settled: CancellationToken,
}

impl Rounds<'_> {
    /// The first stage in which something is so wrong that later ones prove nothing.
    fn blocked_at(&self) -> Option<Stage> {
        let notes = self.notes.lock();
        let probes = self.doctor.probes.iter().zip(notes.iter());
        let blocking = probes.filter(|(probe, notes)| {
            !probe.recipe.strict && notes.iter().flatten().any(|note| note.mark == Mark::Wrong)
        });
        blocking.map(|(probe, _)| probe.recipe.stage).min()
    }
}

impl Observer for Rounds<'_> {
    fn note(&self, line: &str) {
        (self.progress)(&line.replace(" scenarios ", " probes "));
    }

    fn concluded(&self, case: &Case) {
        let mut cases = self.plan.cases.iter();
        let index = cases.position(|planned| planned.case.name == case.name);
        let (Some(index), Some(attempt)) = (index, case.tries.first()) else {
            return;
        };
        let history = output::read_try(&self.folder.join(&attempt.history));
        let entries = history.map(|(history, _)| history.entries);
        let scene = evidence::Scene {
            profile: &self.doctor.suites.profile,
            definition: self.doctor.definition(),
            entries: &entries.unwrap_or_default(),
            attempt,
        };
        self.notes.lock()[index] = Some(diagnose(&self.doctor.probes[index], &scene));
        if let Some(last) = self.blocked_at() {
            let notes = self.notes.lock();
            let mut probes = self.doctor.probes.iter().zip(notes.iter());
            if probes.all(|(probe, notes)| notes.is_some() || probe.recipe.stage > last) {
                self.is_settled.cancel();
            }
        }
    }
}
