//! The named rules that `always` lists beside plain conditions.

use serde::Deserialize;

use super::error::suggest;
use super::expression::{Condition, Expression, scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rule {
    WithinBudget,
    WithinSurge,
    WithinPartition,
    NoOverlap,
    OnePerIdentity,
    HonestStatus,
    BatchByBatch,
    InComponentOrder,
    StableManagers,
    NoFieldFights,
}

impl Rule {
    pub(super) const ALL: [Self; 10] = [
        Self::WithinBudget,
        Self::WithinSurge,
        Self::WithinPartition,
        Self::NoOverlap,
        Self::OnePerIdentity,
        Self::HonestStatus,
        Self::BatchByBatch,
        Self::InComponentOrder,
        Self::StableManagers,
        Self::NoFieldFights,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::WithinBudget => "within-budget",
            Self::WithinSurge => "within-surge",
            Self::WithinPartition => "within-partition",
            Self::NoOverlap => "no-overlap",
            Self::OnePerIdentity => "one-per-identity",
            Self::HonestStatus => "honest-status",
            Self::BatchByBatch => "batch-by-batch",
            Self::InComponentOrder => "in-component-order",
            Self::StableManagers => "stable-managers",
            Self::NoFieldFights => "no-field-fights",
        }
    }
}

/// Something that must hold after every change.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub enum Invariant {
    Rule(Rule),
    Condition(Condition),
}

impl Invariant {
    pub fn condition(&self) -> Option<&Expression<scope::Lane>> {
        match self {
            Self::Condition(condition) => Some(condition),
            Self::Rule(_) => None,
        }
    }
}

impl TryFrom<String> for Invariant {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if let Some(rule) = Rule::ALL.into_iter().find(|rule| rule.name() == text) {
            return Ok(Self::Rule(rule));
        }
        if ALWAYS_ON.contains(&text.as_str()) {
            return Err(format!(
                "`{text}` is on in every scenario; remove it from here"
            ));
        }
        if text.contains('-') && text.chars().all(|c| c == '-' || c.is_ascii_alphabetic()) {
            return Err(format!(
                "unknown rule `{text}`; {}",
                suggest(&text, Rule::ALL.map(Rule::name))
            ));
        }
        Ok(Self::Condition(Expression::parse(&text)?.try_into()?))
    }
}

/// A step's write was denied, or accepted, against what the step says.
pub const ADMISSION: &str = "admission";

/// The rules that hold in every scenario.
pub const KEEPS_RUNNING: &str = "keeps-running";
pub const TRUE_DONE: &str = "true-done";
pub const RESTS_WHEN_DONE: &str = "rests-when-done";
pub const KEEPS_FOREIGN_FIELDS: &str = "keeps-foreign-fields";
const ALWAYS_ON: [&str; 4] = [
    KEEPS_RUNNING,
    TRUE_DONE,
    RESTS_WHEN_DONE,
    KEEPS_FOREIGN_FIELDS,
];

/// Checks that a failure could be reported under this name.
pub(super) fn check_reported(rule: &str) -> Result<(), String> {
    let steps = ["until", "sees", "stays", "expect", "always", ADMISSION];
    let mut names = Rule::ALL
        .map(Rule::name)
        .into_iter()
        .chain(ALWAYS_ON)
        .chain(steps);
    let hint = suggest(rule, names.clone());
    names
        .any(|name| name == rule)
        .then_some(())
        .ok_or_else(|| format!("unknown rule `{rule}`; {hint}"))
}
