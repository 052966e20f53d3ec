//! A whole run as plain text.

use super::exploration::Explored;
use super::strings::printable;
use super::text::{headline, story};
use super::{Case, Counts, Outcome, Report, exit};

const MOST_NAMED: usize = 5;

/// What a run ends with: every failure in full, then the totals.
pub fn ending(report: &Report) -> String {
    let mut parts = Vec::new();
    for case in &report.cases {
        let has_story = case.outcome == Outcome::Failed
            || (case.outcome == Outcome::Error && case.reason.is_none());
        if has_story {
            parts.push(story(case));
        }
    }
    let notes =
        report
            .cases
            .iter()
            .filter_map(|case| match (case.outcome, &case.reason, &case.notice) {
                (Outcome::KnownFailure, Some(reason), _) => Some(format!(
                    "known failure: {}: {}",
                    case.id(),
                    first_line(reason)
                )),
                (Outcome::Passed, _, Some(notice)) => {
                    Some(format!("notice: {}: {notice}", case.id()))
                }
                _ => None,
            });
    parts.push(notes.collect::<Vec<_>>().join("\n"));
    let cut_short: Vec<&Case> = report
        .cases
        .iter()
        .filter(|case| case.outcome == Outcome::Error && case.reason.is_some())
        .collect();
    let mut named: Vec<String> = cut_short
        .iter()
        .take(MOST_NAMED)
        .map(|case| format!("no verdict: {}: {}", case.id(), headline(case).1))
        .collect();
    named.extend(
        (cut_short.len() > MOST_NAMED)
            .then(|| format!("no verdict: {} more", cut_short.len() - MOST_NAMED)),
    );
    parts.push(named.join("\n"));
    parts.extend(
        report
            .problems
            .iter()
            .map(|problem| format!("error: {}", problem.message)),
    );
    parts.extend(report.explored.iter().map(Explored::to_text));
    if report.exit_code == exit::NOTHING_RAN && report.has_explored_nothing() {
        parts.push(nothing_explored(report));
    } else if report.exit_code == exit::NOTHING_RAN {
        let suites: Vec<&str> = report.idle_suites().collect();
        let place = if suites.is_empty() {
            String::new()
        } else {
            format!(" in {}", suites.join(" or "))
        };
        let cure = match &report.shard {
            Some(shard) if suites.is_empty() && !shard.elsewhere.is_empty() => {
                "there are more shards than cases"
            }
            _ => "`rollcheck list` shows what would, and why the rest is left out",
        };
        parts.push(format!("error: nothing ran{place}; {cure}"));
    }
    parts.push(totals(report));
    parts.retain(|part| !part.is_empty());
    printable(&parts.join("\n\n"))
}

fn nothing_explored(report: &Report) -> String {
    let has_left_over = report.explored.iter().any(|all| all.total().left_over > 0);
    let mut lines = vec![if has_left_over {
        "error: nothing was tried; give a longer --budget".to_owned()
    } else {
        "error: nothing was tried; choose a scenario with no faults that passes, and a --try that applies to it".to_owned()
    }];
    let reasons = report
        .cases
        .iter()
        .filter(|_| !has_left_over)
        .filter_map(|case| {
            Some(format!(
                "  {} {}",
                case.id(),
                first_line(case.reason.as_ref()?)
            ))
        });
    lines.extend(reasons.take(MOST_NAMED));
    lines.join("\n")
}

/// What the exit code says, to follow the profile's name.
pub fn verdict(report: &Report) -> &'static str {
    match report.exit_code {
        exit::PASSED => "passed",
        exit::FAILED => "failed",
        exit::NO_VERDICT => "has no verdict",
        exit::NOTHING_RAN => "ran nothing, in all or in a suite that was named",
        _ => "was interrupted",
    }
}

pub fn totals(report: &Report) -> String {
    let Counts {
        passed,
        failed,
        errors,
        known_failures,
        unsupported,
        skipped,
    } = report.counts;
    let others = [
        (failed, "failed"),
        (errors, "without a verdict"),
        (known_failures, "known to fail"),
        (unsupported, "unsupported"),
        (skipped, "skipped"),
    ];
    let mut counts = vec![format!("{passed} passed")];
    counts.extend(
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}")),
    );
    let cluster = report
        .kubernetes
        .as_ref()
        .map_or_else(String::new, |version| format!(" on Kubernetes {version}"));
    let ending = if report.signal.is_some() {
        ", interrupted"
    } else {
        ""
    };
    format!(
        "{}{cluster}: {} ({:.1} s{ending})",
        report.profile,
        counts.join(", "),
        report.seconds
    )
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
