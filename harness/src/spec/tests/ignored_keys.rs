//! The keys that a write takes, in a scenario's step and in a profile's action.

use rstest::rstest;

use super::{START, assert_says, profile, variants};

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
