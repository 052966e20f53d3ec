//! A lane's history as it grows, and the state that it adds up to so far.

use std::time::Duration;

use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, timeout_at};

use super::Finished;
use crate::check::World;
use crate::history::{Entry, Event, Header, History};
use crate::nodes::{Machines, Nodes};
use crate::spec::{EvalError, Rollout};

/// Few scenarios have more changes, and so few have to be read twice.
const MOST_UNPACKED: u64 = 500;

pub struct Journal<'a> {
    pub history: History,
    pub world: World<'a>,
    pub nodes: Nodes,
    inbox: UnboundedReceiver<(Instant, Event)>,
    started: Instant,
    /// The newest `resourceVersion` known in this lane.
    pub watermark: u64,
    pub changes: u64,
    /// When anything last changed, or a step began.
    pub last_change: Instant,
    /// The same, for units alone.
    pub last_unit_change: Instant,
    /// When the controller's present run of refused writes began, and how many it has had.
    pub refusals: Option<(Instant, u32)>,
    pub faults_fired: u64,
    pub is_aborted: bool,
    is_marked_quiet: bool,
}

pub fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX)
}

impl<'a> Journal<'a> {
    pub fn new(
        rollout: &'a Rollout,
        header: Header,
        machines: Box<dyn Machines>,
        inbox: UnboundedReceiver<(Instant, Event)>,
    ) -> Self {
        let started = Instant::now();
        Self {
            world: World::new(rollout, &header.lane, header.started),
            nodes: Nodes::new(machines, header.seed),
            history: History {
                header,
                entries: Vec::new(),
            },
            inbox,
            started,
            watermark: 0,
            changes: 0,
            last_change: started,
            last_unit_change: started,
            refusals: None,
            faults_fired: 0,
            is_aborted: false,
            is_marked_quiet: false,
        }
    }

    pub fn record(&mut self, event: Event) -> Result<(), EvalError> {
        self.record_at(Instant::now(), event)
    }

    pub fn record_at(&mut self, at: Instant, event: Event) -> Result<(), EvalError> {
        let mut entry = self.entry(at, event);
        let applied = self.world.apply(&entry);
        match &entry.event {
            Event::Change(change) if change.kind == "Event" => {}
            Event::Change(change) => {
                let unit = self.world.units.get(change.uid());
                self.nodes
                    .observe(change, unit.map(|unit| unit.version.as_str()));
                self.changes += 1;
                self.stir(at, change.kind == "Pod" || unit.is_some());
            }
            Event::Request(request) if request.is_refused() => {
                self.refusals.get_or_insert((at, 0)).1 += 1;
            }
            Event::Step(_) | Event::Intent(_) | Event::Released => self.stir(at, true),
            Event::ControllerStarted => {
                self.refusals = None;
                self.stir(at, true);
            }
            Event::Fired(_) => self.faults_fired += 1,
            Event::Aborted(_) => self.is_aborted = true,
            _ => {}
        }
        if let Event::Change(change) = &mut entry.event
            && self.changes > MOST_UNPACKED
        {
            change.object.pack();
        }
        self.history.entries.push(entry);
        applied.map(drop)
    }

    /// Records an event that the lane itself has no more use for.
    pub fn append(&mut self, event: Event) {
        let entry = self.entry(Instant::now(), event);
        self.history.entries.push(entry);
    }

    fn entry(&mut self, at: Instant, event: Event) -> Entry {
        let rv = match &event {
            Event::Change(change) => change.object.version().unwrap_or(self.watermark),
            _ => self.watermark,
        };
        self.watermark = self.watermark.max(rv);
        Entry {
            ms: millis(at.saturating_duration_since(self.started)),
            rv,
            event,
        }
    }

    /// Starts the wait for quiet afresh.
    pub fn stir(&mut self, at: Instant, is_unit: bool) {
        self.is_marked_quiet = false;
        self.last_change = self.last_change.max(at);
        if is_unit {
            self.last_unit_change = self.last_unit_change.max(at);
        }
    }

    pub fn mark_quiet(&mut self) -> Result<(), EvalError> {
        if std::mem::replace(&mut self.is_marked_quiet, true) {
            Ok(())
        } else {
            self.record(Event::Quiet)
        }
    }

    /// Takes in all that has arrived, and lets time pass.
    pub fn drain(&mut self) -> Result<(), EvalError> {
        while let Ok((at, event)) = self.inbox.try_recv() {
            self.record_at(at, event)?;
        }
        for step in self.nodes.take_fired() {
            self.record(Event::Fired(step))?;
        }
        if self.world.advance(millis(self.started.elapsed())) {
            self.stir(Instant::now(), true);
        }
        Ok(())
    }

    /// The same after a command, whose requests must come before the changes that they made.
    pub fn drain_own_first(&mut self) -> Result<(), EvalError> {
        let mut arrived: Vec<_> = std::iter::from_fn(|| self.inbox.try_recv().ok()).collect();
        arrived.sort_by_key(
            |(_, event)| !matches!(event, Event::Request(request) if request.actor.is_outside()),
        );
        arrived
            .into_iter()
            .try_for_each(|(at, event)| self.record_at(at, event))
    }

    /// Sleeps until something arrives, a unit becomes available, or it is `latest`.
    pub async fn listen(&mut self, latest: Instant) -> Result<(), EvalError> {
        let origin = self.history.header.started.as_millisecond();
        let maturity = self
            .world
            .units
            .next_maturity()
            .map(|at| u64::try_from(at - origin).unwrap_or(0));
        let wake = maturity.map_or(latest, |ms| {
            latest.min(self.started + Duration::from_millis(ms))
        });
        match timeout_at(wake, self.inbox.recv()).await {
            Ok(Some((at, event))) => self.record_at(at, event),
            _ => Ok(()),
        }
    }

    pub fn finish(self) -> Finished {
        Finished {
            history: self.history,
            started: self.started,
        }
    }
}
