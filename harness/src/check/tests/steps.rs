//! Steps that fail, and histories that prove nothing.

use rstest::rstest;

use super::story::Story;
use super::{UPDATE, outcome};
use crate::check::{Verdict, check};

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
fn a_failure_does_not_hide_a_fault_that_never_fired() {
    let story = Story::new("", "", "hold: any, expect: ready() == 2");
    assert_eq!(
        outcome(&story.verdict("step; step; reached")),
        "expect empty-pass"
    );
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
