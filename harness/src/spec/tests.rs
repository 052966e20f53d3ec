use rstest::rstest;

use super::*;

const START: &str = "version: 1\ntitle: t\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";

const BASE: &str = "version: 1
name: base
vars: {level: 2}
controller: {program: run, args: [--a, --b, '--v=${vars.level}'], env: {A: a, B: b}}
workload: {apiVersion: test/v1, kind: Set, metadata: {name: app}}
status: {observed: true, done: true}
features: [pause, partition]
strategies: {only: {}}
knownFailures:
  - {scenario: a/one, rule: until, step: 2, why: w, link: l}
  - {scenario: a/two, rule: until, step: 2, why: w, link: l}
";

fn variants(text: &str) -> Result<Vec<Variant>, SpecError> {
    Scenario::variants(Document::parse("s.yaml", text)?)
}

fn profile(text: &str, settings: &[(&str, &str)]) -> Result<Profile, SpecError> {
    let settings: Vec<_> = settings
        .iter()
        .map(|(k, v)| ((*k).to_owned(), (*v).to_owned()))
        .collect();
    let loader = |name: &str, _: &str| {
        Ok(Document::parse(
            name,
            if name == "base" { BASE } else { text },
        ))
    };
    Profile::load(Document::parse("p.yaml", text)?, &settings, &loader)
}

#[track_caller]
fn assert_says(error: &SpecError, place: &str, message: &str) {
    let text = error.to_string();
    assert!(text.starts_with(place) && text.contains(message), "{text}");
}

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
fn a_containers_capabilities_are_no_edit_of_a_list() {
    let text =
        "version: 1\nname: mine\nextends: base\nworkload: {spec: {capabilities: {add: [KILL]}}}";
    let workload = &profile(text, &[]).unwrap().source["workload"];
    assert_eq!(workload["spec"]["capabilities"]["add"][0], "KILL");
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let saved_on_windows = format!("\u{feff}{}", START.replace('\n', "\r\n"));
    assert_eq!(
        variants(&saved_on_windows).unwrap()[0].scenario.source,
        variants(START).unwrap()[0].scenario.source
    );
}

#[test]
fn a_profile_adds_to_and_removes_from_the_one_it_extends() {
    let text = "version: 1
name: mine
extends: base
controller: {args: {remove: [--a], add: [--c]}, env: {A: null, C: c}}
features: {remove: [pause], add: [acme/canary]}
knownFailures: {remove: [{scenario: a/one}]}
";
    let mine = profile(text, &[("level", "5")]).unwrap();
    let controller = mine.controller.unwrap();
    let facts = |_: Fact<'_>| unreachable!();
    let args: Vec<String> = controller
        .args
        .iter()
        .map(|arg| arg.text(&mut Evaluator::new(&facts)).unwrap())
        .collect();
    assert_eq!(args, ["--b", "--v=5", "--c"]);
    assert_eq!(controller.env.keys().collect::<Vec<_>>(), ["B", "C"]);
    assert_eq!(
        mine.source["features"],
        serde_json::json!(["partition", "acme/canary"])
    );
    assert_eq!(
        mine.known_failures
            .iter()
            .map(|known| &known.scenario)
            .collect::<Vec<_>>(),
        ["a/two"]
    );
    assert!(
        mine.source.get("controller").is_none(),
        "it may hold credentials"
    );
}

#[rstest]
#[case(
    "features: {remove: [paws]}",
    "p.yaml:4:",
    "there is no `paws` to remove"
)]
#[case("status: {redy: 1}", "p.yaml:4:", "did you mean `ready`?")]
#[case("always: [within-budget]", "base:8:", "needs `budget.maxUnavailable`")]
#[case(
    "status: {ready: \"size(objects('Thing'))\"}",
    "base:8:",
    "`Thing` is not recorded"
)]
#[case(
    "knownFailures: [{scenario: a/b, rule: until, step: 1, why: w}]",
    "p.yaml:4:",
    "needs a public `link`"
)]
fn a_mistake_in_a_profile_has_a_line_and_a_cure(
    #[case] more: &str,
    #[case] place: &str,
    #[case] message: &str,
) {
    let text = format!("version: 1\nname: mine\nextends: base\n{more}\n");
    assert_says(&profile(&text, &[]).unwrap_err(), place, message);
}

#[test]
fn circles_and_unknown_settings_are_refused() {
    assert_says(
        &profile("version: 1\nextends: itself", &[]).unwrap_err(),
        "itself:2:",
        "in a circle",
    );
    assert_says(
        &profile(BASE, &[("levle", "1")]).unwrap_err(),
        "p.yaml:3:",
        "did you mean `level`?",
    );
}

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

#[test]
fn a_profiles_own_condition_can_read_only_what_is_recorded() {
    let text = "version: 1\nname: mine\nextends: base\nalways: [\"objects('Job') == []\"]";
    assert_says(
        &profile(text, &[]).unwrap_err(),
        "",
        "`Job` is not recorded",
    );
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
    let both = feature::Feature::built_in("surge-with-unavailable");
    assert_eq!(features.contains(&both), expected);
}

#[rstest]
#[case("workload: {spec: {jobs: JOBS}}", "workload")]
#[case("strategies: {only: {workload: {spec: {jobs: JOBS}}}}", "workload")]
#[case("actions: {pause: [{patch: {operations: JOBS}}]}", "actions.pause")]
#[case("actions: {pause: [{apply: {object: SECRET}}]}", "actions.pause")]
#[case(
    "actions: {pause: [{run: {program: p, args: [JOBS]}}]}",
    "actions.pause"
)]
#[case("status: {command: {program: JOBS}}", "status.command")]
#[case("leavesToOthers: {childObject: SECRET}", "leavesToOthers.childObject")]
fn a_profiles_template_can_read_only_what_is_recorded(#[case] more: &str, #[case] key: &str) {
    let more = more
        .replace(
            "SECRET",
            "{apiVersion: v1, kind: Secret, metadata: {name: JOBS}}",
        )
        .replace("JOBS", r#""${objects('Job')}""#);
    let text = format!("version: 1\nname: mine\nextends: base\n{more}\n");
    let message = format!("in `{key}`, `Job` is not recorded");
    assert_says(&profile(&text, &[]).unwrap_err(), "", &message);
    let observed = format!("{text}observe: [{{apiVersion: batch/v1, kind: Job}}]");
    assert!(profile(&observed, &[]).is_ok());
}

#[rstest]
#[case("apply: {OBJECT, operations: []}", "`apply` has no key `operations`")]
#[case("apply: {OBJECT, type: merge}", "`apply` has no key `type`")]
#[case("remove: {OBJECT, operations: []}", "`remove` has no key `operations`")]
#[case("remove: {OBJECT, type: strategic}", "`remove` has no key `type`")]
#[case("patch: {OBJECT, operations: [], type: merge}", "leave out `type`")]
#[case(
    "patch: {object: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {}}, operations: []}",
    "in place of the object's `spec`"
)]
#[case(
    "patch: {object: {apiVersion: v1, kind: Pod, metadata: {name: a, labels: {}}}, operations: []}",
    "in place of the object's `labels`"
)]
fn a_key_that_a_write_would_ignore_is_refused(#[case] write: &str, #[case] message: &str) {
    let write = write.replace(
        "OBJECT",
        "object: {apiVersion: v1, kind: Pod, metadata: {name: a}}",
    );
    let error = variants(&format!("{START}  - {write}\n")).unwrap_err();
    assert_says(&error, "s.yaml:6:", message);
    let text = format!("version: 1\nname: mine\nextends: base\nactions: {{pause: [{{{write}}}]}}");
    assert_says(&profile(&text, &[]).unwrap_err(), "p.yaml:4:", message);
}

#[rstest]
#[case("create: {operations: []}", "`create` has no key `operations`")]
#[case("patch: {denied: never}", "has no key `denied`")]
#[case("remove: {mayBeDenied: true}", "has no key `mayBeDenied`")]
fn a_key_that_an_action_would_ignore_is_refused(#[case] write: &str, #[case] message: &str) {
    let text = format!("version: 1\nname: mine\nextends: base\nactions: {{pause: [{{{write}}}]}}");
    assert_says(&profile(&text, &[]).unwrap_err(), "p.yaml:4:", message);
}

#[rstest]
#[case("patch: {object: POD}, operations: [], denied: never}")]
#[case("patch: {object: POD, spec: {}}, type: strategic, subresource: status}")]
#[case::as_it_was_applied("remove: {object: POD, spec: {}}}")]
fn a_write_takes_the_keys_of_its_verb(#[case] write: &str) {
    let write = write.replace("POD", "{apiVersion: v1, kind: Pod, metadata: {name: a}");
    assert!(variants(&format!("{START}  - {write}\n")).is_ok());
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
