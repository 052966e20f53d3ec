//! The built-in profiles against Kubernetes' own controllers.

use std::collections::BTreeMap;

use rstest::rstest;

use crate::support::{Project, in_repository};

#[rstest]
#[case::deployment("deployment", false)]
#[ignore = "slow; the README has the command"]
#[case::statefulset("statefulset", true)]
#[ignore = "slow; the README has the command"]
#[case::daemonset("daemonset", true)]
fn passes_all_but_its_known_failures(#[case] profile: &str, #[case] has_two_clusters: bool) {
    let project = Project::with_whole_machine();
    let ran = project.run(&format!("run --profile {profile}"));
    ran.exits(0);
    assert_eq!(ran.text.contains(", twice"), has_two_clusters);
    assert!(
        !ran.text.contains("notice:"),
        "a known failure passed:\n{}",
        ran.text
    );
    let [passed, known, unsupported] =
        ["passed", "known-failure", "unsupported"].map(|outcome| project.cases(outcome).len());
    assert_eq!(project.in_junit("testcase"), passed + known + unsupported);
    assert_eq!(project.in_junit("skipped"), known + unsupported);

    let checked = project.run("check rollcheck-results");
    checked
        .exits(0)
        .says(&format!("{passed} passed, {known} known to fail"));
    assert!(!checked.text.contains("differs"), "{}", checked.text);
}

/// A scenario can't stop running, or become a known failure, without this changing.
#[rstest]
fn coverage_is_pinned(
    #[values(
        "deployment",
        "statefulset",
        "daemonset",
        "reference",
        "reference-nodes",
        "collaset",
        "cloneset",
        "argo-rollouts",
        "vmcluster",
        "kubevela",
        "kubevela-cloneset"
    )]
    profile: &str,
) {
    let listed = Project::new().run(&format!("list --profile {profile}"));
    let mut scenarios: BTreeMap<&str, BTreeMap<String, usize>> = BTreeMap::new();
    for (fate, id) in listed
        .exits(0)
        .text
        .lines()
        .filter_map(|line| line.split_once("  "))
    {
        let (scenario, matrix) = id.trim_start().split_once("[strategy=").unwrap();
        let strategy = matrix.split([',', ']']).next().unwrap();
        let strategies = scenarios.entry(scenario).or_default();
        if fate != "unsupported" {
            *strategies
                .entry(format!(
                    "{strategy}{}",
                    if fate == "known" { " (known)" } else { "" }
                ))
                .or_default() += 1;
        }
    }
    let lines = scenarios.iter().map(|(scenario, strategies)| {
        let strategies: Vec<String> = strategies
            .iter()
            .map(|(name, count)| format!("{count} {name}"))
            .collect();
        format!(
            "{scenario}: {}",
            if strategies.is_empty() {
                "unsupported".to_owned()
            } else {
                strategies.join(", ")
            }
        )
    });
    insta::assert_snapshot!(profile, lines.collect::<Vec<_>>().join("\n"));
}

#[test]
fn the_files_in_the_repository_are_valid() {
    let folders = ["suites", "fixtures", "reports/findings"]
        .map(in_repository)
        .join(" ");
    Project::new()
        .run(&format!("validate {folders}"))
        .exits(0)
        .says("profile `daemonset`")
        .says("in 10 variants");
}

#[test]
fn a_strategy_of_another_kind_has_no_verdict_and_the_others_run() {
    let project = Project::new();
    let strategies = "{other: {workload: {kind: Job}, defaults: {maxSurge: 1, maxUnavailable: 1}}}";
    project.write(
        "own.yaml",
        &format!("version: 1\nname: own\nextends: deployment\nstrategies: {strategies}"),
    );
    let steps = "[create: {replicas: 1}, until: done]";
    project.write(
        "own/one.yaml",
        &format!("version: 1\ntitle: t\nstrategies: [rolling, other]\nsteps: {steps}"),
    );
    project
        .run("run --profile own.yaml --suite own")
        .exits(3)
        .says("the strategy `other` can't change the workload's `apiVersion` or `kind`");
    assert_eq!(project.cases("passed"), ["own/one[strategy=rolling]"]);
}
