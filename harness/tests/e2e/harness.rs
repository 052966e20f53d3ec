//! What the harness does for users' own scenarios, beyond what the built-in suites use.

use crate::manual::scenario_of_the_readme;
use crate::support::{Project, Ran, in_repository};

#[test]
fn nodes_objects_faults_and_the_readmes_scenario_work_as_documented() {
    let project = Project::new();
    let suite = in_repository("harness/tests/scenarios");
    project.write("mine/crash.yaml", &scenario_of_the_readme());
    project
        .run(&format!(
            "run --profile deployment --suite {suite} --filter strategy=rolling --suite mine --filter mine/"
        ))
        .exits(0);
    let passed = project.cases("passed");
    let count = |suite: &str| passed.iter().filter(|case| case.starts_with(suite)).count();
    assert_eq!(["scenarios/", "mine/"].map(count), [6, 2]);
}

const SCENARIO: &str =
    "version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n";

#[test]
fn a_failure_can_be_run_again_judged_again_and_mended() {
    let project = Project::new();
    project.write("mine/fine.yaml", &format!("{SCENARIO}  - until: done\n"));
    project.write(
        "mine/it's stuck.yaml",
        &format!("{SCENARIO}  - until: done && ready() == 2\n"),
    );
    project.write(
        "mine/vacuous.yaml",
        &format!("{SCENARIO}  - refuse: {{write: deletes-unit, code: 500}}\n  - until: done\n"),
    );
    project.write("rollcheck-results/scenarios/notes.txt", "the user's own");
    let first = project.run("run --profile deployment --suite mine --repeat 2 --timeout-scale 0.4");
    first
        .exits(1)
        .says("`ready()` is 1")
        .says("2 of 2 tries")
        .says("never took effect");
    assert_eq!(
        ["testcase", "failure", "error"].map(|element| project.in_junit(element)),
        [9, 1, 1]
    );

    project
        .run("check rollcheck-results")
        .exits(1)
        .says("1 passed, 1 failed, 1 without a verdict");
    let history = "scenarios/mine/fine.rolling/history-2.jsonl";
    let text = project.read(history);
    project.write(
        &format!("rollcheck-results/{history}"),
        &text[..text.len() / 2],
    );
    project
        .run("check rollcheck-results")
        .exits(1)
        .says("cut short")
        .says("0 passed");

    let command = first
        .text
        .lines()
        .find_map(|line| line.trim().strip_prefix("Run it again: "))
        .unwrap();
    let mut shell = std::process::Command::new("sh");
    let pasted: Ran = shell
        .args(["-c", &format!("{command} --out again")])
        .current_dir(project.path(""))
        .output()
        .unwrap()
        .into();
    pasted.exits(1).says("0 passed, 1 failed");

    project.write(
        "mine/it's stuck.yaml",
        &format!("{SCENARIO}  - until: done\n"),
    );
    project
        .run("run --profile deployment --suite mine --failed")
        .exits(3);
    assert_eq!(
        project.cases("passed"),
        ["mine/it's stuck[strategy=rolling]"]
    );
    assert!(
        !project.path("rollcheck-results").join(history).exists(),
        "an earlier run's history is left"
    );
    assert_eq!(project.read("scenarios/notes.txt"), "the user's own");
}

#[test]
fn the_kubelet_waits_for_a_ready_unit_to_be_put_into_service() {
    let project = Project::new();
    let never = "units: {available: \"'serving' in unit.metadata.labels\"}";
    project.write(
        "own.yaml",
        &format!("version: 1\nname: own\nextends: deployment\n{never}\nstatus: {{done: 'false', available: null}}"),
    );
    let steps = "[create: {replicas: 2}, until: ready() == 2]";
    project.write(
        "own/two.yaml",
        &format!("version: 1\ntitle: t\nstrategies: [rolling]\nsteps: {steps}"),
    );
    project
        .run("run --profile own.yaml --suite own --deadline 3s")
        .exits(0);
    let report = project.report();
    let mut tries = report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|case| case["tries"][0]["ms"].as_u64());
    assert!(
        tries.next().unwrap() >= 1500,
        "half a deadline has not passed"
    );
}

#[test]
fn the_kubelets_wait_for_quiet_is_not_charged_to_the_controller() {
    let project = Project::new();
    let once_ready = "status: {caughtUp: 'workload.?status.?readyReplicas.orValue(0) > 0'}";
    project.write(
        "own.yaml",
        &format!("version: 1\nname: own\nextends: deployment\n{once_ready}\ntiming: {{quiet: 300ms, deadline: 3s}}"),
    );
    project.write("own/one.yaml", &format!("{SCENARIO}  - until: done\n"));
    project.run("run --profile own.yaml --suite own").exits(0);
}

#[test]
fn a_pod_that_a_second_change_may_meet_is_younger_than_the_one_it_replaces() {
    let project = Project::new();
    project.write(
        "ages.yaml",
        "version: 1
title: t
strategies: [surge]
steps:
  - kubelet: eager
  - create: {replicas: 1}
  - until: done
  - remember: {made: \"objects('Pod')[0].metadata.creationTimestamp\"}
  - update: v2
  - until: done
  - expect: objects('Pod').all(pod, pod.metadata.creationTimestamp > saved.made)
  - withdraw
  - until: done
",
    );
    project
        .run("run --profile daemonset --suite ages.yaml --repeat 3 --jobs 1")
        .exits(0);
}
