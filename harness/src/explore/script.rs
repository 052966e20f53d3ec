//! Writes the steps of a try.
//!
//! A fault changes nothing that is asked for, so the scenario goes on after it with all its own
//! conditions. After a user's action those no longer apply, and the end state is all that is judged.

use serde_json::{Value, json};

use super::base::Base;
use super::ending;
use super::upset::{Fault, Missed, Upset, UserAction};
use crate::spec::{Action, Intent, Invariant, Moment, Step};

/// Longer than controllers sleep for their caches, and far shorter than a deadline.
const LAG: &str = "500ms";

/// How much of the base a try keeps.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Form {
    Whole,
    /// Its actions up to the upset, with fewer replicas and without these stretches.
    Bare {
        fewer: u32,
        omitted: Vec<usize>,
    },
}

pub struct Script {
    pub steps: Vec<Value>,
    /// The base's own conditions still apply.
    pub keeps_conditions: bool,
    pub requires: Option<&'static str>,
    /// Counted from 1.
    pub action_step: Option<usize>,
}

struct Writer<'a> {
    base: &'a Base,
    stretch: usize,
    form: &'a Form,
    script: Script,
}

pub fn write(base: &Base, stretch: usize, upset: &Upset, form: &Form) -> Option<Script> {
    let changes_intent = match upset {
        Upset::At { action, .. } => action.is_some(),
        Upset::Lag(_) => false,
        Upset::Miss(missed) => *missed != Missed::FirstMoves,
    };
    let keeps_conditions = !changes_intent && *form == Form::Whole;
    let is_resizable =
        !matches!(form, Form::Bare { fewer: 1.., .. }) || base.intent(stretch).batches.is_empty();
    let can_end_early = base.is_free(stretch) && is_resizable;
    if !keeps_conditions && !can_end_early {
        return None;
    }
    let mut writer = Writer {
        base,
        stretch,
        form,
        script: Script {
            steps: Vec::new(),
            keeps_conditions,
            requires: None,
            action_step: None,
        },
    };
    writer.lead_in();
    match upset {
        Upset::At {
            point,
            fault,
            action,
        } => {
            let mut aim = json!({"write": point.aim.name()});
            if point.skip > 0 {
                aim["skip"] = point.skip.into();
            }
            writer.at_point(aim, *fault, *action)?;
        }
        Upset::Lag(watch) => {
            writer.push(json!({"lagWatch": {"of": watch, "by": LAG}}));
            writer.own_steps();
            writer.push(writer.own_wait());
            writer.push(json!({"healWatches": {}}));
            writer.rest();
        }
        Upset::Miss(missed) => writer.unseen(*missed)?,
    }
    let mut script = writer.script;
    let ending = ending::expectation(base, &script.steps);
    script
        .steps
        .extend(ending.map(|all| json!({"expect": all})));
    Some(script)
}

fn until(condition: &str) -> Value {
    json!({"until": condition})
}

impl Writer<'_> {
    fn push(&mut self, step: Value) {
        self.script.steps.push(step);
    }

    /// Copies one of the base's steps, unless it does not apply to this form.
    fn copy(&mut self, index: usize) {
        let mut step = self.base.step(index);
        match (&self.base.scenario.steps[index], self.form) {
            (Step::Always(Invariant::Condition(_)), _) if !self.script.keeps_conditions => return,
            (Step::Act(..), Form::Bare { fewer, .. }) => shrink(&mut step, *fewer),
            _ => {}
        }
        self.push(step);
    }

    /// The stretches before the upset's own.
    fn lead_in(&mut self) {
        let (base, own) = (self.base, &self.base.stretches[self.stretch]);
        let is_plain = |step: &Step| match step {
            Step::Until(condition) => condition.source() == "done",
            step => matches!(step, Step::Act(Action::Create, _)),
        };
        let hurries = *self.form == Form::Whole
            && own.start > 0
            && base.scenario.steps[..own.start].iter().all(is_plain);
        if hurries {
            self.push(json!({"kubelet": {"pace": "eager"}}));
        }
        for (number, stretch) in base.stretches[..self.stretch].iter().enumerate() {
            match self.form {
                Form::Whole => (stretch.start..=stretch.wait).for_each(|index| self.copy(index)),
                Form::Bare { omitted, .. } if omitted.contains(&number) => {}
                Form::Bare { .. } => {
                    (stretch.start..stretch.wait).for_each(|index| self.copy(index));
                    if stretch.start < stretch.wait && base.is_free(number) {
                        self.finish();
                    }
                }
            }
        }
        let sets_pace = matches!(base.scenario.steps[own.start], Step::Kubelet(_));
        if hurries && !sets_pace {
            self.push(json!({"kubelet": {"pace": "patient"}}));
        }
    }

    fn own_steps(&mut self) {
        let own = &self.base.stretches[self.stretch];
        (own.start..own.wait).for_each(|index| self.copy(index));
    }

    /// The condition that ends the upset's stretch when nothing goes wrong.
    fn goal(&self) -> &str {
        match &self.base.scenario.steps[self.base.stretches[self.stretch].wait] {
            Step::Until(condition) if *self.form == Form::Whole => condition.source(),
            _ => "done",
        }
    }

    fn own_wait(&self) -> Value {
        match self.form {
            Form::Whole => self.base.step(self.base.stretches[self.stretch].wait),
            Form::Bare { .. } => until("done"),
        }
    }

    /// The steps after the upset's stretch. A `sees` can't look back past the upset.
    fn rest(&mut self) {
        if *self.form != Form::Whole {
            return;
        }
        let (steps, mut looks_back) = (&self.base.scenario.steps, true);
        for (index, step) in steps.iter().enumerate() {
            if index > self.base.stretches[self.stretch].wait {
                looks_back &= step.condition().is_some();
                if !(looks_back && matches!(step, Step::Sees(_))) {
                    self.copy(index);
                }
            }
        }
    }

    /// Waits for the controller to get done, with nothing of ours in its way.
    fn finish(&mut self) {
        self.release();
        self.push(until("done"));
    }

    fn release(&mut self) {
        let is_keep = |step: &Value| {
            let mut keys = ["keepUnready", "keepTerminating"].into_iter();
            keys.any(|key| step.get(key).is_some())
        };
        let steps = self.script.steps.iter().rev();
        let mut since_release = steps.take_while(|step| step.get("release").is_none());
        if since_release.any(is_keep) {
            self.push(json!({"release": {}}));
        }
    }

    fn at_point(&mut self, mut aim: Value, fault: Fault, action: Option<UserAction>) -> Option<()> {
        // The wait for the fault also ends where the stretch would, in case this run has no such write.
        let (name, trigger) = match fault {
            Fault::Crash(when) => {
                aim["when"] = json!(if when == Moment::Before {
                    "before"
                } else {
                    "after"
                });
                ("crash", Some(("crashed", "restart")))
            }
            Fault::Hold => ("hold", Some(("held", "heal"))),
            Fault::Refuse(code) => {
                (aim["code"], aim["times"]) = (code.into(), 1.into());
                ("refuse", None)
            }
            Fault::LoseReply => ("loseReply", None),
        };
        self.push(json!({name: aim}));
        self.own_steps();
        if let Some((sign, cure)) = trigger {
            let either = match self.goal() {
                goal if goal.contains('?') => format!("{sign} || ({goal})"),
                goal => format!("{sign} || {goal}"),
            };
            self.push(until(&either));
            if let Some(action) = action {
                return self.act(action, json!({cure: {}}));
            }
            self.push(json!({cure: {}}));
        }
        self.push(self.own_wait());
        self.rest();
        Some(())
    }

    fn intent(&self) -> Intent {
        let mut intent = self.base.intent(self.stretch);
        if let Form::Bare { fewer, .. } = self.form {
            intent.replicas = intent.replicas.saturating_sub(*fewer).max(1);
        }
        intent
    }

    /// The step for an action, where what it asks for is sure to be carried out.
    fn step_for(&mut self, action: UserAction) -> Option<Value> {
        let intent = self.intent();
        let (replicas, has_components) = (intent.replicas, !intent.components.is_empty());
        let is_planned = has_components || !intent.batches.is_empty();
        let is_update = matches!(action, UserAction::Withdraw | UserAction::UpdateAgain);
        if is_update && !intent.concurrent {
            self.script.requires = Some("rolling-update");
        }
        let (name, mut keys) = match action {
            UserAction::DeleteUnit => return Some(json!({"break": {"how": "deleted"}})),
            UserAction::Withdraw if intent.concurrent => {
                let patch = intent.patches.iter().rfind(|(_, one)| !one.withdrawn)?.0;
                ("withdrawPatch", json!({"patch": patch}))
            }
            UserAction::UpdateAgain | UserAction::MovePartition if intent.concurrent => {
                return None;
            }
            UserAction::ScaleUp | UserAction::ScaleDown | UserAction::MovePartition
                if is_planned =>
            {
                return None;
            }
            // Components may be created in any order, so none is promised until they all exist.
            UserAction::UpdateAgain if has_components && intent.earlier.is_empty() => return None,
            UserAction::Withdraw => ("withdraw", json!({})),
            UserAction::UpdateAgain => {
                ("update", json!({"version": ending::new_version(self.base)}))
            }
            UserAction::Pause => ("pause", json!({})),
            UserAction::ScaleUp => ("scale", json!({"replicas": replicas + 1})),
            UserAction::ScaleDown if replicas > 1 => ("scale", json!({"replicas": replicas - 1})),
            UserAction::MovePartition if intent.partition > 0 => {
                ("partition", json!({"partition": 0}))
            }
            UserAction::MovePartition if replicas > 1 && !intent.earlier.is_empty() => {
                ("partition", json!({"partition": replicas - 1}))
            }
            UserAction::ScaleDown | UserAction::MovePartition => return None,
        };
        keys["mayBeDenied"] = true.into();
        Some(json!({name: keys}))
    }

    /// `cure` lets the controller go on.
    fn act(&mut self, action: UserAction, cure: Value) -> Option<()> {
        let step = self.step_for(action)?;
        self.push(step);
        self.script.action_step = Some(self.script.steps.len());
        self.push(cure);
        self.release();
        match action {
            UserAction::Pause => {
                self.push(until("status.observed"));
                self.push(json!({"resume": {}}));
            }
            UserAction::Withdraw if !self.intent().concurrent => {
                self.push(until("status.observed"));
                self.push(json!({"remember": {ending::RESTARTS: "takenDown(spec.version)"}}));
            }
            UserAction::MovePartition if self.intent().partition == 0 => {
                self.push(until("done"));
                self.push(json!({"partition": {"partition": 0}}));
            }
            _ => {}
        }
        self.finish();
        Some(())
    }

    fn unseen(&mut self, missed: Missed) -> Option<()> {
        let watch = missed.watch(self.base);
        let [freeze, expire] =
            ["freezeWatch", "expireWatch"].map(|name| json!({name: {"of": watch}}));
        let replicas = self.intent().replicas;
        let scale_back = json!({"scale": {"replicas": replicas}});
        let (coming, going) = match missed {
            Missed::FirstMoves if self.base.stretches[self.stretch].ends_done => {
                self.push(freeze);
                self.own_steps();
                self.push(json!({"stays": {"that": true}}));
                self.push(expire);
                self.push(self.own_wait());
                self.rest();
                return Some(());
            }
            Missed::FirstMoves => return None,
            Missed::TerminatingUnit => (
                self.step_for(UserAction::DeleteUnit)?,
                vec![until("terminating() == 0")],
            ),
            Missed::UnreadyUnit => (
                json!({"break": {"how": "unready"}}),
                vec![
                    json!({"release": {}}),
                    until("available() == spec.replicas"),
                ],
            ),
            Missed::Update => (
                self.step_for(UserAction::UpdateAgain)?,
                vec![json!({"withdraw": {}})],
            ),
            Missed::ScaleUp => (self.step_for(UserAction::ScaleUp)?, vec![scale_back]),
            Missed::ScaleDown => (self.step_for(UserAction::ScaleDown)?, vec![scale_back]),
        };
        self.own_steps();
        self.finish();
        self.push(freeze);
        self.push(coming);
        self.script.action_step = Some(self.script.steps.len());
        self.script.steps.extend(going);
        self.push(expire);
        // A status that has stood still all the while would say done before the watch is back.
        self.push(json!({"touch": {}}));
        self.finish();
        Some(())
    }
}

/// Takes replicas off an action, and leaves at least one.
fn shrink(step: &mut Value, fewer: u32) {
    match step {
        Value::Object(fields) => {
            for (key, value) in fields {
                match value.as_u64() {
                    Some(count @ 1..) if key == "replicas" => {
                        *value = count.saturating_sub(fewer.into()).max(1).into();
                    }
                    _ => shrink(value, fewer),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| shrink(item, fewer)),
        _ => {}
    }
}
