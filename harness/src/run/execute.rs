//! Brings up what a run needs, in order, and hands its tries to the scheduler.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::task::AbortOnDropHandle;

use super::catalog::Installation;
use super::lane::sample_workload;
use super::pace::Pace;
use super::plan::{Plan, Planned};
use super::recorder::{Recorder, RecorderError};
use super::results::Results;
use super::scheduler::Scheduler;
use super::stage::{Limits, Stage};
use super::waves::Try;
use crate::cluster::{
    Api, Binaries, BinariesError, ClusterError, Envtest, Resource, ResourceError, Watching,
    find_binaries,
};
use crate::controller::{
    self, Controller, ControllerError, Launch, NO_CONTROLLER_MANAGER, Probe, Readiness,
};
use crate::proxy::{Account, Proxy, ProxyError};
use crate::report::Outcome;
use crate::spec::{self, Definition, EvalError, Kind, Profile};

pub const HAS_PERMISSIONS: &str = "has-permissions";

/// Why the run as a whole has no verdict.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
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
    #[error("the profile's `workload` is wrong: {0}")]
    Workload(#[from] EvalError),
}

/// A controller that is installed, and yet to be started.
struct Installed<'a> {
    profile: &'a Profile,
    manifests: &'a [Value],
    launch: Launch,
}

pub async fn execute<'a>(results: &mut Results<'a>) -> Result<(), RunError> {
    let (observer, settings, plan) = (results.observer, results.settings, results.plan);
    let Some(spec) = plan.profile.controller.clone() else {
        return Ok(());
    };
    let binaries = find_binaries(settings.kubernetes, &|line| observer.note(line)).await?;
    results.report.kubernetes = Some(binaries.version.to_string());
    observer.note(&format!("Starting Kubernetes {}", binaries.version));
    let (kinds, installation) = (recorded_kinds(plan), &settings.installation);
    let mut cluster = Envtest::start(&binaries, watching(installation, &kinds)).await?;
    let install = async |profile, manifests: &'a [Value], spec, program| {
        for secret in manifests.iter().filter(|object| object["kind"] == "Secret") {
            results.redactor.lock().learn_secrets(secret);
        }
        let launch = Launch::new(spec, program, binaries.controller_manager.clone())?;
        controller::install(cluster.api(), manifests, &launch).await?;
        controller::warm_up(cluster.api(), manifests, &kinds).await?;
        Ok::<_, ControllerError>(Installed {
            profile,
            manifests,
            launch,
        })
    };
    let (mut children, mut named) = (Vec::new(), spec.children.clone());
    for (profile, manifests) in &installation.children {
        if let Some(mut spec) = profile.controller.clone() {
            // One kube-controller-manager serves them all.
            named.append(&mut spec.children);
            children.push(install(profile, manifests, spec, None).await?);
        }
    }
    let spec = spec::Controller {
        children: named,
        ..spec
    };
    let program = settings.controller_bin.clone();
    let own = install(&plan.profile, &installation.manifests, spec, program).await?;
    let mut account = None;
    if let Some(named) = &own.launch.spec.service_account {
        let api = controller::sign_in(cluster.api(), named).await?;
        account = Some(Arc::new(Account::new(named.to_string(), api)));
    }
    let tries = tries(results, cluster.api(), &binaries).await;
    // They start only now, or they would not know of the new kinds for half a minute. A lone
    // scenario that has no use for them is quicker without.
    if tries.len() > 1
        || tries
            .iter()
            .any(|one| one.scenario.needs_system_controllers())
    {
        cluster.start_system_controllers()?;
    }
    let outcome = tokio::select! {
        biased;
        error = cluster.died() => Err(error.into()),
        () = denied(account.as_deref()) => Ok(()),
        outcome = play(results, cluster.api(), own, children, account.clone(), tries) => outcome,
    };
    // Whatever else went wrong may have come of this.
    if let Some(complaint) = account.and_then(|account| account.complaint()) {
        results.problem(Outcome::Failed, HAS_PERMISSIONS, complaint);
    }
    cluster.stop().await;
    outcome
}

fn recorded_kinds(plan: &Plan) -> BTreeSet<Kind> {
    let of = |(_, planned): (usize, &Planned)| {
        let mut kinds = planned.rollout.kinds();
        kinds.extend(planned.scenario.kinds());
        kinds
    };
    plan.pending().flat_map(of).collect()
}

/// The recorder must be able to resume, whatever becomes of a conversion webhook.
fn watching(installation: &Installation, kinds: &BTreeSet<Kind>) -> Watching {
    let children = installation.children.iter().map(|(_, manifests)| manifests);
    let definitions = children
        .chain([&installation.manifests])
        .flat_map(|manifests| Definition::all(manifests));
    let mut converted = definitions
        .filter(|definition| definition.converter().is_some())
        .flat_map(Definition::served);
    if converted.any(|kind| kinds.contains(&kind)) {
        Watching::Storage
    } else {
        Watching::Cache
    }
}

/// Resolves soon after RBAC first denies the controller something.
async fn denied(account: Option<&Account>) {
    /// A controller opens its watches all at once, and one run should name all that it lacks there.
    const GATHERING: Duration = Duration::from_millis(300);
    match account {
        Some(account) => account.is_denied().await,
        None => std::future::pending().await,
    }
    tokio::time::sleep(GATHERING).await;
}

/// Sets aside the cases that this cluster can't run, and lists the tries of the rest.
async fn tries(results: &mut Results<'_>, api: &Api, binaries: &Binaries) -> Vec<Try> {
    let (plan, mut tries, mut unserved) = (results.plan, Vec::new(), Vec::new());
    let kinds: BTreeSet<Kind> = plan
        .pending()
        .flat_map(|(_, planned)| planned.scenario.kinds())
        .collect();
    for kind in kinds {
        if let Err(error @ ResourceError::Unknown { .. }) = Resource::discover(api, &kind).await {
            unserved.push((kind, error));
        }
    }
    for (index, planned) in plan.pending() {
        let (case, scenario) = (&mut results.report.cases[index], &planned.scenario);
        if let Some((_, error)) = unserved
            .iter()
            .find(|(kind, _)| scenario.kinds().any(|used| used == *kind))
        {
            case.set_aside(Outcome::Error, format!("{}: {error}", case.file));
        } else if scenario.needs_system_controllers() && binaries.controller_manager.is_none() {
            case.set_aside(Outcome::Skipped, NO_CONTROLLER_MANAGER.to_owned());
        } else {
            let sticks = case
                .known_failures(&plan.profile.known_failures)
                .filter(|known| known.rule == "until");
            let stuck_steps: Vec<usize> =
                sticks.map(|known| known.step.saturating_sub(1)).collect();
            tries.extend((0..results.settings.repeat.get()).map(|number| {
                Try {
                    case: index,
                    id: case.id(),
                    number,
                    scenario: Arc::clone(scenario),
                    rollout: Arc::clone(&planned.rollout),
                    stuck_steps: stuck_steps.clone(),
                    may_exit: case
                        .known_failures(&plan.profile.known_failures)
                        .any(|known| known.rule == crate::spec::KEEPS_RUNNING),
                }
            }));
        }
    }
    tries
}

async fn play(
    results: &mut Results<'_>,
    api: &Api,
    own: Installed<'_>,
    children: Vec<Installed<'_>>,
    account: Option<Arc<Account>>,
    tries: Vec<Try>,
) -> Result<(), RunError> {
    let (profile, settings) = (&results.plan.profile, results.settings);
    let Some(rollout) = tries.first().map(|one| &one.rollout) else {
        return Ok(());
    };
    let mut kinds = rollout.kinds();
    kinds.extend(tries.iter().flat_map(|one| one.scenario.kinds()));
    let (failures, mut failed) = mpsc::unbounded_channel();
    let recorder = Recorder::start(api, kinds, &results.redactor, &failures).await?;
    let proxy = Arc::new(Proxy::start(api.clone(), account).await?);
    let pace = Arc::new(Pace::new(profile.timing.scaled(settings.timeout_scale)));
    let _watchdog = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&pace).keep_watch(api.clone())));

    let (limits, metrics_url) = (
        Limits {
            jobs: settings.jobs.get(),
            workers: own.launch.spec.workers.get(),
        },
        own.launch.metrics_url()?,
    );
    let prepare = async |installed: Installed<'_>| {
        let readiness = readiness(api, &installed, settings.timeout_scale).await?;
        let (proxy, redactor) = (Arc::clone(&proxy), Arc::clone(&results.redactor));
        controller::register(api, installed.manifests, &installed.launch).await?;
        Ok::<_, RunError>(Controller::new(
            installed.launch,
            proxy,
            redactor,
            readiness,
        ))
    };
    let mut started = Vec::new();
    for child in children {
        let name = &child.profile.name;
        started.push(prepare(child).await?.start_as_child(name).await?);
    }
    let mut controller = prepare(own).await?;
    controller.adopt(started);
    results.log = controller.log();
    controller.start(None).await?;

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
        metrics_url,
        limits,
    ));
    let mut take = |progress| results.take(progress);
    tokio::select! {
        Some(error) = failed.recv() => Err(error.into()),
        outcome = Scheduler::new(stage, controller, &mut take).run(tries, limits) => Ok(outcome?),
    }
}

async fn readiness(
    api: &Api,
    Installed {
        profile, manifests, ..
    }: &Installed<'_>,
    timeout_scale: f64,
) -> Result<Readiness, RunError> {
    let rollout = profile.rollouts().next();
    let rollout = rollout.expect("a profile that has loaded has a strategy");
    let workload = Resource::discover(api, &rollout.workload_kind).await;
    let workload = workload.map_err(RecorderError::from)?;
    Ok(Readiness {
        api: api.clone(),
        watched: workload.plural.clone(),
        probe: Probe {
            collection: workload.within("default"),
            object: sample_workload(&rollout)?,
            converted: Definition::all(manifests)
                .filter(|definition| definition.converter().is_some())
                .map(|definition| definition.name().to_owned())
                .collect(),
        },
        patience: profile.timing.scaled(timeout_scale).start.0,
    })
}
