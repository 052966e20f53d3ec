//! What happened in one lane, and its file format. Nothing here touches the world.

mod entry;
mod file;
mod redact;
mod snapshot;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::spec::Site;

pub use entry::{Actor, Change, Entry, Event, Managers, OWN_MANAGER, Request, version_of};
pub use file::HistoryError;
pub use redact::{Redactor, mask_secrets};
pub use snapshot::Snapshot;

#[derive(Debug, Clone, PartialEq)]
pub struct History {
    pub header: Header,
    /// In the order of arrival, which is not the order of events across kinds.
    pub entries: Vec<Entry>,
}

/// All that the checker needs beside the entries.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Header {
    pub version: u32,
    /// `suite/name`.
    pub case: String,
    pub lane: String,
    pub started: Timestamp,
    pub seed: u64,
    pub strategy: String,
    pub scenario: Value,
    pub profile: Value,
    #[serde(default, skip_serializing_if = "Site::is_default")]
    pub site: Site,
}

impl Header {
    pub const VERSION: u32 = 1;
}

/// The entries in the order in which they happened. One etcd numbers the changes of all kinds
/// with one counter; any other entry follows the newest change that was known when it was made.
pub fn in_order(entries: &[Entry]) -> Vec<&Entry> {
    let mut ordered: Vec<&Entry> = entries.iter().collect();
    ordered.sort_by_key(|entry| {
        (
            entry.rv,
            !matches!(&entry.event, Event::Change(change) if !change.is_polled()),
        )
    });
    ordered
}
