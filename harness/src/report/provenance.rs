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

/// One line of provenance, as every kind of report shows it.
pub struct Fact {
    pub topic: Topic,
    pub name: String,
    pub value: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    /// What is under test.
    Controller,
    /// One of its Go modules.
    Module,
    /// Runs that differ in this are not quite comparable.
    Setup,
    Incidental,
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
                super::text::counted(count, "case"),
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

impl Module {
    fn release(&self) -> String {
        match &self.replacement {
            Some(other) => format!("{} => {} {}", self.version, other.path, other.version),
            None => self.version.clone(),
        }
    }
}

impl Fact {
    pub fn is_replacement(&self) -> bool {
        self.topic == Topic::Module && self.value.contains(" => ")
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

    /// What is not known is left out.
    pub fn facts(&self) -> Vec<Fact> {
        use Topic::{Controller, Incidental, Setup};
        let (provenance, build) = (&self.provenance, self.provenance.controller.as_ref());
        let go = build.and_then(|build| build.go.as_ref());
        let joined = |pairs: &BTreeMap<String, String>, between: &str| {
            let pairs = pairs
                .iter()
                .map(|(key, value)| format!("{key}{between}{value}"));
            Some(pairs.collect::<Vec<_>>().join(", ")).filter(|all| !all.is_empty())
        };
        let checksum = build.and_then(|build| {
            let caveat = if build.is_script {
                " (of a script, not of what it starts)"
            } else {
                ""
            };
            Some(format!("sha256:{}{caveat}", build.sha256.as_ref()?))
        });
        let main = go.and_then(|go| go.main.as_ref());
        let facts = [
            (
                Incidental,
                "controller",
                build.map(|build| build.program.clone()),
            ),
            (Controller, "checksum", checksum),
            (
                Controller,
                "commit",
                build.and_then(|build| Some(build.commit.as_ref()?.to_string())),
            ),
            (Controller, "built with", go.map(|go| go.version.clone())),
            (
                Controller,
                "main module",
                main.map(|main| format!("{} {}", main.path, main.version)),
            ),
            (Controller, "settings", joined(&provenance.settings, "=")),
            (
                Setup,
                "upgraded from",
                provenance
                    .previous
                    .as_ref()
                    .and_then(|old| Some(format!("sha256:{}", old.sha256.as_ref()?))),
            ),
            (Setup, "profile", Some(self.profile.clone())),
            (Setup, "profile digest", provenance.profile_digest.clone()),
            (Setup, "suites", joined(&provenance.suites, "@")),
            (Setup, "rollcheck", Some(self.rollcheck.clone())),
            (Setup, "Kubernetes", self.kubernetes.clone()),
            (Setup, "cluster", Some(self.cluster.clone())),
            (Setup, "seed", Some(self.seed.to_string())),
            (
                Setup,
                "repeat",
                provenance.repeat.filter(|n| *n != 1).map(|n| n.to_string()),
            ),
            (
                Setup,
                "timeout scale",
                provenance
                    .timeout_scale
                    .map(|x| x.to_string())
                    .filter(|x| x != "1"),
            ),
            (Setup, "deadline", provenance.deadline.clone()),
            (
                Incidental,
                "tries",
                self.explored
                    .as_ref()
                    .map(|explored| explored.total().to_string()),
            ),
            (Setup, "strict", self.strict.then(|| "yes".to_owned())),
            (
                Setup,
                "shard",
                self.shard.as_ref().map(|shard| shard.part.to_string()),
            ),
            (
                Incidental,
                "unasked restarts",
                provenance.unasked_restarts.map(|n| n.to_string()),
            ),
            (Incidental, "started", Some(format!("{:.0}", self.started))),
            (Incidental, "command", Some(self.command.clone())),
        ];
        let known = facts.into_iter().filter_map(|(topic, name, value)| {
            Some(Fact {
                topic,
                name: name.to_owned(),
                value: value?,
            })
        });
        let modules = go.iter().flat_map(|go| &go.modules).map(|module| Fact {
            topic: Topic::Module,
            name: module.path.clone(),
            value: module.release(),
        });
        known.chain(modules).collect()
    }
}

/// One fact of two runs.
#[derive(Debug, Serialize)]
pub struct Pair {
    #[serde(skip)]
    pub topic: Topic,
    pub name: String,
    pub base: Option<String>,
    pub head: Option<String>,
}

impl Pair {
    pub fn all(base: &Report, head: &Report) -> Vec<Self> {
        let mut pairs: Vec<Self> = Vec::new();
        for (is_head, report) in [(true, head), (false, base)] {
            for Fact { topic, name, value } in report.facts() {
                let at = pairs.iter().position(|pair| pair.name == name);
                let at = at.unwrap_or_else(|| {
                    pairs.push(Self {
                        topic,
                        name,
                        base: None,
                        head: None,
                    });
                    pairs.len() - 1
                });
                let pair = &mut pairs[at];
                *(if is_head {
                    &mut pair.head
                } else {
                    &mut pair.base
                }) = Some(value);
            }
        }
        pairs
    }

    pub fn differs(&self) -> bool {
        self.base != self.head
    }

    pub fn values(&self) -> [&str; 2] {
        [&self.base, &self.head].map(|value| value.as_deref().unwrap_or("none"))
    }
}
