//! The steps of a scenario.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::expression::{Condition, Expression, scope};
use super::feature::ActionName;
use super::intent::{Action, Change};
use super::ownership::Foreign;
use super::patch::PatchName;
use super::rule::Invariant;
use super::spelling::Spelling;
use super::template::Template;
use super::values::Span;
use super::writes::Write;

/// Stands in a restart for the release that `--upgrade-from` names. No profile would call a mode so.
pub const PREVIOUS: &str = "(the previous release)";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "Spelling")]
#[schemars(with = "Spelling")]
#[expect(clippy::large_enum_variant, reason = "a scenario has a few dozen")]
pub enum Step {
    Act(Action, Change),
    Do(Do),
    Write(Write),
    Foreign(Foreign),
    Until(Condition),
    Sees(Condition),
    Stays(Stays),
    Expect(Condition),
    Always(Invariant),
    Remember(BTreeMap<String, Expression<scope::Lane>>),
    Scrape,
    Kubelet(Kubelet),
    KeepUnready(Keep),
    KeepTerminating(Keep),
    Release,
    Break(Break),
    Refuse(Refuse),
    LoseReply(LoseReply),
    Hold(Hold),
    Crash(Crash),
    Heal,
    Stop(Signal),
    /// With the arguments of one of the profile's modes, if it names one, or as [`PREVIOUS`].
    Restart(Option<String>),
    LagWatch(Lag),
    FreezeWatch(Watched),
    DropWatch(Watched),
    ExpireWatch(Watched),
    HealWatches,
}

impl Step {
    /// The condition that this step asserts, if it asserts one.
    pub fn condition(&self) -> Option<&Condition> {
        match self {
            Self::Until(condition)
            | Self::Sees(condition)
            | Self::Expect(condition)
            | Self::Always(Invariant::Condition(condition))
            | Self::Stays(Stays {
                that: condition, ..
            }) => Some(condition),
            _ => None,
        }
    }

    pub fn expressions(&self) -> Vec<&Expression<scope::Lane>> {
        match self {
            Self::Remember(values) => values.values().collect(),
            Self::Do(Do { on, .. }) | Self::Break(Break { on, .. }) => on.iter().collect(),
            Self::Write(write) => {
                let templates = write.details().templates();
                templates.flat_map(Template::expressions).collect()
            }
            _ => self
                .condition()
                .map(|condition| &**condition)
                .into_iter()
                .collect(),
        }
    }

    /// The name of the writes that this step's fault is aimed at.
    pub fn aim(&self) -> Option<&str> {
        match self {
            Self::Refuse(Refuse { write, .. })
            | Self::LoseReply(LoseReply { write, .. })
            | Self::Hold(Hold { write, .. })
            | Self::Crash(Crash { write, .. }) => Some(write),
            _ => None,
        }
    }

    /// For a step that writes: the text that a denial must have, and whether one is allowed anyway.
    pub fn denial(&self) -> Option<(Option<&str>, bool)> {
        match self {
            Self::Act(_, change) => Some((change.denied.as_deref(), change.may_be_denied)),
            Self::Foreign(_) => Some((None, false)),
            Self::Do(action) => Some((action.denied.as_deref(), action.may_be_denied)),
            Self::Write(write) => Some((
                write.details().denied.as_deref(),
                write.details().may_be_denied,
            )),
            _ => None,
        }
    }

    /// Whether time passes in it.
    pub fn waits(&self) -> bool {
        matches!(
            self,
            Self::Until(_)
                | Self::Sees(_)
                | Self::Stays(_)
                | Self::Expect(_)
                | Self::Remember(_)
                | Self::Scrape
        )
    }

    pub fn awaits_crash(&self) -> bool {
        matches!(self, Self::Until(condition) if condition.reads("crashed"))
    }

    /// Whether the scenario proves nothing unless this step has an effect.
    pub fn must_fire(&self) -> bool {
        self.aim().is_some()
            || matches!(
                self,
                Self::KeepUnready(_)
                    | Self::KeepTerminating(_)
                    | Self::LagWatch(_)
                    | Self::FreezeWatch(_)
                    | Self::DropWatch(_)
                    | Self::ExpireWatch(_)
            )
    }
}

/// Runs one of the profile's actions that changes nothing in what is asked for.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Do {
    pub action: ActionName,
    /// A unit, or a list of them, to run it for.
    pub on: Option<Expression<scope::Lane>>,
    pub patch: Option<PatchName>,
    #[serde(default)]
    pub args: Value,
    pub denied: Option<String>,
    #[serde(default)]
    pub may_be_denied: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stays {
    pub that: Condition,
    #[serde(rename = "for")]
    pub span: Option<Span>,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Kubelet {
    /// Leaves `lastTransitionTime` out of the conditions that it sets.
    #[serde(rename = "omitsTimes")]
    pub omits_times: bool,
    pub pace: Pace,
    pub order: Order,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Pace {
    #[default]
    Patient,
    Eager,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Order {
    #[default]
    Oldest,
    Newest,
    Random,
}

/// Chooses the pods that the nodes leave as they are.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Keep {
    pub version: Option<String>,
    #[serde(default)]
    pub skip: u32,
    pub count: Option<NonZeroU32>,
    /// A pod that is updated in place also stays on its old image.
    #[serde(default)]
    pub before_restart: bool,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Break {
    pub how: Breakage,
    /// A unit, or a list of them, to choose from.
    pub on: Option<Expression<scope::Lane>>,
    pub version: Option<String>,
    pub count: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Breakage {
    Unready,
    Failed,
    Succeeded,
    Deleted,
    /// For a node.
    Stopped,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Refuse {
    pub write: String,
    pub code: Code,
    #[serde(default)]
    pub skip: u32,
    pub times: Option<NonZeroU32>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "u16")]
pub struct Code(pub u16);

impl TryFrom<u16> for Code {
    type Error = String;

    fn try_from(code: u16) -> Result<Self, String> {
        match code {
            403 | 409 | 422 | 429 | 500 | 503 => Ok(Self(code)),
            _ => Err(format!(
                "can't refuse with {code}; expected one of: 403, 409, 422, 429, 500, 503"
            )),
        }
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LoseReply {
    pub write: String,
    #[serde(default)]
    pub skip: u32,
    /// How long the controller waits before it learns that there is no reply.
    pub after: Option<Span>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Hold {
    /// `after` lets the write land, and holds its reply.
    #[serde(default)]
    pub when: Moment,
    pub write: String,
    #[serde(default)]
    pub skip: u32,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    pub when: Moment,
    pub write: String,
    #[serde(default)]
    pub skip: u32,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Moment {
    #[default]
    Before,
    After,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Signal {
    #[default]
    Kill,
    Term,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Lag {
    pub of: String,
    pub by: Span,
}

/// Names a watch: `units`, `workload`, `all`, or a kind.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Watched {
    pub of: String,
}
