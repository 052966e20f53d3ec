//! Fields that others own, upgrades of the controller, and pools of nodes.

use rstest::rstest;

use crate::reference::CONTROLLER;
use crate::support::{PLAIN_UPDATE, Project, in_repository, repository_file};

#[rstest]
#[case::pair("fixtures/reference-pair/pair.yaml", "field-ownership", 8)]
#[case::pools("fixtures/reference-nodes", "node-rollout", 17)]
#[case::pools_by_commands("fixtures/reference-nodes/outside.yaml", "node-rollout", 17)]
fn a_clean_controller_passes_its_whole_suite(
    #[case] profile: &str,
    #[case] suite: &str,
    #[case] cases: usize,
) {
    assert!(CONTROLLER.exists());
    let (project, profile) = (Project::new(), in_repository(profile));
    let passed = format!(": {cases} passed (");
    project
        .run(&format!("run --profile {profile} --suite {suite}"))
        .exits(0)
        .says(&passed);
    project
        .run("check rollcheck-results")
        .exits(0)
        .says(&passed);
}

#[test]
fn a_trampled_field_is_named_with_both_managers_and_the_write() {
    let profile = in_repository("fixtures/reference-pair/pair.yaml");
    Project::new()
        .run(&format!("run --profile {profile} --set defect=forces-replicas --filter holder=child,field=replicas --fail-fast --timeout-scale 0.3"))
        .exits(1)
        .says("`spec.replicas` of Deployment app was set to 3 by `rollcheck-other`, and `renderer` made it 0, with `patch deployments app`");
}

#[test]
fn a_command_that_fails_is_no_refusal_and_no_verdict() {
    let project = Project::new();
    let profile = in_repository("fixtures/reference-nodes/outside.yaml");
    let roll =
        "[run: {program: sh, args: [-c, 'echo the disk is on fire; exit 1'], refusalCode: 22}]";
    project.write(
        "own.yaml",
        &format!("version: 1\nname: own\nextends: {profile}\nactions: {{roll: {roll}}}"),
    );
    project
        .run("run --profile own.yaml --filter bad-request-is-refused")
        .exits(3)
        .says("failed (exit status: 1): the disk is on fire");
}

#[test]
fn kubernetes_upgrades_from_its_last_release_and_back() {
    let project = Project::new();
    project
        .run(&format!(
            "run --profile deployment --filter {PLAIN_UPDATE} --kubernetes-version 1.33.4"
        ))
        .exits(0);
    let old = project.report()["provenance"]["controller"].take();
    project
        .run(&format!(
            "run --profile deployment --filter /upgrade- --upgrade-from {}",
            old["program"]
        ))
        .exits(0)
        .says(": 5 passed");
    assert_eq!(
        project.report()["provenance"]["previous"]["sha256"],
        old["sha256"]
    );
}

/// The old CRD lacks a field, so the API server drops it for as long as that CRD is in force.
#[test]
fn each_release_runs_with_its_own_crd() {
    let (project, crd) = (
        Project::new(),
        repository_file("fixtures/reference/crd.yaml"),
    );
    project.write("new/crd.yaml", &crd);
    project.write(
        "old/crd.yaml",
        &crd.replacen("revisionHistoryLimit:", "historyLimit:", 1),
    );
    project.write(
        "own.yaml",
        "version: 1\nname: own\nextends: reference\ncontroller: {install: [file: '${vars.source}/crd.yaml'], webhooks: null}",
    );
    let has_field = "has(workload.spec.revisionHistoryLimit)";
    project.write(
        "mine/field.yaml",
        &format!(
            "version: 1\ntitle: t\nrequires: [replace]\nsteps: [restartPrevious, create: {{replicas: 1}}, until: done && !{has_field},
             restart, touch, until: done && {has_field}, restartPrevious, touch, until: done && !{has_field}]"
        ),
    );
    project.script("manager", &format!("exec '{}'", CONTROLLER.display()));
    project
        .run("run --profile own.yaml --suite mine --set source=new --controller-bin manager --upgrade-from manager --upgrade-set source=old")
        .exits(0)
        .says(": 1 passed");
}
