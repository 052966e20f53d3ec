//! One start of one program, as the proxy knows it.

use std::collections::{BTreeSet, HashMap};

use parking_lot::Mutex;
use tokio::sync::{RwLock, RwLockReadGuard, watch};
use tokio_util::sync::CancellationToken;

use crate::history::Actor;

pub struct Session {
    pub token: String,
    pub(super) actor: Actor,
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
}

impl Session {
    pub(super) fn new(actor: Actor, token: String) -> Self {
        Self {
            token,
            actor,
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
