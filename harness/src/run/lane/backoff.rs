//! How long a controller whose writes were refused may be asleep before it tries again.

use std::time::Duration;

use tokio::time::Instant;

const FIRST_DELAY: Duration = Duration::from_millis(5);
const LONGEST: Duration = Duration::from_mins(1);
/// Refusals closer together than this belong to one attempt.
const ATTEMPT: Duration = Duration::from_millis(500);
/// One that has tried so often since all has settled is not asleep, and has had its chance.
const ENOUGH_ATTEMPTS: u32 = 3;

/// When the present run of refused writes began, and how many there have been.
pub type Refusals = Option<(Instant, u32)>;

pub struct Backoff {
    earned: Duration,
    refusals: u32,
    attempts: u32,
    /// From when a refusal counts as a further attempt.
    next: Instant,
}

impl Backoff {
    /// A controller that doubles its delays may wait as long again as it has been refused.
    /// Kubernetes' work queue doubles them for every failure, and events can bring on many in no time.
    pub fn new(refusals: Refusals, now: Instant, settled: Instant) -> Self {
        let earned = refusals.map_or(Duration::ZERO, |(since, count)| {
            (now - since).max(FIRST_DELAY.saturating_mul(2_u32.saturating_pow(count)))
        });
        Self {
            earned: earned.min(LONGEST),
            refusals: refusals.map_or(0, |(_, count)| count),
            attempts: 0,
            next: settled,
        }
    }

    pub fn observe(&mut self, refusals: Refusals, now: Instant) {
        let count = refusals.map_or(0, |(_, count)| count);
        if count > std::mem::replace(&mut self.refusals, count) && now >= self.next {
            self.attempts += 1;
            self.next = now + ATTEMPT;
        }
    }

    pub fn allowance(&self) -> Duration {
        if self.attempts < ENOUGH_ATTEMPTS {
            self.earned
        } else {
            Duration::ZERO
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::asleep(&[], 5120)]
    #[case::before_all_has_settled(&[100, 700, 1300, 1900], 5120)]
    #[case::one_burst(&[3000, 3010, 3020, 3030], 5120)]
    #[case::awake(&[3000, 4000, 5000], 0)]
    fn lasts_until_the_controller_has_shown_that_it_is_awake(
        #[case] refused_at: &[u64],
        #[case] left: u64,
    ) {
        let start = Instant::now();
        let at = |ms| start + Duration::from_millis(ms);
        let mut backoff = Backoff::new(Some((start, 10)), start, at(2500));
        for (count, ms) in (11..).zip(refused_at) {
            backoff.observe(Some((start, count)), at(*ms));
        }
        assert_eq!(backoff.allowance(), Duration::from_millis(left));
    }
}
