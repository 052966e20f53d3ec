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
#[case::kubernetes_108837(
    "statefulset",
    "create-failure-recovery/status-while-refused[strategy=ordered]",
    ["1.24.3", "1.25.3"],
    &["Broke `until` in step 5", "`status.ready` is 1, but the units give 2", "The last refused request: `create pods`"],
)]
#[case::kubernetes_118310(
    "statefulset",
    "legacy-compatibility/unit-returns[strategy=ordered,how=succeeded]",
    ["1.25.3", "1.30.3"],
    &["Broke `until` in step 4", "app-0  v1  finished"],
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

#[rstest]
#[case::kubernetes_102551(
    "deployment",
    "scale-while-crashed-mid-update[strategy=rolling]",
    "0 of 4 units are at v2"
)]
#[case::kubernetes_73492(
    "statefulset",
    "revisions-on-delete[strategy=on-delete]",
    "`status.currentRevision` is \"app-"
)]
#[case::kubernetes_67250(
    "statefulset",
    "revert-broken-update[strategy=ordered]",
    "app-1  v2  not ready"
)]
fn an_open_bug_fails_a_strict_run(#[case] profile: &str, #[case] case: &str, #[case] reason: &str) {
    let ran = Project::new().run(&format!("run --profile {profile} --filter {case} --strict"));
    ran.exits(1)
        .says("Known failure: ")
        .says("Broke `until`")
        .says(reason);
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
