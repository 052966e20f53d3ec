//! Which cases the user has chosen, and which of those fall to this shard.

use std::collections::BTreeSet;

use super::plan::{Planned, digest};
use crate::report::shard::{Part, Shard};
use crate::report::{Case, Outcome};
use crate::spec::suggest;

#[derive(Debug, Default)]
pub struct Selection {
    pub suites: Vec<String>,
    /// A case runs if its `suite/name` holds any of these, and none of `skips`.
    pub filters: Vec<String>,
    pub skips: Vec<String>,
    /// The same, for its tags.
    pub tags: Vec<String>,
    pub skipped_tags: Vec<String>,
    pub shard: Option<Part>,
    /// With `--failed`, the `suite/name` of each case that did not pass last time.
    pub only: Option<BTreeSet<String>>,
}

impl Selection {
    /// The flag that leaves a case out, if one does.
    pub fn excuse(&self, id: &str, tags: &[String]) -> Option<&'static str> {
        let holds = |texts: &[String]| texts.iter().any(|text| id.contains(text));
        let has = |wanted: &[String]| wanted.iter().any(|tag| tags.contains(tag));
        let flags = [
            (
                "--filter",
                !self.filters.is_empty() && !holds(&self.filters),
            ),
            ("--skip", holds(&self.skips)),
            ("--tag", !self.tags.is_empty() && !has(&self.tags)),
            ("--skip-tag", has(&self.skipped_tags)),
        ];
        flags
            .into_iter()
            .find_map(|(flag, applies)| applies.then_some(flag))
    }

    /// For each text or tag that has no effect, which is likely a slip.
    pub fn warnings(&self, cases: &[Planned]) -> Vec<String> {
        let ids: Vec<String> = cases.iter().map(|planned| planned.case.id()).collect();
        let known: BTreeSet<&String> = cases
            .iter()
            .flat_map(|planned| &planned.case.tags)
            .collect();
        let mut warnings = Vec::new();
        for (flag, texts) in [("--filter", &self.filters), ("--skip", &self.skips)] {
            let unmatched = texts
                .iter()
                .filter(|text| !ids.iter().any(|id| id.contains(*text)));
            warnings.extend(
                unmatched.map(|text| format!("warning: {flag} {text} matches no scenario")),
            );
        }
        for (flag, tags) in [("--tag", &self.tags), ("--skip-tag", &self.skipped_tags)] {
            for tag in tags.iter().filter(|tag| !known.contains(tag)) {
                let hint = suggest(tag, &known);
                warnings.push(format!("warning: {flag} {tag} matches no scenario; {hint}"));
            }
        }
        warnings
    }

    /// Sets aside what is not chosen, and drops what is for other shards.
    pub(super) fn apply(&self, cases: &mut Vec<Planned>) -> Option<Shard> {
        let leave_out = |cases: &mut [Planned], excuse: &dyn Fn(&Case) -> Option<&'static str>| {
            for Planned { case, .. } in cases.iter_mut().filter(|planned| planned.is_pending()) {
                if let Some(flag) = excuse(case) {
                    case.set_aside(Outcome::Skipped, format!("left out by {flag}"));
                }
            }
        };
        leave_out(cases, &|case| self.excuse(&case.id(), &case.tags));
        let shard = self.shard.map(|part| deal(cases, part));
        if let Some(only) = &self.only {
            leave_out(cases, &|case| {
                (!only.contains(&case.id())).then_some("--failed")
            });
        }
        shard
    }
}

/// Deals the cases out in turn, as cards: a scenario's variants cost alike, and so spread evenly.
/// Those that don't run are dealt apart, so that every case is in one report.
fn deal(cases: &mut Vec<Planned>, part: Part) -> Shard {
    let line = |planned: &Planned| format!("{} {}", planned.case.id(), planned.is_pending());
    let mut shard = Shard {
        part,
        plan: digest(cases.iter().map(line)),
        all_cases: cases.len(),
        elsewhere: Vec::new(),
    };
    let mut dealt = [0, 0];
    cases.retain(|planned| {
        let count = &mut dealt[usize::from(planned.is_pending())];
        let is_ours = *count % part.count == part.index - 1;
        *count += 1;
        if !is_ours && planned.is_pending() {
            shard.elsewhere.push(planned.case.suite.clone());
        }
        is_ours
    });
    shard.elsewhere.dedup();
    shard
}
