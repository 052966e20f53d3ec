//! What Linux offers beyond `portable.rs`: a tmpfs, and the states of processes.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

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
    stats().is_none_or(|mut stats| stats.any(|stat| runs_in_group(&stat, group)))
}

/// Whether a signal has stopped anything in `group`. A debugger's stop has a state of its own.
pub fn group_is_suspended(group: Pid) -> bool {
    let is_stopped = |stat: &String| field(stat, 0) == Some("T");
    stats().is_some_and(|stats| {
        stats
            .filter(is_stopped)
            .any(|stat| runs_in_group(&stat, group))
    })
}

/// As under `nohup`.
pub fn ignores_hangups() -> bool {
    static AT_FIRST: LazyLock<bool> = LazyLock::new(|| {
        let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
        let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
        mask.is_none_or(|mask| mask & 1 == 1)
    });
    *AT_FIRST
}

fn stats() -> Option<impl Iterator<Item = String>> {
    let processes = fs::read_dir("/proc").ok()?.flatten();
    let stats = processes.filter_map(|entry| fs::read(entry.path().join("stat")).ok());
    Some(stats.map(|stat| String::from_utf8_lossy(&stat).into_owned()))
}

/// The program's name comes before these fields, and may itself hold spaces and brackets.
fn field(stat: &str, index: usize) -> Option<&str> {
    stat.rsplit(')').next()?.split_whitespace().nth(index)
}

fn runs_in_group(stat: &str, group: Pid) -> bool {
    let group = group.as_raw_nonzero().to_string();
    let [state, process_group, threads] = [0, 2, 17].map(|index| field(stat, index));
    // A process shows as a zombie once its first thread is gone, while the others hold its files.
    process_group == Some(&group) && (state != Some("Z") || threads != Some("1"))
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
        assert_eq!(
            super::runs_in_group(&stat, super::Pid::from_raw(7).unwrap()),
            runs
        );
    }
}
