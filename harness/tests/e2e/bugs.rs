//! Real bugs of Kubernetes, each caught on a release that has it and on none that has its fix.
//! Cases are named for Kubernetes' own issue or pull request.

use rstest::rstest;

use crate::support::Project;

#[rstest]
#[case::kubernetes_123232(
    "daemonset",
    "legacy-compatibility/update-over-broken[strategy=rolling]",
    ["1.30.3", "1.33.4"],
    &["Broke `within-budget` in step 7", "(v1) was taken down with none to spare: 1 of 3 units"],
)]
#[case::kubernetes_119234(
    "statefulset",
    "legacy-compatibility/min-ready[strategy=parallel]",
    ["1.33.4", "1.34.3"],
    &["Broke `within-budget` in step 4: app-0 (v1) was taken down", "app-1  v2  ready, not yet available"],
)]
fn a_fixed_bug_fails_only_before_its_fix(
    #[case] profile: &str,
    #[case] case: &str,
    #[case] versions: [&str; 2],
    #[case] reasons: &[&str],
) {
    let project = Project::new();
    let [buggy, fixed] = versions.map(|version| {
        project.run(&format!(
            "run --profile {profile} --filter {case} --kubernetes-version {version}"
        ))
    });
    buggy.exits(1);
    for reason in reasons {
        buggy.says(reason);
    }
    fixed.exits(0).says(": 1 passed");
}

/// 1.25.3 has the fix for the first and not for the second, so one run serves both.
#[test]
fn kubernetes_108837_and_118310_fail_only_before_their_fixes() {
    let project = Project::new();
    let refused = "create-failure-recovery/status-while-refused[strategy=ordered]";
    let returns = "legacy-compatibility/unit-returns[strategy=ordered,how=succeeded]";
    let run = |version: &str, cases: &[&str]| {
        let filters = cases.join(" --filter ");
        project.run(&format!(
            "run --profile statefulset --filter {filters} --kubernetes-version {version}"
        ))
    };
    run("1.24.3", &[refused])
        .exits(1)
        .says("Broke `until` in step 5")
        .says("`status.ready` is 1, but the units give 2")
        .says("The last refused request: `create pods`");
    run("1.25.3", &[refused, returns])
        .exits(1)
        .says("Broke `until` in step 4")
        .says("app-0  v1  finished");
    assert_eq!(project.cases("passed"), [refused]);
    assert_eq!(project.cases("failed"), [returns]);
    run("1.30.3", &[returns]).exits(0).says(": 1 passed");
}

#[rstest]
#[case::kubernetes_102551(
    "deployment",
    &[("scale-while-crashed-mid-update[strategy=rolling]", "0 of 4 units are at v2")]
)]
#[case::kubernetes_73492_and_67250(
    "statefulset",
    &[
        ("revisions-on-delete[strategy=on-delete]", "`status.currentRevision` is \"app-"),
        ("revert-broken-update[strategy=ordered]", "app-1  v2  not ready"),
    ]
)]
fn an_open_bug_fails_a_strict_run(#[case] profile: &str, #[case] bugs: &[(&str, &str)]) {
    let project = Project::new();
    let cases: Vec<&str> = bugs.iter().map(|(case, _)| *case).collect();
    let filters = cases.join(" --filter ");
    let ran = project.run(&format!(
        "run --profile {profile} --filter {filters} --strict"
    ));
    ran.exits(1).says("Known failure: ").says("Broke `until`");
    assert_eq!(project.cases("failed").len(), bugs.len(), "{}", ran.text);
    for &(case, reason) in bugs {
        ran.says(reason);
        project.explains(case, &["Known failure: ", "Broke `until`", reason]);
    }
}

#[test]
fn a_controller_that_does_not_wait_for_deletions_fails() {
    let project = Project::new();
    let strategy = "{workload: {spec: {updateStrategy: {type: RollingUpdate}}}}";
    project.write(
        "hasty.yaml",
        &format!(
            "version: 1\nname: hasty\nextends: statefulset\nstrategies: {{on-delete: {strategy}}}\n"
        ),
    );
    project
        .run("run --profile hasty.yaml --filter update-on-delete")
        .exits(1)
        .says("Broke `within-budget` in step 4");
}
