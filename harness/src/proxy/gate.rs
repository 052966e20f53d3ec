//! One lane's side of the proxy: its faults, and how much of its traffic is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::target::Target;
use super::watch::WatchTarget;
use crate::history::Event;
use crate::spec::{Moment, Verb};

pub type Sink = Arc<dyn Fn(Event) + Send + Sync>;

/// Judges a write by the object as it would be afterwards and as it was before, either of which
/// may be null.
pub type BodyTest = Arc<dyn Fn(&Value, &Value) -> Result<bool, String> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Pattern {
    /// Every write, when empty.
    pub verbs: Vec<Verb>,
    pub resource: Option<String>,
    pub test: Option<BodyTest>,
    /// A refusal hits child controllers too.
    pub children: bool,
}

impl Pattern {
    fn fits(&self, target: &Target) -> bool {
        let verb_fits = if self.verbs.is_empty() {
            target.verb.is_write()
        } else {
            self.verbs.contains(&target.verb)
        };
        verb_fits
            && self
                .resource
                .as_ref()
                .is_none_or(|resource| *resource == target.resource)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultEffect {
    Refuse(u16),
    /// Applies the write, and times out after this long.
    LoseReply(Duration),
    Hold(Moment),
    Crash(Moment),
}

pub struct Fault {
    pub step: usize,
    pub patterns: Vec<Pattern>,
    pub effect: FaultEffect,
    /// How many matching requests to let through first.
    pub skip: u32,
    /// How many to hit after that; all, when `None`.
    pub times: Option<u32>,
}

/// What the faults make of one request.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Decision {
    /// With the steps of the faults that have counted it towards their `skip`.
    Pass {
        skipped: Vec<usize>,
    },
    Hit {
        step: usize,
        effect: FaultEffect,
    },
}

#[derive(Default)]
struct State {
    faults: Vec<Fault>,
    fired: Vec<usize>,
    has_crashed: bool,
    /// The steps whose watch faults have yet to delay an event of this lane.
    watch_steps: Vec<(usize, WatchTarget)>,
    healed: CancellationToken,
}

pub struct Gate {
    sink: Sink,
    state: Mutex<State>,
    /// Taken by each request while a crash is armed, so that no write lands after the chosen one.
    pub(super) turn: tokio::sync::Mutex<()>,
    in_flight: Arc<AtomicUsize>,
    undelivered: Arc<AtomicUsize>,
}

/// Counts something as under way until it is dropped.
pub(super) struct Ticket(Arc<AtomicUsize>);

impl Ticket {
    fn new(counter: &Arc<AtomicUsize>) -> Self {
        counter.fetch_add(1, Ordering::SeqCst);
        Self(Arc::clone(counter))
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::SeqCst);
    }
}

impl Gate {
    pub(super) fn new(sink: Sink) -> Self {
        Self {
            sink,
            state: Mutex::default(),
            turn: tokio::sync::Mutex::default(),
            in_flight: Arc::default(),
            undelivered: Arc::default(),
        }
    }

    pub fn arm(&self, fault: Fault) {
        self.state.lock().faults.push(fault);
    }

    /// Ends every fault but a crash, and lets held writes go.
    pub fn heal(&self) {
        let mut state = self.state.lock();
        state
            .faults
            .retain(|fault| matches!(fault.effect, FaultEffect::Crash(_)));
        std::mem::take(&mut state.healed).cancel();
    }

    /// A fault that has ended must not be credited with a later one's delay.
    pub fn forget_watch_faults(&self, ended: &WatchTarget) {
        let steps = &mut self.state.lock().watch_steps;
        steps.retain(|(_, target)| *ended != WatchTarget::All && target != ended);
    }

    /// Refuses every request that a fault could hit, as if the controller had crashed.
    pub fn fence(&self) {
        self.state.lock().has_crashed = true;
    }

    /// Lets writes through again, once the controller that crashed is gone.
    pub fn reopen(&self) {
        self.state.lock().has_crashed = false;
    }

    /// Credits this step when one of the lane's events is next delayed on that watch.
    pub fn expect_watch_fault(&self, step: usize, target: WatchTarget) {
        self.state.lock().watch_steps.push((step, target));
    }

    /// Whether a request is under way. Held ones are not.
    pub fn has_requests_in_flight(&self) -> bool {
        self.in_flight.load(Ordering::SeqCst) > 0
    }

    pub fn has_undelivered_events(&self) -> bool {
        self.undelivered.load(Ordering::SeqCst) > 0
    }

    pub(super) fn report(&self, event: Event) {
        (self.sink)(event);
    }

    pub(super) fn request_ticket(&self) -> Ticket {
        Ticket::new(&self.in_flight)
    }

    pub(super) fn event_ticket(&self, resource: &str) -> Ticket {
        let is_due = |(_, target): &mut (usize, WatchTarget)| target.covers(resource);
        for (step, _) in self.state.lock().watch_steps.extract_if(.., is_due) {
            self.report(Event::Fired(step));
        }
        Ticket::new(&self.undelivered)
    }

    pub(super) fn awaits_crash(&self) -> bool {
        self.state
            .lock()
            .faults
            .iter()
            .any(|fault| matches!(fault.effect, FaultEffect::Crash(_)))
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.state.lock().has_crashed
    }

    pub(super) fn crash(&self, step: usize, point: String) {
        let mut state = self.state.lock();
        state.has_crashed = true;
        state.faults.retain(|fault| fault.step != step);
        self.report(Event::Fired(step));
        self.report(Event::Crashed(point));
    }

    /// Cancelled when the held writes may go.
    pub(super) fn healed(&self) -> CancellationToken {
        self.state.lock().healed.clone()
    }

    pub(super) fn needs_body(&self, target: &Target) -> bool {
        let state = self.state.lock();
        let live = state.faults.iter().filter(|fault| fault.times != Some(0));
        live.flat_map(|fault| &fault.patterns)
            .any(|pattern| pattern.test.is_some() && pattern.fits(target))
    }

    /// `body` is the object after and before the write, if it was looked up.
    pub(super) fn decide(
        &self,
        target: &Target,
        body: Option<&(Value, Value)>,
    ) -> Result<Decision, String> {
        let (mut state, mut skipping) = (self.state.lock(), Vec::new());
        for fault in state
            .faults
            .iter_mut()
            .filter(|fault| fault.times != Some(0))
        {
            let mut matches = false;
            for pattern in fault.patterns.iter().filter(|pattern| pattern.fits(target)) {
                matches |= match (&pattern.test, body) {
                    (Some(test), Some((object, old))) => test(object, old)?,
                    // The fault was armed while this request was on its way.
                    (Some(_), None) => false,
                    (None, _) => true,
                };
            }
            if matches && fault.skip > 0 {
                skipping.push(fault);
            } else if matches {
                fault.times = fault.times.map(|times| times - 1);
                return Ok(Decision::Hit {
                    step: fault.step,
                    effect: fault.effect,
                });
            }
        }
        let skip = |fault: &mut Fault| {
            fault.skip -= 1;
            fault.step
        };
        let skipped = skipping.into_iter().map(skip).collect();
        Ok(Decision::Pass { skipped })
    }

    /// The step and the code with which a child controller's write is refused, if it is.
    pub(super) fn refusal_for_child(&self, target: &Target) -> Option<(usize, u16)> {
        let fits = |p: &Pattern| p.children && p.test.is_none() && p.fits(target);
        self.state.lock().faults.iter_mut().find_map(|fault| {
            let FaultEffect::Refuse(code) = fault.effect else {
                return None;
            };
            if fault.times == Some(0) || !fault.patterns.iter().any(fits) {
                return None;
            }
            if fault.skip > 0 {
                fault.skip -= 1;
                return None;
            }
            fault.times = fault.times.map(|times| times - 1);
            Some((fault.step, code))
        })
    }

    /// Takes back the count of a write that the API server turned down, as it never happened.
    pub(super) fn undo(&self, decision: &Decision) {
        for fault in &mut self.state.lock().faults {
            match decision {
                Decision::Pass { skipped } if skipped.contains(&fault.step) => fault.skip += 1,
                Decision::Hit { step, .. } if *step == fault.step => {
                    fault.times = fault.times.map(|times| times + 1);
                }
                _ => {}
            }
        }
    }

    /// Each hit of a counted fault is progress towards its end; an endless one reports just once.
    pub(super) fn fire(&self, step: usize) {
        let mut state = self.state.lock();
        let is_counted = state
            .faults
            .iter()
            .any(|fault| fault.step == step && fault.times.is_some());
        if is_counted || !state.fired.contains(&step) {
            state.fired.push(step);
            self.report(Event::Fired(step));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc::{Receiver, channel};

    use super::*;

    fn gate() -> (Gate, Receiver<Event>) {
        let (sender, events) = channel();
        (
            Gate::new(Arc::new(move |event| drop(sender.send(event)))),
            events,
        )
    }

    #[test]
    fn a_write_that_one_fault_skips_is_still_seen_by_the_next() {
        let ((gate, _), refusal) = (gate(), FaultEffect::Refuse(500));
        for (step, effect, skip) in [(0, FaultEffect::Crash(Moment::After), 2), (1, refusal, 1)] {
            gate.arm(Fault {
                step,
                patterns: vec![Pattern::default()],
                effect,
                skip,
                times: Some(1),
            });
        }
        let uri = "/api/v1/namespaces/a/pods".parse().unwrap();
        let target = Target::of(&http::Method::POST, &uri).unwrap();
        let decide = || gate.decide(&target, None).unwrap();
        gate.undo(&decide());
        assert_eq!(
            decide(),
            Decision::Pass {
                skipped: vec![0, 1]
            }
        );
        assert_eq!(
            decide(),
            Decision::Hit {
                step: 1,
                effect: refusal
            }
        );
        assert_eq!(decide(), Decision::Pass { skipped: vec![0] });
        assert!(matches!(decide(), Decision::Hit { step: 0, .. }));
    }

    #[test]
    fn a_delayed_event_is_credited_to_the_faults_on_its_own_watch() {
        let (gate, events) = gate();
        let watch = |resource: &str| WatchTarget::Resource(resource.to_owned());
        gate.expect_watch_fault(0, watch("pods"));
        gate.forget_watch_faults(&WatchTarget::All);
        gate.expect_watch_fault(1, watch("pods"));
        gate.expect_watch_fault(2, watch("sets"));
        for (resource, step) in [("pods", 1), ("sets", 2)] {
            drop(gate.event_ticket(resource));
            assert_eq!(events.try_iter().collect::<Vec<_>>(), [Event::Fired(step)]);
        }
    }
}
