//! One case as plain text, for terminals and for the bodies of JUnit cases.

use super::strings::{indented, printable};
use super::{Attempt, Case, Outcome};
use crate::check::NO_VERDICT;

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
        _ => (NO_VERDICT, case.reason.as_deref().unwrap_or_default()),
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
