//! What Linux offers beyond `portable.rs`: a tmpfs, namespaces, batch scheduling, and the states of
//! processes.

use std::fs;
use std::path::PathBuf;
use std::sync::LazyLock;

use rustix::process::{Pid, test_kill_process_group};
use sha2::{Digest, Sha256};

/// etcd alone reserves 128 MB, and a container's /dev/shm often has 64.
const ROOM_NEEDED: u64 = 1 << 30;
/// The kernel gives this number to the PID namespace that it boots into.
const OUTERMOST: &str = "pid:[4026531836]";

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
    stats(group).is_none_or(|mut stats| stats.any(|stat| runs_in_group(&stat, group)))
}

/// Whether a signal has stopped anything in `group`. A debugger's stop has a state of its own.
pub fn group_is_suspended(group: Pid) -> bool {
    let is_stopped = |stat: &String| field(stat, 0) == Some("T");
    stats(group).is_some_and(|stats| {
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

/// Tells apart machines, and containers on one machine, that have the same hostname.
pub fn namespace_id() -> Option<String> {
    let namespace = |kind: &str| {
        let link = fs::read_link(format!("/proc/self/ns/{kind}")).ok()?;
        Some(link.display().to_string())
    };
    let (processes, mounts) = (namespace("pid")?, namespace("mnt")?);
    // A machine's ID outlasts a reboot, as orphans do. A container's may be that of its image.
    let machine = fs::read_to_string("/etc/machine-id")
        .ok()
        .filter(|id| processes == OUTERMOST && !id.trim().is_empty())
        .or_else(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").ok())
        .unwrap_or_default();
    let mut id = hex::encode(Sha256::digest(format!("{machine} {processes} {mounts}")));
    id.truncate(16);
    Some(id)
}

/// Lets this thread, and all that it starts from now on, finish its turn on a core before another
/// that it has woken takes over. Each request passes through four programs, which otherwise
/// interrupt one another at every hop. Their share of a busy machine stays the same.
pub fn schedule_in_batches() {
    const POLICY: usize = 38;
    let stat = fs::read_to_string("/proc/thread-self/stat").unwrap_or_default();
    // Any policy but the usual one is the user's own choice.
    if field(&stat, POLICY) != Some("0") {
        return;
    }
    #[expect(unsafe_code, reason = "no safe wrapper leaves the niceness alone")]
    // SAFETY: the parameters are plain integers, and outlive the call. A refusal changes nothing.
    unsafe {
        let parameters: libc::sched_param = std::mem::zeroed();
        libc::pthread_setschedparam(
            libc::pthread_self(),
            libc::SCHED_BATCH,
            &raw const parameters,
        );
    }
}

#[expect(unsafe_code, reason = "rustix can't take the 0 of a kernel thread")]
fn group_of(process: libc::pid_t) -> libc::pid_t {
    // SAFETY: it takes any number, and touches no memory.
    unsafe { libc::getpgid(process) }
}

fn stats(group: Pid) -> Option<impl Iterator<Item = String>> {
    // Asking for a process's group costs far less than reading its file.
    let is_member = move |entry: &fs::DirEntry| {
        let number = entry
            .file_name()
            .to_str()
            .and_then(|name| name.parse().ok());
        number.is_some_and(|number| group_of(number) == group.as_raw_nonzero().get())
    };
    let processes = fs::read_dir("/proc").ok()?.flatten().filter(is_member);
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

    #[test]
    fn children_are_scheduled_in_batches() {
        super::schedule_in_batches();
        let child = std::process::Command::new("cat")
            .arg("/proc/self/stat")
            .output();
        let stat = String::from_utf8(child.unwrap().stdout).unwrap();
        assert_eq!(super::field(&stat, 38), Some("3"));
    }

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
