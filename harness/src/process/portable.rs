//! The counterpart of `linux.rs` for every other unix.

use std::path::PathBuf;

use rustix::process::{Pid, test_kill_process_group};

/// A folder that is kept in memory. There is no standard one.
pub fn memory_folder() -> Option<PathBuf> {
    None
}

/// Whether anything is left in `group`.
pub fn group_is_alive(group: Pid) -> bool {
    test_kill_process_group(group).is_ok()
}

/// There is no portable way to tell, so such a program is taken for a stuck one.
pub fn group_is_suspended(_: Pid) -> bool {
    false
}

/// There is no such policy.
pub fn schedule_in_batches() {}

/// There is no safe way to tell, and to listen for one would undo `nohup`.
pub fn ignores_hangups() -> bool {
    true
}

/// There are no namespaces, so the hostname has to do.
pub fn namespace_id() -> Option<String> {
    None
}
