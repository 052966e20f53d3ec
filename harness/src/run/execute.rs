//! Brings up what a run needs, in order, and hands its tries to a company on each cluster.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use futures::future::{join_all, try_join_all};
use futures::stream::FuturesUnordered;

use super::cast::Cast;
use super::company::Company;
use super::error::RunError;
use super::pause::pause;
use super::plan::{Plan, Planned};
use super::results::Results;
use super::stage::Limits;
use super::venue::{Holdings, Venue};
use super::waves::Try;
use super::{OnFailure, provenance, split};
use crate::cluster::{Resource, ResourceError};
use crate::controller::{self, NO_CONTROLLER_MANAGER};
use crate::proxy::Account;
use crate::report::Outcome;
use crate::spec::Kind;

pub const HAS_PERMISSIONS: &str = "has-permissions";

pub async fn execute(results: &mut Results<'_>, holdings: &mut Holdings) -> Result<(), RunError> {
    // A sequel's tries are not known yet.
    let clusters = match results.sequel {
        Some(_) => 1,
        None => split::clusters(results.plan, results.settings),
    };
    match execute_on(clusters, results, holdings).await {
        // Nothing has been played yet.
        Err(error @ RunError::Copy(_)) => {
            results.observer.note(&format!(
                "warning: {error}\nOne copy runs instead. Set `controller.coexists` to false to start so."
            ));
            std::mem::take(holdings).give_back(results).await;
            execute_on(1, results, holdings).await
        }
        outcome => outcome,
    }
}

async fn execute_on(
    clusters: usize,
    results: &mut Results<'_>,
    holdings: &mut Holdings,
) -> Result<(), RunError> {
    let (settings, plan) = (results.settings, results.plan);
    let Some(spec) = &plan.profile.controller else {
        return Ok(());
    };
    let kinds = recorded_kinds(plan);
    let venues = holdings.open(results, &kinds, clusters).await?;
    let install = |venue| Cast::install(results, venue, spec.clone(), &kinds);
    let casts = try_join_all(venues.iter().map(install)).await?;
    let out = results.output.folder().to_owned();
    results.build = provenance::identify_controller(plan, settings, casts[0].own_launch(), out);
    holdings.make_way(&casts[0].launches()).await?;
    let named = spec.service_account.as_ref();
    let mut accounts = Vec::new();
    if let Some(named) = named.filter(|_| plan.profile.site.is_proxied()) {
        for venue in &venues {
            let api = controller::sign_in(&venue.tenant, named).await?;
            accounts.push(Arc::new(Account::new(named.to_string(), api)));
        }
    }
    let shares = split::shares(tries(results, &venues[0]).await, clusters);
    for (cluster, tries) in shares.iter().enumerate() {
        // A controller of its own may delete an object, and wait for the garbage collector. The
        // system controllers start only now, or they would not know of the new kinds for half a
        // minute. They read every change, so a run that has no use for them is quicker without.
        if !spec.install.is_empty()
            || tries
                .iter()
                .any(|one| one.scenario.needs_system_controllers())
        {
            holdings
                .start_system_controllers(cluster, &venues[cluster])
                .await?;
        }
    }
    let limits = Limits {
        jobs: settings.jobs.get() / clusters,
        workers: spec.workers.get(),
    };
    let playing = async {
        let parts = casts.into_iter().zip(shares).enumerate();
        let starts =
            parts
                .filter(|(_, (_, tries))| !tries.is_empty())
                .map(|(at, (cast, tries))| {
                    let account = accounts.get(at).cloned();
                    Company::start(results, &venues[at], (cast, account), tries, limits)
                });
        // Copies that can't coexist fail here, and never in a restart that they would be blamed for.
        let companies = all_started(join_all(starts).await)?;
        play(results, companies).await
    };
    let outcome = tokio::select! {
        biased;
        error = holdings.died() => Err(error),
        () = denied(&accounts) => Ok(()),
        outcome = playing => outcome,
    };
    // Whatever else went wrong may have come of this.
    if let Some(complaint) = accounts.iter().find_map(|account| account.complaint()) {
        results.problem(Outcome::Failed, HAS_PERMISSIONS, complaint);
    }
    outcome
}

fn all_started(starts: Vec<Result<Company, RunError>>) -> Result<Vec<Company>, RunError> {
    let can_start = starts.iter().any(Result::is_ok);
    let companies: Result<_, _> = starts.into_iter().collect();
    companies.map_err(|error| match error {
        RunError::Controller(error) if can_start => RunError::Copy(error),
        other => other,
    })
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
async fn denied(accounts: &[Arc<Account>]) {
    /// A controller opens its watches all at once, and one run should name all that it lacks there.
    const GATHERING: Duration = Duration::from_millis(300);
    let mut denials: FuturesUnordered<_> = accounts.iter().map(|one| one.is_denied()).collect();
    if denials.next().await.is_none() {
        std::future::pending::<()>().await;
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

async fn play(results: &mut Results<'_>, companies: Vec<Company>) -> Result<(), RunError> {
    if companies.is_empty() {
        return Ok(());
    }
    let plan = results.plan;
    results.observer.note(&format!(
        "Running {} scenarios on {}",
        plan.pending().count(),
        plan.profile.name
    ));
    let shared = RefCell::new(results);
    let played = try_join_all(companies.into_iter().map(|one| one.play(&shared))).await?;
    let (results, (stage, _controller)) = (shared.into_inner(), &played[0]);
    if results.settings.on_failure == OnFailure::Pause {
        pause(results, stage).await?;
    }
    Ok(())
}
