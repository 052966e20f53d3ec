//! What `explore` has tried, so that "nothing found" has a size.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::iter::Sum;

use serde::{Deserialize, Serialize};

use super::provenance::Gap;
use super::strings::counted;

/// The suite that findings are in, and their folder within the output folder.
pub const FINDINGS: &str = "findings";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Explored {
    /// The controller's writes in the clean runs, by name.
    pub points: BTreeSet<String>,
    pub tries: BTreeMap<TryKind, Tally>,
    pub findings: Vec<Found>,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum TryKind {
    /// A crash before each write, and after it
    Crash,
    /// Each write refused with 500, 409 and 429
    Refusal,
    /// Each write applied, and its reply lost
    LostReply,
    /// Each watch lagging
    Lag,
    /// A state that comes and goes while a watch is down
    MissedState,
    /// Each of a user's actions, just before each write
    Action,
    /// The same, with the controller crashed there
    CrashAndAction,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Tally {
    /// Those that passed or failed.
    pub tried: usize,
    /// The write did not come in that run, or the action could not be taken there.
    pub not_reached: usize,
    pub no_verdict: usize,
    pub left_over: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Found {
    /// Its `suite/name` among the report's cases.
    pub case: String,
    /// Its scenario, within the output folder.
    pub file: String,
    /// How often that was run to confirm it, and how often it failed again.
    pub repeats: usize,
    pub recurred: usize,
    /// Those that are taken to have failed for its cause.
    pub tries: Vec<String>,
}

impl Tally {
    pub fn planned(self) -> usize {
        self.tried + self.not_reached + self.no_verdict + self.left_over
    }
}

impl<'a> Sum<&'a Self> for Tally {
    fn sum<I: Iterator<Item = &'a Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, one| Self {
            tried: sum.tried.saturating_add(one.tried),
            not_reached: sum.not_reached.saturating_add(one.not_reached),
            no_verdict: sum.no_verdict.saturating_add(one.no_verdict),
            left_over: sum.left_over.saturating_add(one.left_over),
        })
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} tried, {} not reached, ",
            self.tried, self.not_reached
        )?;
        if self.no_verdict > 0 {
            write!(f, "{} without a verdict, ", self.no_verdict)?;
        }
        write!(f, "{} left over", self.left_over)
    }
}

impl fmt::Display for TryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::spec::text_of(&serde_json::json!(self)))
    }
}

impl Explored {
    pub fn total(&self) -> Tally {
        self.tries.values().sum()
    }

    pub fn headline(&self) -> String {
        format!(
            "Explored {}: {}; {}",
            counted(self.points.len(), "point"),
            self.total(),
            counted(self.findings.len(), "finding")
        )
    }

    /// The headline, and a line for each kind of try.
    pub fn to_text(&self) -> String {
        let line = |(kind, tally): (&TryKind, &Tally)| format!("  {:<17}{tally}", kind.to_string());
        let lines = [self.headline()].into_iter();
        let lines: Vec<String> = lines.chain(self.tries.iter().map(line)).collect();
        lines.join("\n")
    }

    pub(super) fn gaps(&self) -> impl Iterator<Item = Gap> {
        let total = self.total();
        let gaps = [
            (total.not_reached, "were not reached in their runs"),
            (total.left_over, "were left over when the run ended"),
        ];
        let gaps = gaps.into_iter().filter(|(count, _)| *count > 0);
        gaps.map(|(count, why)| Gap::limit(format!("{count} of the tries {why}.")))
    }

    /// Adds another shard's. The first shard to have a finding gives it its counts.
    pub(super) fn join(mut self, other: Self) -> Self {
        self.points.extend(other.points);
        for (kind, tally) in other.tries {
            let own = self.tries.entry(kind).or_default();
            *own = [*own, tally].iter().sum();
        }
        for found in other.findings {
            match self.findings.iter_mut().find(|own| own.file == found.file) {
                Some(own) => own.tries.extend(found.tries),
                None => self.findings.push(found),
            }
        }
        self
    }
}
