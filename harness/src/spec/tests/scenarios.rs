//! A scenario on its own.

use rstest::rstest;

use super::{START, assert_says, variants};
use crate::spec::feature::Feature;

#[rstest]
#[case("  - untl: done", 6, "did you mean `until`?")]
#[case("  - restrat", 6, "did you mean `restart`?")]
#[case("  - update:\n      verison: v2", 7, "did you mean `version`?")]
#[case("  - scale: {version: v2}", 6, "`scale` has no key `version`")]
#[case("  - scale: -1", 6, "expected a whole number")]
#[case("  - update: {maxSurge: lots}", 6, "a percentage such as 25%")]
#[case("  - update: v2\n    until: done", 7, "a step does one thing")]
#[case("  - until: available('v2') == 0", 6, "no step asks for version `v2`")]
#[case("  - until: saved.cout == 0", 6, "no earlier step remembers `cout`")]
#[case("  - until: status.redy == 0", 6, "did you mean `ready`?")]
#[case("  - stays: {that: done, for: 5}", 6, "a time such as 300ms")]
#[case("  - refuse: {write: any, code: 200}", 6, "can't refuse with 200")]
#[case(
    "  - crash: {when: after, write: any}",
    6,
    "follow it with `until: crashed`"
)]
#[case("  - until: crashed", 6, "no crash is to come")]
#[case("  - break: stopped", 6, "only a node can be `stopped`")]
#[case("  - keepTerminating: {beforeRestart: true}", 6, "`beforeRestart`")]
#[case("  - withdraw", 6, "no update to withdraw")]
#[case("  - apply:\n      object: {kind: Secret}", 7, "needs `apiVersion`")]
#[case(
    "  - apply:\n      object:\n        data:\n          a: ${lanes}",
    9,
    "did you mean `lane`?"
)]
#[case(
    "  - scale: ${matrix.size}\nmatrix: {sise: [1]}",
    6,
    "did you mean `sise`?"
)]
#[case("  - until: done\n   - until: done", 7, "")]
#[case("always: [within-buget]", 6, "did you mean `within-budget`?")]
#[case("requires: [partitions]", 6, "did you mean `partition`?")]
#[case("matirx: {}", 6, "did you mean `matrix`?")]
#[case("matrix: {a: [1, '1']}", 6, "lists a value twice")]
#[case("  - expect: !done && live() == 2", 6, "put the whole value in quotes")]
#[case("  - expect: ! done", 6, "put the whole value in quotes")]
#[case("  - until: status.readyReplicas == 1", 6, "expected one of: observed")]
#[case("  - expect: !\n      done", 7, "put the whole value in quotes")]
#[case("  - until done", 6, "did you mean `until: done`?")]
#[case("  - update:", 6, "this changes nothing")]
#[case("  - until: held", 6, "nothing is to be held")]
#[case("  - stop\n  - until: done", 7, "the controller is down")]
#[case("  - until: carrying('b') == 0", 6, "no step makes a patch `b`")]
#[case(
    "  - expect: '! done'\n  - expect: ! done",
    7,
    "put the whole value in quotes"
)]
#[case("always: [done, ! held]", 6, "put the whole value in quotes")]
#[case("  - update:\n\tversion: v2", 7, "tabs")]
#[case(
    "  - until: saved.?cout.orValue(0) == 0",
    3,
    "no step remembers `cout`"
)]
#[case("  - mode: {concurrent: true, changes: env}", 6, "add `patch`")]
#[case("title: again", 6, "duplicate")]
#[case("---\ntitle: again", 7, "one YAML document")]
#[case("```", 6, "Markdown fence")]
fn a_mistake_in_a_scenario_has_a_line_and_a_cure(
    #[case] more: &str,
    #[case] line: usize,
    #[case] message: &str,
) {
    assert_says(
        &variants(&format!("{START}{more}\n")).unwrap_err(),
        &format!("s.yaml:{line}:"),
        message,
    );
}

#[rstest]
#[case("", "missing key `version`")]
#[case("version: 2", "upgrade rollcheck")]
#[case(
    "version: 1\ntitle: t\nsteps: [create: {replicas: 1}, stays: 'true']",
    "does nothing would pass"
)]
fn a_file_that_is_no_scenario_is_refused(#[case] text: &str, #[case] message: &str) {
    assert_says(&variants(text).unwrap_err(), "s.yaml:", message);
}

#[test]
fn a_matrix_gives_every_combination_with_its_types() {
    let text = format!(
        "{START}  - scale: ${{matrix.to}}\n  - until: live() == ${{matrix.to}}\nmatrix: {{to: [2, 3], x: [no, yes]}}"
    );
    let variants = variants(&text).unwrap();
    let described = variants.iter().map(|v| {
        format!(
            "{} {} {}",
            v.matrix[1].1,
            v.scenario.describe(2),
            v.scenario.describe(3)
        )
    });
    let expected = [
        "no scale: 2 until: live() == 2",
        "yes scale: 2 until: live() == 2",
        "no scale: 3 until: live() == 3",
        "yes scale: 3 until: live() == 3",
    ];
    assert_eq!(described.collect::<Vec<_>>(), expected);
}

#[test]
fn plain_values_that_yaml_would_change_stay_as_they_are_written() {
    let text = format!(
        "{START}why: Hello ! there\nmatrix: {{x: [1.30, 1.3, 2.0, no, 50%, 漢字, 'a ! b']}}"
    );
    let variants = variants(&text).unwrap();
    let values: Vec<_> = variants.iter().map(|one| &one.matrix[0].1).collect();
    assert_eq!(values, ["1.30", "1.3", "2.0", "no", "50%", "漢字", "a ! b"]);
}

#[test]
fn an_option_keeps_its_zero_and_an_empty_last_document_is_none() {
    let text = format!("{START}  - update: {{options: {{tag: 1.30}}}}\n---\n");
    let source = &variants(&text).unwrap()[0].scenario.source;
    assert_eq!(source["steps"][2]["update"]["options"]["tag"], "1.30");
}

#[test]
fn an_objects_own_options_stay_numbers() {
    let object = "{apiVersion: a/v1, kind: A, metadata: {name: a}, options: {ratio: 0.50}}";
    let text = format!("{START}  - apply: {{object: {object}}}\n");
    let source = &variants(&text).unwrap()[0].scenario.source;
    assert_eq!(
        source["steps"][2]["apply"]["object"]["options"]["ratio"],
        0.5
    );
}

#[test]
fn anchors_and_merge_keys_are_spelt_out() {
    let merged =
        format!("{START}  - update: &u {{version: v2}}\n  - update: {{<<: *u, replicas: 2}}");
    assert_eq!(
        variants(&merged).unwrap()[0].scenario.source["steps"][3]["update"],
        serde_json::json!({"version": "v2", "replicas": 2})
    );
}

#[rstest]
#[case::nesting(format!("why: {}{}", "[".repeat(70), "]".repeat(70)), "at most 64 deep")]
#[case::aliases(
    (0..12).fold("a0: &a0 x".to_owned(), |all, n| format!("{all}\na{0}: &a{0} [{1}]", n + 1, format!("*a{n}, ").repeat(9))),
    "at most 250000 keys and values"
)]
#[case::matrix(format!("matrix: {{a: {0:?}, b: {0:?}}}", (0..40).collect::<Vec<_>>()), "at most 1000 combinations")]
fn what_is_beyond_a_limit_is_refused(#[case] more: String, #[case] message: &str) {
    assert_says(
        &variants(&format!("{START}{more}")).unwrap_err(),
        "s.yaml:",
        message,
    );
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let saved_on_windows = format!("\u{feff}{}", START.replace('\n', "\r\n"));
    assert_eq!(
        variants(&saved_on_windows).unwrap()[0].scenario.source,
        variants(START).unwrap()[0].scenario.source
    );
}

#[rstest]
#[case("live('v1+b+a')", "in alphabetical order")]
#[case("live('v1+a+a')", "each patch once")]
#[case("live('+a')", "no step asks for version")]
#[case("carrying('a+b')", "no step makes a patch `a+b`")]
fn a_version_that_no_unit_can_have_is_refused(#[case] count: &str, #[case] message: &str) {
    let edits = "  - mode: {concurrent: true}\n  - edit: a\n  - edit: b";
    let text = |count: &str| format!("{START}{edits}\n  - until: {count} == 0\n");
    assert!(variants(&text("live('v1+a+b') + carrying('a')")).is_ok());
    assert_says(&variants(&text(count)).unwrap_err(), "s.yaml:9:", message);
}

#[rstest]
#[case("update: {maxSurge: 1, maxUnavailable: 1}", true)]
#[case("update: {maxSurge: 1}, update: {maxUnavailable: 1}", true)]
#[case("update: {maxUnavailable: 1}, scale: 2, update: {maxSurge: 1}", true)]
#[case(
    "update: {maxSurge: 1}, update: {maxUnavailable: 1, mayBeDenied: true}",
    true
)]
#[case(
    "update: {maxSurge: 1}, update: {maxUnavailable: 1, denied: both}",
    false
)]
#[case("update: {maxSurge: 1}, update: {maxSurge: 2}", false)]
fn budgets_in_force_together_need_their_feature(#[case] steps: &str, #[case] expected: bool) {
    let steps = format!("[create: {{replicas: 1}}, until: done, {steps}]");
    let text = format!("{{version: 1, title: t, steps: {steps}}}");
    let features = variants(&text).unwrap()[0].scenario.features();
    let both = Feature::built_in("surge-with-unavailable");
    assert_eq!(features.contains(&both), expected);
}
