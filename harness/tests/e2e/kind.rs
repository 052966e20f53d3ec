//! Runs on kind, with real kubelets.

use std::collections::{BTreeMap, BTreeSet};

use rstest::rstest;
use serde_json::{Value, json};

use crate::engine::KEPT;
use crate::support::{PLAIN_UPDATE, Project, Ran, repository_file};

#[test]
fn without_an_engine_there_is_no_verdict() {
    let project = Project::new();
    project.script("docker", "echo 'the daemon is not running' >&2; exit 1");
    let mut command = project.command("run --profile deployment --cluster kind");
    command
        .env("PATH", project.path(""))
        .env_remove("KIND_EXPERIMENTAL_PROVIDER");
    Ran::from(command.output().unwrap())
        .exits(3)
        .says("the daemon is not running")
        .says("podman is not on PATH")
        .says("Install Docker or podman");
}

#[rstest]
#[case(
    "--cluster kind",
    "unit-returns[strategy=in-place,how=failed]",
    "needs simulated nodes, to force a pod's phase"
)]
#[case(
    "--cluster kind --controller-image x",
    "lagging-watch[",
    "needs the controller behind the proxy, to disturb a watch"
)]
#[case(
    "--cluster existing --installed",
    "restart-at-rest[",
    "needs a controller that rollcheck has started, to stop it"
)]
fn what_a_place_can_not_run_says_why(
    #[case] place: &str,
    #[case] case: &str,
    #[case] reason: &str,
) {
    let listed = Project::new().run(&format!("list --profile reference {place} --filter {case}"));
    listed.exits(0).says(reason).says(": 0 would run");
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn a_new_cluster_runs_the_controller_and_goes() {
    let project = Project::with_whole_machine();
    let before = project.containers();
    project.write("kubeconfig", "the user's own");
    let crash = "crash-during-update[strategy=rolling,when=after,write=takes-down";
    project
        .run(&format!(
            "run --profile deployment --cluster kind --filter {PLAIN_UPDATE} --filter {crash}"
        ))
        .exits(0)
        .says("2 passed");
    assert_eq!(project.containers(), before);
    assert_eq!(project.shell("cat kubeconfig"), "the user's own");
    project
        .run("check rollcheck-results")
        .exits(0)
        .says("2 passed");
}

#[rstest]
#[case(
    "create-retries-old-revision",
    "flawed-from-the-start[strategy=by-label,flaw=forbidden]",
    "no PriorityClass"
)]
#[case(
    "lifecycle-never-finishes",
    "patch-in-place-ends[strategy=in-place]",
    "is mid-lifecycle"
)]
#[case(
    "barrier-drops-withdrawal",
    "withdraw-at-compaction[strategy=in-place]",
    "it should be on 0"
)]
#[ignore = "needs an engine; the README has the command"]
fn a_regression_is_caught_on_real_nodes(
    #[case] defect: &str,
    #[case] case: &str,
    #[case] cause: &str,
) {
    let project = Project::with_cluster();
    project
        .run(&format!("run --profile reference {KEPT} --set defect={defect} --filter {case} --timeout-scale 0.5"))
        .exits(1)
        .says("Reusing the kind cluster")
        .says(cause);
    project.shell("test -s rollcheck-results/cluster-logs-*/rollcheck-control-plane/kubelet.log");
}

#[rstest]
#[ignore = "needs an engine; the README has the command"]
fn the_reference_controller_passes(#[values(false, true)] is_from_image: bool) {
    let project = Project::with_cluster();
    let cases = [
        "legacy-compatibility/update[strategy=replace",
        "volume-claims[strategy=in-place",
        "patch-in-place-ends[strategy=in-place",
        "events-and-metrics[strategy=in-place",
        "emergency-freeze[strategy=in-place",
        "withdraw-at-compaction[strategy=in-place",
        "restart-at-rest[strategy=in-place,signal=kill",
    ];
    let mut line = format!(
        "run --profile reference {KEPT} --filter {}",
        cases.join(" --filter ")
    );
    if is_from_image {
        line = format!(
            "{line} --controller-image {}",
            project.build_reference_image()
        );
    }
    project.run(&line).exits(0);
    assert_eq!(
        project.cases("passed").len(),
        cases.len() - 2 * usize::from(is_from_image)
    );
}

#[rstest]
#[case(
    "--node-image localhost/missing:1",
    "there is no node image `localhost/missing:1` here"
)]
#[case(
    "--controller-image missing:1",
    "podman has no image `missing:1`; build it"
)]
#[case(
    "--kind-config no-network.yaml --timeout-scale 0.05",
    "is not ready: container runtime network not ready"
)]
#[ignore = "needs an engine; the README has the command"]
fn a_cluster_that_does_not_come_up_leaves_nothing(#[case] flags: &str, #[case] cause: &str) {
    let project = Project::with_whole_machine();
    let patch = r#"containerdConfigPatches: ["[plugins.'io.containerd.grpc.v1.cri'.cni]\nconf_dir = '/nowhere'"]"#;
    project.write(
        "no-network.yaml",
        &(repository_file("kind/one.yaml") + patch),
    );
    let before = project.containers();
    project
        .run(&format!("run --profile reference --cluster kind {flags}"))
        .exits(3)
        .says(cause);
    assert_eq!(project.containers(), before);
}

/// The states that a pod goes through, in the terms that controllers go by.
fn pod_states(project: &Project) -> BTreeSet<Vec<String>> {
    let mut pods: BTreeMap<String, Vec<String>> = BTreeMap::new();
    let history = project.read("scenarios/pods/life.in-place/history.jsonl");
    for line in history
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
    {
        let (change, pod) = (&line["event"]["change"], &line["event"]["change"]["object"]);
        if change["kind"] != "Pod" {
            continue;
        }
        let (status, container) = (&pod["status"], &pod["status"]["containerStatuses"][0]);
        let holds = |name: &str| {
            let mut conditions = status["conditions"].as_array().into_iter().flatten();
            conditions.any(|condition| condition["type"] == name && condition["status"] == "True")
        };
        // A real kubelet may or may not report a container's exit by itself, before what follows it.
        let is_leaving = pod["metadata"]["deletionTimestamp"].is_string()
            || container["image"] != pod["spec"]["containers"][0]["image"];
        if is_leaving && status["phase"] == "Running" && !holds("Ready") {
            continue;
        }
        let state = json!({
            "phase": status["phase"],
            "scheduled": holds("PodScheduled"),
            "ready": holds("Ready"),
            "image": container["imageID"].as_str().filter(|id| !id.is_empty()).map(|_| &container["image"]),
            "restarts": container["restartCount"].as_i64().unwrap_or(0),
            "terminating": pod["metadata"]["deletionTimestamp"].is_string(),
            "gone": change["deleted"] == true,
        });
        pods.entry(pod["metadata"]["uid"].to_string())
            .or_default()
            .push(state.to_string());
    }
    pods.values_mut().for_each(Vec::dedup);
    pods.into_values().collect()
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn the_simulated_kubelet_reports_the_states_that_a_real_one_does() {
    let project = Project::with_cluster();
    let steps = "[create: {replicas: 1}, until: done, update: v2, until: done && available('v2') == 1, scale: 0, until: done && terminating() == 0]";
    project.write(
        "pods/life.yaml",
        &format!("version: 1\ntitle: t\nrequires: [in-place]\nsteps: {steps}\n"),
    );
    let line = "run --profile reference --suite pods --filter strategy=in-place]";
    project.run(line).exits(0);
    let simulated = pod_states(&project);
    assert!(simulated.first().unwrap().len() > 6, "{simulated:#?}");
    project.run(&format!("{line} {KEPT}")).exits(0);
    let real = pod_states(&project);
    assert!(
        real == simulated,
        "real: {real:#?}\nsimulated: {simulated:#?}"
    );
}
