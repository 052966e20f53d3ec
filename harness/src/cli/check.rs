//! `rollcheck check`.

use std::path::Path;
use std::time::Duration;

use rayon::prelude::*;

use super::args::Check;
use super::{UsageError, say};
use crate::check::Finding;
use crate::report::{Case, Outcome, summary, text};
use crate::run::output;
use crate::spec::Profile;

pub fn check(Check { folder }: &Check) -> Result<u8, UsageError> {
    let mut report = output::read_current_report(folder)?;
    // A case that was cut short has a reason instead of a verdict, and keeps it.
    let is_whole =
        |case: &&mut Case| case.ran() && (case.outcome != Outcome::Error || case.reason.is_none());
    let judged = report.cases.par_iter_mut().filter(is_whole).map(|case| {
        let recorded = case.outcome;
        judge(case, folder, report.strict);
        let note = if case.outcome == recorded {
            ""
        } else {
            "  (the recorded verdict differs)"
        };
        format!("{}{note}", text::line(case))
    });
    for line in judged.collect::<Vec<_>>() {
        say(&line);
    }
    report.signal = None;
    report.finish(Duration::try_from_secs_f64(report.seconds).unwrap_or_default());
    say(&format!("\n{}", summary::ending(&report)));
    Ok(report.exit_code)
}

fn judge(case: &mut Case, folder: &Path, strict: bool) {
    let (id, mut known) = (case.id(), Vec::new());
    for attempt in &mut case.tries {
        match output::history_path(folder, &attempt.history)
            .and_then(|path| output::read_try(&path))
        {
            Ok((history, _)) if history.header.case != id => {
                attempt.void(Finding::no_verdict(format!(
                    "{} is the history of {}",
                    attempt.history, history.header.case
                )));
            }
            Ok((history, log)) => {
                known = Profile::from_source(&history.header.profile)
                    .map(|profile| profile.known_failures)
                    .unwrap_or_default();
                attempt.judge_again(&history, &log);
            }
            Err(error) => attempt.void(Finding::no_verdict(error.to_string())),
        }
    }
    case.conclude(&known, strict);
    if case.tries.is_empty() {
        case.set_aside(
            Outcome::Error,
            "the report names no history for it".to_owned(),
        );
    }
}
