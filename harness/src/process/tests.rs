//! Tests on real processes, with real signals.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rstest::rstest;
use rustix::process::{Pid, Signal, kill_process};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::Command;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::lines::LONGEST_LINE;
use super::{Process, ScratchDir, blocking_output, output_sparing_daemons};

/// Prints the ids of a child and a grandchild, which both ignore SIGTERM.
const STUBBORN_FAMILY: &str = "trap '' TERM; sleep 600 & echo $$ $!; wait";
const NEVER: Duration = Duration::from_hours(1);

fn shell(script: &str) -> (Process, UnboundedReceiver<String>) {
    let (sender, lines) = unbounded_channel();
    let mut command = Command::new("sh");
    command.args(["-c", script]);
    let process = Process::spawn(command, move |line| drop(sender.send(line))).unwrap();
    (process, lines)
}

fn so_far(lines: &mut UnboundedReceiver<String>) -> Vec<String> {
    std::iter::from_fn(|| lines.try_recv().ok()).collect()
}

fn any_runs(pids: &str) -> bool {
    pids.split(' ').any(|pid| {
        let state = if cfg!(target_os = "linux") {
            let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
            stat.rsplit(')').next().unwrap().to_owned()
        } else {
            let ps = std::process::Command::new("ps")
                .args(["-o", "stat=", "-p", pid])
                .output();
            String::from_utf8(ps.unwrap().stdout).unwrap()
        };
        state
            .trim()
            .starts_with(|state| !matches!(state, 'Z' | 'X'))
    })
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    for _ in 0..6000 {
        if holds() {
            return;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("gave up waiting until {what}");
}

#[rstest]
#[case::empty_and_unterminated(r"printf 'a\n\nb'", &["a", "", "b"])]
#[case::stderr("echo a >&2", &["a"])]
#[case::carriage_return(r"printf 'a\r\n'", &["a"])]
#[case::not_utf8(r"printf 'a\377\n'", &["a\u{fffd}"])]
#[case::no_input("cat; echo end", &["end"])]
#[case::pipe_kept_open("sleep 600 & printf last", &["last"])]
#[tokio::test]
async fn output_is_complete_at_exit(#[case] script: &str, #[case] expected: &[&str]) {
    let (process, mut lines) = shell(script);
    assert!(process.exited().await.success());
    assert_eq!(so_far(&mut lines), expected);
}

#[tokio::test]
async fn a_long_line_is_cut() {
    let (process, mut lines) = shell(r"printf '%0200000d\nnext\n' 0");
    process.exited().await;
    assert_eq!(
        so_far(&mut lines),
        ["0".repeat(LONGEST_LINE), "next".into()]
    );
}

#[tokio::test]
async fn a_grandchild_that_never_stops_writing_does_not_hide_the_exit() {
    let (process, _) = shell("yes & exit 3");
    assert_eq!(process.exited().await.code(), Some(3));
}

#[tokio::test]
async fn every_caller_gets_the_status() {
    let (process, _) = shell("exit 7");
    let (first, second) = tokio::join!(process.exited(), process.exited());
    for status in [
        first,
        second,
        process.stop(NEVER).await,
        process.stop(NEVER).await,
    ] {
        assert_eq!(status.code(), Some(7));
    }
}

#[tokio::test]
async fn a_missing_program_is_an_error() {
    let error = Process::spawn(Command::new("/no/such/program"), drop).unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::NotFound);
}

#[tokio::test]
async fn a_wrapped_program_gets_its_grace() {
    let (process, mut lines) = shell(
        "(trap 'sleep 0.1; echo tidy; exit' TERM; echo up; while :; do sleep 0.05; done) 2>&- & wait",
    );
    lines.recv().await;
    assert_eq!(process.stop(NEVER).await.signal(), Some(15));
    assert_eq!(so_far(&mut lines), ["tidy"]);
}

#[rstest]
#[case(Duration::ZERO)]
#[case(Duration::from_millis(20))]
#[tokio::test]
async fn stop_leaves_nothing_alive(#[case] grace: Duration) {
    let (process, mut lines) = shell(STUBBORN_FAMILY);
    let pids = lines.recv().await.unwrap();
    assert!(any_runs(&pids));
    assert_eq!(process.stop(grace).await.signal(), Some(9));
    assert!(!any_runs(&pids));
}

#[tokio::test]
async fn drop_kills_the_group() {
    let (process, mut lines) = shell(STUBBORN_FAMILY);
    let pids = lines.recv().await.unwrap();
    drop(process);
    eventually("the group is dead", || !any_runs(&pids)).await;
}

#[tokio::test]
async fn a_daemon_outlives_the_command_that_started_it() {
    let starter = || {
        let mut command = std::process::Command::new("sh");
        command.args(["-c", "sleep 60 >/dev/null 2>&1 & printf %s $!"]);
        command
    };
    let outputs = [
        output_sparing_daemons(starter().into()).await,
        blocking_output(&mut starter()),
    ];
    // A signal takes a moment to end a process.
    tokio::time::sleep(Duration::from_millis(100)).await;
    for output in outputs {
        let pid = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(any_runs(&pid));
        let daemon = Pid::from_raw(pid.parse().unwrap()).unwrap();
        kill_process(daemon, Signal::KILL).unwrap();
    }
}

#[tokio::test]
async fn a_command_that_is_given_up_on_dies_with_its_children() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("sh");
    command
        .args(["-c", "sleep 600 & echo $$ $! > pids; wait"])
        .current_dir(folder.path());
    let running = tokio::spawn(output_sparing_daemons(command));
    let pids = || std::fs::read_to_string(folder.path().join("pids")).unwrap_or_default();
    eventually("it has started", || pids().ends_with('\n')).await;
    assert!(any_runs(pids().trim()));
    running.abort();
    eventually("the group is dead", || !any_runs(pids().trim())).await;
}

#[test]
fn a_scratch_dir_is_private_and_goes_on_drop() {
    let scratch = ScratchDir::new().unwrap();
    let path = scratch.path().to_owned();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o700);
    std::fs::create_dir_all(path.join("read-only/inner")).unwrap();
    std::fs::set_permissions(path.join("read-only"), PermissionsExt::from_mode(0o500)).unwrap();
    drop(scratch);
    assert!(!path.exists());
}

/// Runs itself again as the victim, which stands in for rollcheck.
#[tokio::test]
async fn kill_9_leaves_nothing_behind() {
    const VICTIM: &str = "ROLLCHECK_TEST_VICTIM";
    if std::env::var_os(VICTIM).is_some() {
        let scratch = ScratchDir::new().unwrap();
        std::fs::write(scratch.path().join("file"), "data").unwrap();
        let (process, mut lines) = shell(STUBBORN_FAMILY);
        let pids = lines.recv().await.unwrap();
        // The guard has to outlast this.
        process.signal(Signal::TERM);
        println!("\nholding {pids}:{}", scratch.path().display());
        process.exited().await;
        return;
    }

    let name = "process::tests::kill_9_leaves_nothing_behind";
    let mut victim = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", name, "--nocapture"])
        .env(VICTIM, "1")
        .stdout(Stdio::piped())
        .kill_on_drop(true)
        .spawn()
        .unwrap();
    let mut output = BufReader::new(victim.stdout.take().unwrap()).lines();
    let held = loop {
        let line = output
            .next_line()
            .await
            .unwrap()
            .expect("the victim reports");
        if let Some(held) = line.strip_prefix("holding ") {
            break held.to_owned();
        }
    };
    let (pids, folder) = held.split_once(':').unwrap();
    assert!(any_runs(pids) && Path::new(folder).exists());

    victim.kill().await.unwrap();
    eventually("the group is dead", || !any_runs(pids)).await;
    eventually("the folder is gone", || !Path::new(folder).exists()).await;
}
