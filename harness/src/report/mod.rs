//! Verdicts as people and programs read them. Nothing here touches the world.

mod annotations;
mod case;
pub mod compare;
pub mod exploration;
pub mod facts;
mod html;
mod junit;
pub mod markdown;
pub mod provenance;
pub mod shard;
mod sketch;
pub mod strings;
pub mod summary;
#[cfg(test)]
mod tests;
pub mod text;

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use annotations::annotations;
pub use case::{Attempt, Case, Outcome};
use exploration::Explored;
pub use html::{Chart, html};
pub use junit::junit;
use provenance::Provenance;
use shard::Shard;

/// Near the start of `summary.md`, `report.html` and `junit.xml`, whose names a user's own files may have.
pub const SIGNATURE: &str = "<!-- Written by rollcheck -->";

/// The exit codes, which scripts rely on.
pub mod exit {
    pub const PASSED: u8 = 0;
    pub const FAILED: u8 = 1;
    pub const BAD_INPUT: u8 = 2;
    pub const NO_VERDICT: u8 = 3;
    pub const NOTHING_RAN: u8 = 4;
    /// Plus the signal's number.
    pub const SIGNALLED: u8 = 128;
}

#[derive(Debug, thiserror::Error)]
pub enum ReportError {
    #[error("it is not a rollcheck report: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error("it has format version {0}, and this rollcheck reads {known}; upgrade rollcheck", known = Report::VERSION)]
    Version(u64),
}

/// The contents of `report.json`.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub version: u32,
    pub rollcheck: String,
    pub profile: String,
    pub kubernetes: Option<String>,
    /// As `--cluster` names it.
    #[serde(default = "envtest")]
    pub cluster: String,
    pub command: String,
    pub seed: u64,
    pub strict: bool,
    /// Those named with `--suite`, each of which must run something.
    pub named_suites: Vec<String>,
    pub started: Timestamp,
    pub seconds: f64,
    pub signal: Option<u8>,
    pub exit_code: u8,
    pub counts: Counts,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    #[serde(default)]
    pub provenance: Provenance,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explored: Option<Explored>,
    pub problems: Vec<Problem>,
    pub cases: Vec<Case>,
}

fn envtest() -> String {
    "envtest".to_owned()
}

/// Something that went wrong with the run as a whole.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Problem {
    pub outcome: Outcome,
    pub name: String,
    pub message: String,
    /// The paths of those of the tries that it cut short.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub histories: Vec<String>,
}

impl Problem {
    pub fn new(outcome: Outcome, name: &str, message: String) -> Self {
        Self {
            outcome,
            name: name.to_owned(),
            message,
            histories: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub errors: usize,
    pub known_failures: usize,
    pub unsupported: usize,
    pub skipped: usize,
}

impl Report {
    pub const VERSION: u32 = 1;

    pub fn new(profile: String, cases: Vec<Case>) -> Self {
        Self {
            version: Self::VERSION,
            rollcheck: env!("CARGO_PKG_VERSION").to_owned(),
            profile,
            kubernetes: None,
            cluster: envtest(),
            command: String::new(),
            seed: 0,
            strict: false,
            named_suites: Vec::new(),
            started: Timestamp::now(),
            seconds: 0.0,
            signal: None,
            exit_code: exit::NO_VERDICT,
            counts: Counts::default(),
            shard: None,
            provenance: Provenance::default(),
            explored: None,
            problems: Vec::new(),
            cases,
        }
    }

    /// Sums up the cases.
    pub fn finish(&mut self, took: Duration) {
        let count = |outcome| {
            self.cases
                .iter()
                .filter(|case| case.outcome == outcome)
                .count()
        };
        self.seconds = (took.as_secs_f64() * 1000.0).round() / 1000.0;
        self.counts = Counts {
            passed: count(Outcome::Passed),
            failed: count(Outcome::Failed),
            errors: count(Outcome::Error) + count(Outcome::Pending),
            known_failures: count(Outcome::KnownFailure),
            unsupported: count(Outcome::Unsupported),
            skipped: count(Outcome::Skipped),
        };
        self.provenance.note_gaps(&self.cases);
        let has_problem = |outcome| {
            self.problems
                .iter()
                .any(|problem| problem.outcome == outcome)
        };
        self.exit_code = match self.signal {
            Some(signal) => exit::SIGNALLED.saturating_add(signal),
            None if self.counts.failed > 0 || has_problem(Outcome::Failed) => exit::FAILED,
            None if self.counts.errors > 0 || has_problem(Outcome::Error) => exit::NO_VERDICT,
            None if self.has_explored_nothing() => exit::NOTHING_RAN,
            None if !self.cases.iter().any(Case::ran) || self.idle_suites().next().is_some() => {
                exit::NOTHING_RAN
            }
            None => exit::PASSED,
        };
    }

    /// Its clean runs alone are no pass.
    pub fn has_explored_nothing(&self) -> bool {
        self.explored
            .as_ref()
            .is_some_and(|explored| explored.total().tried == 0)
    }

    /// The suites that were named and in which nothing ran.
    pub fn idle_suites(&self) -> impl Iterator<Item = &str> {
        let is_idle = |suite: &&str| {
            let ran = self.cases.iter().filter(|case| case.ran());
            let elsewhere = self.shard.iter().flat_map(|shard| &shard.elsewhere);
            !ran.map(|case| &case.suite)
                .chain(elsewhere)
                .any(|busy| busy == suite)
        };
        self.named_suites.iter().map(String::as_str).filter(is_idle)
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    pub fn from_json(text: &str) -> Result<Self, ReportError> {
        let value: serde_json::Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
        match value["version"].as_u64() {
            Some(version) if version != u64::from(Self::VERSION) => {
                Err(ReportError::Version(version))
            }
            _ => Ok(serde_json::from_value(value)?),
        }
    }
}
