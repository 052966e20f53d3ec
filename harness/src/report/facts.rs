//! A run's provenance as lines to show, alone or beside another run's.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Report;
use super::provenance::Module;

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

impl Report {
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
