//! `honest-status`.

use rstest::rstest;
use serde_json::json;

use super::story::Story;
use super::{during_update, outcome};

#[rstest]
#[case::more_than_there_are("status 4", "honest-status")]
#[case::true_a_moment_ago("unready a; status 3; status 2", "pass")]
#[case::one_unit_twice("unready a; ready a; status 4", "honest-status")]
#[case::one_unit_at_two_versions("retag a; ready a; status 4", "honest-status")]
#[case::one_unit_live_and_terminating("delete a; status 4", "honest-status")]
#[case::one_unit_at_either_version("retag a; ready a; unready a; status 3", "pass")]
#[case::true_long_ago(
    "unready a; status 2; quiet; unready b; status 1; quiet; status 3",
    "honest-status"
)]
fn a_count_must_have_been_true_of_late(#[case] lines: &str, #[case] expected: &str) {
    assert_eq!(during_update("honest-status", "", lines), expected);
}

/// Until other changes have been seen, a status may still be from before the units were made.
const LATER: &str = "unready a; status 2; quiet";

#[rstest]
#[case::before_it_was_ready("ready a; status 2", "pass")]
#[case::each_at_its_worst("ready a; unready b; ready b; status 1", "pass")]
#[case::updated_in_place("retag b; status 1", "honest-status")]
#[case::one_unit_twice("ready a; unready a; ready a; status 1", "honest-status")]
#[case::come_and_gone("create d v2; ready d; delete d; gone d; status 1", "honest-status")]
#[case::in_both_stretches(
    "ready a; status 3; quiet; unready a; ready a; status 1",
    "honest-status"
)]
fn a_unit_that_has_counted_all_along_is_never_left_out(
    #[case] lines: &str,
    #[case] expected: &str,
) {
    let lines = format!("{LATER}; {lines}");
    assert_eq!(during_update("honest-status", "", &lines), expected);
}

/// Its status counts three units as updated, unless it is told `updated=N`.
fn counting_updated(steps: &str) -> Story {
    let overlay = json!({"status": {"updated": "workload.status.?updated.orValue(3)"}});
    let steps = format!("{steps}, until: 'true'");
    Story::with_profile(&overlay, "honest-status", "", &steps)
}

#[rstest]
#[case::an_injected_container("foreign: {on: workload, field: container}", 0, "pass")]
#[case::a_new_variable("update: {options: {env: new}}", 0, "pass")]
#[case::but_never_more("update: {options: {env: new}}", 4, "honest-status")]
#[case::no_change_to_the_template("touch", 0, "honest-status")]
fn a_new_template_outdates_the_units_of_its_own_version(
    #[case] step: &str,
    #[case] updated: i64,
    #[case] expected: &str,
) {
    let lines = format!("{LATER}; step; step; status 2 updated={updated}; reached");
    assert_eq!(outcome(&counting_updated(step).verdict(&lines)), expected);
}

#[rstest]
#[case::by_way_of_another_version(", options: {env: new}", "pass")]
#[case::a_plain_way_back("", "honest-status")]
fn a_version_can_return_with_a_new_template(#[case] change: &str, #[case] expected: &str) {
    let story = counting_updated(&format!("update: {{version: v2{change}}}, update: v1"));
    let lines = format!("{LATER}; step; step; step; status 2 updated=0; reached");
    assert_eq!(outcome(&story.verdict(&lines)), expected);
}

#[rstest]
#[case::under_way("status 3 updated=2", "pass")]
#[case::done("status 3 done", "honest-status")]
fn once_all_have_the_new_template_all_are_updated(#[case] status: &str, #[case] expected: &str) {
    let story = counting_updated("update: {options: {env: new}}");
    let lines =
        format!("{LATER}; step; step; ready a; {status}; quiet; status 3 updated=0; reached");
    assert_eq!(outcome(&story.verdict(&lines)), expected);
}
