//! From a history to a verdict. Nothing here touches the world.

mod explain;
mod facts;
mod judge;
mod kubelet;
mod rules;
mod stages;
mod status;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;
mod unit;
mod units;
mod world;

use serde::{Deserialize, Serialize};

use crate::history::History;
use crate::spec::{Profile, Rollout, Scenario};

pub use judge::has_seen;

pub use world::World;

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Passed,
    /// The controller broke these rules, the first of them first.
    Failed(Vec<Finding>),
    /// The history proves nothing either way.
    Error(Finding),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    pub rule: String,
    /// Counted from 1.
    pub step: usize,
    /// Since the lane began.
    pub ms: u64,
    pub message: String,
    /// What was expected and seen, who wrote what, and what led up to it.
    pub evidence: String,
}

impl Finding {
    /// Otherwise it says why there is no verdict.
    pub fn blames_controller(&self) -> bool {
        self.rule != judge::NO_VERDICT && self.rule != judge::EMPTY_PASS
    }

    /// For trouble that belongs to no step.
    pub fn no_verdict(message: String) -> Self {
        Self {
            rule: judge::NO_VERDICT.to_owned(),
            step: 0,
            ms: 0,
            message,
            evidence: String::new(),
        }
    }
}

/// Judges a history by the scenario and profile that it carries.
pub fn check(history: &History) -> Verdict {
    let header = &history.header;
    let parsed = Scenario::from_source(&header.scenario).and_then(|scenario| {
        let mut profile = Profile::from_source(&header.profile)?;
        profile.site = header.site.clone();
        Ok((scenario, profile))
    });
    let problem = match parsed {
        Ok((scenario, profile)) => match Rollout::new(&profile, &header.strategy) {
            Some(rollout) => return judge::judge(&scenario, &rollout, header, &history.entries),
            None => format!("its profile has no strategy `{}`", header.strategy),
        },
        Err(error) => error.to_string(),
    };
    Verdict::Error(Finding::no_verdict(format!(
        "the history's first line is damaged: {problem}"
    )))
}
