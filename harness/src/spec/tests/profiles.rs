//! A profile, and those that it extends.

use rstest::rstest;

use super::{BASE, assert_says, profile};
use crate::spec::{Evaluator, Fact};

#[test]
fn a_containers_capabilities_are_no_edit_of_a_list() {
    let text =
        "version: 1\nname: mine\nextends: base\nworkload: {spec: {capabilities: {add: [KILL]}}}";
    let workload = &profile(text, &[]).unwrap().source["workload"];
    assert_eq!(workload["spec"]["capabilities"]["add"][0], "KILL");
}

#[test]
fn a_profile_adds_to_and_removes_from_the_one_it_extends() {
    let text = "version: 1
name: mine
extends: base
controller: {args: {remove: [--a], add: [--c]}, env: {A: null, C: c}}
features: {remove: [pause], add: [acme/canary]}
knownFailures: {remove: [{scenario: a/one}]}
";
    let mine = profile(text, &[("level", "5")]).unwrap();
    let controller = mine.controller.unwrap();
    let facts = |_: Fact<'_>| unreachable!();
    let args: Vec<String> = controller
        .args
        .iter()
        .map(|arg| arg.text(&mut Evaluator::new(&facts)).unwrap())
        .collect();
    assert_eq!(args, ["--b", "--v=5", "--c"]);
    assert_eq!(controller.env.keys().collect::<Vec<_>>(), ["B", "C"]);
    assert_eq!(
        mine.source["features"],
        serde_json::json!(["partition", "acme/canary"])
    );
    assert_eq!(
        mine.known_failures
            .iter()
            .map(|known| &known.scenario)
            .collect::<Vec<_>>(),
        ["a/two"]
    );
    assert!(
        mine.source.get("controller").is_none(),
        "it may hold credentials"
    );
}

#[rstest]
#[case(
    "features: {remove: [paws]}",
    "p.yaml:4:",
    "there is no `paws` to remove"
)]
#[case("status: {redy: 1}", "p.yaml:4:", "did you mean `ready`?")]
#[case("always: [within-budget]", "base:8:", "needs `budget.maxUnavailable`")]
#[case(
    "status: {ready: \"size(objects('Thing'))\"}",
    "base:8:",
    "`Thing` is not recorded"
)]
#[case(
    "knownFailures: [{scenario: a/b, rule: until, step: 1, why: w}]",
    "p.yaml:4:",
    "needs a public `link`"
)]
fn a_mistake_in_a_profile_has_a_line_and_a_cure(
    #[case] more: &str,
    #[case] place: &str,
    #[case] message: &str,
) {
    let text = format!("version: 1\nname: mine\nextends: base\n{more}\n");
    assert_says(&profile(&text, &[]).unwrap_err(), place, message);
}

#[test]
fn circles_and_unknown_settings_are_refused() {
    assert_says(
        &profile("version: 1\nextends: itself", &[]).unwrap_err(),
        "itself:2:",
        "in a circle",
    );
    assert_says(
        &profile(BASE, &[("levle", "1")]).unwrap_err(),
        "p.yaml:3:",
        "did you mean `level`?",
    );
}

#[test]
fn a_profiles_own_condition_can_read_only_what_is_recorded() {
    let text = "version: 1\nname: mine\nextends: base\nalways: [\"objects('Job') == []\"]";
    assert_says(
        &profile(text, &[]).unwrap_err(),
        "",
        "`Job` is not recorded",
    );
}

#[rstest]
#[case("workload: {spec: {jobs: JOBS}}", "workload")]
#[case("strategies: {only: {workload: {spec: {jobs: JOBS}}}}", "workload")]
#[case("actions: {pause: [{patch: {operations: JOBS}}]}", "actions.pause")]
#[case("actions: {pause: [{apply: {object: SECRET}}]}", "actions.pause")]
#[case(
    "actions: {pause: [{run: {program: p, args: [JOBS]}}]}",
    "actions.pause"
)]
#[case("status: {command: {program: JOBS}}", "status.command")]
#[case("leavesToOthers: {childObject: SECRET}", "leavesToOthers.childObject")]
fn a_profiles_template_can_read_only_what_is_recorded(#[case] more: &str, #[case] key: &str) {
    let more = more
        .replace(
            "SECRET",
            "{apiVersion: v1, kind: Secret, metadata: {name: JOBS}}",
        )
        .replace("JOBS", r#""${objects('Job')}""#);
    let text = format!("version: 1\nname: mine\nextends: base\n{more}\n");
    let message = format!("in `{key}`, `Job` is not recorded");
    assert_says(&profile(&text, &[]).unwrap_err(), "", &message);
    let observed = format!("{text}observe: [{{apiVersion: batch/v1, kind: Job}}]");
    assert!(profile(&observed, &[]).is_ok());
}
