//! What was tested, with what, and what was not.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::exploration::Explored;
use super::{Case, Outcome, Report};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Provenance {
    /// `None` if the run never started it.
    pub controller: Option<Build>,
    /// From `--upgrade-from`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<Build>,
    /// From `--set`.
    pub settings: BTreeMap<String, String>,
    /// Of the profile less its `controller`, as its variables and the CRD leave it.
    pub profile_digest: Option<String>,
    /// Each suite, with the digest of its scenarios.
    pub suites: BTreeMap<String, String>,
    pub repeat: Option<u32>,
    pub timeout_scale: Option<f64>,
    pub deadline: Option<String>,
    pub unasked_restarts: Option<u32>,
    pub not_covered: Vec<Gap>,
}

/// The controller's program.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Build {
    /// A path, or an image's name.
    pub program: String,
    /// Of the file; for an image, its ID.
    pub sha256: Option<String>,
    /// The checksum is then not that of what it starts.
    pub is_script: bool,
    pub commit: Option<Commit>,
    pub go: Option<GoBuild>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub dirty: bool,
    pub from: CommitSource,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum CommitSource {
    Binary,
    /// As it was at the time of the run, which need not be what was built.
    Checkout,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct GoBuild {
    pub version: String,
    pub main: Option<Module>,
    pub modules: Vec<Module>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Module {
    pub path: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replacement: Option<Box<Module>>,
}

/// Something that the verdict does not speak for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub reason: String,
    /// 0 for a limit of the whole run.
    pub cases: usize,
    /// Each as `suite/stem`.
    pub scenarios: BTreeSet<String>,
}

impl Gap {
    pub fn limit(reason: impl Into<String>) -> Self {
        Self {
            reason: reason.into(),
            ..Self::default()
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.cases {
            0 => f.write_str(&self.reason),
            count => write!(
                f,
                "{}, {}",
                super::strings::counted(count, "case"),
                self.reason
            ),
        }
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tree = if self.dirty { "dirty" } else { "clean" };
        let from = match self.from {
            CommitSource::Binary => "read from the binary",
            CommitSource::Checkout => "of its checkout at the time of the run",
        };
        write!(f, "{} ({tree}; {from})", self.id)
    }
}

impl Provenance {
    /// Keeps the limits of the whole run, and adds the cases that have no verdict, by reason.
    pub(super) fn note_gaps(&mut self, cases: &[Case]) {
        let mut gaps: BTreeMap<String, Gap> = BTreeMap::new();
        for case in cases {
            let why = case.reason.as_deref().unwrap_or("see each case");
            let reason = match case.outcome {
                Outcome::Skipped => format!("skipped: {why}"),
                Outcome::Unsupported => format!("unsupported: {why}"),
                Outcome::Error | Outcome::Pending => format!("no verdict: {why}"),
                _ => continue,
            };
            let gap = gaps.entry(reason.clone()).or_insert(Gap::limit(reason));
            gap.cases += 1;
            gap.scenarios
                .insert(format!("{}/{}", case.suite, case.scenario));
        }
        self.not_covered.retain(|gap| gap.cases == 0);
        self.not_covered.extend(gaps.into_values());
    }
}

impl Report {
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        let shard = self.shard.as_ref().map(|shard| {
            Gap::limit(format!(
                "This is shard {}, so the cases of the others are not here.",
                shard.part
            ))
        });
        let untried = self.explored.iter().flat_map(Explored::gaps);
        shard
            .into_iter()
            .chain(untried)
            .chain(self.provenance.not_covered.clone())
    }
}
