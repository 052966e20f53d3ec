//! One start of one program, as the proxy knows it.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard, watch};
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::history::Actor;

pub struct Session {
    pub token: String,
    pub(super) actor: Actor,
    began: Instant,
    pub(super) ended: CancellationToken,
    activity: watch::Sender<Activity>,
    /// Every forwarded write holds this for reading, so that ending the session can wait for them.
    forwarding: RwLock<()>,
    leases: Mutex<BTreeSet<String>>,
    /// The resources that it must list before it can watch them again.
    pub(super) expired: Mutex<BTreeSet<String>>,
}

#[derive(Default)]
struct Activity {
    has_called: bool,
    /// How many watches are open on each resource.
    watches: HashMap<String, usize>,
    /// The resources whose first list it has asked for, and is not yet watching on from.
    filling: BTreeSet<String>,
    /// When the last of those was filled.
    filled: Option<Instant>,
}

impl Session {
    pub(super) fn new(actor: Actor, token: String) -> Self {
        Self {
            token,
            actor,
            began: Instant::now(),
            ended: CancellationToken::new(),
            activity: watch::Sender::default(),
            forwarding: RwLock::new(()),
            leases: Mutex::default(),
            expired: Mutex::default(),
        }
    }

    pub async fn has_called(&self) {
        let _ = self
            .activity
            .subscribe()
            .wait_for(|activity| activity.has_called)
            .await;
    }

    pub async fn is_watching(&self, resource: &str) {
        self.until_watches(|open| open.get(resource).is_some_and(|count| *count > 0))
            .await;
    }

    pub(super) async fn until_watches(&self, test: impl Fn(&HashMap<String, usize>) -> bool) {
        let _ = self
            .activity
            .subscribe()
            .wait_for(|activity| test(&activity.watches))
            .await;
    }

    pub(super) fn open_watches(&self) -> HashMap<String, usize> {
        self.activity.borrow().watches.clone()
    }

    pub(super) fn note_call(&self) {
        self.activity
            .send_if_modified(|activity| !std::mem::replace(&mut activity.has_called, true));
    }

    pub(super) fn note_filling(&self, resource: &str) {
        self.activity.send_modify(|activity| {
            if !activity.watches.contains_key(resource) {
                activity.filling.insert(resource.to_owned());
            }
        });
    }

    /// When it was last filling its caches, within the `patience` that a start has.
    pub(super) fn last_filling(&self, patience: Duration) -> Option<Instant> {
        let activity = self.activity.borrow();
        let ongoing = (!activity.filling.is_empty()).then(Instant::now);
        let last = ongoing.or(activity.filled)?;
        Some(last.min(self.began + patience))
    }

    pub(super) fn note_filled(&self, resource: &str) {
        self.activity.send_modify(|activity| {
            if activity.filling.remove(resource) {
                activity.filled = Some(Instant::now());
            }
        });
    }

    pub(super) fn note_watch(&self, resource: &str, is_open: bool) {
        self.activity.send_modify(|activity| {
            let count = activity.watches.entry(resource.to_owned()).or_default();
            *count = if is_open {
                *count + 1
            } else {
                count.saturating_sub(1)
            };
        });
    }

    pub(super) fn note_lease(&self, path: String) {
        self.leases.lock().insert(path);
    }

    pub(super) fn leases(&self) -> BTreeSet<String> {
        self.leases.lock().clone()
    }

    /// Leave to forward a write, unless the program is gone.
    pub(super) async fn pass(&self) -> Option<RwLockReadGuard<'_, ()>> {
        Some(self.forwarding.read().await).filter(|_| !self.ended.is_cancelled())
    }

    pub(super) async fn end(&self) {
        self.ended.cancel();
        drop(self.forwarding.write().await);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_start_lasts_until_all_that_it_lists_is_watched_or_patience_ends() {
        let (session, long) = (
            Session::new(Actor::Controller, String::new()),
            Duration::from_hours(1),
        );
        assert_eq!(session.last_filling(long), None);
        session.note_filling("sets");
        session.note_filling("pods");
        session.note_filled("sets");
        let later = Instant::now();
        assert!(session.last_filling(long) >= Some(later));
        assert_eq!(session.last_filling(Duration::ZERO), Some(session.began));

        session.note_watch("pods", true);
        session.note_filled("pods");
        let filled = session.last_filling(long);
        session.note_filling("pods");
        std::thread::sleep(Duration::from_millis(1));
        assert_eq!(session.last_filling(long), filled);
    }
}
