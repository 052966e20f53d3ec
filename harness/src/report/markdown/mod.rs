//! `summary.md`, to paste on a pull request: failures first, and small enough for a comment.

mod comparison;
mod escape;
#[cfg(test)]
mod tests;

use self::escape::{block, cell, code, lines_within, prose};
use super::facts::Topic;
use super::strings::{counted, shortened};
use super::text::{self, headline};
use super::{Case, Outcome, Report, SIGNATURE, summary};

/// GitHub takes 65,536 characters in a comment.
const LONGEST: usize = 64_000;
const LIST: usize = 3500;
/// Failures after these are folded.
const UNFOLDED: usize = 3;

pub fn summary(report: &Report) -> String {
    let with = |outcome| {
        report
            .cases
            .iter()
            .filter(move |case| case.outcome == outcome)
    };
    let line = |case: &Case, what: &str| format!("- {}: {}", code(&case.id()), prose(what));
    let mut opening = vec![
        format!(
            "## rollcheck: {} {}",
            code(&report.profile),
            summary::verdict(report)
        ),
        format!("Result for {}", prose(&summary::totals(report))),
    ];
    opening.extend(
        report
            .explored
            .iter()
            .map(|explored| prose(&explored.headline())),
    );
    opening.extend(problems(
        report
            .problems
            .iter()
            .map(|problem| problem.message.clone()),
    ));
    let unjudged = with(Outcome::Error).map(|case| line(case, headline(case).1));
    let known = with(Outcome::KnownFailure)
        .map(|case| line(case, case.reason.as_deref().unwrap_or_default()));
    let notices = with(Outcome::Passed).filter_map(|case| Some(line(case, case.notice.as_ref()?)));
    let facts = report.facts();
    let (modules, shown): (Vec<_>, Vec<_>) = facts
        .iter()
        .partition(|fact| fact.topic == Topic::Module && !fact.is_replacement());
    let rows = shown
        .iter()
        .map(|fact| format!("| {} | {} |", label(&fact.name), cell(&fact.value)));
    let closing = [
        list("Without a verdict", unjudged.collect()),
        list("Known failures", known.collect()),
        list("Notices", notices.collect()),
        Some(format!(
            "### What was tested\n\n| | |\n| --- | --- |\n{}",
            lines_within(rows, LIST * 2)
        )),
        not_covered(report),
    ];
    let failures: Vec<(&Case, String)> = with(Outcome::Failed)
        .map(|case| (case, String::new()))
        .collect();
    let mut page = assemble(opening, &failures, closing.into_iter().flatten().collect());
    let room = LONGEST.saturating_sub(page.len() + 200);
    if !modules.is_empty() && room > LIST {
        let rows = modules
            .iter()
            .map(|fact| format!("- {}", code(&format!("{} {}", fact.name, fact.value))));
        page = page + "\n" + &folded("Its other Go modules", &lines_within(rows, room)) + "\n";
    }
    page
}

/// Each failure comes with a remark, and they get all the room that the rest leaves.
fn assemble(opening: Vec<String>, failures: &[(&Case, String)], closing: Vec<String>) -> String {
    let taken: usize = opening
        .iter()
        .chain(&closing)
        .map(|part| part.len() + 2)
        .sum();
    let mut room = LONGEST.saturating_sub(taken + LIST + 200);
    let (mut stories, mut untold) = (Vec::new(), Vec::new());
    for alike in alike(failures) {
        let story = story(&alike, stories.len() < UNFOLDED);
        if untold.is_empty() && story.len() + 2 <= room {
            room -= story.len() + 2;
            stories.push(story);
        } else {
            untold.extend(alike.iter().map(|(case, _)| {
                format!("- {} broke {}", code(&case.id()), code(headline(case).0))
            }));
        }
    }
    let more = list("More failures, told in full in report.html", untold);
    let parts = [SIGNATURE.to_owned()]
        .into_iter()
        .chain(opening)
        .chain(stories)
        .chain(more)
        .chain(closing);
    parts.collect::<Vec<_>>().join("\n\n") + "\n"
}

/// One defect often fails every variant of a scenario in the same way. The smallest proof of it,
/// with the fewest steps before it, comes first.
fn alike<'a>(failures: &'a [(&'a Case, String)]) -> Vec<Vec<&'a (&'a Case, String)>> {
    let key = |case: &'a Case| (&case.suite, &case.scenario, headline(case).0);
    let mut sorted: Vec<_> = failures.iter().collect();
    sorted.sort_by_key(|(case, _)| key(case));
    let mut groups: Vec<Vec<_>> = sorted
        .chunk_by(|a, b| key(a.0) == key(b.0))
        .map(<[_]>::to_vec)
        .collect();
    groups.sort_by_key(|group| group[0].0.first_finding().map(|finding| finding.step));
    groups
}

fn story(alike: &[&(&Case, String)], is_unfolded: bool) -> String {
    let (case, remark) = alike[0];
    let (rule, message) = headline(case);
    let mut lines = vec![format!("- Case: {}", code(&case.id()))];
    lines.extend((!remark.is_empty()).then(|| format!("- Result on {}", prose(remark))));
    lines.push(format!("- Broke {}: {}", code(rule), prose(message)));
    lines.extend(
        (!case.why.is_empty()).then(|| format!("- Why it is tested: {}", prose(&case.why))),
    );
    if alike.len() > 1 {
        let others = alike[1..]
            .iter()
            .map(|(other, _)| format!("  - {}", code(&other.name)));
        lines.push(format!(
            "- Failed alike:\n{}",
            lines_within(others, LIST / 4)
        ));
    }
    let evidence = block(&text::account(case));
    let evidence = if is_unfolded {
        evidence
    } else {
        folded("The evidence", &evidence)
    };
    format!(
        "### Failed: {}\n\n{}\n\n{evidence}",
        prose(&case.title),
        lines.join("\n")
    )
}

fn problems(messages: impl Iterator<Item = String>) -> Option<String> {
    let all = messages.collect::<Vec<_>>().join("\n\n");
    (!all.is_empty()).then(|| {
        format!(
            "### Trouble with the run as a whole\n\n{}",
            block(&shortened(&all, LIST, "\n[…]\n"))
        )
    })
}

fn not_covered(report: &Report) -> Option<String> {
    let rows = |of_cases: bool| {
        let gaps = report.gaps().filter(|gap| (gap.cases > 0) == of_cases);
        lines_within(
            gaps.map(|gap| format!("- {}", prose(&gap.to_string()))),
            LIST,
        )
    };
    let count: usize = report.gaps().map(|gap| gap.cases).sum();
    let label = format!("{}, by reason", counted(count, "case"));
    let cases = (count > 0).then(|| folded(&label, &rows(true)));
    let all = format!("{}\n\n{}", rows(false), cases.unwrap_or_default());
    (!all.trim().is_empty()).then(|| format!("### Not covered\n\n{}", all.trim()))
}

/// A fact's name is our own words, or a module's path.
fn label(name: &str) -> String {
    if name.chars().all(|c| c.is_ascii_alphabetic() || c == ' ') {
        name.to_owned()
    } else {
        cell(name)
    }
}

fn list(title: &str, rows: Vec<String>) -> Option<String> {
    (!rows.is_empty()).then(|| {
        format!(
            "### {title} ({})\n\n{}",
            rows.len(),
            lines_within(rows, LIST)
        )
    })
}

/// `label` is our own text.
fn folded(label: &str, body: &str) -> String {
    format!("<details><summary>{label}</summary>\n\n{body}\n\n</details>")
}
