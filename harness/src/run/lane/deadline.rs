//! When a lane that gets no further has waited long enough, and whose fault that is.

use std::collections::HashSet;
use std::time::Duration;

use tokio::time::Instant;

use super::backoff::Backoff;
use super::journal::millis;
use super::wait::{Goal, UNANSWERED_WINDOWS};
use super::{Lane, Stop};
use crate::history::Event;

/// After this many deadlines in one step, reaching new states no longer counts as progress.
const MOST_DEADLINES: u32 = 60;
const MOST_STALLED_DEADLINES: u32 = 6;
/// How long real nodes may leave all of a lane's pods as they are, while they have work on one.
const NODE_PATIENCE: Duration = Duration::from_mins(2);
/// Stands for the refusals that the proxy could not count.
const UNSEEN_REFUSALS: u32 = 12;

/// Counts time without progress.
pub struct Clock {
    began: Instant,
    progress: Instant,
    allowance: Duration,
    backoff: Backoff,
    states: HashSet<(u64, u64)>,
    /// Real nodes had work to do at the last look.
    was_on_hold: bool,
}

impl Lane<'_> {
    pub(super) fn clock(&mut self, goal: Goal<'_>) -> Clock {
        let poll = self.poll();
        let (journal, now) = (&mut self.journal, Instant::now());
        if journal.world.shortfalls().is_empty() {
            journal.refusals = None;
        } else if self.has_unseen_refusals {
            journal.refusals.get_or_insert((now, UNSEEN_REFUSALS));
        }
        let min_ready = Duration::from_secs(journal.world.intent().min_ready_seconds.into());
        let span = if let Goal::Still(Some(span)) = goal {
            span
        } else {
            Duration::ZERO
        };
        let allowance = self.stage.pace.timing.deadline.0 + min_ready + span + poll;
        Clock {
            began: now,
            progress: now,
            allowance,
            backoff: Backoff::new(None, now, now),
            states: HashSet::new(),
            was_on_hold: false,
        }
    }

    /// Going round in circles is no progress.
    pub(super) fn note_progress(&mut self, clock: &mut Clock) {
        let state = (self.journal.world.fingerprint(), self.journal.faults_fired);
        if clock.began.elapsed() < clock.allowance * MOST_DEADLINES && clock.states.insert(state) {
            clock.progress = Instant::now();
            let settled = clock.progress + clock.allowance / 2;
            clock.backoff = Backoff::new(self.journal.refusals, clock.progress, settled);
            self.stage.pace.note_progress();
            self.job.get_or_insert_with(|| self.stage.jobs.take_back());
        }
        clock.backoff.observe(self.journal.refusals, Instant::now());
    }

    /// The time that a real scheduler or kubelet takes is never the controller's.
    pub(super) fn allow_for_nodes(&mut self, clock: &mut Clock) -> Result<(), Stop> {
        if let Some(trouble) = self.journal.nodes.trouble.take() {
            return Err(Stop::Other(trouble));
        }
        let awaited = self.journal.nodes.awaited();
        if let Some(pod) = awaited
            .as_ref()
            .filter(|_| self.journal.last_unit_change.elapsed() > NODE_PATIENCE)
        {
            return Err(Stop::Other(format!(
                "the cluster's nodes have left pod {} waiting for two minutes; see its history, or lower --jobs",
                pod["metadata"]["name"]
            )));
        }
        let was_on_hold = std::mem::replace(&mut clock.was_on_hold, awaited.is_some());
        if (was_on_hold || awaited.is_some())
            && clock.began.elapsed() < NODE_PATIENCE + clock.allowance * MOST_DEADLINES
        {
            clock.progress = Instant::now();
        }
        Ok(())
    }

    /// Lanes share the controller's workers and retries. So one that misses its deadline is left
    /// standing, making room for the next, and has one more once the others have got no further.
    pub(super) fn expiry(&mut self, clock: &Clock) -> Instant {
        // The back-off and the second deadline guard against false alarms, and a known failure raises none.
        let is_known = self.one.sticks_at(self.step);
        let backoff = if is_known {
            Duration::ZERO
        } else {
            clock.backoff.allowance()
        };
        // The kubelet's wait for quiet is our time, and grows on a busy machine.
        let quieting = self.stage.pace.window() * UNANSWERED_WINDOWS;
        let own = clock.progress + clock.allowance + backoff + quieting;
        if Instant::now() < own {
            return own;
        }
        // On real nodes its pods would stay too, and more lanes would only starve the controller further.
        if !self.rollout.profile.site.has_real_nodes() && self.job.take().is_some() {
            // Give the lane that takes its place time to start.
            return Instant::now() + self.stage.pace.window();
        }
        let (pace, deadline) = (&self.stage.pace, self.stage.pace.timing.deadline.0);
        // A controller may watch its workloads long before it has listed every pod.
        let filling = self.stage.proxy.last_filling(pace.timing.start.0);
        let progress = filling.into_iter().fold(pace.last_progress(), Instant::max);
        let patient = own.max(progress + deadline);
        let due = if is_known { own } else { patient };
        past_stalls(due, patient, pace.last_stall(), deadline)
    }

    /// Ends the lane if its time is truly up. `true` means that it may go on to the next step.
    pub(super) async fn expire(&mut self, goal: Goal<'_>, clock: &Clock) -> Result<bool, Stop> {
        let _turn = self.stage.last_looks.acquire().await;
        self.poll_status(true).await?;
        self.catch_up(&self.kinds.clone()).await?;
        let state = (self.journal.world.fingerprint(), self.journal.faults_fired);
        let is_new = clock.began.elapsed() < clock.allowance * MOST_DEADLINES
            && !clock.states.contains(&state);
        let is_our_turn = self.journal.nodes.awaited().is_some();
        if is_our_turn && clock.was_on_hold {
            return Err(Stop::Other(
                "the cluster's nodes have been too slow for too long; lower --jobs".into(),
            ));
        } else if is_new || is_our_turn || self.expiry(clock) > Instant::now() {
            return Ok(false);
        }
        let pace = &self.stage.pace;
        if pace
            .last_stall()
            .is_some_and(|stall| stall.elapsed() < pace.timing.deadline.0)
        {
            return Err(Stop::Other(
                "the control plane or the harness kept stalling; is the machine overloaded?".into(),
            ));
        }
        let is_unobserved = self.owes_answer() && !self.journal.world.status.observed;
        if matches!(goal, Goal::Holds(_) | Goal::Seen)
            || (matches!(goal, Goal::Still(_)) && is_unobserved)
        {
            self.journal.record(Event::Expired {
                ms: millis(clock.progress.elapsed()),
            })?;
            return Err(Stop::Recorded);
        }
        // Units that never come to rest are for the rules to judge.
        self.journal.record(Event::Reached)?;
        Ok(true)
    }
}

/// A verdict needs a whole deadline with no stall. Other lanes can cause stalls for as long as
/// they run, so the limit counts from `patient`, when they have got no further.
fn past_stalls(
    due: Instant,
    patient: Instant,
    stall: Option<Instant>,
    deadline: Duration,
) -> Instant {
    let calm = stall.map_or(due, |stall| stall + deadline);
    calm.clamp(due, patient + deadline * MOST_STALLED_DEADLINES)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::no_stall(100, None, 10)]
    #[case::one_long_ago(100, Some(0), 10)]
    #[case::while_others_run(100, Some(90), 95)]
    #[case::long_after_they_have_stopped(10, Some(90), 40)]
    fn a_stall_puts_a_verdict_off(
        #[case] patient: u64,
        #[case] stall: Option<u64>,
        #[case] expected: u64,
    ) {
        let start = Instant::now();
        let at = |seconds| start + Duration::from_secs(seconds);
        let found = past_stalls(at(10), at(patient), stall.map(at), Duration::from_secs(5));
        assert_eq!(found, at(expected));
    }
}
