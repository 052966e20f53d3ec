//! Steps as a file spells them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::expression::{Condition, Expression, scope};
use super::intent::{Action, Change};
use super::ownership::Foreign;
use super::rule::Invariant;
use super::step::{
    Break, Crash, Do, Hold, Keep, Kubelet, Lag, LoseReply, PREVIOUS, Refuse, Signal, Stays, Step,
    Watched,
};
use super::writes::{ObjectWrite, Write};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Step")]
pub enum Spelling {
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
    /// Stores a pool's settings, and rolls nothing out.
    Store(Change),
    /// Stores them, and rolls out all that is stored.
    Roll(Change),
    /// Cancels a pool's rollout.
    Cancel(Change),
    /// Another manager sets a field.
    Foreign(Foreign),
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
    /// Starts the release that `--upgrade-from` names, until the next `restart`.
    RestartPrevious(Nothing),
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
            Spelling::Store(change) => Self::Act(Action::Store, change),
            Spelling::Roll(change) => Self::Act(Action::Roll, change),
            Spelling::Cancel(change) => Self::Act(Action::Cancel, change),
            Spelling::Foreign(foreign) => Self::Foreign(foreign),
            Spelling::RestartPrevious(Nothing {}) => Self::Restart(Some(PREVIOUS.to_owned())),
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

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Nothing {}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Restart {
    mode: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    #[serde(default)]
    signal: Signal,
}
