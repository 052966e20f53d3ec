//! Signals to each process of a run, and what is left of it after them.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{PLAIN_UPDATE, Project};
use crate::two_clusters::{LONG_RUN, project_with_long_run, vouch_for};

const QUICK: &str = "two/quick[strategy=rolling]";
const SLOW: &str = "two/slow[strategy=rolling]";
const ETCD: &str = "--data-dir=etcd";
const API_SERVER: &str = "--etcd-servers=";
const CONTROLLER: &str = "--controllers=deployment";
const ROLLCHECK: &str = "--suite two";

#[derive(Debug, Clone)]
struct Row {
    pid: u32,
    parent: u32,
    command: String,
}

/// Every living process.
fn processes() -> Vec<Row> {
    let columns = [
        "-A", "-ww", "-o", "pid=", "-o", "ppid=", "-o", "stat=", "-o", "args=",
    ];
    let table = Command::new("ps").args(columns).output().unwrap().stdout;
    rows(&String::from_utf8_lossy(&table))
}

fn rows(table: &str) -> Vec<Row> {
    let row = |row: &str| match &row.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state, command @ ..] if !state.starts_with('Z') => Some(Row {
            pid: pid.parse().ok()?,
            parent: parent.parse().ok()?,
            command: command.join(" "),
        }),
        _ => None,
    };
    table.lines().filter_map(row).collect()
}

/// The temporary folders that the guards among these are to remove.
fn guarded_folders(family: &[Row]) -> Vec<&Path> {
    let guards = family
        .iter()
        .filter_map(|row| row.command.split_once("rollcheck-guard "));
    guards.map(|(_, folder)| Path::new(folder)).collect()
}

#[track_caller]
fn assert_nothing_is_left(family: &[Row]) {
    let folders = guarded_folders(family);
    let is_ours = |row: &Row| family.iter().any(|own| own.pid == row.pid);
    let is_gone = || {
        sleep(Duration::from_millis(50));
        !processes().iter().any(is_ours) && !folders.iter().any(|folder| folder.exists())
    };
    assert!(
        (0..600).any(|_| is_gone()),
        "something is left of {family:?}"
    );
}

/// For a controller's wrapper: writes down rollcheck's id, and then every process.
pub const NOTE_PROCESSES: &str =
    "{ echo $PPID; ps -A -ww -o pid= -o ppid= -o stat= -o args=; } > noting && mv noting noted";

/// Of the processes and folders that a run had when its controller ran `NOTE_PROCESSES`.
#[track_caller]
pub fn assert_nothing_noted_is_left(project: &Project) {
    let noted = std::fs::read_to_string(project.path("noted")).unwrap();
    let (root, table) = noted.split_once('\n').unwrap();
    let members = family(root.parse().unwrap(), &rows(table));
    let has_etcd = members.iter().any(|row| row.command.contains(ETCD));
    assert!(
        has_etcd && !guarded_folders(&members).is_empty(),
        "the control plane is not among {members:?}"
    );
    assert_nothing_is_left(&members);
}

fn family(root: u32, table: &[Row]) -> Vec<Row> {
    let own = table.iter().filter(|row| row.pid == root).cloned();
    let children = table.iter().filter(|row| row.parent == root);
    own.chain(children.flat_map(|child| family(child.pid, table)))
        .collect()
}

/// Whether any socket that the process holds is listening for TCP.
fn listens_on_tcp(pid: Pid) -> bool {
    const LISTENING: &str = "0A";
    let folder = Path::new("/proc").join(pid.as_raw_nonzero().to_string());
    let files = std::fs::read_dir(folder.join("fd")).unwrap().flatten();
    let held: Vec<String> = files
        .filter_map(|file| std::fs::read_link(file.path()).ok())
        .map(|target| target.display().to_string())
        .collect();
    let is_its_listener = |row: &str| {
        let columns: Vec<&str> = row.split_whitespace().collect();
        let (state, inode) = (columns[3], columns[9]);
        state == LISTENING && held.contains(&format!("socket:[{inode}]"))
    };
    // A kernel without IPv6 has no table for it.
    let tables = ["net/tcp", "net/tcp6"]
        .map(|name| std::fs::read_to_string(folder.join(name)).unwrap_or_default());
    let mut rows = tables.iter().flat_map(|table| table.lines().skip(1));
    rows.any(is_its_listener)
}

/// A run that is to be struck.
struct Victim<'a> {
    project: &'a Project,
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    family: Vec<Row>,
}

impl<'a> Victim<'a> {
    /// With one quick and one slow scenario.
    fn start(project: &'a Project, slow: &str) -> Self {
        let start = "version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";
        project.write("two/quick.yaml", start);
        project.write(
            "two/slow.yaml",
            &format!("{start}  - stays: {{that: done, for: {slow}}}\n"),
        );
        project.wrap_controller(r#"sleep 600 & exec "$MANAGER" "$@""#);
        Self::of(project, "run --profile wrapped.yaml --suite two")
    }

    fn of(project: &'a Project, line: &str) -> Self {
        let mut command = project.command(line);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        Self {
            project,
            lines: BufReader::new(child.stdout.take().unwrap()).lines(),
            child,
            family: Vec::new(),
        }
    }

    fn half_done(project: &'a Project, slow: &str) -> Self {
        let mut victim = Self::start(project, slow);
        victim.await_a_pass();
        victim
    }

    fn await_a_pass(&mut self) {
        assert!(self.lines.any(|line| line.unwrap().starts_with("PASS")));
    }

    /// Those of its own processes that have this in their command line.
    fn find_all(&mut self, sign: &str) -> Vec<Pid> {
        assert!(self.child.try_wait().unwrap().is_none(), "it has ended");
        self.family = family(self.child.id(), &processes());
        let rows = self.family.iter().filter(|row| row.command.contains(sign));
        rows.map(|row| Pid::from_raw(row.pid.cast_signed()).unwrap())
            .collect()
    }

    /// Waits for the first of those.
    fn find(&mut self, sign: &str) -> Pid {
        loop {
            if let Some(pid) = self.find_all(sign).first() {
                return *pid;
            }
        }
    }

    fn strike(mut self, sign: &str, signal: Signal) -> Option<i32> {
        kill_process(self.find(sign), signal).unwrap();
        self.end()
    }

    /// Returns the exit code, once nothing is left.
    fn end(mut self) -> Option<i32> {
        self.lines.for_each(drop);
        let code = self.child.wait().unwrap().code();
        assert_nothing_is_left(&self.family);
        let has_reports = self.project.path("rollcheck-results/junit.xml").exists();
        assert_eq!(has_reports, code.is_some());
        code
    }
}

#[rstest]
#[case(Signal::INT, Some(130))]
#[case(Signal::KILL, None)]
fn nothing_outlives_a_signal(#[case] signal: Signal, #[case] code: Option<i32>) {
    let project = Project::new();
    project
        .run("run --profile deployment --filter no-such-scenario")
        .exits(4);
    let mut victim = Victim::half_done(&project, "1h");
    victim.find("sleep 600");
    victim.find("rollcheck-guard /");
    project
        .run("run --profile deployment")
        .exits(2)
        .says("another run is writing");
    assert_eq!(victim.strike(ROLLCHECK, signal), code);
    if code.is_some() {
        assert_eq!(project.cases("passed"), [QUICK]);
        assert_eq!(project.cases("error"), [SLOW]);
        assert_eq!(project.in_junit("error"), 1);
    }
}

#[rstest]
#[case(ETCD, Signal::KILL, "etcd stopped unexpectedly")]
#[case(
    API_SERVER,
    Signal::STOP,
    "kube-apiserver stopped unexpectedly (suspended"
)]
fn a_dead_control_plane_blames_no_controller(
    #[case] sign: &str,
    #[case] signal: Signal,
    #[case] cause: &str,
) {
    let project = Project::new();
    assert_eq!(
        Victim::half_done(&project, "1h").strike(sign, signal),
        Some(3)
    );
    assert!(project.read("junit.xml").contains(cause));
    assert_eq!(project.in_junit("failure"), 0);
    assert_eq!(project.cases("passed"), [QUICK]);
}

/// Only the etcds start in the clusters' order, so only their cases are sure to strike both.
#[rstest]
#[case(ETCD, "etcd stopped unexpectedly")]
#[case(API_SERVER, "kube-apiserver stopped unexpectedly")]
fn the_death_of_either_of_two_clusters_ends_the_run(
    #[case] sign: &str,
    #[case] cause: &str,
    #[values(0, 1)] which: usize,
) {
    let project = project_with_long_run();
    vouch_for(&project, r#"exec "$MANAGER" "$@""#);
    let mut victim = Victim::of(&project, &format!("{LONG_RUN} --profile mine.yaml"));
    assert!(
        victim
            .lines
            .any(|line| line.unwrap().starts_with("Running"))
    );
    let copies = victim.find_all(sign);
    assert_eq!(copies.len(), 2);
    kill_process(copies[which], Signal::KILL).unwrap();
    assert_eq!(victim.end(), Some(3));
    let junit = project.read("junit.xml");
    assert!(junit.contains(cause), "{junit}");
    assert_eq!(project.in_junit("failure"), 0);
}

#[test]
fn a_controller_that_is_suspended_fails_the_run() {
    let project = Project::new();
    assert_eq!(
        Victim::half_done(&project, "6s").strike(CONTROLLER, Signal::STOP),
        Some(1)
    );
    assert!(project.read("junit.xml").contains("such as SIGSTOP"));
    assert!(project.in_junit("failure") > 0);
    assert!(project.cases("passed").contains(&QUICK.to_owned()));
}

#[rstest]
#[ignore = "ten runs for each, which take minutes"]
fn a_kill_at_any_moment_is_named_and_leaves_nothing(
    #[values(ETCD, API_SERVER, CONTROLLER, ROLLCHECK)] sign: &str,
) {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..10 {
        let project = Project::new();
        let mut victim = Victim::start(&project, "5s");
        victim.find(sign);
        sleep(Duration::from_millis(random.u64(..4500)));
        let code = victim.strike(sign, Signal::KILL);
        if sign == ROLLCHECK {
            assert_eq!(code, None);
            continue;
        }
        let junit = project.read("junit.xml");
        assert!(junit.contains("SIGKILL"), "{junit}");
        // One that dies as it starts has not been tested.
        let is_blamed = sign == CONTROLLER && !project.cases("passed").is_empty();
        assert_eq!(code, Some(if is_blamed { 1 } else { 3 }), "{junit}");
        assert_eq!(project.in_junit("failure") > 0, is_blamed);
    }
}

#[test]
fn a_run_goes_on_beside_another_until_it_is_terminated() {
    let project = Project::new();
    let mut victim = Victim::start(&project, "1h");
    let other = project.run(&format!(
        "run --profile deployment --filter {PLAIN_UPDATE} --out other"
    ));
    victim.await_a_pass();
    // etcd asks for no credentials. The API server shows that a listener would be found.
    let listening = cfg!(target_os = "linux")
        .then(|| [ETCD, API_SERVER].map(|sign| listens_on_tcp(victim.find(sign))));
    assert_eq!(victim.strike(ROLLCHECK, Signal::TERM), Some(143));
    if let Some([etcd, api_server]) = listening {
        assert!(!etcd, "etcd listens on a TCP port");
        assert!(api_server, "the API server's listener was not found");
    }
    other.exits(0).says(": 1 passed");
    assert_eq!(project.cases("passed"), [QUICK]);
    assert_eq!(project.cases("error"), [SLOW]);
    assert_eq!(project.in_junit("error"), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_hangup_interrupts_the_run() {
    let project = Project::new();
    // In place of etcd, so no cluster starts. The mask's lowest bit says that SIGHUP is caught.
    project.script(
        "hang-up",
        "until grep -q '^SigCgt:.*[13579bdf]$' /proc/$PPID/status; do sleep 0.05; done
        kill -HUP $PPID; exec sleep 600",
    );
    // The tests themselves may run under `nohup`.
    let mut command = Command::new("env");
    command
        .args(["--default-signal=HUP", env!("CARGO_BIN_EXE_rollcheck")])
        .args(["run", "--profile", "deployment", "--filter", PLAIN_UPDATE])
        .args(["--out", "rollcheck-results"])
        .env("TEST_ASSET_ETCD", project.path("hang-up"))
        .env_remove("GITHUB_STEP_SUMMARY")
        .current_dir(project.path(""));
    crate::support::Ran::from(command.output().unwrap()).exits(129);
    assert_eq!(project.cases("error"), [PLAIN_UPDATE]);
    assert_eq!(project.in_junit("error"), 1);
}
