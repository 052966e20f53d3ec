//! Bad flags and files, and runs with nothing to do. None of these starts a cluster.

use rstest::rstest;

use crate::support::{Project, Ran};

/// With no control plane to be had, a run that got as far as starting one would exit 3.
fn without_binaries(project: &Project, line: &str) -> Ran {
    let mut command = project.command(line);
    command
        .env_clear()
        .env("HOME", project.path("home"))
        .env("ROLLCHECK_OFFLINE", "1");
    command.output().unwrap().into()
}

#[rstest]
#[case("run --profile deploymnet", "did you mean `deployment`?")]
#[case(
    "run --profile deployment --suite restart-recovry",
    "did you mean `restart-recovery`?"
)]
#[case(
    "run --profile deployment --suite bad",
    "bad/typo.yaml:5:5: unknown name `untl`; did you mean `until`?"
)]
#[case(
    "run --profile bad/profile.yaml",
    "bad/profile.yaml:3:1: unknown key `feature`; did you mean `features`?"
)]
#[case("run --profile deployment --set sorce=.", "did you mean `source`?")]
#[case(
    "run --profile deployment --controller-bin nowhere",
    "build the controller first"
)]
#[case("run --profile deployment --controller-bin bad/typo.yaml", "chmod +x")]
#[case("run --profile deployment --kubernetes-version 1.34", "1.34")]
#[case("run --profile deployment --jobs 0", "from 1 to")]
#[case("run --profile deployment --timeout-scale NaN", "expected a number")]
#[case("run --profile deployment --stirct", "--strict")]
#[case("run --profile deployment --failed", "there is no report.json")]
#[case(
    "run --profile deployment --out bad/typo.yaml",
    "choose another folder"
)]
#[case(
    "run --profile deployment --upgrade-from nowhere",
    "--upgrade-from nowhere names no program"
)]
#[case("run --profile deployment --upgrade-set source=old", "--upgrade-from")]
#[case("watch app --profile vmcluster --context a", "extend it with `live`")]
#[case(
    "watch deployment/app --profile deployment --context a",
    "without its kind"
)]
#[case("doctor --profile reference-nodes", "run the suite `node-rollout`")]
#[case("validate bad", "bad/typo.yaml:5:5")]
#[case("validate missing.yaml", "could not read missing.yaml")]
#[case("check bad", "there is no report.json")]
fn bad_input_is_exit_2_with_a_cure(#[case] line: &str, #[case] message: &str) {
    let project = Project::new();
    project.write(
        "bad/typo.yaml",
        "version: 1\ntitle: t\nsteps:\n  - create: {replicas: 1}\n  - untl: done\n",
    );
    project.write(
        "bad/profile.yaml",
        "version: 1\nextends: deployment\nfeature: [pause]\n",
    );
    without_binaries(&project, line).exits(2).says(message);
}

#[test]
fn a_missing_binary_says_how_to_get_it_in_junit_too() {
    let project = Project::new();
    without_binaries(&project, "run --profile deployment")
        .exits(3)
        .says("KUBEBUILDER_ASSETS")
        .says("conda-forge");
    assert!(project.read("junit.xml").contains("KUBEBUILDER_ASSETS"));
}

#[rstest]
#[case("--filter no-such-scenario", "skipped: left out by --filter")]
#[case(
    "--suite legacy-compatibility --filter volume-claims",
    "unsupported: needs the feature `volume-claims`"
)]
fn a_run_of_nothing_is_exit_4(#[case] flags: &str, #[case] reason: &str) {
    let project = Project::new();
    without_binaries(&project, &format!("run --profile deployment {flags}"))
        .exits(4)
        .says("nothing ran");
    assert_eq!(project.in_junit("skipped"), project.in_junit("testcase"));
    assert!(project.read("junit.xml").contains(reason));
}

#[rstest]
fn reports_go_to_the_artifacts_folder_and_never_outlast_a_later_run(
    #[values("run --profile deploymnet", "run --jobs x")] bad: &str,
) {
    let project = Project::new();
    let run = |line: &str| {
        Ran::from(
            project
                .command(line)
                .env("ARTIFACTS", "artifacts")
                .output()
                .unwrap(),
        )
    };
    run("run --profile deployment --filter no-such-scenario").exits(4);
    assert!(project.path("artifacts/junit.xml").exists());
    run(bad).exits(2);
    assert!(
        !project.path("artifacts/junit.xml").exists()
            && !project.path("artifacts/report.json").exists()
    );
}

#[test]
fn a_suite_folder_holds_yml_files_too() {
    let project = Project::new();
    let scenario =
        "version: 1\ntitle: t\nstrategies: [rolling]\nsteps: [create: {replicas: 1}, until: done]";
    for name in ["long.yaml", "short.yml", "notes.txt"] {
        project.write(&format!("mine/{name}"), scenario);
    }
    project
        .run("list --profile deployment --suite mine")
        .exits(0)
        .says("mine/short[strategy=rolling]")
        .says("deployment: 2 would run");
}

#[test]
fn list_shows_what_there_is() {
    Project::new()
        .run("list")
        .exits(0)
        .says("Profiles: ")
        .says(", daemonset, deployment, ")
        .says("\nrestart-recovery\n");
}

#[rstest]
#[case(", upgrade-from: old", 0, "")]
#[case("", 2, "not provided: --upgrade-from")]
fn a_project_file_may_give_its_flags_in_any_order(
    #[case] more: &str,
    #[case] code: i32,
    #[case] message: &str,
) {
    let project = Project::new();
    let run = format!("{{profile: deployment, upgrade-set: {{source: old}}{more}}}");
    project.write(".rollcheck.yaml", &format!("version: 1\nflags: {run}"));
    without_binaries(&project, "list").exits(code).says(message);
}
