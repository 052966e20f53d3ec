//! What shows only once a scenario meets a profile.

use rstest::rstest;

use super::{BASE, START, assert_says, profile, variants};
use crate::spec::SpecError;

#[rstest]
#[case("  - pause", None)]
#[case("  - update: {maxSurge: 1}", Some("needs the feature `max-surge`"))]
#[case(
    "  - until: status.ready == 1",
    Some("needs `status.ready` from the profile")
)]
#[case(
    "always: [within-budget]",
    Some("needs `budget.maxUnavailable` from the profile")
)]
fn what_a_scenario_uses_decides_where_it_runs(#[case] more: &str, #[case] lacks: Option<&str>) {
    let rollout = profile(BASE, &[]).unwrap().rollouts().next().unwrap();
    assert_eq!(
        rollout
            .lacks(&variants(&format!("{START}{more}")).unwrap()[0].scenario)
            .as_deref(),
        lacks
    );
}

#[rstest]
#[case("  - hold: take-down", "did you mean `takes-down`?")]
#[case("  - dropWatch: unit", "did you mean `units`?")]
#[case("  - until: objects('Pods') == []", "did you mean `Pod`?")]
fn names_are_checked_against_the_profile(#[case] more: &str, #[case] message: &str) {
    let rollout = profile(BASE, &[]).unwrap().rollouts().next().unwrap();
    assert_says(
        &rollout
            .check_names(&variants(&format!("{START}{more}")).unwrap()[0])
            .unwrap_err(),
        "s.yaml:6:",
        message,
    );
}

#[rstest]
#[case("stop, update: v2, restart", true)]
#[case::past_a_watch_fault("stop, freezeWatch: units, update: v2, restart", true)]
#[case("stop, restart, update: v2", false)]
fn a_stop_leaves_the_webhooks_up_for_any_write_before_the_next_start(
    #[case] steps: &str,
    #[case] expected: bool,
) {
    let text = "version: 1\nname: mine\nextends: base\ncontroller: {webhooks: {port: '1'}}";
    let rollout = profile(text, &[]).unwrap().rollouts().next().unwrap();
    let steps = format!("[create: {{replicas: 1}}, until: done, {steps}]");
    let text = format!("{{version: 1, title: t, steps: {steps}}}");
    let scenario = variants(&text).unwrap().remove(0).scenario;
    assert_eq!(
        rollout.must_fence(&scenario, &scenario.disruptions()),
        expected
    );
}

fn check_names(profile_text: &str, more: &str) -> Result<(), SpecError> {
    let rollout = profile(profile_text, &[])
        .unwrap()
        .rollouts()
        .next()
        .unwrap();
    rollout.check_names(&variants(&format!("{START}{more}\n")).unwrap()[0])
}

#[rstest]
#[case("  - until: units.all(u, u.version != 'v11')", "did you mean `v1`?")]
#[case("  - until: units.exists(u, 'v2' == u.version)", "version `v2`")]
#[case("  - until: units[0].version in ['v1', 'v2']", "version `v2`")]
#[case(
    "  - until: units.filter(u, u.ready).all(u, u.version != 'v2')",
    "version `v2`"
)]
#[case("  - until: units[0].version != 'v1+a'", "no step makes a patch `a`")]
#[case("always: [\"units[0].version != 'v2'\"]", "version `v2`")]
fn a_comparison_with_an_impossible_version_is_refused(#[case] more: &str, #[case] message: &str) {
    assert_says(&check_names(BASE, more).unwrap_err(), "s.yaml:6:", message);
}

#[rstest]
#[case("units[0].version != 'v2'", "update: v2")]
#[case("units[0].version != 'v2'", "update: {options: {tag: v2}}")]
#[case("units[0].version != 'v2'", "do: acme/retag")]
#[case(
    "units[0].version != 'v2'",
    "patch: {object: {apiVersion: v1, kind: Pod, metadata: {name: a}}}"
)]
#[case("units[0].version < 'v2' && live(units[0].version) == 1", "touch")]
#[case("units[0].version + 'x' != 'v1x'", "touch")]
#[case("objects('Pod').all(u, u.version != 'v2')", "touch")]
#[case("units.map(u, u.ready, u.facts).all(u, u.version != 'v2')", "touch")]
fn a_comparison_that_may_go_either_way_is_kept(#[case] condition: &str, #[case] step: &str) {
    assert!(check_names(BASE, &format!("  - until: {condition}\n  - {step}")).is_ok());
}

#[test]
fn a_profiles_own_reading_can_give_any_version() {
    let text = "version: 1\nname: mine\nextends: base\nunits: {version: unit.metadata.name}";
    assert!(check_names(text, "  - until: units[0].version != 'unknown'").is_ok());
}
