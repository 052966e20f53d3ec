//! The checker, on histories that a `Story` writes.

mod budget;
mod generated;
mod naive;
mod properties;
mod rules;
mod stages;
mod states;
mod status;
mod steps;
mod story;
pub mod traces;

use self::story::Story;
use super::Verdict;

/// An update, and a wait that nothing can disappoint.
const UPDATE: &str = "update: v2, until: 'true'";

/// The rules that were broken, `!rule` for no verdict, or `pass`.
fn outcome(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Passed => "pass".to_owned(),
        Verdict::Failed(findings) => findings
            .iter()
            .map(|f| f.rule.as_str())
            .collect::<Vec<_>>()
            .join(" "),
        Verdict::Error(finding) => format!("!{}", finding.rule),
    }
}

fn during_update(rule: &str, create: &str, lines: &str) -> String {
    outcome(&Story::new(rule, create, UPDATE).verdict(&format!("step; step; {lines}; reached")))
}
