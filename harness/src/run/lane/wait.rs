//! Waiting: for quiet, for the kubelet's next move, and for a step's goal.

use std::time::Duration;

use tokio::time::Instant;

use super::{Lane, Stop};
use crate::check::has_seen;
use crate::history::Event;
use crate::spec::{Condition, Kind, Pace};

/// How many quiet windows to allow a controller whose status does not show the last change yet.
pub const UNANSWERED_WINDOWS: u32 = 10;
/// After this many with its units still, a lane counts as quiet even if other writes go on.
const RESTLESS_WINDOWS: u32 = 30;

#[derive(Clone, Copy)]
pub enum Goal<'a> {
    Holds(&'a Condition),
    /// The checker has seen the step's condition hold.
    Seen,
    /// The controller has seen the spec, and the kubelet makes no move.
    Rest,
    /// Quiet, as the scenario's last act.
    End,
    /// The controller has seen the spec, the kubelet has no move left, and no unit has changed
    /// for this long.
    Still(Option<Duration>),
}

#[derive(PartialEq)]
enum Calm {
    Busy {
        until: Instant,
    },
    Quiet,
    /// Its units are still, but the controller writes on.
    Restless,
}

impl Lane<'_> {
    pub(super) async fn wait(&mut self, goal: Goal<'_>) -> Result<(), Stop> {
        let mut clock = self.clock(goal);
        loop {
            self.poll_status(false).await?;
            self.journal.drain()?;
            if self.journal.is_aborted {
                return Err(Stop::Recorded);
            }
            self.note_progress(&mut clock);
            self.allow_for_nodes(&mut clock)?;
            let expiry = self.expiry(&clock);
            if expiry <= Instant::now() && self.expire(goal, &clock).await? {
                return Ok(());
            }
            let chores = self.journal.nodes.chores();
            if !chores.is_empty() {
                self.run_nodes(chores).await?;
                continue;
            }
            let calm = self.calm()?;
            if let Calm::Busy { until } = calm {
                self.journal.listen(until.min(expiry)).await?;
                continue;
            }
            if self.can_answer() {
                self.journal.mark_quiet()?;
            }
            let is_met = self.is_met(goal)?;
            let is_content =
                matches!(goal, Goal::Rest) || (is_met && !matches!(goal, Goal::Still(_)));
            let moves = if is_content || self.awaits_service() {
                Vec::new()
            } else {
                self.journal.nodes.moves(1)
            };
            if !moves.is_empty() {
                self.run_nodes(moves).await?;
            } else if !is_met || (!is_content && self.awaits_service()) {
                self.journal
                    .listen(expiry.min(Instant::now() + self.stage.pace.window() * 2))
                    .await?;
            } else if self.confirm(goal, calm == Calm::Restless).await? {
                return Ok(self.journal.record(Event::Reached)?);
            }
        }
    }

    /// Whether the controller has yet to put a unit that is ready into service. Another move now
    /// could make two available at once, and so pass over the state that the step waits for.
    fn awaits_service(&self) -> bool {
        let patience = self.stage.pace.timing.deadline.0 / 2;
        self.rollout.profile.units.available.is_some()
            && self.journal.nodes.kubelet.pace == Pace::Patient
            && self.can_answer()
            && self.journal.last_unit_change.elapsed() < patience
            && self.journal.world.units.any_out_of_service()
    }

    /// Whether nothing of ours keeps the controller from seeing and writing.
    fn can_answer(&self) -> bool {
        let world = &self.journal.world;
        !self.is_down && !world.crashed && !world.held && self.frozen.is_empty()
    }

    /// How long the controller may take to notice a change that it does not watch.
    pub(super) fn poll(&self) -> Duration {
        self.stage
            .pace
            .timing
            .poll
            .map_or(Duration::ZERO, |poll| poll.0)
    }

    pub(super) fn owes_answer(&self) -> bool {
        self.can_answer() && self.journal.world.intent().exists
    }

    fn calm(&self) -> Result<Calm, Stop> {
        let (journal, window, now) = (&self.journal, self.stage.pace.window(), Instant::now());
        let busy = Calm::Busy {
            until: now + window / 2,
        };
        if journal.nodes.awaited().is_some() {
            return Ok(Calm::Busy {
                until: now + window * UNANSWERED_WINDOWS,
            });
        } else if !journal.nodes.are_settled()
            || (self.frozen.is_empty() && self.gate.has_undelivered_events())
        {
            return Ok(busy);
        }
        let mut until = journal.last_change + window;
        if until <= now
            && self.owes_answer()
            && !(journal.world.untruths().is_empty() && journal.world.has_seen_spec()?)
        {
            until = journal.last_change + window * UNANSWERED_WINDOWS;
        }
        // Nothing may keep the kubelet waiting until the deadline.
        let patience = self.stage.pace.timing.deadline.0 / 2 + window * UNANSWERED_WINDOWS;
        Ok(match (until <= now, self.gate.has_requests_in_flight()) {
            (true, false) => Calm::Quiet,
            _ if journal.last_unit_change + patience.min(window * RESTLESS_WINDOWS) <= now => {
                Calm::Restless
            }
            (true, true) => busy,
            (false, _) => Calm::Busy { until },
        })
    }

    fn is_met(&self, goal: Goal<'_>) -> Result<bool, Stop> {
        let (world, history) = (&self.journal.world, &self.journal.history);
        Ok(match goal {
            Goal::Holds(condition) => world.evaluate(|cel| cel.holds(condition))?,
            Goal::Seen => has_seen(
                self.scenario,
                self.rollout,
                &history.header,
                &history.entries,
                self.step,
            ),
            Goal::Rest => !self.owes_answer() || world.has_seen_spec()?,
            Goal::End => true,
            Goal::Still(span) => {
                let span = span.unwrap_or(self.stage.pace.window() * UNANSWERED_WINDOWS);
                self.journal.last_unit_change.elapsed() >= span + self.poll()
                    && (world.status.observed || !self.owes_answer())
            }
        })
    }

    /// Watches on different kinds run at different speeds, so the goal counts only if it is still
    /// met once they have all caught up, and that brought nothing new.
    async fn confirm(&mut self, goal: Goal<'_>, is_restless: bool) -> Result<bool, Stop> {
        let (changes, watermark) = (self.journal.changes, self.journal.watermark);
        self.poll_status(true).await?;
        let mut kinds = self.kinds_for(goal);
        if let Goal::Holds(_) = goal {
            // A state that has been is enough here, and a busy watch has long since shown it whole.
            kinds.retain(|kind| !self.stage.recorder.has_passed(kind, watermark));
        }
        self.catch_up(&kinds).await?;
        Ok((is_restless || self.journal.changes == changes) && self.is_met(goal)?)
    }

    /// Nodes, claims and Secrets seldom change, and are caught up with only where they are read.
    pub(super) fn kinds_for(&self, goal: Goal<'_>) -> Vec<Kind> {
        let reads = |kind: &Kind| {
            let mut expressions = self.scenario.expressions();
            expressions.any(|e| e.reads("leftovers") || e.kinds().any(|read| read == kind.kind))
        };
        let mut kinds = self.kinds.clone();
        kinds.retain(|kind| match kind.kind.as_str() {
            // What a Secret holds must be known before the log is written.
            "Secret" if matches!(goal, Goal::End) => true,
            "Node" if self.rollout.profile.rolls_nodes() => true,
            "Node" | "PersistentVolumeClaim" | "Secret" => reads(kind),
            _ => true,
        });
        kinds
    }

    pub(super) async fn catch_up(&mut self, kinds: &[Kind]) -> Result<(), Stop> {
        let (stage, name) = (self.stage, &self.name);
        let each = kinds
            .iter()
            .map(|kind| stage.pace.timed(stage.recorder.catch_up(name, kind)));
        futures::future::try_join_all(each).await?;
        Ok(self.journal.drain()?)
    }
}
