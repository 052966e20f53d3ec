//! Two runs of the same scenarios, on a base and on a head, side by side.

mod movement;
#[cfg(test)]
mod tests;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

pub use self::movement::Movement;
use super::facts::{Pair, Topic};
use super::strings::counted;
use super::text::headline;
use super::{Case, Outcome, Problem, Report, exit};

/// In the order in which reports show them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Regressed,
    Missing,
    NoVerdict,
    FailingOnBoth,
    Flaky,
    New,
    Fixed,
    PassingOnBoth,
}

impl Change {
    pub const ALL: [Self; 8] = [
        Self::Regressed,
        Self::Missing,
        Self::NoVerdict,
        Self::FailingOnBoth,
        Self::Flaky,
        Self::New,
        Self::Fixed,
        Self::PassingOnBoth,
    ];

    pub fn label(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Missing => "missing",
            Self::NoVerdict => "without a verdict",
            Self::FailingOnBoth => "failing on both",
            Self::Flaky => "flaky",
            Self::New => "new",
            Self::Fixed => "fixed",
            Self::PassingOnBoth => "passing on both",
        }
    }
}

/// A case that ran on at least one side.
pub struct Compared<'a> {
    pub id: String,
    pub change: Change,
    pub base: Option<&'a Case>,
    pub head: Option<&'a Case>,
}

pub struct Comparison<'a> {
    pub base: &'a Report,
    pub head: &'a Report,
    pub cases: Vec<Compared<'a>>,
    pub facts: Vec<Pair>,
}

/// What the tries of a case came to, whatever the profile and `--strict` make of that.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    NotRun,
    NoVerdict,
    Passed,
    Mixed,
    Failed,
}

fn tries(case: &Case, outcomes: &[Outcome]) -> usize {
    let tries = case.tries.iter();
    tries
        .filter(|attempt| outcomes.contains(&attempt.outcome))
        .count()
}

fn failed_tries(case: &Case) -> usize {
    tries(case, &[Outcome::Failed, Outcome::KnownFailure])
}

fn standing(case: Option<&Case>) -> Standing {
    let Some(case) = case.filter(|case| case.ran()) else {
        return Standing::NotRun;
    };
    let has_passed = tries(case, &[Outcome::Passed]) > 0;
    match case.outcome {
        Outcome::Error | Outcome::Pending => Standing::NoVerdict,
        Outcome::Passed => Standing::Passed,
        _ if !has_passed => Standing::Failed,
        _ if failed_tries(case) > 0 => Standing::Mixed,
        _ => Standing::Passed,
    }
}

fn classify(base: Option<&Case>, head: Option<&Case>) -> Option<Change> {
    use Standing::{Failed, Mixed, NoVerdict, NotRun, Passed};
    // By its tries, since `--strict` makes the case itself a failure.
    let is_known = |case: Option<&Case>| {
        case.is_some_and(|case| failed_tries(case) > 0 && tries(case, &[Outcome::Failed]) == 0)
    };
    // The profile lists it as a known failure, and it passed all the same.
    let was_spared = |case: Option<&Case>| case.is_some_and(|case| case.notice.is_some());
    Some(match (standing(base), standing(head)) {
        (NotRun, NotRun) => return None,
        (_, NotRun) => Change::Missing,
        (NoVerdict, _) | (_, NoVerdict) => Change::NoVerdict,
        (NotRun, _) => Change::New,
        (Passed, Passed) => Change::PassingOnBoth,
        (Passed, _) if was_spared(base) && is_known(head) => Change::Flaky,
        (Passed, _) => Change::Regressed,
        // Head has broken something beside what is known.
        _ if is_known(base) && head.is_some_and(|head| tries(head, &[Outcome::Failed]) > 0) => {
            Change::Regressed
        }
        (Mixed, _) | (_, Mixed) => Change::Flaky,
        (Failed, Passed) => Change::Fixed,
        (Failed, Failed) => Change::FailingOnBoth,
    })
}

fn in_words(case: Option<&Case>) -> String {
    let Some(case) = case else {
        return "no such case".to_owned();
    };
    let reason = case.reason.as_deref().unwrap_or_default();
    let known = if case.outcome == Outcome::KnownFailure {
        ", a known failure"
    } else {
        ""
    };
    let rule = headline(case).0;
    match standing(Some(case)) {
        Standing::NotRun if case.outcome == Outcome::Skipped => format!("skipped, {reason}"),
        Standing::NotRun => format!("unsupported, {reason}"),
        Standing::NoVerdict => format!("no verdict, {}", headline(case).1),
        Standing::Passed => "passed".to_owned(),
        Standing::Failed => format!("failed `{rule}`{known}"),
        Standing::Mixed => format!(
            "flaky, failed `{rule}` in {} of {} tries{known}",
            failed_tries(case),
            case.tries.len()
        ),
    }
}

impl Compared<'_> {
    pub fn sides(&self) -> String {
        format!(
            "base: {}; head: {}",
            in_words(self.base),
            in_words(self.head)
        )
    }

    /// Head's case, if its failure is for this change's reviewer to read.
    pub fn failure(&self) -> Option<&Case> {
        self.head.filter(|head| match self.change {
            Change::Regressed => true,
            Change::New => head.outcome == Outcome::Failed,
            _ => false,
        })
    }
}

impl<'a> Comparison<'a> {
    pub fn new(base: &'a Report, head: &'a Report) -> Self {
        let by_id = |report: &'a Report| -> BTreeMap<String, &'a Case> {
            report.cases.iter().map(|case| (case.id(), case)).collect()
        };
        let (before, after) = (by_id(base), by_id(head));
        let ids: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
        let compared = |id: &String| {
            let (base, head) = (before.get(id).copied(), after.get(id).copied());
            Some(Compared {
                id: id.clone(),
                change: classify(base, head)?,
                base,
                head,
            })
        };
        let mut cases: Vec<Compared<'a>> = ids.into_iter().filter_map(compared).collect();
        cases.sort_by_key(|case| case.change);
        Self {
            base,
            head,
            cases,
            facts: Pair::all(base, head),
        }
    }

    pub fn of(&self, change: Change) -> impl Iterator<Item = &Compared<'a>> {
        self.cases.iter().filter(move |case| case.change == change)
    }

    /// What head broke in the run as a whole, such as by exiting, and base did not.
    fn new_problems(&self) -> impl Iterator<Item = &Problem> {
        self.head.problems.iter().filter(|problem| {
            let is_old = self
                .base
                .problems
                .iter()
                .any(|old| old.name == problem.name);
            problem.outcome == Outcome::Failed && !is_old
        })
    }

    fn has_regressed(&self) -> bool {
        self.of(Change::Regressed).next().is_some() || self.new_problems().next().is_some()
    }

    pub fn exit_code(&self) -> u8 {
        let any = |change| self.of(change).next().is_some();
        let is_unfinished = |report: &Report| {
            let mut problems = report.problems.iter();
            report.signal.is_some() || problems.any(|problem| problem.outcome == Outcome::Error)
        };
        if self.has_regressed() || any(Change::Missing) {
            exit::FAILED
        } else if any(Change::NoVerdict) || is_unfinished(self.base) || is_unfinished(self.head) {
            exit::NO_VERDICT
        } else if self.cases.iter().all(|case| case.change == Change::New)
            || self.head.exit_code == exit::NOTHING_RAN
        {
            exit::NOTHING_RAN
        } else {
            exit::PASSED
        }
    }

    pub fn verdict(&self) -> &'static str {
        match self.exit_code() {
            exit::FAILED if self.has_regressed() => "head has regressed",
            exit::FAILED => "scenarios have gone missing on head",
            exit::NO_VERDICT => "no verdict",
            exit::NOTHING_RAN => "nothing ran on both, in all or in a suite that was named",
            _ if self.head.exit_code == exit::FAILED => "no regression, but head has failures",
            _ => "no regression",
        }
    }

    pub fn totals(&self) -> String {
        let counts = Change::ALL.map(|change| (self.of(change).count(), change));
        let shown = counts
            .iter()
            .filter(|(count, change)| *count > 0 || *change == Change::Regressed);
        let shown: Vec<String> = shown
            .map(|(count, change)| format!("{count} {}", change.label()))
            .collect();
        shown.join(", ")
    }

    pub fn warnings(&self) -> Vec<String> {
        let differing = || self.facts.iter().filter(|pair| pair.differs());
        let others = differing().filter(|pair| pair.topic == Topic::Setup).map(|pair| {
            let [base, head] = pair.values();
            format!("the runs differ in more than the controller: `{}` is {base} on base and {head} on head", pair.name)
        });
        let mut warnings: Vec<String> = others.collect();
        let builds = [self.base, self.head].map(|report| report.provenance.controller.as_ref());
        let is_known =
            |build: &super::provenance::Build| build.sha256.is_some() && !build.is_script;
        if builds.iter().all(|build| build.is_some_and(is_known))
            && !differing().any(|pair| ["checksum", "settings"].contains(&pair.name.as_str()))
        {
            warnings
                .push("base and head are the very same program, with the same settings".to_owned());
        }
        let failing = self.of(Change::New).filter_map(Compared::failure).count();
        warnings.extend((failing > 0).then(|| {
            format!(
                "head fails {}, which base did not run",
                counted(failing, "new case")
            )
        }));
        warnings
    }

    /// Trouble with either run as a whole.
    pub fn problems(&self) -> Vec<String> {
        let of = |(side, report): (&str, &Report)| {
            let problems = report
                .problems
                .iter()
                .map(|problem| format!("{side}: {}", problem.message));
            let interrupted = report.signal.map(|_| format!("{side} was interrupted"));
            problems.chain(interrupted).collect::<Vec<_>>()
        };
        [("head", self.head), ("base", self.base)]
            .into_iter()
            .flat_map(of)
            .collect()
    }

    /// The contents of `comparison.json`.
    pub fn to_json(&self) -> String {
        let side = |case: Option<&Case>| {
            case.map(
                |case| json!({"outcome": case.outcome, "behaviour": movement::behaviour(case)}),
            )
        };
        let cases = self.cases.iter().map(|case| {
            json!({"id": case.id, "change": case.change, "base": side(case.base), "head": side(case.head)})
        });
        let counts: BTreeMap<Change, usize> = Change::ALL
            .map(|change| (change, self.of(change).count()))
            .into();
        let comparison = json!({
            "version": 1,
            "rollcheck": env!("CARGO_PKG_VERSION"),
            "exitCode": self.exit_code(),
            "counts": counts,
            "warnings": self.warnings(),
            "differences": self.facts.iter().filter(|pair| pair.differs()).collect::<Vec<_>>(),
            "cases": cases.collect::<Vec<_>>(),
        });
        format!("{comparison:#}\n")
    }
}
