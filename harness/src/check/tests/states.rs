//! Whole states, read from the raw JSON of a story with none of the checker's code.

use std::collections::BTreeMap;

use crate::history::{Actor, Change, Entry, Event};

#[expect(clippy::struct_excessive_bools, reason = "independent facts")]
pub struct Pod {
    pub name: String,
    pub is_new: bool,
    pub is_live: bool,
    pub is_ready: bool,
    /// Terminating, and still ready.
    pub is_lingering: bool,
    pub is_available: bool,
}

impl Pod {
    fn read(change: &Change) -> Self {
        let object = change.object.tree();
        let image = &object["spec"]["containers"][0]["image"];
        let is_live = object["metadata"]["deletionTimestamp"].is_null();
        let says_ready = object["status"]["conditions"][0]["status"] == "True";
        let runs_image = object["status"]["containerStatuses"][0]["image"] == *image;
        Self {
            name: change.name().to_owned(),
            is_new: image == "app:v2",
            is_live,
            is_ready: is_live && says_ready,
            is_lingering: !is_live && says_ready,
            is_available: is_live && says_ready && runs_image,
        }
    }

    /// Its identity.
    pub fn place(&self) -> &str {
        &self.name[..1]
    }

    pub fn is_live_and_old(&self) -> bool {
        self.is_live && !self.is_new
    }
}

/// By UID.
pub type Pods = BTreeMap<String, Pod>;

pub fn change_in(entry: &Entry) -> Option<&Change> {
    match &entry.event {
        Event::Change(change) => Some(change),
        _ => None,
    }
}

pub fn pods(entries: &[Entry]) -> Pods {
    let mut latest = BTreeMap::new();
    for change in entries.iter().filter_map(change_in) {
        if change.deleted {
            latest.remove(change.uid());
        } else if change.kind == "Pod" {
            latest.insert(change.uid(), change);
        }
    }
    latest
        .into_iter()
        .map(|(uid, change)| (uid.to_owned(), Pod::read(change)))
        .collect()
}

pub fn count(pods: &Pods, test: impl Fn(&Pod) -> bool) -> usize {
    pods.values().filter(|pod| test(pod)).count()
}

pub fn is_outside_request(entry: &Entry) -> bool {
    matches!(&entry.event, Event::Request(request) if request.actor != Actor::Controller)
}

/// When the status last agreed with the units: in a generated story, quiet follows a true status.
pub fn last_agreed(entries: &[Entry]) -> usize {
    entries
        .iter()
        .rposition(|entry| entry.event == Event::Quiet)
        .unwrap()
}

/// Every state since then, the present one included.
pub fn recent_states(entries: &[Entry]) -> Vec<Pods> {
    (last_agreed(entries)..entries.len())
        .map(|at| pods(&entries[..=at]))
        .collect()
}

/// The states before and after each outside change that the controller may not have seen.
fn unseen_changes(entries: &[Entry]) -> Vec<(Pods, Pods)> {
    // In a story, each change comes straight after the request that made it.
    (last_agreed(entries)..entries.len())
        .filter(|at| is_outside_request(&entries[at - 1]))
        .map(|at| (pods(&entries[..at]), pods(&entries[..=at])))
        .collect()
}

/// The pods that stopped passing `test` by an unseen change, as they were, less those that the
/// controller has written to since.
pub fn unseen_losses(entries: &[Entry], test: impl Fn(&Pod) -> bool) -> Pods {
    let mut losses = Pods::new();
    for at in last_agreed(entries)..entries.len() {
        let Some(change) = change_in(&entries[at]) else {
            continue;
        };
        if is_outside_request(&entries[at - 1]) {
            let (mut before, after) = (pods(&entries[..at]), pods(&entries[..=at]));
            before.retain(|uid, pod| test(pod) && !after.get(uid).is_some_and(&test));
            losses.extend(before);
        } else {
            losses.remove(change.uid());
        }
    }
    losses
}

pub fn became_available_unseen(entries: &[Entry], uid: &str) -> bool {
    let has_it = |state: &Pods| state.get(uid).is_some_and(|pod| pod.is_available);
    unseen_changes(entries)
        .iter()
        .any(|(before, after)| !has_it(before) && has_it(after))
}
