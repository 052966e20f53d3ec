//! Turns a scenario's faults into the proxy's terms, and takes part in the wave's disruptions.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::wait::Goal;
use super::{Arrival, Lane, Stop};
use crate::history::Event;
use crate::proxy::{BodyTest, Fault, FaultEffect, Pattern, WatchTarget};
use crate::spec::{Answer, Disruption, Evaluator, Fact, Moment, Step, Verb, WriteMatcher};

/// Far shorter than any real timeout, and far longer than a watch takes to show the write.
const REPLY_TIMEOUT: Duration = Duration::from_millis(500);

impl Lane<'_> {
    pub(super) async fn arm(&mut self, step: &Step) {
        let (effect, skip, times) = match step {
            Step::Refuse(fault) => (
                FaultEffect::Refuse(fault.code.0),
                fault.skip,
                fault.times.map(Into::into),
            ),
            Step::LoseReply(fault) => (
                FaultEffect::LoseReply(fault.after.map_or(REPLY_TIMEOUT, |span| span.0)),
                fault.skip,
                Some(1),
            ),
            Step::Crash(fault) => (FaultEffect::Crash(fault.when), fault.skip, Some(1)),
            Step::Hold(fault) => (
                FaultEffect::Hold(fault.when),
                fault.skip,
                (fault.when == Moment::After).then_some(1),
            ),
            _ => return,
        };
        if matches!(effect, FaultEffect::Hold(_)) && self.hold.is_none() {
            self.hold = self.stage.holds.acquire().await.ok();
        }
        let patterns = self.patterns(step.aim().unwrap_or_default());
        self.gate.arm(Fault {
            step: self.step,
            patterns,
            effect,
            skip,
            times,
        });
    }

    pub(super) fn heal(&mut self) -> Result<(), Stop> {
        self.journal.drain()?;
        self.gate.heal();
        self.hold = None;
        // A write may have been held since the drain; its mark must come before the release's.
        self.journal.drain()?;
        if self.journal.world.held {
            self.journal.record(Event::Released)?;
        }
        Ok(())
    }

    fn patterns(&self, name: &str) -> Vec<Pattern> {
        if let Some(matchers) = self.scenario.writes.get(name).or(self
            .rollout
            .profile
            .writes
            .get(name))
        {
            return matchers.iter().map(pattern).collect();
        }
        let plain = |verbs: &[Verb], resource: &str| Pattern {
            verbs: verbs.to_vec(),
            resource: Some(resource.to_owned()),
            ..Pattern::default()
        };
        let status = format!(
            "{}/status",
            self.stage
                .recorder
                .resource(&self.rollout.kind_in_cluster())
                .plural
        );
        match name {
            "creates-unit" => vec![plain(&[Verb::Create], "pods")],
            "deletes-unit" => vec![
                plain(&[Verb::Delete], "pods"),
                plain(&[Verb::Create], "pods/eviction"),
            ],
            "moves-unit" => ["creates-unit", "deletes-unit"]
                .into_iter()
                .flat_map(|name| self.patterns(name))
                .collect(),
            "brings-up" => self.patterns("creates-unit"),
            "takes-down" => self.patterns("deletes-unit"),
            "records-revision" => vec![plain(&[Verb::Create], "controllerrevisions")],
            "writes-status" => vec![plain(&[], &status)],
            "says-done" => {
                let says_done = |pattern| Pattern {
                    test: Some(self.says_done()),
                    ..pattern
                };
                self.patterns("writes-status")
                    .into_iter()
                    .map(says_done)
                    .collect()
            }
            _ => vec![Pattern::default()],
        }
    }

    /// Whether a write turns the workload's status into a claim of done.
    fn says_done(&self) -> BodyTest {
        let (rollout, intent) = (Arc::clone(self.rollout), Arc::clone(&self.intent));
        Arc::new(move |object: &Value, old: &Value| {
            let claims_done = |workload: &Value| {
                let facts = |fact: Fact<'_>| {
                    match fact {
                    Fact::Variable("workload") => Ok(Answer::Borrowed(workload)),
                    Fact::Variable(_) => Ok(Answer::Owned(json!(*intent.lock()))),
                    _ => Err("the status reads other objects, so the profile must define `says-done` in `writes`".to_owned()),
                }
                };
                let (mut cel, status) = (Evaluator::new(&facts), &rollout.profile.status);
                Ok(cel.holds(&status.observed)? && cel.holds(&status.done)?)
            };
            let turns = claims_done(object).and_then(|now| Ok(now && !claims_done(old)?));
            turns.map_err(|error: crate::spec::EvalError| error.to_string())
        })
    }

    /// Waits for the rest of the wave, and then for the disruption to be made.
    pub(super) async fn join(
        &mut self,
        (step, disruption): &(usize, Disruption),
    ) -> Result<(), Stop> {
        let target = self.watch_target(disruption.watch());
        if matches!(disruption, Disruption::Lag(..) | Disruption::Freeze(_)) {
            self.gate.expect_watch_fault(*step, target.clone());
        }
        // The marks below must sort before whatever the disruption leads to.
        self.journal.drain()?;
        let (reply, done) = oneshot::channel();
        let _ = self.link.arrivals.send(Arrival {
            target: target.clone(),
            reply,
        });
        let took_effect = done
            .await
            .map_err(|_| Stop::Other("the run ended".into()))?;
        match disruption {
            Disruption::Stop(_) => {
                self.gate.reopen();
                self.note_stop().await?;
            }
            Disruption::Start(_) => {
                self.is_down = false;
                self.journal.record(Event::ControllerStarted)?;
            }
            Disruption::Lag(..) => {}
            Disruption::Freeze(watch) => self.frozen.push(watch.clone()),
            Disruption::HealWatches => {
                self.gate.forget_watch_faults(&target);
                self.frozen.clear();
            }
            Disruption::Drop(watch) | Disruption::Expire(watch) => {
                self.gate.forget_watch_faults(&target);
                self.frozen.retain(|frozen| frozen != watch);
                if took_effect {
                    self.journal.record(Event::Fired(*step))?;
                }
            }
        }
        self.journal.stir(Instant::now(), true);
        Ok(())
    }

    /// Stops the controller for this lane alone, and leaves its process to serve its webhooks.
    pub(super) async fn fence(&mut self) -> Result<(), Stop> {
        self.gate.fence();
        while self.gate.has_requests_in_flight() {
            self.journal
                .listen(Instant::now() + self.stage.pace.window())
                .await?;
        }
        self.note_stop().await
    }

    async fn note_stop(&mut self) -> Result<(), Stop> {
        // A fenced lane has caught up already.
        if !(self.is_down && self.rollout.reads_through_controller(self.scenario)) {
            self.catch_up(&self.kinds_for(Goal::Rest)).await?;
        }
        if !std::mem::replace(&mut self.is_down, true) {
            self.journal.record(Event::ControllerStopped)?;
        }
        Ok(())
    }

    fn watch_target(&self, name: Option<&str>) -> WatchTarget {
        let name = name.map(|name| self.rollout.watched(name));
        let mut kinds = self.kinds.iter().chain([&self.rollout.workload_kind]);
        let kind = kinds.find(|kind| Some(kind.kind.as_str()) == name);
        kind.map_or(WatchTarget::All, |kind| {
            WatchTarget::Resource(self.stage.recorder.resource(kind).plural.clone())
        })
    }
}

fn pattern(matcher: &WriteMatcher) -> Pattern {
    let test = matcher.when.clone().map(|condition| -> BodyTest {
        Arc::new(move |object: &Value, old: &Value| {
            let facts = |fact: Fact<'_>| {
                Ok(Answer::Borrowed(if matches!(fact, Fact::Variable("old")) {
                    old
                } else {
                    object
                }))
            };
            Evaluator::new(&facts)
                .holds(&condition)
                .map_err(|error| error.to_string())
        })
    });
    Pattern {
        verbs: matcher.verbs.clone(),
        resource: matcher.resource.clone(),
        test,
        children: matcher.children,
    }
}
