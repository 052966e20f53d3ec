//! What a developer uses at a laptop: ending early, looking around, a debugger, and a project file.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};

use rstest::rstest;

use crate::reference::CONTROLLER;
use crate::support::Project;

const START: &str = "version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";

fn with_a_failure() -> Project {
    let project = Project::new();
    project.write(
        "two/fails.yaml",
        &format!("{START}  - expect: ready() == 2\n"),
    );
    project.write(
        "two/endless.yaml",
        &format!("{START}  - stays: {{that: done, for: 1h}}\n"),
    );
    project
}

/// Starts a run, and reads on to the first line with `sign`.
fn until_it_says(
    project: &Project,
    line: &str,
    sign: &str,
) -> (Child, String, impl BufRead + use<>) {
    let mut command = project.command(line);
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut rest = BufReader::new(child.stdout.take().unwrap());
    let mut lines = rest.by_ref().lines().map(Result::unwrap);
    let said = lines.find(|line| line.contains(sign)).unwrap();
    (child, said, rest)
}

#[test]
fn fail_fast_skips_the_rest() {
    let project = with_a_failure();
    project
        .run("run --profile deployment --suite two --fail-fast")
        .exits(1)
        .says("Timeline:")
        .says("two/fails.yaml:7");
    assert_eq!(project.cases("skipped"), ["two/endless[strategy=rolling]"]);
}

#[test]
fn a_pause_leaves_the_failed_lane_to_look_at() {
    let project = with_a_failure();
    let flags = "run --profile deployment --suite two --pause-on-failure";
    let (mut child, export, mut rest) = until_it_says(&project, flags, "export KUBECONFIG=");
    let mut hint = String::new();
    rest.read_line(&mut hint).unwrap();
    let lane = hint.split_whitespace().nth(2).unwrap();
    let path = export.split_once('=').unwrap().1;
    let config = kube::config::Kubeconfig::read_from(path).unwrap();
    let pods = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = kube::Client::try_from(config).unwrap();
        let pods = kube::Api::<k8s_openapi::api::core::v1::Pod>::namespaced(client, lane);
        pods.list(&kube::api::ListParams::default()).await.unwrap()
    });
    assert_eq!(pods.items.len(), 1);
    child.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(!std::path::Path::new(path).exists());
}

#[test]
fn a_controller_that_is_started_by_hand_is_tested_behind_the_proxy() {
    assert!(CONTROLLER.exists());
    let project = Project::new();
    let line = "run --profile reference --by-hand --filter server-errors-mid-update[strategy=recreate \
                --filter restart-at-rest[strategy=recreate";
    let (mut child, command, _rest) = until_it_says(&project, line, "KUBECONFIG=");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &format!("exec env {command}")])
        .stderr(Stdio::null());
    let mut controller = shell.spawn().unwrap();
    let code = child.wait().unwrap().code();
    controller.kill().unwrap();
    controller.wait().unwrap();
    assert_eq!(code, Some(0));
    let passed = project.cases("passed");
    assert!(
        passed.iter().all(|case| case.contains("server-errors")),
        "{passed:?}"
    );
    assert!(
        !project
            .path("rollcheck-results/by-hand.kubeconfig")
            .exists()
    );
}

#[rstest]
#[case("list", "deployment: 3 would run")]
#[case("list --filter /update[strategy=surge", "deployment: 1 would run")]
#[case("list --skip surge --skip recreate", "deployment: 1 would run")]
#[case("list --skip-tag smoke", "deployment: 0 would run")]
#[case("list --tag smok", "did you mean `smoke`?")]
#[case("list --profile statefulset", "\nstatefulset: ")]
#[case("list --no-config", "Profiles: ")]
fn a_project_file_gives_defaults(#[case] line: &str, #[case] message: &str) {
    let project = Project::new();
    project.write(
        ".rollcheck.yaml",
        "version: 1\nflags:\n  profile: deployment\n  filter: ['legacy-compatibility/update[']\n  jobs: 2\n",
    );
    project.run(line).exits(0).says(message);
}

#[rstest]
#[case(
    "flags: {profil: a}",
    ":2:9: `run` has no flag `profil`; did you mean `profile`?"
)]
#[case("profile: a", "put it under `flags`")]
#[case("flags: {jobs: 0}", "from 1 to")]
#[case("flags: {strict: [a]}", "expected true or false")]
#[case("flags: {set: {tag: [a]}}", "expected one value")]
fn a_bad_project_file_is_refused(#[case] text: &str, #[case] message: &str) {
    let project = Project::new();
    project.write(".rollcheck.yaml", &format!("version: 1\n{text}\n"));
    project.run("run").exits(2).says(message);
}

#[test]
fn a_number_in_a_project_file_stays_as_written() {
    let project = Project::new();
    project.write(
        ".rollcheck.yaml",
        "version: 1\nflags: {set: {old: 1.30, new: 1.31}}\n",
    );
    project.run("run").says("--set=old=1.30 --set=new=1.31");
}

#[test]
fn bash_completes_a_flag() {
    let project = Project::new();
    project.write("complete.sh", &project.run("completions bash").text);
    let script = "bash -c '. ./complete.sh; COMP_WORDS=(rollcheck run --pau); COMP_CWORD=2
        _rollcheck rollcheck --pau run; echo $COMPREPLY'";
    assert_eq!(project.shell(script), "--pause-on-failure\n");
}

#[test]
fn the_help_of_watch_has_its_own_exit_codes() {
    let ran = Project::new().run("watch --help");
    ran.exits(0).says("no rollout began");
    assert!(!ran.text.contains("--suite"), "{}", ran.text);
}

#[rstest]
#[case::unknown_flag("version: 1\nflags: {profil: a, out: named}", "run", "named")]
#[case::other_version("version: 99\nflags: {out: named}", "explore", "named")]
#[case::overruled("version: 99\nflags: {out: named}", "run --out=typed", "typed")]
#[case::no_yaml("flags: {out: named", "run", "rollcheck-results")]
fn a_bad_project_file_withdraws_the_reports_of_its_run(
    #[case] text: &str,
    #[case] line: &str,
    #[case] withdrawn: &str,
) {
    let project = Project::new();
    let folders = ["named", "typed", "rollcheck-results"];
    for folder in folders {
        project.write(
            &format!("{folder}/report.json"),
            "{\n  \"rollcheck\": \"0.1.0\"\n}",
        );
    }
    project.write(".rollcheck.yaml", text);
    project.run(line).exits(2);
    for folder in folders {
        let is_left = project.path(folder).join("report.json").exists();
        assert_eq!(is_left, folder != withdrawn, "{folder}");
    }
}
