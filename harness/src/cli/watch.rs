//! `rollcheck watch`.

use std::cell::Cell;
use std::ffi::OsString;
use std::time::Instant;

use super::args::{Cluster, Watch};
use super::runtime::{block_on, interruption};
use super::{UsageError, command_line, publish, say};
use crate::check::{Finding, NO_VERDICT};
use crate::cluster::Context;
use crate::history::{History, Redactor};
use crate::report::provenance::Gap;
use crate::report::{Attempt, Case, Outcome, Problem, Report};
use crate::run::output::{Output, SCENARIOS};
use crate::run::{catalog, digest};
use crate::spec::{Hosting, Site};
use crate::watch::{self, Request, TITLE};

const LIMITS: [&str; 2] = [
    "The rollout was only watched: no fault was injected, and the controller's build, requests and log are unknown.",
    "Who made a change is unknown too, so a pod that anyone deleted, or a node that went down, was charged to the controller.",
];

pub fn watch(arguments: &Watch, words: &[OsString]) -> Result<u8, UsageError> {
    let folder = publish::output_folder(arguments.out.clone());
    let (context, request) =
        prepare(arguments).inspect_err(|_| drop(Output::withdraw_reports(&folder)))?;
    let (output, started, signal) = (Output::claim(&folder)?, Instant::now(), Cell::new(None));
    let mut report = Report::new(request.profile.name.clone(), Vec::new());
    report.command = command_line(words);
    report.cluster = Cluster::Existing.name();
    report.provenance.settings = arguments.settings.iter().cloned().collect();
    report.provenance.profile_digest = Some(digest([request.profile.source.to_string()]));
    report.provenance.not_covered = LIMITS.map(Gap::limit).into();
    let watched = block_on(async {
        let (api, version) = context.connect().await?;
        report.kubernetes = Some(version);
        let stop = async { signal.set(Some(interruption().await)) };
        watch::watch(&api, &request, &say, stop).await
    });
    match watched {
        Ok(history) => report
            .cases
            .push(case(history, arguments, &output, &report.command)),
        Err(message) => report
            .problems
            .push(Problem::new(Outcome::Error, NO_VERDICT, message)),
    }
    report.signal = signal.get();
    report.finish(started.elapsed());
    Ok(publish::results(&output, &report, None))
}

fn prepare(arguments: &Watch) -> Result<(Context, Request), UsageError> {
    let is_plain = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
    };
    if let Some(name) = [&arguments.name, &arguments.namespace]
        .into_iter()
        .find(|name| !is_plain(name))
    {
        return Err(UsageError::Other(format!(
            "`{name}` is no name of an object; give the name alone, without its kind"
        )));
    }
    let mut profile = catalog::profile(&arguments.profile, &arguments.settings)?;
    let live = profile.live.clone().ok_or_else(|| {
        UsageError::Other(format!(
            "the profile `{}` does not say how to read a live workload; extend it with `live`",
            profile.name
        ))
    })?;
    profile.site = Site {
        hosting: Hosting::Installed,
        watched: Some(arguments.name.clone()),
        ..Site::default()
    };
    let request = Request {
        profile,
        live,
        namespace: arguments.namespace.clone(),
        selector: arguments.selector.clone(),
        deadline: arguments.deadline,
    };
    Ok((
        Context::named(&arguments.context).map_err(UsageError::Other)?,
        request,
    ))
}

fn case(mut history: History, arguments: &Watch, output: &Output, command: &str) -> Case {
    Redactor::default().history(&mut history);
    let written = output.write_try(
        &format!("{SCENARIOS}/watch/{}", arguments.name),
        0,
        &history,
        "",
    );
    let mut attempt = Attempt::new(&history, written.as_ref().cloned().unwrap_or_default(), "");
    if let Err(error) = written {
        attempt.void(Finding::no_verdict(error.to_string()));
    }
    let mut case = Case {
        suite: "watch".to_owned(),
        scenario: arguments.name.clone(),
        name: arguments.name.clone(),
        matrix: [("strategy".to_owned(), history.header.strategy)].into(),
        file: arguments.profile.clone(),
        title: TITLE.to_owned(),
        rerun: command.to_owned(),
        tries: vec![attempt],
        ..Case::default()
    };
    case.conclude(&[], false);
    case
}
