//! Runs a plan: starts the cluster, the proxy and the controller, plays every try in a lane, and
//! stores what the checker makes of it.

mod cast;
pub mod catalog;
pub mod command;
mod company;
mod error;
mod executables;
mod execute;
mod installation;
mod jobs;
mod lane;
mod masking;
pub mod output;
mod pace;
mod pause;
mod plan;
mod provenance;
pub mod recorder;
mod results;
mod scheduler;
mod selection;
mod sequel;
mod split;
mod stage;
mod venue;
mod waves;

use std::net::Ipv4Addr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

pub use self::execute::HAS_PERMISSIONS;
use self::execute::execute;
pub use self::installation::{Installation, installation};
pub use self::lane::had_no_unit;
use self::output::Output;
pub use self::plan::{Plan, Planned, digest};
use self::results::Results;
pub use self::selection::Selection;
pub use self::sequel::{Evidence, Extra, Sequel};
pub use self::venue::Place;
use self::venue::{CLEAN_UP, Holdings};
use crate::check::NO_VERDICT;
use crate::cluster::Version;
use crate::controller::identify;
use crate::report::{Case, Outcome, Report};

pub struct Settings {
    pub kubernetes: Option<Version>,
    pub place: Place,
    pub controller_bin: Option<PathBuf>,
    pub controller_image: Option<String>,
    pub previous: Option<Release>,
    /// Where the cluster reaches this machine, if not on loopback.
    pub host_address: Option<Ipv4Addr>,
    pub installation: Installation,
    pub jobs: NonZeroUsize,
    pub repeat: NonZeroU32,
    pub seed: u64,
    pub strict: bool,
    pub timeout_scale: f64,
    /// In place of the profile's.
    pub deadline: Option<Duration>,
    pub on_failure: OnFailure,
}

/// The one that `--upgrade-from` names.
pub struct Release {
    pub program: PathBuf,
    pub controller: crate::spec::Controller,
    pub manifests: Vec<serde_json::Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    GoOn,
    Stop,
    /// Stop, once the user has looked around.
    Pause,
}

/// Is told how the run is getting on.
pub trait Observer: Sync {
    fn note(&self, line: &str);
    /// For what the user must see and act on.
    fn tell(&self, text: &str) {
        self.note(text);
    }
    fn concluded(&self, case: &Case);
    /// So many of a sequel's tries have ended.
    fn advanced(&self, _ended: usize, _all: usize) {}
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
    run_with(None, plan, settings, report, output, observer, interruption).await
}

/// The same, and then the tries of `sequel` on the same cluster.
pub async fn run_with<'a>(
    sequel: Option<&'a mut dyn Sequel>,
    plan: &'a Plan,
    settings: &'a Settings,
    mut report: Report,
    output: &'a Output,
    observer: &'a dyn Observer,
    interruption: impl Future<Output = u8>,
) -> Report {
    let started = Instant::now();
    report.shard.clone_from(&plan.shard);
    report.provenance = provenance::planned(plan, settings);
    let mut results = Results {
        report,
        plan,
        settings,
        output,
        observer,
        redactor: Arc::default(),
        build: None,
        stop: CancellationToken::new(),
        failed_lane: None,
        sequel,
    };
    if plan.pending().next().is_some() {
        let mut holdings = Holdings::default();
        let outcome = tokio::select! {
            biased;
            signal = interruption => Err(signal),
            outcome = AssertUnwindSafe(execute(&mut results, &mut holdings)).catch_unwind() => Ok(outcome),
        };
        match outcome {
            Ok(Ok(Ok(()))) => {}
            Ok(Err(_)) => results.problem(
                Outcome::Error,
                NO_VERDICT,
                "rollcheck panicked, which is a bug of its own".to_owned(),
            ),
            Ok(Ok(Err(error))) => results.problem(Outcome::Error, NO_VERDICT, error.to_string()),
            Err(signal) => results.report.signal = Some(signal),
        }
        holdings.give_back(&mut results).await;
    }
    if let Some(build) = results.build.take() {
        results.report.provenance.controller = build.await.ok();
    }
    let previous = settings.previous.as_ref();
    results.report.provenance.previous =
        previous.map(|release| identify(&release.program, None, &[]));
    let cause = results
        .report
        .problems
        .iter()
        .rev()
        .min_by_key(|problem| (problem.name != HAS_PERMISSIONS, problem.name == CLEAN_UP))
        .and_then(|problem| problem.message.lines().next());
    let reason = match (results.report.signal, cause) {
        (None, Some(cause)) => format!("the run ended first: {cause}"),
        _ => "the run was interrupted first".to_owned(),
    };
    results.abandon(&reason);
    results.report.finish(started.elapsed());
    results.report
}
