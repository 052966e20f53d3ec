//! Results as plain text, for terminals and for the bodies of JUnit cases.

use super::exploration::Explored;
use super::{Attempt, Case, Counts, Outcome, Report, exit};

const MOST_NAMED: usize = 5;

/// One line for a case that has just finished.
pub fn line(case: &Case) -> String {
    let label = match case.outcome {
        Outcome::Passed => "PASS",
        Outcome::Failed => "FAIL",
        Outcome::Error | Outcome::Pending => "ERROR",
        Outcome::KnownFailure => "KNOWN",
        Outcome::Unsupported | Outcome::Skipped => "SKIP",
    };
    let tenths = case
        .tries
        .iter()
        .map(|attempt| attempt.ms)
        .max()
        .unwrap_or(0)
        / 100;
    printable(&format!(
        "{label:<5} {:>3}.{}s  {}",
        tenths / 10,
        tenths % 10,
        case.id()
    ))
}

/// The rule that a case broke, and how, on one line.
pub fn headline(case: &Case) -> (&str, &str) {
    match (case.first_finding(), &case.notice) {
        (Some(finding), _) if case.reason.is_none() || case.outcome != Outcome::Error => {
            (&finding.rule, &finding.message)
        }
        (_, Some(notice)) if case.outcome == Outcome::Failed => ("strict", notice),
        _ => ("no-verdict", case.reason.as_deref().unwrap_or_default()),
    }
}

/// All that someone who has never seen the scenario needs. It must stand alone, since some CI
/// systems show nothing else.
pub fn explanation(case: &Case) -> String {
    let purpose = [case.title.as_str(), &case.why].join("\n");
    format!("{}\n\n{}", printable(purpose.trim()), account(case))
}

/// What went wrong, and how to see it again.
pub fn account(case: &Case) -> String {
    let mut parts = Vec::new();
    let label = if case.outcome == Outcome::Error {
        "No verdict"
    } else {
        "Known failure"
    };
    parts.extend(
        case.reason
            .iter()
            .map(|reason| format!("{label}: {reason}")),
    );
    parts.extend(
        case.notice
            .iter()
            .map(|notice| format!("With --strict this fails: {notice}.")),
    );
    let line = case.line.map(|line| format!(":{line}"));
    let mut footer = vec![format!(
        "Scenario: {}{}",
        case.file,
        line.unwrap_or_default()
    )];
    if let Some(attempt) = case.telling_try() {
        parts.extend(findings(attempt));
        if case.tries.len() > 1 {
            let alike = case
                .tries
                .iter()
                .filter(|other| other.outcome == attempt.outcome)
                .count();
            parts.push(format!(
                "{alike} of {} tries ended so; this one had --seed {}.",
                case.tries.len(),
                attempt.seed
            ));
        }
        footer.push(format!(
            "History, in the output folder: {}",
            attempt.history
        ));
    }
    footer.push(format!("Run it again: {}", case.rerun));
    parts.push(footer.join("\n"));
    printable(&parts.join("\n\n"))
}

fn findings(attempt: &Attempt) -> Vec<String> {
    let mut parts = Vec::new();
    for (index, finding) in attempt.findings.iter().enumerate() {
        let what = if finding.blames_controller() {
            format!("Broke `{}`", finding.rule)
        } else {
            "No verdict".to_owned()
        };
        let place = if finding.step > 0 {
            format!(" in step {}", finding.step)
        } else {
            String::new()
        };
        parts.push(format!("{what}{place}: {}", finding.message));
        if index == 0 && !finding.evidence.is_empty() {
            parts.push(finding.evidence.clone());
        }
        if index == 0 && !attempt.timeline.is_empty() {
            parts.push(format!("Timeline:\n{}", indented(&attempt.timeline)));
        }
        if index == 0 && !attempt.log.is_empty() {
            parts.push(format!(
                "The controller's log:\n{}",
                indented(&attempt.log.join("\n"))
            ));
        }
    }
    parts
}

pub fn story(case: &Case) -> String {
    format!("{}\n{}", line(case), indented(&explanation(case)))
}

/// What a run ends with: every failure in full, then the totals.
pub fn summary(report: &Report) -> String {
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

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Cuts from the middle, since the end often has the command to run.
pub fn shortened(text: &str, longest: usize, gap: &str) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(longest * 3 / 4)];
    let end = &text[text.ceil_char_boundary(text.len() - longest / 4)..];
    [start, gap, end].concat()
}

pub fn indented(text: &str) -> String {
    let line = |line: &str| {
        if line.is_empty() {
            String::new()
        } else {
            format!("  {line}")
        }
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A controller can log any bytes. These are the ones that XML forbids, that a terminal would obey,
/// or that turn the text around them backwards.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_unsafe, "\u{fffd}")
}

/// Also takes the force out of what a CI system would read as a command in our output.
pub fn for_terminal(text: &str) -> String {
    let inert = |line: &str| {
        let line = line
            .replace("##[", "## [")
            .replace("##vso[", "## vso[")
            .replace("##teamcity[", "## teamcity[");
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line
        }
    };
    printable(text)
        .split('\n')
        .map(inert)
        .collect::<Vec<_>>()
        .join("\n")
}
