//! A lane's commands: those of its actions, and the one that reads a workload outside the cluster.

use serde_json::{Value, json};
use tokio::time::Instant;

use super::{Lane, Stop};
use crate::history::{Actor, Event, Request};
use crate::run::command::{Answer, Invocation, interval};
use crate::spec::{Action, Command, Deed, Intent, Verb};

impl Lane<'_> {
    /// Beside what is `given`, it sees the controller's `ports`, and the workload that is `wanted`.
    pub(super) fn invocation(
        &self,
        command: &Command,
        intent: &Intent,
        given: &Value,
    ) -> Result<Invocation, Stop> {
        let (world, mut given) = (&self.journal.world, given.clone());
        given["ports"] = self.stage.ports.clone();
        let mut wanted =
            world.evaluate_for(intent, &given, |cel| self.rollout.workload.render(cel))?;
        super::actions::drop_nulls(&mut wanted, false);
        given["wanted"] = wanted;
        let (line, code) = (
            (&command.program, &command.args[..]),
            command.refusal_code.map(Into::into),
        );
        Ok(world.evaluate_for(intent, &given, |cel| Invocation::new(line, code, cel))?)
    }

    /// It goes on record as a request, which is refused with 403.
    pub(super) async fn run_command(&self, invocation: &Invocation) -> Result<Request, Stop> {
        let kubeconfig = self.stage.kubeconfig().map_err(Stop::Other)?;
        let answer = invocation
            .run(Some(kubeconfig), self.stage.pace.timing.start.0)
            .await;
        let request = Request::new(
            Actor::Scenario,
            Verb::Create,
            "command".into(),
            invocation.program.clone(),
        );
        Ok(match answer.map_err(Stop::Failed)? {
            Answer::Printed(_) => request.answered(200, &Value::Null),
            Answer::Refused(reason) => request.answered(403, &json!({"message": reason})),
        })
    }

    /// Reads a workload that lives outside the cluster, if that is due or `is_urgent`.
    pub(super) async fn poll_status(&mut self, is_urgent: bool) -> Result<(), Stop> {
        let (rollout, world) = (self.rollout, &self.journal.world);
        let Some(command) = &rollout.profile.status.command else {
            return Ok(());
        };
        if self.is_down
            || !world.intent().exists
            || !(is_urgent || self.last_poll.elapsed() >= interval(command))
        {
            return Ok(());
        }
        let (given, line) = (
            json!({"ports": self.stage.ports}),
            (&command.program, &command.args[..]),
        );
        let invocation = world.evaluate_for(world.intent(), &given, |cel| {
            Invocation::new(line, None, cel)
        })?;
        let kubeconfig = self.stage.kubeconfig().map_err(Stop::Other)?;
        let read =
            invocation.read_workload(rollout, Some(kubeconfig), self.stage.pace.timing.start.0);
        let change = read.await.map_err(Stop::Failed)?;
        if world.workload() != Some(&change.object.tree()) {
            // All that the manager had seen must come before what it says of that.
            self.catch_up(&[rollout.profile.units.kind.kind()]).await?;
            self.journal.record(Event::Change(change))?;
        }
        self.last_poll = Instant::now();
        Ok(())
    }

    /// As far as it can be done: its manager may be down.
    pub(super) async fn delete_outside(&self) {
        let world = &self.journal.world;
        for deed in self.rollout.deeds_for(Action::Delete).iter() {
            if let Deed::Run(command) = deed
                && let Ok(invocation) = self.invocation(command, world.intent(), &json!({}))
            {
                let _ = self.run_command(&invocation).await;
            }
        }
    }
}
