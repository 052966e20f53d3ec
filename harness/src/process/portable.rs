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
