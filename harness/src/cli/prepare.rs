//! From flags to a plan and its settings, for the commands that start a controller.

use std::collections::BTreeSet;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::args::{Bench, Cluster, Run};
use super::rerun::rerun;
use super::{UsageError, place, say_once};
use crate::cluster::Version;
use crate::report::{Case, Outcome, Report};
use crate::run::{
    OnFailure, Place, Plan, Planned, Release, Settings, catalog, installation, output,
};
use crate::spec::{Profile, Site};

/// Long enough to stand at a breakpoint.
const BY_HAND_DEADLINE: Duration = Duration::from_mins(5);

/// One run, of which nothing has started yet.
pub struct Prepared {
    pub plan: Plan,
    pub settings: Settings,
    pub blank: Report,
}

/// `flag` is the one that has named the program.
pub fn prepare(
    arguments: &Run,
    flag: &str,
    folder: &Path,
    command: &str,
) -> Result<Prepared, UsageError> {
    let mut profile = catalog::profile(&arguments.profile, &arguments.choice.settings)?;
    profile.site = place::site(&arguments.siting, arguments.existing.pod_images.as_deref())?;
    let mut selection = arguments.choice.selection();
    if arguments.failed {
        selection.only = Some(last_failures(arguments, &profile, folder)?);
    }
    if let Some(path) = &arguments.bench.controller_bin {
        program(flag, path)?;
    }
    let by_hand = arguments.siting.by_hand.then_some(BY_HAND_DEADLINE);
    let settings = Settings {
        place: place::place(arguments, &profile)?,
        controller_image: arguments.siting.controller_image.clone(),
        previous: previous_release(arguments, &profile.site)?,
        host_address: arguments.existing.host_address,
        repeat: arguments.repeat,
        seed: arguments.seed,
        strict: arguments.strict,
        deadline: arguments.bench.deadline.or(by_hand),
        on_failure: match &arguments.early_end {
            end if end.pause_on_failure => OnFailure::Pause,
            end if end.fail_fast => OnFailure::Stop,
            _ => OnFailure::GoOn,
        },
        ..settings(&profile, &arguments.bench)?
    };
    let plan = Plan::new(profile, &settings.installation.manifests, &selection)?;
    let planned: BTreeSet<String> = plan.cases.iter().map(|planned| planned.case.id()).collect();
    let mut lost = selection
        .only
        .iter()
        .flatten()
        .filter(|id| !planned.contains(*id));
    if let Some(lost) = lost
        .next()
        .filter(|_| selection.suites.is_empty() || selection.shard.is_some())
    {
        return Err(UsageError::Other(match selection.shard {
            Some(part) => {
                format!("`{lost}` failed last time, but is not in shard {part}; leave out --shard")
            }
            None => format!(
                "`{lost}` failed last time, but is in no built-in suite; name its --suite again"
            ),
        }));
    }
    let blank = blank_report(&plan, arguments, command);
    Ok(Prepared {
        plan,
        settings,
        blank,
    })
}

/// The cases that failed or had no verdict in the last run in `folder`, which must be like this one.
fn last_failures(
    arguments: &Run,
    profile: &Profile,
    folder: &Path,
) -> Result<BTreeSet<String>, UsageError> {
    let (last, cluster) = (output::read_report(folder)?, arguments.siting.cluster);
    let version = arguments
        .bench
        .kubernetes_version
        .unwrap_or(Version::DEFAULT)
        .to_string();
    let difference = match &last.kubernetes {
        _ if last.profile != profile.name => format!(
            "of `{}`; use that --profile, or another --out",
            last.profile
        ),
        _ if last.cluster != cluster.name() => {
            format!("on another cluster; add --cluster {}", last.cluster)
        }
        Some(other) if *other != version && cluster == Cluster::Envtest => {
            format!("on Kubernetes {other}; add --kubernetes-version {other}")
        }
        _ => {
            let has_failed =
                |case: &&Case| matches!(case.outcome, Outcome::Failed | Outcome::Error);
            return Ok(last.cases.iter().filter(has_failed).map(Case::id).collect());
        }
    };
    Err(UsageError::Other(format!(
        "the last run in {} was {difference}",
        folder.display()
    )))
}

/// For one try of each case.
pub fn settings(profile: &Profile, bench: &Bench) -> Result<Settings, UsageError> {
    let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
    let each = if profile.site.has_real_nodes() { 6 } else { 12 };
    let jobs = NonZeroUsize::new((cores * each).min(48)).unwrap_or(NonZeroUsize::MIN);
    let most_jobs = profile.controller.as_ref().and_then(|c| c.jobs);
    Ok(Settings {
        kubernetes: bench.kubernetes_version,
        place: Place::Envtest,
        controller_image: None,
        previous: None,
        host_address: None,
        controller_bin: bench
            .controller_bin
            .as_deref()
            .map(|path| program("--controller-bin", path))
            .transpose()?,
        installation: installation(profile, bench.kubernetes_version, &say_once)?,
        jobs: bench
            .jobs
            .unwrap_or(most_jobs.map_or(jobs, |most| most.min(jobs))),
        repeat: NonZeroU32::MIN,
        seed: 1,
        strict: false,
        timeout_scale: bench.timeout_scale,
        deadline: bench.deadline,
        on_failure: OnFailure::GoOn,
    })
}

/// A bare name is looked for in the working directory, then on `PATH`.
fn program(flag: &str, path: &Path) -> Result<PathBuf, UsageError> {
    let local = Path::new(".").join(path);
    which::which(&local)
        .or_else(|_| which::which(path))
        .map_err(|_| {
            let cure = if local.is_file() {
                "is not executable; run `chmod +x` on it"
            } else {
                "names no program; build the controller first"
            };
            UsageError::Other(format!("{flag} {} {cure}", path.display()))
        })
}

pub fn blank_report(plan: &Plan, arguments: &Run, command: &str) -> Report {
    let case = |planned: &Planned| Case {
        rerun: rerun(&planned.suite_argument, &planned.case.id(), arguments),
        ..planned.case.clone()
    };
    let mut named_suites: Vec<String> = arguments
        .choice
        .suites
        .iter()
        .map(|suite| catalog::suite_name(suite))
        .collect();
    // With --failed, a suite in which nothing failed has nothing to run.
    named_suites.retain(|_| !arguments.failed);
    named_suites.dedup();
    Report {
        command: command.to_owned(),
        cluster: arguments.siting.cluster.name(),
        seed: arguments.seed,
        strict: arguments.strict,
        named_suites,
        ..Report::new(
            plan.profile.name.clone(),
            plan.cases.iter().map(case).collect(),
        )
    }
}

pub fn overlaid(settings: &[(String, String)], own: &[(String, String)]) -> Vec<(String, String)> {
    let kept = settings
        .iter()
        .filter(|(key, _)| own.iter().all(|(other, _)| other != key));
    kept.chain(own).cloned().collect()
}

fn previous_release(arguments: &Run, site: &Site) -> Result<Option<Release>, UsageError> {
    let Some(path) = &arguments.siting.upgrade_from else {
        return Ok(None);
    };
    let settings = overlaid(&arguments.choice.settings, &arguments.siting.upgrade_set);
    let mut profile = catalog::profile(&arguments.profile, &settings)?;
    profile.site = site.clone();
    let program = program("--upgrade-from", path)?;
    let manifests =
        installation(&profile, arguments.bench.kubernetes_version, &say_once)?.manifests;
    Ok(profile.controller.map(|controller| Release {
        program,
        controller,
        manifests,
    }))
}
