//! The rules that have no file of their own here.

use rstest::rstest;
use serde_json::json;

use super::story::Story;
use super::{UPDATE, during_update, outcome};

#[rstest]
#[case("within-surge", "maxSurge: 1", "create d v2", "pass")]
#[case(
    "within-surge",
    "maxSurge: 1",
    "create d v2; create e v2",
    "within-surge"
)]
#[case("within-surge", "", "delete a; create d v2", "pass")]
#[case(
    "within-surge",
    "maxSurge: 1",
    "create a2 v2; ready a2; create b2 v2",
    "within-surge"
)]
#[case(
    "within-partition",
    "partition: 2",
    "delete a; gone a; create a v2",
    "pass"
)]
#[case(
    "within-partition",
    "partition: 2",
    "delete a; delete b",
    "within-partition"
)]
#[case(
    "within-partition",
    "partition: 2",
    "delete a; gone a; create a v2; evict b; gone b; create b v2",
    "within-partition"
)]
#[case::beside_one_that_is_going(
    "within-partition",
    "partition: 2",
    "delete a; gone a; create a v2; evict b; create b2 v2",
    "within-partition"
)]
#[case(
    "no-overlap",
    "",
    "delete a; delete b; delete c; gone a; gone b; create d v2",
    "no-overlap"
)]
#[case(
    "no-overlap",
    "",
    "delete a; delete b; delete c; gone a; gone b; gone c; create d v2",
    "pass"
)]
#[case("one-per-identity", "", "delete a; create a2 v2", "one-per-identity")]
#[case("one-per-identity", "", "delete a; gone a; create a2 v2", "pass")]
#[case("\"live('v1') >= 2\"", "", "delete a; delete b; create b v1", "always")]
fn named_rules(
    #[case] rule: &str,
    #[case] create: &str,
    #[case] lines: &str,
    #[case] expected: &str,
) {
    assert_eq!(during_update(rule, create, lines), expected);
}

#[rstest]
#[case("create a2 v2; ready a2; create b2 v2", "pass")]
#[case("create a2 v2; create b2 v2", "within-surge")]
fn a_surge_can_end_when_its_unit_is_available(#[case] lines: &str, #[case] expected: &str) {
    let overlay = json!({"budget": {"maxSurge": "spec.maxSurge", "surgeEndsWhenAvailable": true}});
    let story = Story::with_profile(&overlay, "within-surge", "maxSurge: 1", UPDATE);
    let verdict = story.verdict(&format!("step; step; {lines}; reached"));
    assert_eq!(outcome(&verdict), expected);
}

#[test]
fn a_spec_that_asked_for_no_update_excuses_none() {
    let story = Story::new(
        "within-partition",
        "",
        "update: {version: v2, partition: 3}, until: 'true'",
    );
    assert_eq!(
        outcome(&story.verdict("step; step; delete a; reached")),
        "within-partition"
    );
}

#[test]
fn a_partition_keeps_the_version_that_was_done_while_the_last_old_unit_still_terminated() {
    let steps = format!("{UPDATE}, update: {{version: v3, partition: 2}}, until: 'true'");
    let first = "delete a; gone a; create a v2; ready a; delete b; gone b; create b v2; ready b; delete c; create d v2; ready d";
    let lines = format!(
        "step; step; {first}; status 3 done; quiet; reached; step; step; delete a; create e v3; reached"
    );
    let story = Story::new("within-partition", "", &steps);
    assert_eq!(outcome(&story.verdict(&lines)), "pass");
}

/// Every unit is replaced, and `c` is not ready yet.
const LAST_UNREADY: &str = "delete a; gone a; create a v2; ready a; delete b; gone b; create b v2; ready b; delete c; gone c; create c v2";

#[rstest]
#[case::claimed_at_once("status 3 done", "true-done")]
#[case::the_old_claim_repeated("status 3 done stale", "pass")]
#[case::one_unready(&format!("{LAST_UNREADY}; status 2 done"), "true-done")]
#[case::earned(&format!("{LAST_UNREADY}; ready c; status 3 done"), "pass")]
#[case::an_outside_loss_not_yet_seen(&format!("{LAST_UNREADY}; ready c; unready a; status 3 done"), "pass")]
#[case::its_own_delete_is_no_excuse(&format!("{LAST_UNREADY}; ready c; delete a; status 3 done"), "true-done")]
#[case::a_true_claim_carried_along(&format!("{LAST_UNREADY}; ready c; status 3 done; delete a; status 3 done"), "pass")]
#[case::a_unit_touched_at_rest(&format!("{LAST_UNREADY}; ready c; status 3 done; quiet; delete a"), "rests-when-done")]
#[case::a_write_loop(&format!("{LAST_UNREADY}; ready c; status 3 done; quiet; status 3 done; status 3 done; status 3 done"), "rests-when-done")]
#[case::work_after_an_outside_change(&format!("{LAST_UNREADY}; ready c; status 3 done; quiet; evict a; gone a; create a v2"), "pass")]
#[case::a_command_not_yet_answered(&format!("{LAST_UNREADY}; ready c; command a; status 3 done; quiet; delete a"), "pass")]
#[case::a_command_that_was_answered(&format!("{LAST_UNREADY}; ready c; command a; status 3; status 3 done; quiet; delete a"), "rests-when-done")]
#[case::a_loop_of_new_objects(&format!("{LAST_UNREADY}; ready c; status 3 done; quiet; litter; litter; litter"), "rests-when-done")]
#[case::an_exit("exited", "keeps-running")]
fn rules_that_are_always_on(#[case] lines: &str, #[case] expected: &str) {
    assert_eq!(during_update("", "", lines), expected);
}
