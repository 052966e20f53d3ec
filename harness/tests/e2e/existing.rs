//! Runs in a cluster that is somebody else's.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use rstest::rstest;

use crate::engine::EXISTING;
use crate::support::{PLAIN_UPDATE, Project, in_repository};

const CREATE: &str = "legacy-compatibility/create[strategy=in-place";
const KUBECONFIG: &str = "
contexts: [{name: staging, context: {cluster: a, user: a}}]
current-context: staging";

/// With no status, a controller that may write to it would.
const THEIRS: &str = "
apiVersion: reference.rollcheck.test/v1
kind: RollSet
metadata: {name: theirs}
spec:
  replicas: 1
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: a, image: a}]}";

#[rstest]
#[case(
    "deployment --cluster existing --installed",
    "needs --context NAME; the current context is never implied"
)]
#[case(
    "deployment --cluster existing --installed --context stagign",
    "did you mean `staging`?"
)]
#[case("deployment --context staging", "--context needs --cluster existing")]
#[case("deployment --keep", "--keep needs --cluster kind")]
#[case(
    "deployment --cluster kind --installed",
    "--installed needs --cluster existing"
)]
#[case(
    "deployment --cluster kind --kind-config kubeconfig",
    "lacks `kind: Cluster`"
)]
#[case(
    "deployment --cluster kind --controller-image x",
    "add it to `controller.deploy`"
)]
#[case(
    "deployment --cluster existing --context staging",
    "test the cluster's with --installed"
)]
#[case(
    "reference --cluster existing --context staging",
    "give this machine's address with --host-address"
)]
fn a_place_that_can_not_work_is_refused(#[case] flags: &str, #[case] cure: &str) {
    let project = Project::new();
    project.write("kubeconfig", KUBECONFIG);
    project
        .run(&format!("run --profile {flags}"))
        .exits(2)
        .says(cure);
}

#[test]
fn the_pods_images_are_written_once() {
    let project = Project::new();
    let line = "images --profile reference --repository acme.test/pods";
    project.run(line).exits(0).says("acme.test/pods/app:v2\n");
    project.shell("tar -xf pod-images.tar layer.tar; tar -xf layer.tar");
    if cfg!(all(target_os = "linux", target_arch = "x86_64")) {
        project.shell("echo | ./wait");
    }
    project.run(line).exits(2).says("pod-images.tar");
}

#[test]
fn the_images_include_those_of_upgrades() {
    Project::new()
        .run("images --profile deployment --filter upgrade-mid-rollout --repository acme.test/pods")
        .exits(0)
        .says("acme.test/pods/app:v2\n");
}

/// Returns once a scenario has ended, with more under way.
pub fn begin(project: &Project, line: &str) -> Child {
    let mut run = project
        .command(line)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(run.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("PASS")));
    run
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn however_a_run_ends_the_cluster_is_as_it_was() {
    let (project, crd) = (
        Project::with_cluster(),
        in_repository("fixtures/reference/crd.yaml"),
    );
    project.write("theirs.yaml", THEIRS);
    project.run("images --profile reference").exits(0);
    project.shell(&format!(
        "kind load image-archive --name rollcheck pod-images.tar
        kubectl create -f {crd}; kubectl wait --for condition=Established -f {crd}; kubectl create -f theirs.yaml"
    ));
    let gateway = project
        .shell("podman exec rollcheck-control-plane ip -4 route show default | cut -d' ' -f3");
    let run = format!(
        "run --profile reference {EXISTING} --host-address {gateway} --jobs 3 --filter {CREATE}"
    );
    let longer =
        format!("{run} --filter volume-claims[strategy=in-place --filter slow-termination[");
    let before = project.everything();

    project
        .run(&format!("{run} --filter volume-claims[strategy=in-place"))
        .exits(0)
        .says("2 passed");
    assert_eq!(project.changes_since(&before), [""; 0]);

    let mut interrupted = begin(&project, &longer);
    project.shell(&format!("kill -INT {}", interrupted.id()));
    assert_eq!(interrupted.wait().unwrap().code(), Some(130));
    assert_eq!(project.changes_since(&before), [""; 0]);

    let mut killed = begin(&project, &longer);
    let clean = "clean --context kind-rollcheck";
    project.run(clean).exits(0).says("is still going on");
    killed.kill().unwrap();
    killed.wait().unwrap();
    assert_ne!(project.changes_since(&before), [""; 0]);
    project.run(clean).exits(0).says("Removed");
    assert_eq!(project.changes_since(&before), [""; 0]);

    let image =
        format!("run --profile reference {EXISTING} --controller-image x --filter {CREATE}");
    project.run(&image).exits(3).says("has rollsets of its own");
    let installed = format!(
        "run --profile reference {EXISTING} --installed --timeout-scale 0.1 --filter {CREATE}"
    );
    project
        .run(&installed)
        .exits(3)
        .says("no controller in the cluster acts on rollsets");
    project.shell(&format!("kubectl label -f {crd} rollcheck.test/run=killed"));
    project.run(clean).exits(3).says("theirs is not the run's");
    project.shell(&format!("kubectl delete -f {crd}"));
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn an_installed_controller_is_tested_with_permission_only() {
    let project = Project::with_cluster();
    project.run("images --profile deployment").exits(0);
    project.shell("kind load image-archive --name rollcheck pod-images.tar");
    let line = format!("run --profile deployment {EXISTING} --installed --filter {PLAIN_UPDATE}");
    project.run(&line).exits(0).says("1 passed");

    project.shell(r"sed -i 's/^    client-key-data/    as: nobody\n&/' kubeconfig");
    project
        .run(&line)
        .exits(3)
        .says("nothing was changed")
        .says("create namespaces");
}
