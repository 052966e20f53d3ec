//! One part of a run that is split across machines, and the joining of the parts.

#[cfg(test)]
mod tests;

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::exploration::{Explored, FINDINGS};
use super::facts::{Pair, Topic};
use super::{Case, Outcome, Report};

const MOST_SHARDS: usize = 10_000;

/// As in `2/4`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Part {
    /// Counted from 1.
    pub index: usize,
    pub count: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Shard {
    #[serde(flatten)]
    pub part: Part,
    /// A digest of what all the shards were to run, and their number of cases.
    pub plan: String,
    pub all_cases: usize,
    /// The suites in which other shards run something.
    pub elsewhere: Vec<String>,
}

impl FromStr for Part {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/');
        let part = numbers.and_then(|(index, count)| {
            let (index, count) = (index.parse().ok()?, count.parse().ok()?);
            Some(Self { index, count }).filter(|part| part.is_sane())
        });
        part.ok_or_else(|| format!("write it as I/N, such as 2/4, where I counts from 1 to N, and N is at most {MOST_SHARDS}"))
    }
}

impl Part {
    fn is_sane(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MOST_SHARDS
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum MergeError {
    #[error("{0} is not a shard; merge takes the output folders of runs with --shard I/N")]
    Whole(String),
    #[error("shard {part} is there twice, in {first} and in {second}; name each once")]
    Doubled {
        part: Part,
        first: String,
        second: String,
    },
    #[error("{0}; run and name every shard")]
    Missing(String),
    #[error("{first} and {second} are shards of different runs: {difference}")]
    Strangers {
        first: String,
        second: String,
        difference: String,
    },
    #[error("the shards hold {found} different cases of {planned}; a report.json is damaged")]
    Incomplete { found: usize, planned: usize },
}

/// Each report comes with its folder's name, and there is at least one.
pub fn merge(reports: &[(String, Report)]) -> Result<Report, MergeError> {
    let mut shards = Vec::new();
    for (name, report) in reports {
        let shard = report.shard.as_ref().filter(|shard| shard.part.is_sane());
        shards.push((
            shard.ok_or_else(|| MergeError::Whole(name.clone()))?,
            name,
            report,
        ));
    }
    shards.sort_by_key(|(shard, ..)| shard.part.index);
    // A shard that started nothing knows neither the controller nor the cluster.
    let fullest = shards
        .iter()
        .rev()
        .max_by_key(|(.., report)| report.facts().len());
    let (model, model_name, model_report) = *fullest.expect("there is a report");
    for (shard, name, report) in &shards {
        if let Some(difference) = difference((model, model_report), (shard, report)) {
            let (first, second) = (model_name.clone(), (*name).clone());
            return Err(MergeError::Strangers {
                first,
                second,
                difference,
            });
        }
    }
    if let Some(pair) = shards
        .windows(2)
        .find(|pair| pair[0].0.part == pair[1].0.part)
    {
        let (first, second) = (pair[0].1.clone(), pair[1].1.clone());
        return Err(MergeError::Doubled {
            part: pair[0].0.part,
            first,
            second,
        });
    }
    let all = (1..=model.part.count).map(|index| Part {
        index,
        ..model.part
    });
    let missing = all.filter(|part| shards.iter().all(|(shard, ..)| shard.part != *part));
    match &missing.map(|part| part.to_string()).collect::<Vec<_>>()[..] {
        [] => {}
        [one] => return Err(MergeError::Missing(format!("shard {one} is missing"))),
        several => {
            return Err(MergeError::Missing(format!(
                "shards {} are missing",
                several.join(", ")
            )));
        }
    }
    let merged = join(
        model_report,
        &shards
            .iter()
            .map(|(.., report)| *report)
            .collect::<Vec<_>>(),
    );
    let is_planned = |case: &&Case| merged.explored.is_none() || case.suite != FINDINGS;
    let planned: Vec<&Case> = merged.cases.iter().filter(is_planned).collect();
    let found = planned.chunk_by(|a, b| a.id() == b.id()).count();
    if found != model.all_cases || found != planned.len() {
        return Err(MergeError::Incomplete {
            found,
            planned: model.all_cases,
        });
    }
    Ok(merged)
}

fn difference(
    (model, known): (&Shard, &Report),
    (shard, report): (&Shard, &Report),
) -> Option<String> {
    if shard.part.count != model.part.count {
        return Some(format!("they are {} and {}", model.part, shard.part));
    }
    let is_telling = |pair: &Pair| {
        let may_be_unknown = report.provenance.controller.is_none() && pair.head.is_none();
        // Shards that share a checkout make it dirty for each other, and the checksum says more.
        let is_own = ["shard", "commit"].contains(&pair.name.as_str());
        pair.differs() && pair.topic != Topic::Incidental && !is_own && !may_be_unknown
    };
    match Pair::all(known, report).into_iter().find(is_telling) {
        Some(pair) => {
            let [first, second] = pair.values();
            Some(format!(
                "`{}` is {first} in one and {second} in the other",
                pair.name
            ))
        }
        None => (shard.plan != model.plan).then(|| {
            "they chose different cases; give each the same --suite, --filter, --skip and tags"
                .to_owned()
        }),
    }
}

fn join(model: &Report, reports: &[&Report]) -> Report {
    let all = || reports.iter().copied();
    let mut merged = Report {
        shard: None,
        command: all()
            .map(|report| report.command.as_str())
            .collect::<Vec<_>>()
            .join("\n"),
        started: all()
            .map(|report| report.started)
            .min()
            .unwrap_or(model.started),
        signal: all().find_map(|report| report.signal),
        problems: all().flat_map(|report| report.problems.clone()).collect(),
        cases: all().flat_map(|report| report.cases.clone()).collect(),
        explored: all()
            .filter_map(|report| report.explored.clone())
            .reduce(Explored::join),
        ..model.clone()
    };
    if merged.explored.is_some() {
        keep_worst(&mut merged);
    }
    merged.cases.sort_by_cached_key(Case::id);
    let restarts = all().filter_map(|report| report.provenance.unasked_restarts);
    merged.provenance.unasked_restarts = restarts.reduce(u32::saturating_add);
    let longest = all().map(|report| report.seconds).fold(0.0, f64::max);
    merged.finish(Duration::try_from_secs_f64(longest).unwrap_or_default());
    merged
}

/// Every shard of an exploration has all the clean runs, and several can have one finding.
fn keep_worst(merged: &mut Report) {
    let key = |case: &Case| match case.suite.as_str() {
        FINDINGS => format!("{FINDINGS}/{}", case.scenario),
        _ => case.id(),
    };
    let worst = Outcome::WORST_FIRST;
    let rank = |case: &Case| worst.iter().take_while(|one| **one != case.outcome).count();
    merged
        .cases
        .sort_by_cached_key(|case| (key(case), rank(case)));
    merged.cases.dedup_by_key(|case| key(case));
    for found in merged.explored.iter_mut().flat_map(|all| &mut all.findings) {
        let is_its = |case: &&Case| format!("{}.yaml", key(case)) == found.file;
        if let Some(case) = merged.cases.iter().find(is_its) {
            found.case = case.id();
        }
    }
}
