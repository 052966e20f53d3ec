//! One lane's side of the proxy: its faults, and how much of its traffic is under way.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use serde_json::Value;

use super::fault::{Armed, Decision, Fault};
use super::target::Target;
use super::watch::WatchTarget;
use crate::history::Event;

pub type Sink = Arc<dyn Fn(Event) + Send + Sync>;

#[derive(Default)]
struct State {
    faults: Armed,
    fired: Vec<usize>,
    has_crashed: bool,
    /// The steps whose watch faults have yet to delay an event of this lane.
    watch_steps: Vec<(usize, WatchTarget)>,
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
        self.state.lock().faults.arm(fault);
    }

    /// Ends every fault but a crash, and lets held writes go.
    pub fn heal(&self) {
        self.state.lock().faults.heal();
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
        self.state.lock().faults.has_crash()
    }

    pub(super) fn has_crashed(&self) -> bool {
        self.state.lock().has_crashed
    }

    pub(super) fn crash(&self, step: usize, point: String) {
        let mut state = self.state.lock();
        state.has_crashed = true;
        state.faults.disarm(step);
        self.report(Event::Fired(step));
        self.report(Event::Crashed(point));
    }

    pub(super) fn needs_body(&self, target: &Target) -> bool {
        self.state.lock().faults.needs_body(target)
    }

    /// `body` is the object after and before the write, if it was looked up.
    pub(super) fn decide(
        &self,
        target: &Target,
        body: Option<&(Value, Value)>,
    ) -> Result<Decision, String> {
        self.state.lock().faults.decide(target, body)
    }

    /// The step and the code with which a child controller's write is refused, if it is.
    pub(super) fn refusal_for_child(&self, target: &Target) -> Option<(usize, u16)> {
        self.state.lock().faults.refusal_for_child(target)
    }

    /// Takes back the count of a write that the API server turned down, as it never happened.
    pub(super) fn undo(&self, decision: &Decision) {
        self.state.lock().faults.undo(decision);
    }

    /// Each hit of a counted fault is progress towards its end; an endless one reports just once.
    pub(super) fn fire(&self, step: usize) {
        let mut state = self.state.lock();
        if state.faults.is_counted(step) || !state.fired.contains(&step) {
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
