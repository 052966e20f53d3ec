//! The reference controller, installed from a checkout in each of the ways that a profile can.

use std::path::Path;
use std::process::Command;

use rstest::rstest;

use crate::support::{Project, Ran, repository_file};

const UPDATE: &str = "legacy-compatibility/update[strategy=recreate]";
const KUSTOMIZED: &str = "
  install: [{kustomize: '${vars.source}/config', omit: [Certificate, Deployment/reference-manager]}]
  serviceAccount: reference-system/reference-manager";

/// A project with `checkout/`, and `profiles/mine.yaml`, whose `controller` goes on with `rest`.
fn project(rest: &str) -> Project {
    let (project, root) = (Project::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(root.join("harness/tests/checkout"));
    assert!(copy.arg(project.path("")).status().unwrap().success());
    for (name, folders) in [
        ("crd.yaml", ["config", "chart/crds"]),
        ("webhooks.yaml", ["config", "chart/templates"]),
    ] {
        let text = repository_file(&format!("fixtures/reference/{name}"));
        for folder in folders {
            project.write(&format!("checkout/{folder}/{name}"), &text);
        }
    }
    let profile = format!("version: 1\nname: mine\nextends: reference\ncontroller:{rest}\n");
    project.write("profiles/mine.yaml", &profile);
    project
}

fn chart(values: &str) -> Project {
    project(&format!(
        "
  install: [{{helm: '${{vars.source}}/chart', release: acme, namespace: acme-system, values: {values}}}]
  serviceAccount: acme-system/acme-manager
timing: {{start: 5m, deadline: 5m}}"
    ))
}

fn edit(project: &Project, name: &str, from: &str, to: &str) {
    let text = std::fs::read_to_string(project.path(name)).unwrap();
    assert!(text.contains(from), "`{from}` is not in {name}");
    project.write(name, &text.replace(from, to));
}

fn command(project: &Project, words: &str) -> Command {
    project.command(&format!(
        "{words} --profile profiles/mine.yaml --set source=checkout"
    ))
}

fn run(project: &Project, cases: &[&str]) -> Ran {
    let filters = cases.join(" --filter ");
    let mut command = command(project, &format!("run --filter {filters}"));
    command.output().unwrap().into()
}

#[track_caller]
fn passes(project: &Project, cases: &[&str]) {
    run(project, cases).exits(0);
    assert_eq!(project.cases("passed").len(), cases.len());
}

#[rstest]
#[case::our_certificate("")]
#[case::a_new_one_of_its_own_at_each_start(
    "\n  args: {add: [--make-certificate]}\n  webhooks: {certificates: controller}"
)]
fn a_converted_workload_outlasts_crashes(#[case] certificates: &str) {
    let project = project(&format!("{KUSTOMIZED}{certificates}"));
    passes(
        &project,
        &[
            "crash-during-update[strategy=recreate,when=after,write=takes-down]",
            "restart-at-rest[strategy=recreate,signal=kill]",
            "update-while-down[strategy=recreate",
            "capture-twice-admitted[strategy=in-place",
            // The garbage collector must see the workload go.
            "legacy-compatibility/delete[strategy=recreate,foreground=true]",
        ],
    );
}

#[test]
fn a_conversion_webhook_that_does_not_answer_is_no_start() {
    let project = project(&format!("{KUSTOMIZED}\ntiming: {{start: 2s}}"));
    let kustomization = "checkout/config/kustomization.yaml";
    edit(&project, kustomization, "/convert}", "/elsewhere}");
    run(&project, &[UPDATE])
        .exits(3)
        .says("the conversion webhook of rollsets.reference.rollcheck.test")
        .says("404");
}

#[test]
fn a_chart_runs_under_its_account_and_other_refusals_are_not_taken_for_rbac() {
    passes(
        &chart("{}"),
        &[
            "quota-lifted[strategy=recreate",
            "flawed-update[strategy=recreate,flaw=forbidden",
        ],
    );
}

#[rstest]
#[case::at_start(
    "{verbs: {pods: [list], revisions: [watch]}}",
    &["  watch pods at the cluster scope", "  list controllerrevisions of the API group apps at"]
)]
#[case::midway(
    "{verbs: {pods: [list, watch, create, update, patch]}}",
    &["acme-system/acme-manager may not delete pods", r#"in the namespace "lane-000001""#]
)]
fn a_missing_rule_fails_the_run_at_once(#[case] values: &str, #[case] parts: &[&str]) {
    let project = chart(values);
    let ran = run(&project, &[UPDATE]);
    for part in parts {
        ran.exits(1).says(part);
    }
    assert_eq!(project.report()["problems"][0]["name"], "has-permissions");
    assert_eq!(project.in_junit("failure"), 1);
    let seconds = project.report()["seconds"].as_f64().unwrap();
    assert!(seconds < 200.0, "it waited for a deadline");
}

const DETECTING: &str = "
  install:
    - file: ${vars.source}/config/crd.yaml
    - {file: ../checkout/config/webhooks.yaml, namePrefix: acme-}
    - {folder: '${vars.source}/rbac', namePrefix: acme-}
    - object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: mine}, value: 1}
  serviceAccount: reference-system/acme-manager
detect:
  acme/naming: spec.naming
  acme/canary: spec.updateStrategy.canary
  rolling-update: spec.updateStrategy.rolling";

fn detecting() -> Project {
    let project = project(DETECTING);
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priorityClassName: mine, containers: [{name: c, image: i}]}}";
    for name in ["naming", "canary"] {
        let steps = format!("[create: {{replicas: 1}}, until: done, apply: {{object: {pod}}}]");
        project.write(
            &format!("own/{name}.yaml"),
            &format!(
                "version: 1\ntitle: t\nrequires: [acme/{name}, stable-names]\nsteps: {steps}\n"
            ),
        );
    }
    project
}

#[test]
fn files_folders_and_objects_install_and_features_follow_the_crd() {
    let project = detecting();
    Ran::from(command(&project, "run --suite own").output().unwrap()).exits(0);
    assert_eq!(project.cases("passed"), ["own/naming[strategy=recreate]"]);
    assert!(project.read("junit.xml").contains(
        "`acme/canary`, which is off since the workload&apos;s CRD has no `spec.updateStrategy.canary`"
    ));

    let history = project.read("scenarios/own/naming.recreate/history.jsonl");
    let header: serde_json::Value = serde_json::from_str(history.lines().next().unwrap()).unwrap();
    let profile = &header["profile"];
    assert!(profile["features"].to_string().contains("acme/naming"));
    assert!(!profile["strategies"].to_string().contains("rolling-update"));
    std::fs::remove_dir_all(project.path("checkout")).unwrap();
    project.run("check rollcheck-results").exits(0);
}

#[test]
fn an_installed_secret_reaches_no_report() {
    let project = project(
        "\n  install: {add: [object: {apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {password: swordfish}}]}",
    );
    project.script("teller", "echo 'cannot log in with swordfish'; exit 1");
    let ran = run(&project, &[&format!("{UPDATE} --controller-bin teller")]);
    ran.exits(3).says("cannot log in with [redacted]");
}

#[test]
fn only_a_run_needs_the_checkout() {
    let project = detecting();
    project
        .run("run --profile profiles/mine.yaml")
        .exits(2)
        .says("./config/crd.yaml from the controller's checkout")
        .says("--set source=DIR");
    project
        .run("list --profile profiles/mine.yaml --suite own")
        .exits(0)
        .says("own/canary[strategy=recreate], if the CRD has `spec.updateStrategy.canary`");
    project
        .run("list --profile profiles/mine.yaml --suite own --set source=checkout")
        .says("mine: 1 would run");
    project
        .run("validate profiles")
        .exits(0)
        .says("what it installs was not checked");
    project.run("validate profiles --set source=own").exits(2);
}

#[rstest]
#[case(
    "install: [{file: a, folder: b}]",
    "mine.yaml:5:13: an entry has exactly one of"
)]
#[case("install: [{file: a, values: {}}]", "belong to a `helm` entry")]
#[case("install: [{kustomise: a}]", "did you mean `kustomize`?")]
#[case("install: [{file: a.yaml}]", "could not read profiles/a.yaml")]
#[case("install: [{folder: '${vars.source}'}]", "yields no objects")]
#[case(
    "install: [{kustomize: ../checkout}]",
    "there is no kustomization.yaml"
)]
#[case("install: [{helm: ../checkout}]", "there is no Chart.yaml")]
#[case("install: [{folder: ../checkout/chart/templates}]", "use `helm`")]
#[case("install: [{object: {kind: Secret}}]", "has no `apiVersion`")]
#[case(
    "install: [{kustomize: ../checkout/config, omit: [Deploymnet]}]",
    "did you mean `Deployment`?"
)]
#[case(
    "install: [{helm: ../checkout/chart, values: {verbs: {pods: ''}}}]",
    "verbs.pods is required"
)]
#[case("serviceAccount: manager", "as NAMESPACE/NAME")]
#[case(
    "install: [{folder: ../checkout/rbac}]\n  serviceAccount: reference-system/manger",
    "did you mean `reference-system/manager`?"
)]
#[case(
    "install: [{kustomize: ../checkout/config}]\n  webhooks: null",
    "that a webhook must convert"
)]
#[case("install: []\ndetect: {pause: spec.paused}", "installs no CRD")]
#[case("workers: 1\ndetect: {pause: 'spec.a[0]'}", "is no field of a CRD")]
fn a_bad_install_is_exit_2_with_a_cure(#[case] rest: &str, #[case] message: &str) {
    run(&project(&format!("\n  {rest}")), &[UPDATE])
        .exits(2)
        .says(message);
}

#[test]
fn a_kustomization_that_fails_shows_why() {
    let project = project(KUSTOMIZED);
    std::fs::remove_file(project.path("checkout/config/manager.yaml")).unwrap();
    run(&project, &[UPDATE])
        .exits(2)
        .says("checkout/config` failed")
        .says("manager.yaml");
}

#[test]
fn kubectl_stands_in_for_kustomize_and_with_neither_the_error_says_what_to_install() {
    let project = project(KUSTOMIZED);
    let run = || {
        let mut command = command(&project, "run");
        command.env_clear().env("PATH", project.path(""));
        Ran::from(command.env("HOME", project.path("home")).output().unwrap())
    };
    run()
        .exits(2)
        .says("`kustomize` is not on PATH")
        .says("micromamba");
    project.script("kubectl", r#"echo "asked to $*" >&2; exit 1"#);
    run().exits(2).says("asked to kustomize ./checkout/config");
}

#[test]
fn another_profile_runs_as_a_child_that_outlasts_a_crash() {
    let project = project(KUSTOMIZED);
    let parent = "version: 1
name: parent
extends: deployment
vars: {theirs: nowhere}
controller:
  children: [{profile: mine.yaml, set: {source: '${vars.theirs}'}}]
";
    project.write("profiles/parent.yaml", parent);
    let scenario = "version: 1
title: The child's webhooks and controller work while the parent is down
requires: [max-unavailable]
steps:
  - create: {replicas: 1}
  - until: done
  - stop
  - apply:
      object:
        apiVersion: reference.rollcheck.test/v1
        kind: RollSet
        metadata: {name: other}
        spec:
          selector: {matchLabels: {app: other}}
          template: {metadata: {labels: {app: other}}, spec: {containers: [{name: c, image: i}]}}
  - until: size(objects('Pod')) == 2
  - restart
";
    project.write("own/child.yaml", scenario);
    let line = "run --profile profiles/parent.yaml --suite own";
    project.run(line).exits(2).says("--set theirs=DIR");
    project
        .run(&format!("{line} --set theirs=checkout"))
        .exits(0);
    let history = project.read("scenarios/own/child.rolling/history.jsonl");
    assert!(history.contains(r#""actor":"child","verb":"create","resource":"pods""#));
}
