//! Controllers that run from an image, beside envtest.

use crate::existing::begin;
use crate::support::{PLAIN_UPDATE, Project, Ran};

#[test]
fn without_an_engine_there_is_no_verdict() {
    let project = Project::new();
    let mut command = project.command("run --profile reference --controller-image x");
    command.env(
        "DOCKER_HOST",
        format!("unix://{}", project.path("absent.sock").display()),
    );
    Ran::from(command.output().unwrap())
        .exits(3)
        .says("no container engine answers")
        .says("DOCKER_HOST");
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn an_image_gets_every_fault_and_leaves_no_container() {
    let project = Project::with_whole_machine();
    let before = project.containers();
    let run = format!(
        "run --profile reference --controller-image {}",
        project.build_reference_image()
    );
    let cases = "--filter crash-during-update[strategy=in-place,when=after --filter events-and-metrics[strategy=in-place \
        --filter capture-twice-admitted[strategy=in-place";

    let mut killed = begin(
        &project,
        &format!("{run} --suite lifecycle-finish --jobs 1"),
    );
    assert_ne!(project.containers(), before);
    killed.kill().unwrap();
    killed.wait().unwrap();
    project.shell("timeout 30 sh -c 'while podman ps -aq -f label=rollcheck.test/owner | grep -q .; do sleep 0.1; done'");

    project.shell("podman create --label rollcheck.test/owner=$(uname -n):/gone reference:test");
    project
        .run(&format!("{run} {cases}"))
        .exits(0)
        .says("7 passed");
    assert_eq!(project.containers(), before);

    project
        .run(&format!("{run} --set defect=no-such {cases}"))
        .exits(3)
        .says("the controller exited")
        .says("invalid value 'no-such'");
    project
        .run("run --profile reference --controller-image missing:1")
        .exits(3)
        .says("has no image `missing:1`");
    assert_eq!(project.containers(), before);
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn kube_controller_manager_runs_from_an_image_too() {
    let project = Project::with_whole_machine();
    let before = project.containers();
    let loaded = project.shell(
        r#"podman run --rm --network none --entrypoint cat "$ROLLCHECK_NODE_IMAGE" \
            /kind/images/control-plane/kube-controller-manager.tar | podman load --quiet"#,
    );
    // Deletion needs the system controllers too.
    let cases = format!(
        "--filter {PLAIN_UPDATE} --filter legacy-compatibility/delete[strategy=rolling --filter restart-at-rest[strategy=rolling"
    );
    let mut command = project.command(&format!("run --profile deployment {cases}"));
    command.env(
        "ROLLCHECK_CONTROLLER_MANAGER_IMAGE",
        loaded.split_whitespace().last().unwrap(),
    );
    project.script(
        "broken",
        r#"[ "$1" = --version ] && echo Kubernetes v1.34.3"#,
    );
    command.env("TEST_ASSET_KUBE_CONTROLLER_MANAGER", project.path("broken"));
    Ran::from(command.output().unwrap()).exits(0);
    assert_eq!(project.containers(), before);
}
