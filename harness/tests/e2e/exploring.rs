//! `rollcheck explore`, from a plain scenario.

use std::sync::LazyLock;

use rstest::rstest;
use serde_json::json;

use crate::reference::CONTROLLER;
use crate::support::Project;

const PLAIN: &str = "version: 1
title: Two units are updated
strategies: [recreate]
steps:
  - create: {replicas: 2}
  - until: done
  - update: v2
  - until: done && available('v2') == 2
";

fn project() -> Project {
    LazyLock::force(&CONTROLLER);
    let project = Project::new();
    project.write("own/plain.yaml", PLAIN);
    project
}

#[test]
fn a_finding_is_a_small_scenario_that_fails_until_the_defect_is_mended() {
    let project = project();
    let (defect, name) = (
        "--set defect=restart-forgets-rollout",
        "crash-update-breaks-true-done",
    );
    let flags = "--profile reference --deadline 2s";
    project
        .run(&format!(
            "explore {flags} {defect} --suite own --try crash --fail-fast --jobs 12"
        ))
        .exits(1)
        .says("It recurred in 3 of 3 runs");
    project.run("check rollcheck-results").exits(1);
    let file = project.read(&format!("findings/{name}.yaml"));
    assert!(file.contains("- create: {replicas: 1}"), "{file}");
    let again = format!("run {flags} --suite rollcheck-results/findings/{name}.yaml");
    project.run(&format!("{again} {defect}")).exits(1);
    project.run(&again).exits(0);
}

const UPDATE: &str = "update: v2";
const CANARY: &str = "update: {version: v2, partition: 1}";
const PATCH: &str = "mode: {concurrent: true}, edit: a, track: {patch: a, partition: 0}";

/// These are the defects that show only after a fault, or when a user's write lands between two of theirs.
#[rstest]
#[case("restart-forgets-rollout", "recreate", UPDATE, "crash")]
#[case("hash-differs-by-process", "recreate", UPDATE, "crash")]
#[case("progress-in-memory", "recreate", CANARY, "crash-and-action")]
#[case("gives-up-on-refusal", "recreate", UPDATE, "refusal")]
#[case("create-resent-blindly", "replace", UPDATE, "lost-reply")]
#[case("stale-cache-trusted", "replace", UPDATE, "lag")]
#[case("relist-keeps-deleted", "recreate", UPDATE, "missed-state")]
#[case("barrier-drops-withdrawal", "in-place", PATCH, "action")]
#[case("compaction-retried-blindly", "in-place", PATCH, "action")]
#[ignore = "slow; the README has the command"]
fn each_defect_of_timing_is_found(
    #[case] defect: &str,
    #[case] strategy: &str,
    #[case] change: &str,
    #[case] kind: &str,
) {
    LazyLock::force(&CONTROLLER);
    let project = Project::with_whole_machine();
    let steps = format!("[create: {{replicas: 2}}, until: done, {change}, until: done]");
    let scenario = format!("version: 1\ntitle: t\nstrategies: [{strategy}]\nsteps: {steps}");
    project.write("own/plain.yaml", &scenario);
    let flags = format!("--profile reference --deadline 2s --set defect={defect}");
    project
        .run(&format!(
            "explore {flags} --suite own --try {kind} --fail-fast"
        ))
        .exits(1)
        .says("It recurred in");
    let again = format!("run {flags} --suite rollcheck-results/findings --repeat 3 --out again");
    project.run(&again).exits(1);
}

#[test]
fn shards_share_out_the_tries_and_find_nothing_in_a_clean_controller() {
    let project = project();
    let mut tried = 0;
    for index in 1..=2 {
        let line = format!(
            "explore --profile reference --suite own --try lost-reply --try lag --shard {index}/2 --out part{index}"
        );
        project.run(&line).exits(0).says("0 left over; 0 findings");
        let report = project.report_in(&format!("part{index}"));
        tried += report["explored"]["tries"]["lost-reply"]["tried"]
            .as_u64()
            .unwrap();
    }
    project.run("merge part1 part2").exits(0);
    let explored = &project.report()["explored"];
    assert_eq!(explored["tries"]["lost-reply"]["tried"], tried);
    for point in ["delete-pods #2", "says-done #1"] {
        let name = json!(format!("own/plain[strategy=recreate], step 4: {point}"));
        assert!(
            explored["points"].as_array().unwrap().contains(&name),
            "{explored}"
        );
    }
}

#[test]
fn a_budget_that_ends_before_any_try_is_no_pass() {
    let project = project();
    project
        .run("explore --profile reference --suite own --budget 1s")
        .exits(4)
        .says("nothing was tried; give a longer --budget");
    assert!(project.read("junit.xml").contains("nothing was tried"));
    project
        .run("compare rollcheck-results rollcheck-results")
        .exits(2)
        .says("what `explore` wrote can't be compared");
    assert!(
        project
            .read("summary.md")
            .contains("were left over when the run ended")
    );
}

#[test]
fn what_cannot_be_explored_is_said_at_once() {
    let project = project();
    project
        .run("explore --profile deployment --filter restart-at-rest")
        .exits(4)
        .says("has faults of its own");
    project
        .run("explore --profile deployment --failed")
        .exits(2)
        .says("explore has no --failed");
}
