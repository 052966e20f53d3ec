//! Finds the request that made each change.

use std::collections::HashMap;

use crate::history::{Change, Entry, Event, Request};

pub struct Authors<'a> {
    by_version: HashMap<u64, Vec<&'a Request>>,
    /// By UID, or by name where the reply had none, each with its time.
    deletions: HashMap<&'a str, Vec<(u64, &'a Request)>>,
}

impl<'a> Authors<'a> {
    pub fn new(entries: &[&'a Entry]) -> Self {
        let mut authors = Self {
            by_version: HashMap::new(),
            deletions: HashMap::new(),
        };
        for entry in entries {
            let Event::Request(request) = &entry.event else {
                continue;
            };
            if !request.succeeded() || !request.verb.is_write() {
                continue;
            }
            if let Some(version) = request.version {
                authors.by_version.entry(version).or_default().push(request);
            }
            if request.is_deletion() {
                let object = request.uid.as_deref().unwrap_or(&request.name);
                let deletions = authors.deletions.entry(object).or_default();
                deletions.push((entry.ms, request));
            }
        }
        authors
    }

    /// A deletion's reply doesn't carry its event's version, so it is matched by object and time.
    pub fn of(&self, entry: &Entry) -> Option<&'a Request> {
        let Event::Change(change) = &entry.event else {
            return None;
        };
        let mut exact = self.by_version.get(&entry.rv).into_iter().flatten();
        let exact = exact.find(|request| concerns(request, change)).copied();
        if exact.is_some() || !change.is_going() {
            return exact;
        }
        let deletions = [change.uid(), change.name()].map(|object| self.deletions.get(object));
        let deletions = deletions.into_iter().flatten().flatten();
        let nearest = deletions.min_by_key(|(ms, _)| ms.abs_diff(entry.ms));
        nearest.map(|(_, request)| *request)
    }
}

fn concerns(request: &Request, change: &Change) -> bool {
    match &request.uid {
        Some(uid) => uid == change.uid(),
        None => request.name == change.name(),
    }
}
