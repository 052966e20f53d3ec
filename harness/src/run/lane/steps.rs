//! Plays a scenario's steps in turn.

use serde_json::Map;

use super::wait::Goal;
use super::{Lane, Stop};
use crate::history::Event;
use crate::nodes::Move;
use crate::spec::{Disruption, Step};

/// A lane's part in a disruption, which is given by its position among the scenario's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Turn {
    Fence,
    Join(usize),
}

/// Each turn in order, with the index of the step that it follows.
///
/// A fenced stop leaves the process until just before its next start. The wave takes its
/// disruptions in order, so those in between wait as well.
fn turns(
    disruptions: &[(usize, Disruption)],
    must_fence: impl Fn(usize) -> bool,
) -> Vec<(usize, Turn)> {
    let (mut turns, mut joined, mut is_fenced) = (Vec::new(), 0, false);
    for (position, (step, disruption)) in disruptions.iter().enumerate() {
        if must_fence(position) {
            turns.push((*step, Turn::Fence));
            is_fenced = true;
        } else if !is_fenced || matches!(disruption, Disruption::Start(_)) {
            turns.extend((joined..=position).map(|due| (*step, Turn::Join(due))));
            (joined, is_fenced) = (position + 1, false);
        }
    }
    turns
}

impl Lane<'_> {
    pub(super) async fn play(&mut self) -> Result<(), Stop> {
        self.prepare().await?;
        let (scenario, disruptions) = (self.scenario, self.scenario.disruptions());
        let turns = turns(&disruptions, |position| {
            self.rollout.must_fence(scenario, &disruptions[position..])
        });
        for index in 0..=scenario.steps.len() {
            self.step = index;
            self.journal.record(Event::Step(index))?;
            self.stage.pace.note_progress();
            if let Some(step) = scenario.steps.get(index) {
                self.take(step).await?;
            }
            for &(after, turn) in &turns {
                match turn {
                    _ if after != index => {}
                    Turn::Fence => self.fence().await?,
                    Turn::Join(position) => self.join(&disruptions[position]).await?,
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

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::Turn::{Fence, Join};
    use super::*;
    use crate::spec::Signal;

    #[rstest]
    #[case::no_fence(&[], &[(1, Join(0)), (2, Join(1)), (3, Join(2)), (4, Join(3)), (5, Join(4)), (5, Join(5))])]
    #[case::a_watch_fault_waits_behind_a_fenced_stop(
        &[0],
        &[(1, Fence), (3, Join(0)), (3, Join(1)), (3, Join(2)), (4, Join(3)), (5, Join(4)), (5, Join(5))]
    )]
    #[case::a_fenced_restart(
        &[4],
        &[(1, Join(0)), (2, Join(1)), (3, Join(2)), (4, Join(3)), (5, Fence), (5, Join(4)), (5, Join(5))]
    )]
    fn disruptions_are_joined_once_and_in_order(
        #[case] fenced: &[usize],
        #[case] expected: &[(usize, Turn)],
    ) {
        let disruptions = [
            (1, Disruption::Stop(Signal::Term)),
            (2, Disruption::Freeze("units".to_owned())),
            (3, Disruption::Start(None)),
            (4, Disruption::HealWatches),
            (5, Disruption::Stop(Signal::Kill)),
            (5, Disruption::Start(None)),
        ];
        assert_eq!(
            turns(&disruptions, |position| fenced.contains(&position)),
            expected
        );
    }
}
