//! Machines that are not as the authors' are: another user, a full disk, a folder that others share.

use std::net::TcpListener;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::LazyLock;

use crate::processes::{NOTE_PROCESSES, assert_nothing_noted_is_left};
use crate::support::{PLAIN_UPDATE, Project, Ran};

const NOBODY: u32 = 65534;

/// A run whose controller finds its port taken, and the folder of the binaries that it used.
/// It takes a share of the machine, so a test must read this before it makes its own `Project`.
static PORT_TAKEN: LazyLock<(Ran, String)> = LazyLock::new(|| {
    let (project, taken) = (Project::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let port = taken.local_addr().unwrap().port();
    project.wrap_controller(&format!(
        r#"{NOTE_PROCESSES}; dirname "$MANAGER" > assets; exec "$MANAGER" "$@" --secure-port={port}"#
    ));
    let ran = project.run(&format!(
        "run --profile wrapped.yaml --filter {PLAIN_UPDATE}"
    ));
    ran.exits(3);
    assert_nothing_noted_is_left(&project);
    let assets = std::fs::read_to_string(project.path("assets")).unwrap();
    (ran, assets)
});

#[test]
fn a_plain_user_behind_a_proxy_can_run_it_in_a_path_with_spaces() {
    let (_, assets) = &*PORT_TAKEN;
    let project = Project::new();
    // That user can read neither the build nor the cache, so both are copied.
    project.write("assets", assets);
    project.shell(&format!(
        r#"mkdir 'my tools' 'my work' 'my work/locked'
        for file in "$(cat assets)"/* '{}'; do ln "$file" 'my tools' 2>/dev/null || cp "$file" 'my tools'; done
        chmod 755 .; chmod 777 'my work'; chmod 555 'my work/locked'"#,
        env!("CARGO_BIN_EXE_rollcheck")
    ));
    let web_proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", web_proxy.local_addr().unwrap());
    let run = |out: &str| {
        let mut command = Command::new(project.path("my tools/rollcheck"));
        command.args([
            "run",
            "--profile",
            "deployment",
            "--filter",
            PLAIN_UPDATE,
            "--out",
            out,
        ]);
        command.current_dir(project.path("my work")).env_clear();
        command.envs(["HOME", "TMPDIR"].map(|name| (name, project.path("my work"))));
        command.envs(["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].map(|name| (name, &address)));
        command
            .env("KUBEBUILDER_ASSETS", project.path("my tools"))
            .env("PATH", "/usr/bin:/bin");
        if rustix::process::getuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        Ran::from(command.output().unwrap())
    };
    run("my results").exits(0).says(": 1 passed");
    web_proxy.set_nonblocking(true).unwrap();
    assert!(
        web_proxy.accept().is_err(),
        "something went by the web proxy"
    );
    run("locked")
        .exits(2)
        .says("could not write locked: Permission denied");
}

#[test]
fn another_tools_files_are_never_lost() {
    let project = Project::new();
    let names = [
        "junit.xml",
        "report.json",
        "summary.md",
        "scenarios/a/history.jsonl",
        "scenarios/a/controller.log",
    ];
    for name in names {
        project.write(&format!("rollcheck-results/{name}"), "theirs");
    }
    let run = || project.run("run --profile deployment --filter no-such-scenario");
    run()
        .exits(4)
        .says("so it is now rollcheck-results/junit.xml.kept-1");
    assert!(!run().exits(4).text.contains("kept"));
    for name in ["junit.xml.kept-1", "report.json.kept-1"]
        .iter()
        .chain(&names[2..])
    {
        assert_eq!(project.read(name), "theirs");
    }
    assert_eq!(project.in_junit("testsuites"), 1);
}

#[test]
fn a_port_that_is_taken_is_no_verdict() {
    let (ran, _) = &*PORT_TAKEN;
    ran.exits(3).says("address already in use");
}

#[test]
fn a_flood_in_the_log_costs_no_verdict_and_little_room() {
    let project = Project::new();
    project.wrap_controller(&format!(
        r#"yes "$(printf '%4000s' flood)" & {NOTE_PROCESSES}; exec "$MANAGER" "$@""#
    ));
    project
        .run(&format!(
            "run --profile wrapped.yaml --filter {PLAIN_UPDATE}"
        ))
        .exits(0);
    let log = project.read("scenarios/legacy-compatibility/update.rolling/controller.log");
    assert!(log.contains("flood") && log.len() < 3 << 20);
    assert_nothing_noted_is_left(&project);
}

#[test]
#[ignore = "mounts a small disk, which takes root"]
fn a_full_disk_ends_the_run_with_reports_of_what_had_finished() {
    let project = Project::new();
    project.wrap_controller(&format!(r#"{NOTE_PROCESSES}; exec "$MANAGER" "$@""#));
    let script = r#"mkdir disk && mount -t tmpfs -o size=3m none disk && "$0" "$@" --out disk
        code=$?; cp -r disk rollcheck-results; exit $code"#;
    let mut command = Command::new("unshare");
    command.args(["-m", "sh", "-c", script, env!("CARGO_BIN_EXE_rollcheck")]);
    command.args([
        "run",
        "--profile",
        "wrapped.yaml",
        "--suite",
        "legacy-compatibility",
        "--jobs",
        "2",
    ]);
    Ran::from(command.current_dir(project.path("")).output().unwrap())
        .exits(3)
        .says("No space left on device");
    assert!(!project.cases("passed").is_empty() && project.in_junit("error") > 1);
    assert_eq!(project.in_junit("failure"), 0);
    assert_nothing_noted_is_left(&project);
}
