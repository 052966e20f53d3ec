//! Tries that are made up as a run goes on, once its plan has been played.

use std::sync::Arc;

use serde_json::Map;
use tokio::time::Instant;

use super::waves::Try;
use crate::check::Verdict;
use crate::history::History;
use crate::spec::{KEEPS_RUNNING, KnownFailure, Rollout, Scenario};

pub trait Sequel {
    /// A try of the plan's case with this index has ended.
    fn planned(&mut self, case: usize, history: &History, has_passed: bool);
    /// What to run next. The run ends when there is nothing, and nothing is running.
    fn more(&mut self) -> Vec<Extra>;
    /// There is evidence unless it has passed. None of it is stored.
    fn ended(&mut self, ticket: usize, verdict: &Verdict, evidence: Option<Evidence>);
    /// When to give up those of its tries that are running.
    fn last_moment(&self) -> Option<Instant>;
}

pub struct Extra {
    pub ticket: usize,
    pub name: String,
    pub scenario: Arc<Scenario>,
    pub rollout: Arc<Rollout>,
    /// It runs alone, and the controller's exit is charged to it.
    pub may_exit: bool,
}

/// A history and the controller's log, with their secrets masked.
pub struct Evidence {
    pub history: History,
    pub log: String,
}

impl From<Extra> for Try {
    fn from(extra: Extra) -> Self {
        let exits = KnownFailure {
            scenario: extra.name.clone(),
            matrix: Map::new(),
            rule: KEEPS_RUNNING.to_owned(),
            step: 0,
            why: String::new(),
            link: None,
            reproduction: None,
            without: None,
            spoils: false,
        };
        Self {
            case: extra.ticket,
            is_extra: true,
            id: extra.name,
            number: 0,
            scenario: extra.scenario,
            rollout: extra.rollout,
            known: extra.may_exit.then_some(exits).into_iter().collect(),
        }
    }
}
