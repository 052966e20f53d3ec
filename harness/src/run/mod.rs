//! Runs a plan: starts the cluster, the proxy and the controller, plays every try in a lane, and
//! stores what the checker makes of it.

pub mod catalog;
mod lane;
pub mod output;
mod pace;
mod plan;
mod recorder;
mod results;
mod scheduler;
mod stage;
mod waves;

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use self::output::Output;
use self::pace::Pace;
pub use self::plan::{Plan, Planned, Selection};
use self::recorder::{Recorder, RecorderError};
use self::results::Results;
use self::scheduler::Scheduler;
use self::stage::Stage;
use self::waves::Try;
use crate::cluster::{Binaries, BinariesError, ClusterError, Envtest, Version, find_binaries};
use crate::controller::{Controller, ControllerError, Launch, NO_CONTROLLER_MANAGER};
use crate::proxy::{Proxy, ProxyError};
use crate::report::{Case, Outcome, Report};

pub struct Settings {
    pub kubernetes: Option<Version>,
    pub controller_bin: Option<PathBuf>,
    pub jobs: NonZeroUsize,
    pub repeat: NonZeroU32,
    pub seed: u64,
    pub strict: bool,
    pub timeout_scale: f64,
}

/// Is told how the run is getting on.
pub trait Observer: Sync {
    fn note(&self, line: &str);
    fn concluded(&self, case: &Case);
}

/// Why the run as a whole has no verdict.
#[derive(Debug, thiserror::Error)]
enum RunError {
    #[error(transparent)]
    Binaries(#[from] BinariesError),
    #[error(transparent)]
    Cluster(#[from] ClusterError),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    #[error(transparent)]
    Controller(#[from] ControllerError),
}

/// Fills in `report`, whose cases are the plan's. `interruption` resolves to a signal's number.
pub async fn run(
    plan: &Plan,
    settings: &Settings,
    report: Report,
    output: &Output,
    observer: &dyn Observer,
    interruption: impl Future<Output = u8>,
) -> Report {
    let started = Instant::now();
    let mut results = Results {
        report,
        plan,
        settings,
        output,
        observer,
        redactor: Arc::default(),
        log: Arc::default(),
    };
    if plan.pending().next().is_some() {
        let outcome = tokio::select! {
            biased;
            signal = interruption => Err(signal),
            outcome = execute(&mut results) => Ok(outcome),
        };
        match outcome {
            Ok(Ok(())) => {}
            Ok(Err(error)) => results.problem(Outcome::Error, "no-verdict", error.to_string()),
            Err(signal) => results.report.signal = Some(signal),
        }
    }
    let cause = results
        .report
        .problems
        .last()
        .and_then(|problem| problem.message.lines().next());
    let reason = match (results.report.signal, cause) {
        (None, Some(cause)) => format!("the run ended first: {cause}"),
        _ => "the run was interrupted first".to_owned(),
    };
    results.abandon(&reason);
    results.report.finish(started.elapsed());
    results.report
}

async fn execute(results: &mut Results<'_>) -> Result<(), RunError> {
    let observer = results.observer;
    let binaries = find_binaries(results.settings.kubernetes, &|line| observer.note(line)).await?;
    results.report.kubernetes = Some(binaries.version.to_string());
    observer.note(&format!("Starting Kubernetes {}", binaries.version));
    let mut cluster = Envtest::start(&binaries).await?;
    let tries = tries(results, &binaries);
    if tries
        .iter()
        .any(|one| one.scenario.needs_system_controllers())
        || tries.len() > 1
    {
        cluster.start_system_controllers()?;
    }
    let outcome = tokio::select! {
        biased;
        error = cluster.died() => Err(error.into()),
        outcome = play(results, &cluster, &binaries, tries) => outcome,
    };
    cluster.stop().await;
    outcome
}

fn tries(results: &mut Results<'_>, binaries: &Binaries) -> Vec<Try> {
    let mut tries = Vec::new();
    for (
        index,
        Planned {
            case,
            scenario,
            rollout,
            ..
        },
    ) in results.plan.pending()
    {
        if scenario.needs_system_controllers() && binaries.controller_manager.is_none() {
            results.report.cases[index]
                .set_aside(Outcome::Skipped, NO_CONTROLLER_MANAGER.to_owned());
            continue;
        }
        let known = case.known_failures(&results.plan.profile.known_failures);
        let stuck_steps: Vec<usize> = known
            .filter(|known| known.rule == "until")
            .map(|known| known.step.saturating_sub(1))
            .collect();
        tries.extend((0..results.settings.repeat.get()).map(|number| Try {
            case: index,
            id: case.id(),
            number,
            scenario: Arc::clone(scenario),
            rollout: Arc::clone(rollout),
            stuck_steps: stuck_steps.clone(),
        }));
    }
    tries
}

async fn play(
    results: &mut Results<'_>,
    cluster: &Envtest,
    binaries: &Binaries,
    tries: Vec<Try>,
) -> Result<(), RunError> {
    let (api, profile, settings) = (cluster.api(), &results.plan.profile, results.settings);
    let (Some(first), Some(spec)) = (tries.first(), profile.controller.clone()) else {
        return Ok(());
    };
    let mut kinds = first.rollout.kinds();
    kinds.extend(tries.iter().flat_map(|one| one.scenario.kinds()));
    let (failures, mut failed) = mpsc::unbounded_channel();
    let recorder = Recorder::start(api, kinds, &results.redactor, &failures).await?;
    let proxy = Arc::new(Proxy::start(api.clone()).await?);
    let pace = Arc::new(Pace::new(profile.timing.scaled(settings.timeout_scale)));
    let _watchdog = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&pace).keep_watch(api.clone())));

    let (workers, jobs) = (spec.workers.get(), settings.jobs.get());
    let launch = Launch {
        spec,
        program: settings.controller_bin.clone(),
        controller_manager: binaries.controller_manager.clone(),
    };
    let watched = recorder
        .resource(&first.rollout.workload_kind)
        .plural
        .clone();
    let mut controller = Controller::new(
        launch,
        Arc::clone(&proxy),
        Arc::clone(&results.redactor),
        watched,
        pace.timing.start.0,
    );
    results.log = controller.log();
    controller.start().await?;

    results.observer.note(&format!(
        "Running {} scenarios on {}",
        results.plan.pending().count(),
        profile.name
    ));
    let stage = Arc::new(Stage::new(
        api.clone(),
        proxy,
        recorder,
        pace,
        settings.seed,
        jobs,
        workers,
    ));
    let mut take = |progress| results.take(progress);
    tokio::select! {
        Some(error) = failed.recv() => Err(error.into()),
        outcome = Scheduler::new(stage, controller, &mut take).run(tries, jobs, workers) => Ok(outcome?),
    }
}
