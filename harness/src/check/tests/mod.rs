mod naive;
mod properties;
mod stages;
mod story;
mod traces;

use rstest::rstest;
use serde_json::json;

use self::story::Story;
use super::{Verdict, check};

/// An update, and a wait that nothing can disappoint.
const UPDATE: &str = "update: v2, until: 'true'";

/// The rules that were broken, `!rule` for no verdict, or `pass`.
fn outcome(verdict: &Verdict) -> String {
    match verdict {
        Verdict::Passed => "pass".to_owned(),
        Verdict::Failed(findings) => findings
            .iter()
            .map(|f| f.rule.as_str())
            .collect::<Vec<_>>()
            .join(" "),
        Verdict::Error(finding) => format!("!{}", finding.rule),
    }
}

fn during_update(rule: &str, create: &str, lines: &str) -> String {
    outcome(&Story::new(rule, create, UPDATE).verdict(&format!("step; step; {lines}; reached")))
}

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
#[case("honest-status", "", "status 4", "honest-status")]
#[case("honest-status", "", "unready a; status 3; status 2", "pass")]
#[case(
    "honest-status",
    "",
    "unready a; status 2; quiet; unready b; status 1; quiet; status 3",
    "honest-status"
)]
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

/// Its status counts three units as updated, unless it is told `updated=N`.
fn counting_updated(steps: &str) -> Story {
    let overlay = json!({"status": {"updated": "workload.status.?updated.orValue(3)"}});
    let steps = format!("{steps}, until: 'true'");
    Story::with_profile(&overlay, "honest-status", "", &steps)
}

/// Until other changes have been seen, a status may still be from before the units were made.
const LATER: &str = "unready a; status 2; quiet";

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

#[test]
fn a_failure_does_not_hide_a_fault_that_never_fired() {
    let story = Story::new("", "", "hold: any, expect: ready() == 2");
    assert_eq!(
        outcome(&story.verdict("step; step; reached")),
        "expect empty-pass"
    );
}

const TWO_ROLLED: &str = "delete a; gone a; create a v2; ready a; delete b; gone b; create b v2; ready b; delete c; gone c; create c v2";

#[rstest]
#[case::claimed_at_once("status 3 done", "true-done")]
#[case::the_old_claim_repeated("status 3 done stale", "pass")]
#[case::one_unready(&format!("{TWO_ROLLED}; status 2 done"), "true-done")]
#[case::earned(&format!("{TWO_ROLLED}; ready c; status 3 done"), "pass")]
#[case::an_outside_loss_not_yet_seen(&format!("{TWO_ROLLED}; ready c; unready a; status 3 done"), "pass")]
#[case::its_own_delete_is_no_excuse(&format!("{TWO_ROLLED}; ready c; delete a; status 3 done"), "true-done")]
#[case::a_true_claim_carried_along(&format!("{TWO_ROLLED}; ready c; status 3 done; delete a; status 3 done"), "pass")]
#[case::a_unit_touched_at_rest(&format!("{TWO_ROLLED}; ready c; status 3 done; quiet; delete a"), "rests-when-done")]
#[case::a_write_loop(&format!("{TWO_ROLLED}; ready c; status 3 done; quiet; status 3 done; status 3 done; status 3 done"), "rests-when-done")]
#[case::work_after_an_outside_change(&format!("{TWO_ROLLED}; ready c; status 3 done; quiet; evict a; gone a; create a v2"), "pass")]
#[case::a_command_not_yet_answered(&format!("{TWO_ROLLED}; ready c; command a; status 3 done; quiet; delete a"), "pass")]
#[case::a_command_that_was_answered(&format!("{TWO_ROLLED}; ready c; command a; status 3; status 3 done; quiet; delete a"), "rests-when-done")]
#[case::a_loop_of_new_objects(&format!("{TWO_ROLLED}; ready c; status 3 done; quiet; litter; litter; litter"), "rests-when-done")]
#[case::an_exit("exited", "keeps-running")]
fn rules_that_are_always_on(#[case] lines: &str, #[case] expected: &str) {
    assert_eq!(during_update("", "", lines), expected);
}

#[rstest]
#[case("stays: ready() == 3", "step; unready a; ready a; reached", "stays")]
#[case("sees: ready() == 2", "step; unready a; ready a; reached", "pass")]
#[case("sees: ready() == 1", "step; unready a; ready a; expired", "sees")]
#[case("expect: ready() == 2", "step; reached", "expect")]
#[case("until: ready() == 2", "step; expired", "until")]
#[case("until: ready() == 2", "step; reached", "!no-verdict")]
#[case("until: ready() == 3", "step", "!no-verdict")]
#[case("expect: workload.status.missing == 0", "step; reached", "!no-verdict")]
#[case("hold: any, until: done", "step; step; reached", "!empty-pass")]
#[case("hold: any, until: held", "step; step; expired", "!empty-pass")]
#[case(
    "hold: any, until: held || ready() == 2",
    "step; step; expired",
    "until empty-pass"
)]
#[case(
    "crash: {when: after, write: any}, until: crashed || done",
    "step; step; reached",
    "!empty-pass"
)]
#[case("hold: any, until: done", "step; fired; step; reached", "pass")]
#[case("touch: {denied: frozen}", "step", "admission")]
fn steps_are_judged(#[case] steps: &str, #[case] lines: &str, #[case] expected: &str) {
    assert_eq!(outcome(&Story::new("", "", steps).verdict(lines)), expected);
}

#[test]
fn a_history_without_its_end_has_no_verdict() {
    let mut story = Story::new("", "", UPDATE);
    story.tell("step; step; reached");
    assert_eq!(outcome(&check(&story.history)), "!no-verdict");
}

#[test]
fn a_failure_explains_itself() {
    let story = Story::new(
        "within-budget",
        "",
        "update: v2, until: \"done && live('v2') == 3\"",
    );
    let Verdict::Failed(findings) =
        story.verdict("step; step; wait 1; delete a; status 2; delete b; wait 5; expired")
    else {
        panic!("it must fail");
    };
    let texts: Vec<String> = findings
        .iter()
        .map(|f| format!("{} in step {}: {}", f.rule, f.step, f.message))
        .collect();
    insta::assert_snapshot!(format!("{}\n\n{}", texts.join("\n"), findings[0].evidence));
}
