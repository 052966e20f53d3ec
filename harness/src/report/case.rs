//! One scenario with one choice of strategy and matrix values, and what came of its tries.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Chart, sketch};
use crate::check::trace::Behaviour;
use crate::check::{Finding, Verdict, check, review};
use crate::history::History;
use crate::spec::{KEEPS_RUNNING, KnownFailure};

const LOG_LINES: usize = 8;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// Never in a finished report.
    #[default]
    Pending,
    Passed,
    Failed,
    /// No verdict.
    Error,
    KnownFailure,
    /// The controller makes no such promise.
    Unsupported,
    /// The user chose not to run it, or this machine can't.
    Skipped,
}

impl Outcome {
    /// What a try can come to other than a pass.
    pub(super) const WORST_FIRST: [Self; 3] = [Self::Failed, Self::Error, Self::KnownFailure];
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub suite: String,
    /// The file's stem.
    pub scenario: String,
    pub name: String,
    pub matrix: BTreeMap<String, String>,
    pub file: String,
    /// In `file`, of the step that failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    pub title: String,
    pub why: String,
    pub outcome: Outcome,
    /// Why it did not run or finish, or why its failure is known.
    pub reason: Option<String>,
    pub notice: Option<String>,
    pub rerun: String,
    pub tries: Vec<Attempt>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Attempt {
    pub outcome: Outcome,
    pub ms: u64,
    pub seed: u64,
    /// Its path within the output folder.
    pub history: String,
    pub findings: Vec<Finding>,
    /// What the controller logged just before the first finding.
    pub log: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub behaviour: Option<Behaviour>,
    /// The units up to the first finding, drawn in text.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub timeline: String,
    #[serde(skip)]
    pub chart: Option<Chart>,
}

impl Attempt {
    /// Judges a history. Each line of `log` starts with its time in the lane, as in `1.250s`.
    pub fn new(history: &History, path: String, log: &str) -> Self {
        let (verdict, trace) = review(history);
        let (outcome, findings) = match verdict {
            Verdict::Passed => (Outcome::Passed, Vec::new()),
            Verdict::Failed(findings) => (Outcome::Failed, findings),
            Verdict::Error(finding) => (Outcome::Error, vec![finding]),
        };
        Self {
            outcome,
            ms: history
                .entries
                .iter()
                .map(|entry| entry.ms)
                .max()
                .unwrap_or(0),
            seed: history.header.seed,
            history: path,
            log: findings
                .first()
                .map(|first| log_around(log, &history.header.lane, first))
                .unwrap_or_default(),
            findings,
            behaviour: Some(trace.behaviour),
            timeline: sketch::draw(&trace),
            chart: Some(Chart::new(&trace)),
        }
    }

    /// For a verdict that is only printed, so that a pass needs no timeline.
    pub fn judge_again(&mut self, history: &History, log: &str) {
        if check(history) == Verdict::Passed {
            (self.outcome, self.findings) = (Outcome::Passed, Vec::new());
            (self.log, self.timeline) = Default::default();
        } else {
            *self = Self::new(history, std::mem::take(&mut self.history), log);
        }
    }

    /// Takes back the verdict, for want of a history that bears it out.
    pub fn void(&mut self, why: Finding) {
        *self = Self {
            outcome: Outcome::Error,
            findings: vec![why],
            ms: self.ms,
            seed: self.seed,
            history: std::mem::take(&mut self.history),
            ..Self::default()
        };
    }
}

fn log_around(log: &str, lane: &str, finding: &Finding) -> Vec<String> {
    /// A write is often logged once it has succeeded.
    const AFTERWARDS_MS: u64 = 50;
    let ms = |line: &str| {
        line.split_once("s ")
            .and_then(|(time, _)| time.replace('.', "").parse::<u64>().ok())
    };
    let mut lines: Vec<&str> = log
        .lines()
        .filter(|line| ms(line) <= Some(finding.ms + AFTERWARDS_MS))
        .collect();
    // A dying controller's last words name no lane.
    if finding.rule != KEEPS_RUNNING && lines.iter().any(|line| line.contains(lane)) {
        lines.retain(|line| line.contains(lane));
    }
    lines
        .iter()
        .skip(lines.len().saturating_sub(LOG_LINES))
        .map(|line| line.chars().take(400).collect())
        .collect()
}

impl Case {
    pub fn id(&self) -> String {
        format!("{}/{}", self.suite, self.name)
    }

    pub fn ran(&self) -> bool {
        !matches!(self.outcome, Outcome::Unsupported | Outcome::Skipped)
    }

    pub fn set_aside(&mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason) = (outcome, Some(reason));
    }

    pub fn known_failures<'a>(
        &'a self,
        known: &'a [KnownFailure],
    ) -> impl Iterator<Item = &'a KnownFailure> {
        let scenario = format!("{}/{}", self.suite, self.scenario);
        known
            .iter()
            .filter(move |known| known.covers(&scenario, &self.matrix))
    }

    /// The try that explains the outcome.
    pub fn telling_try(&self) -> Option<&Attempt> {
        let first = |outcome| self.tries.iter().find(|attempt| attempt.outcome == outcome);
        first(self.outcome).or_else(|| {
            self.tries
                .iter()
                .find(|attempt| !attempt.findings.is_empty())
        })
    }

    /// The try that `report.html` draws.
    pub fn shown_try(&self) -> Option<&Attempt> {
        self.telling_try().or(self.tries.first())
    }

    pub fn first_finding(&self) -> Option<&Finding> {
        self.telling_try()?.findings.first()
    }

    /// Notes which of its steps' `lines` has failed, and keeps only the chart that is shown.
    pub fn point_at(&mut self, lines: &[usize]) {
        let step = self
            .first_finding()
            .and_then(|finding| finding.step.checked_sub(1));
        self.line = step
            .and_then(|step| lines.get(step).or(lines.last()))
            .copied();
        let shown = self.shown_try().map(|attempt| attempt.history.clone());
        for attempt in &mut self.tries {
            attempt
                .chart
                .take_if(|_| shown.as_ref() != Some(&attempt.history));
        }
    }

    /// Gives the case the worst outcome of its tries. A try is a known failure only if all that it
    /// broke is known, at that very step.
    pub fn conclude(&mut self, known: &[KnownFailure], strict: bool) {
        let known: Vec<KnownFailure> = self.known_failures(known).cloned().collect();
        let is_known = |found: &Finding| found.is_among(&known);
        for attempt in self
            .tries
            .iter_mut()
            .filter(|attempt| attempt.outcome == Outcome::Failed)
        {
            // What is new comes first, where readers look.
            attempt
                .findings
                .sort_by_key(|found| (!found.blames_controller(), is_known(found)));
            if attempt.findings.iter().all(is_known) {
                attempt.outcome = Outcome::KnownFailure;
            } else if attempt
                .findings
                .iter()
                .all(|found| is_known(found) || !found.blames_controller())
            {
                attempt.outcome = Outcome::Error;
                attempt.findings.reverse();
            }
        }
        let any = |outcome: &Outcome| self.tries.iter().any(|attempt| attempt.outcome == *outcome);
        self.outcome = Outcome::WORST_FIRST
            .into_iter()
            .find(any)
            .unwrap_or(Outcome::Passed);
        (self.reason, self.notice) = (None, None);
        let met = self.first_finding().and_then(|found| {
            known
                .iter()
                .find(|one| found.is_among(std::slice::from_ref(one)))
        });
        let Some(first) = met.or(known.first()) else {
            return;
        };
        let source = first
            .link
            .as_deref()
            .or(first.reproduction.as_deref())
            .unwrap_or_default();
        match self.outcome {
            Outcome::KnownFailure => {
                self.reason = Some(format!("{} ({})", first.why.trim(), source.trim()));
            }
            Outcome::Passed => {
                self.notice =
                    Some("it passed, though the profile lists it in `knownFailures`".to_owned());
            }
            _ => return,
        }
        if strict {
            self.outcome = Outcome::Failed;
        }
    }
}
