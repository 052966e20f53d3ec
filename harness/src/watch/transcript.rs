//! Turns the changes that were seen into a history: with what was asked for, read from the workload,
//! and with the pauses in which its controller has had time to see everything.

use serde_json::json;

use crate::check::{Effect, World};
use crate::history::{Change, Entry, Event, Header};
use crate::spec::{Intent, Live, Rollout};

/// A controller's cache is seldom further behind, and its status must still agree with the units.
pub const PAUSE_MS: u64 = 500;

/// A change, and where it stands among the others.
#[derive(Clone)]
pub struct Sighting {
    pub ms: u64,
    pub rv: u64,
    pub change: Change,
}

pub struct Transcript<'a> {
    rollout: &'a Rollout,
    live: &'a Live,
    pub world: World<'a>,
    entries: Vec<Entry>,
    /// Whether a unit has been made or taken down since the first picture.
    pub has_moved: bool,
    pub last_ms: u64,
    rv: u64,
}

impl<'a> Transcript<'a> {
    /// `first` is what was there at the start, which nobody is blamed for.
    pub fn new(
        rollout: &'a Rollout,
        live: &'a Live,
        header: &Header,
        first: &[Sighting],
    ) -> Result<Self, String> {
        let mut transcript = Self {
            rollout,
            live,
            world: World::new(rollout, &header.lane, header.started),
            entries: Vec::new(),
            has_moved: false,
            last_ms: 0,
            rv: 0,
        };
        for Sighting { rv, change, .. } in first {
            transcript.rv = transcript.rv.max(*rv);
            transcript.record(Event::Change(change.clone()))?;
        }
        let mut intent = transcript.intent()?;
        if !transcript.world.status.done {
            intent.rolled = intent.roles.clone();
        }
        for event in [Event::Intent(intent.into()), Event::Step(0), Event::Quiet] {
            transcript.record(event)?;
        }
        Ok(transcript)
    }

    pub fn add(&mut self, Sighting { ms, rv, change }: Sighting) -> Result<(), String> {
        if ms >= self.last_ms + PAUSE_MS {
            self.last_ms += PAUSE_MS;
            self.record(Event::Quiet)?;
        }
        self.last_ms = self.last_ms.max(ms);
        let (before, position) = (self.rv, self.entries.len());
        self.rv = self.rv.max(rv);
        if let Effect::Unit(unit) = self.record(Event::Change(change))? {
            let is_moved = unit
                .created()
                .or(unit.taken_down())
                .or(unit.made_unavailable())
                .is_some();
            self.has_moved |= is_moved && !unit.outside;
        }
        let intent = self.intent()?;
        if intent != *self.world.intent() {
            // It holds from that very change on, as a step's does.
            self.record(Event::Intent(intent.into()))?;
            self.entries[position..].rotate_right(1);
            self.entries[position].rv = before;
            self.record(Event::Answered { denied: None })?;
        }
        Ok(())
    }

    fn intent(&self) -> Result<Intent, String> {
        let workload = self.world.workload().ok_or("the workload was deleted")?;
        let mut intent = self
            .world
            .evaluate(|cel| self.live.spec.read(&self.rollout.defaults, cel))?;
        // Whatever else has changed in its spec, the controller has yet to see that.
        intent.touches =
            serde_json::from_value(json!(workload["metadata"]["generation"])).unwrap_or(0);
        let earlier = self.world.intent();
        let is_new_rollout = earlier.exists && intent.rollouts != earlier.rollouts;
        intent.rolled = if is_new_rollout {
            &intent.roles
        } else {
            &earlier.rolled
        }
        .clone();
        Ok(intent)
    }

    fn record(&mut self, event: Event) -> Result<Effect, String> {
        let (ms, rv) = (self.last_ms, self.rv);
        let entry = Entry { ms, rv, event };
        let effect = self.world.apply(&entry).map_err(|error| error.to_string());
        self.entries.push(entry);
        effect
    }

    pub fn end(mut self, ms: u64, events: Vec<Event>) -> Vec<Entry> {
        let (ms, rv) = (ms.max(self.last_ms), self.rv);
        self.entries
            .extend(events.into_iter().map(|event| Entry { ms, rv, event }));
        self.entries
    }
}
