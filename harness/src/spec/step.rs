//! The steps of a scenario.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::expression::{Condition, Expression, scope};
use super::feature::ActionName;
use super::intent::{Action, Change};
use super::patch::PatchName;
use super::rule::Invariant;
use super::values::Span;
use super::writes::{ObjectWrite, Write};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "Spelling")]
#[schemars(with = "Spelling")]
pub enum Step {
    Act(Action, Change),
    Do(Do),
    Write(Write),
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
    /// With the arguments of one of the profile's modes, if it names one.
    Restart(Option<String>),
    LagWatch(Lag),
    FreezeWatch(Watched),
    DropWatch(Watched),
    ExpireWatch(Watched),
    HealWatches,
}

/// Steps as a file spells them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Step")]
enum Spelling {
    /// Creates the workload.
    Create(Change),
    /// Changes its version, budgets or plan.
    Update(Change),
    /// Sets its replicas.
    Scale(Change),
    /// Sets how many units stay old.
    Partition(Change),
    /// Pauses the rollout.
    Pause(Change),
    /// Resumes it.
    Resume(Change),
    /// Takes the last update back.
    Withdraw(Change),
    /// Changes something outside the pod template.
    Touch(Change),
    /// Deletes the workload, without waiting.
    Delete(Change),
    /// Turns concurrent patches on or off.
    Mode(Change),
    /// Edits a patch's field.
    Edit(Change),
    /// Steers a patch's track.
    Track(Change),
    /// Withdraws a patch through its track.
    WithdrawPatch(Change),
    /// Withdraws a patch by the reverse edit.
    RevertPatch(Change),
    /// Runs one of the profile's further actions.
    Do(Do),
    /// Stores the controller's metrics in `saved.metrics`.
    Scrape(Nothing),
    /// Applies a plain object, server-side.
    Apply(ObjectWrite),
    /// Patches a plain object.
    Patch(ObjectWrite),
    /// Deletes a plain object, without waiting.
    Remove(ObjectWrite),
    /// Waits until the condition holds and the lane is quiet.
    Until(Condition),
    /// Waits for the condition; a state that came and went will do.
    Sees(Condition),
    /// The condition holds until nothing moves any more.
    Stays(Stays),
    /// The condition holds once the controller has seen the spec.
    Expect(Condition),
    /// The rule or condition holds from here on.
    Always(Invariant),
    /// Stores values in `saved`.
    Remember(BTreeMap<String, Expression<scope::Lane>>),
    /// Sets how the kubelet moves pods.
    Kubelet(Kubelet),
    /// Keeps units from getting ready.
    KeepUnready(Keep),
    /// Keeps units from going.
    KeepTerminating(Keep),
    /// Ends all keeping.
    Release(Nothing),
    /// Breaks live units.
    Break(Break),
    /// Refuses matching writes.
    Refuse(Refuse),
    /// Carries out a write, and loses its reply.
    LoseReply(LoseReply),
    /// Holds matching writes.
    Hold(Hold),
    /// Stops the controller dead at a write.
    Crash(Crash),
    /// Ends `refuse`, `loseReply` and `hold`.
    Heal(Nothing),
    /// Stops the controller.
    Stop(Stop),
    /// Starts the controller again.
    Restart(Restart),
    /// Delays a watch's events.
    LagWatch(Lag),
    /// Withholds a watch's events.
    FreezeWatch(Watched),
    /// Cuts a watch.
    DropWatch(Watched),
    /// Cuts a watch, and answers 410 until the controller lists again.
    ExpireWatch(Watched),
    /// Ends every lag and freeze.
    HealWatches(Nothing),
}

impl From<Spelling> for Step {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Create(change) => Self::Act(Action::Create, change),
            Spelling::Update(change) => Self::Act(Action::Update, change),
            Spelling::Scale(change) => Self::Act(Action::Scale, change),
            Spelling::Partition(change) => Self::Act(Action::Partition, change),
            Spelling::Pause(change) => Self::Act(Action::Pause, change),
            Spelling::Resume(change) => Self::Act(Action::Resume, change),
            Spelling::Withdraw(change) => Self::Act(Action::Withdraw, change),
            Spelling::Touch(change) => Self::Act(Action::Touch, change),
            Spelling::Delete(change) => Self::Act(Action::Delete, change),
            Spelling::Mode(change) => Self::Act(Action::Mode, change),
            Spelling::Edit(change) => Self::Act(Action::Edit, change),
            Spelling::Track(change) => Self::Act(Action::Track, change),
            Spelling::WithdrawPatch(change) => Self::Act(Action::WithdrawPatch, change),
            Spelling::RevertPatch(change) => Self::Act(Action::RevertPatch, change),
            Spelling::Do(action) => Self::Do(action),
            Spelling::Scrape(Nothing {}) => Self::Scrape,
            Spelling::Apply(write) => Self::Write(Write::Apply(write)),
            Spelling::Patch(write) => Self::Write(Write::Patch(write)),
            Spelling::Remove(write) => Self::Write(Write::Remove(write)),
            Spelling::Until(condition) => Self::Until(condition),
            Spelling::Sees(condition) => Self::Sees(condition),
            Spelling::Stays(stays) => Self::Stays(stays),
            Spelling::Expect(condition) => Self::Expect(condition),
            Spelling::Always(invariant) => Self::Always(invariant),
            Spelling::Remember(values) => Self::Remember(values),
            Spelling::Kubelet(kubelet) => Self::Kubelet(kubelet),
            Spelling::KeepUnready(keep) => Self::KeepUnready(keep),
            Spelling::KeepTerminating(keep) => Self::KeepTerminating(keep),
            Spelling::Release(Nothing {}) => Self::Release,
            Spelling::Break(breakage) => Self::Break(breakage),
            Spelling::Refuse(fault) => Self::Refuse(fault),
            Spelling::LoseReply(fault) => Self::LoseReply(fault),
            Spelling::Hold(fault) => Self::Hold(fault),
            Spelling::Crash(fault) => Self::Crash(fault),
            Spelling::Heal(Nothing {}) => Self::Heal,
            Spelling::Stop(stop) => Self::Stop(stop.signal),
            Spelling::Restart(restart) => Self::Restart(restart.mode),
            Spelling::LagWatch(lag) => Self::LagWatch(lag),
            Spelling::FreezeWatch(watched) => Self::FreezeWatch(watched),
            Spelling::DropWatch(watched) => Self::DropWatch(watched),
            Spelling::ExpireWatch(watched) => Self::ExpireWatch(watched),
            Spelling::HealWatches(Nothing {}) => Self::HealWatches,
        }
    }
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
            Self::Do(action) => action.on.iter().collect(),
            Self::Write(write) => write
                .details()
                .object
                .iter()
                .flat_map(|o| o.0.expressions())
                .collect(),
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Restart {
    mode: Option<String>,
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Stop {
    #[serde(default)]
    signal: Signal,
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
