//! `batch-by-batch`, `in-component-order`, and the budgets of components.

use rstest::rstest;

use super::story::Story;
use super::{during_update, outcome};

const FIRST: &str = "delete a; gone a; create a v2";

#[rstest]
#[case::in_turn("[1, 2]", "ready a; delete b; delete c", "pass")]
#[case::taken_down_early("[1, 2]", "delete b", "batch-by-batch")]
#[case::started_early("[1, 2]", "create d v2", "batch-by-batch")]
#[case::in_place_early("[1, 2]", "retag b", "batch-by-batch")]
#[case::too_large("[1, 1, 1]", "ready a; delete b; delete c", "batch-by-batch")]
#[case::a_percentage("[50%, 1]", "delete b", "pass")]
#[case::past_the_limit("[1, 2], batchLimit: 1", "ready a; delete b", "batch-by-batch")]
#[case::a_bad_plan("[1, 1]", "", "batch-by-batch")]
#[case::a_loss_not_yet_seen("[1, 2]", "ready a; unready a; delete b", "pass")]
#[case::a_loss_that_was_seen(
    "[1, 2]",
    "ready a; unready a; status 2; quiet; delete b",
    "batch-by-batch"
)]
fn a_batch_waits_for_the_one_before(
    #[case] plan: &str,
    #[case] lines: &str,
    #[case] expected: &str,
) {
    let steps = format!("update: {{version: v2, batches: {plan}}}, until: 'true'");
    let story = Story::new("batch-by-batch", "", &steps);
    let verdict = story.verdict(&format!("step; step; {FIRST}; {lines}; reached"));
    assert_eq!(outcome(&verdict), expected);
}

const COMPONENTS: &str =
    "components: [{replicas: 2, maxUnavailable: 2}, {replicas: 1, maxUnavailable: 0}]";
const SECOND: &str = "ready a; delete b; gone b; create b v2";

#[rstest]
#[case::in_turn("ready b; delete c", "pass")]
#[case::before_the_last_is_ready("delete c", "in-component-order")]
#[case::in_place("retag c", "in-component-order")]
#[case::a_loss_not_yet_seen("ready b; unready b; delete c", "pass")]
#[case::a_lost_unit_returns_old("evict c; gone c; create c v1", "pass")]
fn a_component_waits_for_the_one_before(#[case] lines: &str, #[case] expected: &str) {
    let lines = format!("{FIRST}; {SECOND}; {lines}");
    assert_eq!(
        during_update("in-component-order", COMPONENTS, &lines),
        expected
    );
}

#[rstest]
#[case::not_yet_seen("ready b; step; delete c", "pass")]
#[case::seen("ready b; step; status 3; quiet; delete c", "in-component-order")]
#[case::too_early_for_either("step; delete c", "in-component-order")]
fn an_update_goes_on_in_order_until_the_next_is_seen(#[case] lines: &str, #[case] expected: &str) {
    let story = Story::new(
        "in-component-order",
        COMPONENTS,
        "update: v2, update: v3, until: 'true'",
    );
    let verdict = story.verdict(&format!("step; {FIRST}; {SECOND}; {lines}; step; reached"));
    assert_eq!(outcome(&verdict), expected);
}

#[rstest]
#[case("delete a; delete b", "pass")]
#[case("delete c", "within-budget")]
fn each_component_has_its_own_budget(#[case] lines: &str, #[case] expected: &str) {
    assert_eq!(during_update("within-budget", COMPONENTS, lines), expected);
}

#[test]
fn an_update_in_place_is_a_take_down_too() {
    let steps = "update: {version: v2, batches: [1, 2]}, until: 'true'";
    let story = Story::new("batch-by-batch", "", steps);
    let verdict = story.verdict("step; step; delete a; retag b; reached");
    assert_eq!(outcome(&verdict), "batch-by-batch");
}

#[rstest]
#[case::in_place("retag a", "pass")]
#[case::by_deletion("delete a", "pass")]
#[case::two_at_once("delete a; delete b", "batch-by-batch")]
#[case::once_the_places_are_filled(
    "create d v1; create e v1; delete a; delete b",
    "batch-by-batch"
)]
fn the_empty_places_of_a_scale_out_were_not_moved(#[case] lines: &str, #[case] expected: &str) {
    let steps = "update: {version: v2, replicas: 5, batches: [1, 4]}, until: 'true'";
    let story = Story::new("batch-by-batch", "", steps);
    let verdict = story.verdict(&format!("step; step; {lines}; reached"));
    assert_eq!(outcome(&verdict), expected);
}
