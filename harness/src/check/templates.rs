//! Tells when a unit's version does not settle whether it is up to date.
//!
//! A template can change with no new version, as by an injected container.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

#[derive(Debug, Default)]
pub struct Templates {
    latest: HashMap<String, Value>,
    reused: HashSet<String>,
}

impl Templates {
    pub fn ask(&mut self, version: &str, template: Value) {
        let is_reused = self.latest.get(version).is_some_and(|old| *old != template);
        if is_reused {
            self.reused.insert(version.to_owned());
        }
        self.latest.insert(version.to_owned(), template);
    }

    /// Every unit has the latest template of this version.
    pub fn settle(&mut self, version: &str) {
        self.latest.retain(|asked, _| asked == version);
        self.reused.clear();
    }

    /// Whether a unit of this version may have an older template.
    pub fn is_reused(&self, version: &str) -> bool {
        self.reused.contains(version)
    }
}
