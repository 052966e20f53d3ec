//! Signals to each process of a run, and what is left of it after them.

use std::io::{BufRead, BufReader, Lines};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{PLAIN_UPDATE, Project};

const QUICK: &str = "two/quick[strategy=rolling]";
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
    let row = |row: &str| match &row.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state, command @ ..] if !state.starts_with('Z') => Some(Row {
            pid: pid.parse().ok()?,
            parent: parent.parse().ok()?,
            command: command.join(" "),
        }),
        _ => None,
    };
    String::from_utf8_lossy(&table)
        .lines()
        .filter_map(row)
        .collect()
}

fn family(root: u32, table: &[Row]) -> Vec<Row> {
    let own = table.iter().filter(|row| row.pid == root).cloned();
    let children = table.iter().filter(|row| row.parent == root);
    own.chain(children.flat_map(|child| family(child.pid, table)))
        .collect()
}

/// A run of one quick and one slow scenario.
struct Victim<'a> {
    project: &'a Project,
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
    family: Vec<Row>,
}

impl<'a> Victim<'a> {
    fn start(project: &'a Project, slow: &str) -> Self {
        let start = "version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";
        project.write("two/quick.yaml", start);
        project.write(
            "two/slow.yaml",
            &format!("{start}  - stays: {{that: done, for: {slow}}}\n"),
        );
        project.wrap_controller(r#"sleep 600 & exec "$MANAGER" "$@""#);
        let mut command = project.command("run --profile wrapped.yaml --suite two");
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
        assert!(victim.lines.any(|line| line.unwrap().starts_with("PASS")));
        victim
    }

    /// Waits for the one of its own processes that has this in its command line.
    fn find(&mut self, sign: &str) -> Pid {
        loop {
            assert!(self.child.try_wait().unwrap().is_none(), "it has ended");
            self.family = family(self.child.id(), &processes());
            if let Some(row) = self.family.iter().find(|row| row.command.contains(sign)) {
                return Pid::from_raw(row.pid.cast_signed()).unwrap();
            }
        }
    }

    /// Returns the exit code, once nothing is left.
    fn strike(mut self, sign: &str, signal: Signal) -> Option<i32> {
        kill_process(self.find(sign), signal).unwrap();
        self.lines.for_each(drop);
        let code = self.child.wait().unwrap().code();
        let folders = self
            .family
            .iter()
            .filter_map(|row| row.command.split_once("rollcheck-guard "));
        let folders: Vec<&Path> = folders.map(|(_, folder)| Path::new(folder)).collect();
        let is_ours = |row: &Row| self.family.iter().any(|own| own.pid == row.pid);
        let is_gone = || {
            sleep(Duration::from_millis(50));
            !processes().iter().any(is_ours) && !folders.iter().any(|folder| folder.exists())
        };
        assert!(
            (0..600).any(|_| is_gone()),
            "something is left of {:?}",
            self.family
        );
        let has_reports = self.project.path("rollcheck-results/junit.xml").exists();
        assert_eq!(has_reports, code.is_some());
        code
    }
}

#[rstest]
#[case(Signal::INT, Some(130))]
#[case(Signal::TERM, Some(143))]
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
        assert_eq!(project.cases("error"), ["two/slow[strategy=rolling]"]);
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

#[test]
fn a_controller_that_is_suspended_fails_the_run() {
    let project = Project::new();
    assert_eq!(
        Victim::half_done(&project, "6s").strike(CONTROLLER, Signal::STOP),
        Some(1)
    );
    assert!(project.read("junit.xml").contains("such as SIGSTOP"));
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
fn two_runs_at_once_keep_out_of_each_others_way() {
    let project = Project::new();
    let start = |out: &str| {
        project
            .command(&format!(
                "run --profile deployment --filter {PLAIN_UPDATE} --out {out}"
            ))
            .stdout(Stdio::piped())
            .spawn()
    };
    for run in ["one", "other"].map(start) {
        crate::support::Ran::from(run.unwrap().wait_with_output().unwrap())
            .exits(0)
            .says(": 1 passed");
    }
}
