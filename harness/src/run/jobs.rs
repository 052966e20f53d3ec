//! Limits how many lanes are on the move at once.

use parking_lot::Mutex;
use tokio::sync::Semaphore;

pub struct Jobs {
    free: Semaphore,
    /// How many more than the limit are taken.
    overdrawn: Mutex<usize>,
}

pub struct Job<'a>(&'a Jobs);

impl Jobs {
    pub fn new(limit: usize) -> Self {
        Self {
            free: Semaphore::new(limit),
            overdrawn: Mutex::new(0),
        }
    }

    pub async fn take(&self) -> Job<'_> {
        let permit = self.free.acquire().await;
        permit.expect("it is never closed").forget();
        Job(self)
    }

    /// For a lane that gave its job away, and moves again. It can't wait, since the others may be
    /// waiting for it, so no further lane starts until there is room for both.
    pub fn take_back(&self) -> Job<'_> {
        let mut overdrawn = self.overdrawn.lock();
        *overdrawn += 1 - self.free.forget_permits(1);
        Job(self)
    }
}

impl Drop for Job<'_> {
    fn drop(&mut self) {
        let mut overdrawn = self.0.overdrawn.lock();
        match overdrawn.checked_sub(1) {
            Some(rest) => *overdrawn = rest,
            None => self.0.free.add_permits(1),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn no_lane_starts_while_those_that_moved_again_fill_the_limit() {
        let jobs = Jobs::new(1);
        let (first, second) = (jobs.take_back(), jobs.take_back());
        assert!(jobs.take().now_or_never().is_none());
        drop(first);
        assert!(jobs.take().now_or_never().is_none());
        drop(second);
        let only = jobs.take().now_or_never();
        assert!(only.is_some());
        assert!(jobs.take().now_or_never().is_none());
    }
}
