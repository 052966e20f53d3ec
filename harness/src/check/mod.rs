//! From a history to a verdict. Nothing here touches the world.

mod authors;
mod diff;
mod done;
mod drift;
mod explain;
mod facts;
mod judge;
mod kubelet;
mod node;
mod outline;
mod ownership;
mod rules;
mod stages;
mod status;
mod tally;
mod templates;
#[cfg(test)]
pub mod tests;
mod timeline;
pub mod trace;
mod unit;
mod units;
mod world;

use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::spec::{KnownFailure, Profile, Rollout, Scenario};

pub use judge::{NO_VERDICT, has_seen, judge};
use trace::Trace;

pub use world::{Effect, World};

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Passed,
    /// The controller broke these rules, the first of them first.
    Failed(Vec<Finding>),
    /// The history proves nothing either way.
    Error(Finding),
}

impl Verdict {
    pub fn findings(&self) -> &[Finding] {
        match self {
            Self::Passed => &[],
            Self::Failed(findings) => findings,
            Self::Error(finding) => std::slice::from_ref(finding),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: String,
    /// Counted from 1.
    pub step: usize,
    /// Since the lane began.
    pub ms: u64,
    /// Of its entry, in the order of events.
    #[serde(skip)]
    pub position: Option<usize>,
    pub message: String,
    /// What was expected and seen, who wrote what, and what led up to it.
    pub evidence: String,
}

impl Finding {
    /// Otherwise it says why there is no verdict.
    pub fn blames_controller(&self) -> bool {
        self.rule != NO_VERDICT && self.rule != judge::EMPTY_PASS
    }

    /// Whether it says that the scenario tested nothing.
    pub fn is_empty_pass(&self) -> bool {
        self.rule == judge::EMPTY_PASS
    }

    pub fn is_among(&self, known: &[KnownFailure]) -> bool {
        known
            .iter()
            .any(|known| known.rule == self.rule && known.step == self.step)
    }

    /// For trouble that belongs to no step.
    pub fn no_verdict(message: String) -> Self {
        Self {
            rule: NO_VERDICT.to_owned(),
            step: 0,
            ms: 0,
            position: None,
            message,
            evidence: String::new(),
        }
    }
}

/// Judges a history by the scenario and profile that it carries.
pub fn check(history: &History) -> Verdict {
    match terms(history) {
        Ok((scenario, rollout)) => {
            judge::judge(&scenario, &rollout, &history.header, &history.entries)
        }
        Err(damage) => Verdict::Error(damage),
    }
}

/// The same, with what there is to show of it.
pub fn review(history: &History) -> (Verdict, Trace) {
    let (scenario, rollout) = match terms(history) {
        Ok(terms) => terms,
        Err(damage) => return (Verdict::Error(damage), Trace::default()),
    };
    let verdict = judge::judge(&scenario, &rollout, &history.header, &history.entries);
    let trace = Trace::new(&scenario, &rollout, history, verdict.findings());
    (verdict, trace)
}

fn terms(History { header, .. }: &History) -> Result<(Scenario, Rollout), Finding> {
    let damaged = |problem: &dyn std::fmt::Display| {
        Finding::no_verdict(format!("the history's first line is damaged: {problem}"))
    };
    let scenario = Scenario::from_source(&header.scenario).map_err(|error| damaged(&error))?;
    let mut profile = Profile::from_source(&header.profile).map_err(|error| damaged(&error))?;
    profile.site = header.site.clone();
    let rollout = Rollout::new(&profile, &header.strategy).ok_or_else(|| {
        damaged(&format!(
            "its profile has no strategy `{}`",
            header.strategy
        ))
    })?;
    Ok((scenario, rollout))
}
