//! Signals, and what is left of a run after them.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{PLAIN_UPDATE, Project};

/// Starts a run of one quick and one endless scenario, and returns once the quick one has passed.
fn half_done(project: &Project) -> Child {
    let start = "version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";
    project.write("two/quick.yaml", start);
    project.write(
        "two/endless.yaml",
        &format!("{start}  - stays: {{that: done, for: 1h}}\n"),
    );
    project.wrap_controller(r#"sleep 600 & exec "$MANAGER" "$@""#);
    let mut child = project
        .command("run --profile wrapped.yaml --suite two")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("PASS")));
    child
}

/// Every living process, with its parent.
fn processes() -> Vec<(u32, u32)> {
    let table = Command::new("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid=", "-o", "stat="])
        .output()
        .unwrap()
        .stdout;
    let row = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [pid, parent, state] if !state.starts_with('Z') => {
            Some((pid.parse().unwrap(), parent.parse().unwrap()))
        }
        _ => None,
    };
    String::from_utf8(table)
        .unwrap()
        .lines()
        .filter_map(row)
        .collect()
}

fn descendants(root: u32, table: &[(u32, u32)]) -> Vec<u32> {
    let children = table.iter().filter(|(_, parent)| *parent == root);
    children
        .flat_map(|(child, _)| [vec![*child], descendants(*child, table)].concat())
        .collect()
}

#[rstest]
#[case(Signal::INT, Some(130))]
#[case(Signal::TERM, Some(143))]
#[case(Signal::KILL, None)]
fn no_process_outlives_a_signal(#[case] signal: Signal, #[case] code: Option<i32>) {
    let project = Project::new();
    project.write("rollcheck-results/junit.xml", "<from-an-earlier-run/>");
    let mut child = half_done(&project);
    let started = descendants(child.id(), &processes());
    assert!(
        started.len() >= 4,
        "etcd, the API server, the controller and its own child"
    );
    project
        .run("run --profile deployment")
        .exits(2)
        .says("another run is writing");

    kill_process(Pid::from_child(&child), signal).unwrap();
    assert_eq!(child.wait().unwrap().code(), code);
    let is_gone = || {
        std::thread::sleep(Duration::from_millis(50));
        !processes().iter().any(|(pid, _)| started.contains(pid))
    };
    assert!((0..600).any(|_| is_gone()), "one of {started:?} lives on");

    if code.is_some() {
        assert_eq!(project.cases("passed"), ["two/quick[strategy=rolling]"]);
        assert_eq!(project.cases("error"), ["two/endless[strategy=rolling]"]);
        assert_eq!(project.in_junit("error"), 1);
    } else {
        assert!(!project.path("rollcheck-results/junit.xml").exists());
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

#[test]
fn a_control_plane_that_dies_blames_no_controller() {
    let project = Project::new();
    let mut child = half_done(&project);
    let is_etcd = |pid: &u32| {
        let name = Command::new("ps")
            .args(["-o", "comm=", "-p", &pid.to_string()])
            .output()
            .unwrap()
            .stdout;
        name.trim_ascii().ends_with(b"etcd")
    };
    let etcd = descendants(child.id(), &processes())
        .into_iter()
        .find(is_etcd)
        .unwrap();
    kill_process(Pid::from_raw(etcd.cast_signed()).unwrap(), Signal::KILL).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert!(
        project
            .read("junit.xml")
            .contains("etcd stopped unexpectedly")
    );
    assert_eq!(project.in_junit("failure"), 0);
}
