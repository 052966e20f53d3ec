//! `init` and `doctor`: from a CRD to a profile that works, and the mistakes on the way.

use rstest::rstest;

use crate::reference::CONTROLLER;
use crate::support::{Project, Ran, repository_file};

/// The keys that the doctor calls wrong.
fn wrong(ran: &Ran) -> Vec<&str> {
    let lines = ran.text.lines();
    let lines = lines.filter_map(|line| line.strip_prefix("WRONG")?.split("  (").next());
    let mut keys: Vec<&str> = lines.map(str::trim).collect();
    keys.sort_unstable();
    keys
}

const RECREATE: &str =
    "extends: reference\nstrategies: {in-place: null, replace: null, by-label: null}";
const ROLLING: &str =
    "extends: deployment\nstrategies: {surge: null, recreate: null}\nknownFailures: []";

#[rstest]
#[case::units_not_selected_and_a_pruned_field(
    RECREATE,
    "units: {select: \"'app' in unit.metadata.labels\"}
workload: {spec: {pasued: '${spec.paused}'}}",
    &["units.select", "workload fields"],
    &[r#""rollcheck.test/app":"app""#, "There is no `spec.pasued`; did you mean `paused`?", "not yet    status: observed"]
)]
#[case::an_update_that_changes_nothing(
    ROLLING,
    r#"workload:
  spec:
    template: "${merge(template, {'spec': {'containers': [{'name': 'app', 'image': 'a:v1'}]}})}""#,
    &["actions.update"],
    &["`patch deployments app`, changed nothing", "0 of 3 units are at v2"]
)]
#[case::readings_that_are_always_true_or_misspelt(
    RECREATE,
    "status:
  observed: true
  done: true
  ready: workload.?status.?redyReplicas.orValue(0)
  available: workload.?status.?replicas.orValue(0)
  updated: workload.status.updatedReplicas",
    &["status.available", "status.done", "status.observed", "status.ready", "status.updated"],
    &[
        "The status has no `redyReplicas`; did you mean `readyReplicas`?",
        "It stays true in the midst of an update",
        "It can't be evaluated",
        "ok         status: replicas, updateRevision, currentRevision",
    ]
)]
#[case::done_never_true(
    ROLLING,
    "status: {done: \"workload.status.?phase.orValue('') == 'Done'\"}",
    &["status.done"],
    &["It is never true", "The status has no `phase`", r#""readyReplicas":2"#]
)]
#[case::promises_with_no_effect(
    ROLLING,
    "workload: {spec: {paused: false, minReadySeconds: 0}}
features: {add: [partition, stable-names]}
writes:
  takes-down: [{verbs: [update], resource: replicaset}]
  mine: [{resource: widgets}]",
    &["features.min-ready", "features.partition", "features.pause", "features.stable-names", "writes.takes-down"],
    &["An update goes ahead in a pause", "unsure     writes.mine", "update replicasets"]
)]
#[case::a_budget_that_is_not_kept_beside_a_known_failure(
    RECREATE,
    "budget: {maxUnavailable: 0}
always: {add: [no-overlap]}
knownFailures: [{scenario: mine/a, rule: no-overlap, step: 1, why: w, reproduction: r}]",
    &["budget.maxUnavailable"],
    &["The rule `within-budget` broke", "known      always.no-overlap"]
)]
fn the_doctor_names_what_is_wrong_and_nothing_else(
    #[case] base: &str,
    #[case] mistakes: &str,
    #[case] keys: &[&str],
    #[case] parts: &[&str],
) {
    let project = Project::new();
    let profile = format!("version: 1\nname: mine\n{base}\ntiming: {{deadline: 3s}}\n{mistakes}\n");
    project.write("mine.yaml", &profile);
    let ran = project.run("doctor --profile mine.yaml");
    assert_eq!(wrong(ran.exits(1)), keys, "{}", ran.text);
    for part in parts {
        ran.says(part);
    }
}

#[test]
fn the_doctor_finds_nothing_wrong_with_a_built_in_profile() {
    let project = Project::with_whole_machine();
    let ran = project.run("doctor --profile reference");
    ran.exits(0).says(" ok, 0 wrong\n");
    assert!(!project.path("rollcheck-results").exists());
}

#[test]
fn a_controller_that_does_not_start_has_no_diagnosis() {
    let project = Project::new();
    project.script("quitter", "echo 'unknown flag' >&2; exit 2");
    project
        .run("doctor --profile deployment --controller-bin quitter")
        .exits(3)
        .says("unknown flag");
}

const SAMPLE: &str = "apiVersion: reference.rollcheck.test/v1
kind: RollSet
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  updateStrategy: {method: Recreate}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: web}]}
";

fn checkout() -> Project {
    let project = Project::new();
    let crd = repository_file("fixtures/reference/crd.yaml");
    project.write("config/crd.yaml", &crd);
    project.write("sample.yaml", SAMPLE);
    project
}

#[test]
fn a_draft_runs_as_it_is_and_the_doctor_finds_its_one_wrong_guess() {
    let project = checkout();
    project
        .run("init --crd config --sample sample.yaml")
        .exits(0)
        .says("rollcheck doctor --profile profile.yaml");
    let mut doctor = project.command("doctor --profile profile.yaml --controller-bin");
    let ran: Ran = doctor.arg(&*CONTROLLER).output().unwrap().into();
    // The CRD has the field, but only another method heeds it.
    assert_eq!(wrong(&ran), ["features.max-surge"], "{}", ran.text);
}

#[rstest]
#[case(
    "--crd config --sample sample.yaml --out mine.yaml",
    "mine.yaml exists"
)]
#[case(
    "--crd sample.yaml --sample sample.yaml",
    "holds no CustomResourceDefinition"
)]
#[case("--crd config --sample config/crd.yaml", "expected one of: RollSet")]
#[case("--crd config --sample nothing.yaml", "could not read nothing.yaml")]
#[case(
    "--crd config --sample sample.yaml --out a/b.yaml",
    "could not write a/b.yaml"
)]
fn init_writes_nothing_when_it_is_refused(#[case] flags: &str, #[case] message: &str) {
    let project = checkout();
    project.write("mine.yaml", "mine");
    project.run(&format!("init {flags}")).exits(2).says(message);
    let kept = std::fs::read_to_string(project.path("mine.yaml"));
    assert_eq!(kept.unwrap(), "mine");
    assert!(!project.path("profile.yaml").exists());
}
