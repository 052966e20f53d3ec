//! Plays a scenario's steps in turn.

use serde_json::Map;

use super::wait::Goal;
use super::{Lane, Stop};
use crate::history::Event;
use crate::nodes::Move;
use crate::spec::{Disruption, Step};

impl Lane<'_> {
    pub(super) async fn play(&mut self) -> Result<(), Stop> {
        self.prepare().await?;
        let (scenario, disruptions) = (self.scenario, self.scenario.disruptions());
        let mut postponed = Vec::new();
        for index in 0..=scenario.steps.len() {
            self.step = index;
            self.journal.record(Event::Step(index))?;
            self.stage.pace.note_progress();
            if let Some(step) = scenario.steps.get(index) {
                self.take(step).await?;
            }
            for (position, due) in disruptions
                .iter()
                .enumerate()
                .filter(|(_, (step, _))| *step == index)
            {
                // The process then stays until just before its next start.
                if self.rollout.must_fence(scenario, &disruptions[position..]) {
                    self.fence().await?;
                    postponed.push(due);
                } else if postponed.is_empty() || matches!(due.1, Disruption::Start(_)) {
                    for due in postponed.drain(..).chain([due]) {
                        self.join(due).await?;
                    }
                } else {
                    // The wave takes its disruptions in order.
                    postponed.push(due);
                }
            }
        }
        self.wait(Goal::End).await
    }

    /// Saves the lines of the controller's metrics that name this lane.
    async fn scrape(&mut self) -> Result<(), Stop> {
        self.wait(Goal::Rest).await?;
        let Some(metrics) = &self.stage.metrics else {
            let problem =
                "the controller's container has no port named `metrics`; add one to its Deployment";
            return Err(Stop::Other(problem.to_owned()));
        };
        let text = metrics
            .scrape(&self.stage.tenant.api)
            .await
            .map_err(Stop::Other)?;
        let lines = text
            .lines()
            .filter(|line| line.contains(&self.name))
            .collect();
        Ok(self.journal.record(Event::Saved(Map::from_iter([(
            "metrics".to_owned(),
            lines,
        )])))?)
    }

    async fn take(&mut self, step: &Step) -> Result<(), Stop> {
        let index = self.step;
        match step {
            Step::Act(action, change) => return self.act(*action, change).await,
            Step::Do(step) => return self.run_action(step).await,
            Step::Foreign(step) => return self.set_foreign(*step).await,
            Step::Scrape => return self.scrape().await,
            Step::Write(write) => return self.write_object(write).await,
            Step::Break(breakage) => return self.break_units(breakage).await,
            Step::Until(condition) => {
                self.wait(Goal::Holds(condition)).await?;
                // A crash that came later would have no restart to follow it.
                if step.awaits_crash() && !self.journal.world.crashed && !self.is_down {
                    return Err(Stop::Recorded);
                }
            }
            Step::Sees(_) => return self.wait(Goal::Seen).await,
            Step::Expect(_) => return self.wait(Goal::Rest).await,
            Step::Stays(stays) => {
                return self.wait(Goal::Still(stays.span.map(|span| span.0))).await;
            }
            Step::Remember(expressions) => {
                self.wait(Goal::Rest).await?;
                let mut values = Map::new();
                for (name, expression) in expressions {
                    values.insert(
                        name.clone(),
                        self.journal.world.evaluate(|cel| cel.value(expression))?,
                    );
                }
                self.journal.record(Event::Saved(values))?;
            }
            Step::Kubelet(kubelet) => self.journal.nodes.kubelet = *kubelet,
            Step::KeepUnready(keep) => self.journal.nodes.keep(index, Move::Ready, keep.clone()),
            Step::KeepTerminating(keep) => {
                self.journal
                    .nodes
                    .keep(index, Move::FinishDeletion, keep.clone());
            }
            Step::Release => self.journal.nodes.release(),
            Step::Refuse(_) | Step::LoseReply(_) | Step::Hold(_) | Step::Crash(_) => {
                self.arm(step).await;
            }
            Step::Heal => self.heal()?,
            // The checker sees to the first, and the wave to the rest.
            Step::Always(_)
            | Step::Stop(_)
            | Step::Restart(_)
            | Step::LagWatch(_)
            | Step::FreezeWatch(_)
            | Step::DropWatch(_)
            | Step::ExpireWatch(_)
            | Step::HealWatches => {}
        }
        Ok(())
    }
}
