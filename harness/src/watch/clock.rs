//! Counts the time without progress for which the controller can be blamed.

use std::time::Duration;

use tokio::time::Instant;

const MOST_STALLED_DEADLINES: u32 = 3;

pub struct Clock {
    deadline: Duration,
    progress: Instant,
    /// The last progress, or the end of a later stall.
    restarted: Instant,
    probed: Instant,
}

impl Clock {
    pub fn new(deadline: Duration, now: Instant) -> Self {
        Self {
            deadline,
            progress: now,
            restarted: now,
            probed: now,
        }
    }

    pub fn note_progress(&mut self, now: Instant) {
        (self.progress, self.restarted) = (now, now);
    }

    /// Whether it is time to ask the API server again. Somebody else's cluster is asked seldom.
    pub fn take_probe(&mut self, now: Instant) -> bool {
        let is_due = now - self.probed >= (self.deadline / 8).min(Duration::from_secs(5));
        if is_due {
            self.probed = now;
        }
        is_due
    }

    /// Starts again if the API server or we ourselves were away. `delay` is `None` for no answer.
    pub fn note_delay(&mut self, delay: Option<Duration>, now: Instant) -> Result<(), String> {
        if delay.is_some_and(|delay| delay <= self.deadline / 4) {
            return Ok(());
        }
        self.restarted = now;
        if now - self.progress < self.deadline * MOST_STALLED_DEADLINES {
            return Ok(());
        }
        Err("the API server, or the way to it, has stalled for too long to judge the controller; watch again once it works".to_owned())
    }

    pub fn idle(&self, now: Instant) -> Duration {
        now - self.restarted
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::a_prompt_answer(Some(2), 9, Some(10))]
    #[case::a_late_answer(Some(3), 9, Some(1))]
    #[case::no_answer(None, 9, Some(1))]
    #[case::a_stall_that_goes_on(None, 30, None)]
    fn a_stall_is_not_the_controllers_time(
        #[case] delay: Option<u64>,
        #[case] at: u64,
        #[case] idle_a_second_later: Option<u64>,
    ) {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let mut clock = Clock::new(seconds(10), start);
        let noted = clock.note_delay(delay.map(seconds), start + seconds(at));
        let idle = noted.ok().map(|()| clock.idle(start + seconds(at + 1)));
        assert_eq!(idle, idle_a_second_later.map(seconds));
    }
}
