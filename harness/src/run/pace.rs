//! The run's sense of time: how slow the machine is just now, and when any lane last got further.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use crate::cluster::Api;
use crate::spec::Timing;

const PROBE_INTERVAL: Duration = Duration::from_millis(200);
/// A silence this long can cost a controller its Lease.
const OUTAGE: Duration = Duration::from_secs(5);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub struct Pace {
    pub timing: Timing,
    state: Mutex<State>,
}

struct State {
    /// A moving average over our own calls to the API server.
    latency: Duration,
    progress: Instant,
    stall: Option<Instant>,
    /// When the API server last answered the probe.
    answer: Instant,
    /// When the last outage ended.
    recovery: Option<Instant>,
}

impl Pace {
    pub fn new(timing: Timing) -> Self {
        let state = State {
            latency: Duration::ZERO,
            progress: Instant::now(),
            stall: None,
            answer: Instant::now(),
            recovery: None,
        };
        Self {
            timing,
            state: Mutex::new(state),
        }
    }

    /// How long a lane must be still to count as quiet.
    pub fn window(&self) -> Duration {
        self.timing.quiet.0 + self.state.lock().latency * 2
    }

    /// Times a call to the API server.
    pub async fn timed<T>(&self, call: impl Future<Output = T>) -> T {
        let start = Instant::now();
        let result = call.await;
        self.sample(start.elapsed());
        result
    }

    fn sample(&self, latency: Duration) {
        let stall = (self.timing.deadline.0 / 4).max(Duration::from_millis(250));
        let mut state = self.state.lock();
        state.latency = (state.latency * 7 + latency.min(stall)) / 8;
        if latency > stall {
            state.stall = Some(Instant::now());
        }
    }

    pub fn note_progress(&self) {
        self.state.lock().progress = Instant::now();
    }

    pub fn last_progress(&self) -> Instant {
        self.state.lock().progress
    }

    /// When the control plane or the harness was last too slow for the controller to be blamed.
    pub fn last_stall(&self) -> Option<Instant> {
        self.state.lock().stall
    }

    /// Whether the API server is away, or was until just now.
    pub fn has_had_outage(&self) -> bool {
        let state = self.state.lock();
        state.answer.elapsed() > OUTAGE || state.recovery.is_some_and(|at| at.elapsed() < OUTAGE)
    }

    /// Notices stalls while every lane is waiting. The sleep is timed too, in case it is we who stall.
    /// Resolves, with the cause, if the API server stays away.
    pub async fn keep_watch(self: Arc<Self>, api: Api) -> String {
        loop {
            let start = Instant::now();
            sleep(PROBE_INTERVAL).await;
            let answer = api.get("/api/v1/namespaces/default").await;
            self.sample(start.elapsed().saturating_sub(PROBE_INTERVAL));
            let (mut state, now) = (self.state.lock(), Instant::now());
            let silence = now - state.answer;
            match answer {
                Err(error) if error.code().is_none_or(|code| code >= 500) => {
                    state.stall = Some(now);
                    if silence > LONGEST_SILENCE {
                        let seconds = silence.as_secs();
                        return format!(
                            "the control plane has not worked for {seconds} s: {error}"
                        );
                    }
                }
                _ if silence > OUTAGE => (state.answer, state.recovery) = (now, Some(now)),
                _ => state.answer = now,
            }
        }
    }
}
