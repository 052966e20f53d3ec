//! Brings up what a run needs, in order, and hands its tries to the scheduler.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::timeout_at;
use tokio_util::task::AbortOnDropHandle;

use super::cast::Cast;
use super::error::RunError;
use super::pace::Pace;
use super::pause::pause;
use super::plan::{Plan, Planned};
use super::recorder::Recorder;
use super::results::Results;
use super::scheduler::Scheduler;
use super::stage::{Limits, Stage};
use super::venue::{Holdings, Place, Venue};
use super::waves::Try;
use super::{OnFailure, provenance};
use crate::cluster::{Resource, ResourceError};
use crate::controller::{self, NO_CONTROLLER_MANAGER};
use crate::proxy::{Account, Proxy};
use crate::report::Outcome;
use crate::spec::{Kind, Span};

pub const HAS_PERMISSIONS: &str = "has-permissions";

pub async fn execute(results: &mut Results<'_>, holdings: &mut Holdings) -> Result<(), RunError> {
    let (settings, plan) = (results.settings, results.plan);
    let Some(spec) = plan.profile.controller.clone() else {
        return Ok(());
    };
    let limits = Limits {
        jobs: settings.jobs.get(),
        workers: spec.workers.get(),
    };
    let named = spec
        .service_account
        .clone()
        .filter(|_| plan.profile.site.is_proxied());
    let kinds = recorded_kinds(plan);
    // A controller of its own may delete an object, and wait for the garbage collector.
    let may_collect_garbage = !spec.install.is_empty();
    let venue = holdings.open(results, &kinds).await?;
    let cast = Cast::install(results, &venue, spec, &kinds).await?;
    let out = results.output.folder().to_owned();
    results.build = provenance::identify_controller(plan, settings, cast.own_launch(), out);
    holdings.make_way(&cast.launches()).await?;
    let mut account = None;
    if let Some(named) = named {
        let api = controller::sign_in(&venue.tenant, &named).await?;
        account = Some(Arc::new(Account::new(named.to_string(), api)));
    }
    let tries = tries(results, &venue).await;
    // They start only now, or they would not know of the new kinds for half a minute. They read
    // every change, so a run that has no use for them is quicker without.
    if may_collect_garbage
        || tries
            .iter()
            .any(|one| one.scenario.needs_system_controllers())
    {
        holdings.start_system_controllers(&venue).await?;
    }
    let outcome = tokio::select! {
        biased;
        error = holdings.died() => Err(error),
        () = denied(account.as_deref()) => Ok(()),
        outcome = play(results, &venue, cast, account.clone(), tries, limits) => outcome,
    };
    // Whatever else went wrong may have come of this.
    if let Some(complaint) = account.and_then(|account| account.complaint()) {
        results.problem(Outcome::Failed, HAS_PERMISSIONS, complaint);
    }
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
async fn tries(results: &mut Results<'_>, venue: &Venue) -> Vec<Try> {
    let (api, nodes) = (&venue.tenant.api, venue.fleet.names.len());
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
        if let Some(obstacle) = planned.rollout.obstacle() {
            case.set_aside(Outcome::Error, obstacle);
        } else if let Some((_, error)) = unserved
            .iter()
            .find(|(kind, _)| scenario.kinds().any(|used| used == *kind))
        {
            case.set_aside(Outcome::Error, format!("{}: {error}", case.file));
        } else if let Some(most) = plan
            .profile
            .site
            .has_real_nodes()
            .then(|| planned.rollout.most_nodes(scenario))
            .filter(|most| usize::try_from(*most).is_ok_and(|most| most > nodes))
        {
            let reason = format!("needs {most} nodes that take pods, and the cluster has {nodes}");
            case.set_aside(Outcome::Skipped, reason);
        } else if scenario.needs_system_controllers()
            && !plan.profile.site.has_real_nodes()
            && venue.controller_manager.is_none()
        {
            case.set_aside(Outcome::Skipped, NO_CONTROLLER_MANAGER.to_owned());
        } else {
            let known = case.known_failures(&plan.profile.known_failures);
            let known: Arc<[_]> = known.cloned().collect();
            tries.extend((0..results.settings.repeat.get()).map(|number| Try {
                case: index,
                is_extra: false,
                id: case.id(),
                number,
                scenario: Arc::clone(scenario),
                rollout: Arc::clone(&planned.rollout),
                known: Arc::clone(&known),
            }));
        }
    }
    tries
}

async fn play(
    results: &mut Results<'_>,
    venue: &Venue,
    cast: Cast<'_>,
    account: Option<Arc<Account>>,
    tries: Vec<Try>,
    limits: Limits,
) -> Result<(), RunError> {
    let (profile, settings, api) = (&results.plan.profile, results.settings, &venue.tenant.api);
    let Some(rollout) = tries.first().map(|one| &one.rollout) else {
        return Ok(());
    };
    let mut kinds = rollout.kinds();
    kinds.extend(tries.iter().flat_map(|one| one.scenario.kinds()));
    let (failures, mut failed) = mpsc::unbounded_channel();
    let recorder = Recorder::start(api, kinds, &results.redactor, &failures).await?;
    let confinement =
        matches!(settings.place, Place::Existing(_)).then(|| Arc::clone(&venue.tenant));
    let proxy = Arc::new(Proxy::start(api.clone(), account, confinement).await?);
    let mut timing = profile.timing.scaled(settings.timeout_scale);
    timing.deadline = settings.deadline.map_or(timing.deadline, Span);
    let pace = Arc::new(Pace::new(timing));
    let mut watchdog =
        AbortOnDropHandle::new(tokio::spawn(Arc::clone(&pace).keep_watch(api.clone())));
    let ports = cast.own_launch().ports();
    let (subject, metrics) = cast.start(results, venue, &proxy).await?;

    results.observer.note(&format!(
        "Running {} scenarios on {}",
        results.plan.pending().count(),
        profile.name
    ));
    let stage = Stage::new(
        venue,
        proxy,
        recorder,
        pace,
        settings,
        (metrics, ports),
        limits,
    );
    let (stage, stop) = (Arc::new(stage), results.stop.clone());
    let has_sequel = results.sequel.is_some();
    let last_moment = results
        .sequel
        .as_ref()
        .and_then(|sequel| sequel.last_moment());
    let mut scheduler = Scheduler::new(Arc::clone(&stage), subject, results);
    let playing = async {
        scheduler.run(tries, limits, false).await?;
        let sequel = scheduler.run(Vec::new(), limits, true);
        match last_moment {
            _ if !has_sequel => Ok(()),
            Some(moment) => timeout_at(moment, sequel).await.unwrap_or(Ok(())),
            None => sequel.await,
        }
    };
    tokio::select! {
        Some(error) = failed.recv() => return Err(error.into()),
        Ok(silence) = &mut watchdog => return Err(RunError::Other(silence)),
        outcome = stop.run_until_cancelled(playing) => outcome.unwrap_or(Ok(()))?,
    }
    let _controller = scheduler.give_up().await;
    if settings.on_failure == OnFailure::Pause {
        pause(results, &stage).await?;
    }
    Ok(())
}
