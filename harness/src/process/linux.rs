//! What Linux offers beyond `portable.rs`: a tmpfs, and a way to tell zombies from the living.

use std::fs;
use std::path::PathBuf;

use rustix::process::{Pid, test_kill_process_group};

/// etcd alone reserves 128 MB, and a container's /dev/shm often has 64.
const ROOM_NEEDED: u64 = 1 << 30;

/// A folder that is kept in memory and has room for a control plane's data.
pub fn memory_folder() -> Option<PathBuf> {
    let folder = PathBuf::from("/dev/shm");
    let space = rustix::fs::statvfs(&folder).ok()?;
    (space.f_bavail.saturating_mul(space.f_frsize) >= ROOM_NEEDED).then_some(folder)
}

/// Whether anything in `group` still runs. Zombies don't count: in a container, often nothing reaps
/// them.
pub fn group_is_alive(group: Pid) -> bool {
    if test_kill_process_group(group).is_err() {
        return false;
    }
    let Ok(processes) = fs::read_dir("/proc") else {
        return true;
    };
    let group = group.as_raw_nonzero().to_string();
    processes
        .filter_map(|entry| fs::read(entry.ok()?.path().join("stat")).ok())
        .any(|stat| runs_in_group(&String::from_utf8_lossy(&stat), &group))
}

fn runs_in_group(stat: &str, group: &str) -> bool {
    // The program's name comes before these fields, and may itself hold spaces and brackets.
    let fields = stat.rsplit(')').next().unwrap_or_default();
    let field = |index| fields.split_whitespace().nth(index);
    let (state, process_group, threads) = (field(0), field(2), field(17));
    // A process shows as a zombie once its first thread is gone, while the others hold its files.
    process_group == Some(group) && (state != Some("Z") || threads != Some("1"))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    #[rstest]
    #[case::sleeping("S", 7, 1, true)]
    #[case::in_another_group("S", 8, 1, false)]
    #[case::zombie("Z", 7, 1, false)]
    #[case::zombie_with_threads_left("Z", 7, 3, true)]
    fn reads_proc_stat(
        #[case] state: &str,
        #[case] group: u32,
        #[case] threads: u32,
        #[case] runs: bool,
    ) {
        let stat =
            format!("9 (a) b) {state} 1 {group} 5 0 -1 0 0 0 0 0 0 0 0 0 20 0 {threads} 0 44");
        assert_eq!(super::runs_in_group(&stat, "7"), runs);
    }
}
