//! `rollcheck run`.

use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};

use tokio::signal::unix::{SignalKind, signal};

use super::args::{Bench, Cluster, Run};
use super::progress::Progress;
use super::{UsageError, complain, place, say};
use crate::cluster::Version;
use crate::report::{Outcome, Report, exit, text};
use crate::run::output::{self, Output};
use crate::run::{self, Place, Plan, Planned, Selection, Settings, catalog};
use crate::spec::Profile;

pub fn run(arguments: &Run) -> Result<u8, UsageError> {
    let folder = output_folder(arguments.out.clone());
    let (plan, settings) = match prepare(arguments, &folder) {
        Ok(prepared) => prepared,
        Err(error) => {
            // CI would otherwise publish the last run's reports as this one's.
            let _ = Output::withdraw_reports(&folder);
            return Err(error);
        }
    };
    let output = Output::claim(&folder)?;
    let progress = Progress::new(plan.pending().count());
    let runtime = tokio::runtime::Runtime::new().expect("the system has threads to spare");
    let report = runtime.block_on(run::run(
        &plan,
        &settings,
        blank_report(&plan, arguments),
        &output,
        &progress,
        interruption(),
    ));
    // Dropping the tasks kills the processes that they own.
    drop(runtime);
    progress.finish();
    let written = output.write_reports(&report);
    say(&format!("\n{}", text::summary(&report)));
    if let Err(error) = written {
        complain(&error);
        return Ok(if report.exit_code == exit::FAILED {
            exit::FAILED
        } else {
            exit::NO_VERDICT
        });
    }
    say(&format!("Reports are in {}", folder.display()));
    Ok(report.exit_code)
}

pub fn output_folder(named: Option<PathBuf>) -> PathBuf {
    let artifacts = std::env::var_os("ARTIFACTS")
        .filter(|folder| !folder.is_empty())
        .map(PathBuf::from);
    named
        .or(artifacts)
        .unwrap_or_else(|| "rollcheck-results".into())
}

fn prepare(arguments: &Run, folder: &Path) -> Result<(Plan, Settings), UsageError> {
    let mut profile = catalog::profile(&arguments.profile, &arguments.choice.settings)?;
    profile.site = place::site(&arguments.siting, arguments.existing.pod_images.as_deref())?;
    let is_named = arguments.siting.controller_image.is_some() || arguments.siting.installed;
    if arguments.bench.controller_bin.is_some() && is_named {
        let message = "--controller-bin can't be used with --controller-image or --installed";
        return Err(UsageError::Other(message.to_owned()));
    }
    let mut selection = Selection {
        suites: arguments.choice.suites.clone(),
        filters: arguments.choice.filters.clone(),
        only: None,
    };
    if arguments.failed {
        let last = output::read_report(folder)?;
        if last.profile != profile.name {
            let message = format!(
                "the last run in {} was of `{}`; use that --profile, or another --out",
                folder.display(),
                last.profile
            );
            return Err(UsageError::Other(message));
        }
        let version = arguments
            .bench
            .kubernetes_version
            .unwrap_or(Version::DEFAULT)
            .to_string();
        if last.cluster != arguments.siting.cluster.name() {
            return Err(UsageError::Other(format!(
                "the last run in {} was on another cluster; add --cluster {}",
                folder.display(),
                last.cluster
            )));
        }
        let differs =
            |last: &&String| **last != version && arguments.siting.cluster == Cluster::Envtest;
        if let Some(other) = last.kubernetes.as_ref().filter(differs) {
            return Err(UsageError::Other(format!(
                "the last run in {} was on Kubernetes {other}; add --kubernetes-version {other}",
                folder.display()
            )));
        }
        let failed = last
            .cases
            .iter()
            .filter(|case| matches!(case.outcome, Outcome::Failed | Outcome::Error));
        selection.only = Some(failed.map(crate::report::Case::id).collect());
    }
    let settings = Settings {
        place: place::place(arguments, &profile)?,
        controller_image: arguments.siting.controller_image.clone(),
        host_address: arguments.existing.host_address,
        repeat: arguments.repeat,
        seed: arguments.seed,
        strict: arguments.strict,
        ..settings(&profile, &arguments.bench)?
    };
    let plan = Plan::new(profile, &settings.installation.manifests, &selection)?;
    plan.unmatched_filters(&selection)
        .for_each(|filter| say(&format!("warning: --filter {filter} matches no scenario")));
    let planned = |id: &String| plan.cases.iter().any(|planned| planned.case.id() == *id);
    if let Some(lost) = selection
        .only
        .iter()
        .flatten()
        .find(|id| selection.suites.is_empty() && !planned(id))
    {
        return Err(UsageError::Other(format!(
            "`{lost}` failed last time, but is in no built-in suite; name its --suite again"
        )));
    }
    Ok((plan, settings))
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
        host_address: None,
        controller_bin: bench.controller_bin.as_deref().map(program).transpose()?,
        installation: catalog::installation(profile, bench.kubernetes_version, &say)?,
        jobs: bench
            .jobs
            .unwrap_or(most_jobs.map_or(jobs, |most| most.min(jobs))),
        repeat: NonZeroU32::MIN,
        seed: 1,
        strict: false,
        timeout_scale: bench.timeout_scale,
    })
}

/// A bare name is looked for in the working directory, then on `PATH`.
fn program(path: &Path) -> Result<PathBuf, UsageError> {
    let local = Path::new(".").join(path);
    which::which(&local)
        .or_else(|_| which::which(path))
        .map_err(|_| {
            let cure = if local.is_file() {
                "is not executable; run `chmod +x` on it"
            } else {
                "names no program; build the controller first"
            };
            UsageError::Other(format!("--controller-bin {} {cure}", path.display()))
        })
}

fn blank_report(plan: &Plan, arguments: &Run) -> Report {
    let case = |planned: &Planned| crate::report::Case {
        rerun: rerun(planned, arguments),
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
        command: shell(std::env::args_os().map(|word| word.to_string_lossy().into_owned())),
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

/// The command that runs one case again, with every flag that could bear on its verdict.
fn rerun(planned: &Planned, arguments: &Run) -> String {
    let program = std::env::args_os()
        .next()
        .map_or("rollcheck".into(), |name| {
            name.to_string_lossy().into_owned()
        });
    let flags = [
        ("--profile", Some(arguments.profile.clone())),
        ("--suite", Some(planned.suite_argument.clone())),
        ("--filter", Some(planned.case.id())),
        (
            "--kubernetes-version",
            arguments
                .bench
                .kubernetes_version
                .map(|version| version.to_string()),
        ),
        (
            "--controller-bin",
            arguments
                .bench
                .controller_bin
                .as_ref()
                .map(|path| path.display().to_string()),
        ),
        (
            "--seed",
            Some(arguments.seed.to_string()).filter(|seed| seed != "1"),
        ),
        (
            "--repeat",
            Some(arguments.repeat.to_string()).filter(|repeat| repeat != "1"),
        ),
        (
            "--timeout-scale",
            Some(arguments.bench.timeout_scale.to_string()).filter(|scale| scale != "1"),
        ),
    ];
    let settings = arguments
        .choice
        .settings
        .iter()
        .map(|(key, value)| ("--set", Some(format!("{key}={value}"))));
    let flags = flags
        .into_iter()
        .chain(place::flags(arguments))
        .chain(settings)
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten();
    let switches = [
        ("--strict", arguments.strict),
        ("--keep", arguments.kind.keep),
        ("--installed", arguments.siting.installed),
    ];
    shell(
        [program, "run".to_owned()].into_iter().chain(flags).chain(
            switches
                .into_iter()
                .filter(|(_, is_on)| *is_on)
                .map(|(name, _)| name.to_owned()),
        ),
    )
}

fn shell(words: impl Iterator<Item = String>) -> String {
    let quoted =
        words.map(|word| shlex::try_quote(&word).map_or_else(|_| word.clone(), String::from));
    quoted.collect::<Vec<_>>().join(" ")
}

/// Resolves to the number of the signal that asks the run to end.
pub async fn interruption() -> u8 {
    let next = async |kind: SignalKind| {
        match signal(kind) {
            Ok(mut stream) => stream.recv().await,
            Err(_) => std::future::pending().await,
        };
        u8::try_from(kind.as_raw_value()).unwrap_or(0)
    };
    tokio::select! {
        number = next(SignalKind::interrupt()) => number,
        number = next(SignalKind::terminate()) => number,
    }
}
