//! `within-budget`, and what excuses a take-down.

use rstest::rstest;

use super::story::Story;
use super::{during_update, outcome};

#[rstest]
#[case::one_at_a_time("delete a; gone a; create a v2; ready a; delete b", "pass")]
#[case::two_at_once("delete a; delete b", "within-budget")]
#[case::before_the_replacement_is_ready("delete a; gone a; create a v2; delete b", "within-budget")]
#[case::in_place_counts_too("retag a; retag b", "within-budget")]
#[case::an_unready_unit_is_free("unready a; status 2; quiet; delete a", "pass")]
#[case::an_outside_loss_not_yet_seen("unready a; delete b", "pass")]
#[case::quiet_alone_proves_nothing("status 3; unready a; quiet; delete b", "pass")]
#[case::a_count_that_agrees_by_chance("status 2; unready a; quiet; delete b", "pass")]
#[case::until_it_is_written("status 2; unready a; status 2; quiet; delete b", "within-budget")]
#[case::an_outside_loss_that_was_seen("unready a; status 2; quiet; delete b", "within-budget")]
#[case::a_status_that_counts_the_deleted_unit("evict a; status 3; quiet; delete b", "pass")]
#[case::an_outside_deletion_that_was_seen("evict a; status 2; quiet; delete b", "within-budget")]
#[case::its_place_is_served(
    "unready c; status 2; quiet; create a2 v2; ready a2; unready b; status 2; quiet; delete a",
    "pass"
)]
#[case::one_loss_excuses_one("unready a; delete b; delete c", "within-budget")]
#[case::a_loss_that_is_over("unready a; ready a; delete b; delete c", "within-budget")]
#[case::a_loss_that_it_has_made_its_own("unready a; delete a; delete b", "within-budget")]
#[case::a_victim_only_just_ready(
    "unready a; unready b; status 1; quiet; ready b; delete b",
    "pass"
)]
fn the_budget_blames_transitions(#[case] lines: &str, #[case] expected: &str) {
    assert_eq!(during_update("within-budget", "", lines), expected);
}

#[rstest]
#[case("wait 3", "within-budget")]
#[case("wait 4", "pass")]
fn a_unit_is_available_after_min_ready_seconds(#[case] wait: &str, #[case] expected: &str) {
    let lines = format!("delete a; gone a; create a v2; ready a; {wait}; delete b");
    assert_eq!(
        during_update("within-budget", "minReadySeconds: 4", &lines),
        expected
    );
}

#[rstest]
#[case("", "pass")]
#[case("status 3 stale; quiet", "pass")]
#[case("status 3", "pass")]
#[case("status 3; quiet", "within-budget")]
fn an_earlier_budget_holds_until_the_new_one_is_seen(#[case] lines: &str, #[case] expected: &str) {
    let story = Story::new(
        "within-budget",
        "maxUnavailable: 2",
        "update: {version: v2, maxUnavailable: 1}, until: 'true'",
    );
    assert_eq!(
        outcome(&story.verdict(&format!("step; step; {lines}; delete a; delete b; reached"))),
        expected
    );
}

#[rstest]
#[case::the_surplus_goes_whatever_else_is_down(
    "unready a; status 2; quiet; unready b; status 1; quiet; delete c",
    "pass"
)]
#[case::but_only_the_surplus("status 3; quiet; delete c; delete b; delete a", "within-budget")]
fn scaling_in_excuses_as_many_take_downs_as_it_asks_for(
    #[case] lines: &str,
    #[case] expected: &str,
) {
    let story = Story::new(
        "within-budget",
        "",
        "update: {version: v2, replicas: 2}, until: 'true'",
    );
    assert_eq!(
        outcome(&story.verdict(&format!("step; step; {lines}; reached"))),
        expected
    );
}
