use rstest::rstest;
use serde_json::json;

use super::*;
use crate::spec::{Document, Profile};

fn definition(spec: &Value, status: &Value) -> Value {
    let schema =
        json!({"properties": {"spec": {"properties": spec}, "status": {"properties": status}}});
    json!({"kind": "CustomResourceDefinition", "spec": {
        "group": "acme.test",
        "names": {"kind": "Widget"},
        "versions": [{"name": "v1", "served": true, "schema": {"openAPIV3Schema": schema}}],
    }})
}

fn sample(spec: &Value) -> Value {
    json!({"apiVersion": "acme.test/v1", "kind": "Widget", "metadata": {"name": "w", "namespace": "n"}, "spec": spec})
}

/// The draft, which must be a valid profile whatever is left to do.
fn drafted(definition: Value, sample: Value) -> (String, Value) {
    let text = profile(&[definition], &[sample], Path::new("./crd.yaml"), false).unwrap();
    let document = Document::parse("profile.yaml", &text).unwrap();
    let loaded = Profile::load(document, &[], &|_, _| unreachable!());
    let loaded = loaded.unwrap_or_else(|error| panic!("{error}\n{text}"));
    (text, loaded.source)
}

#[test]
fn the_reference_crd_says_nearly_all() {
    let text = include_str!("../../../fixtures/reference/crd.yaml");
    let sample = json!({"apiVersion": "reference.rollcheck.test/v1", "kind": "RollSet", "spec": {
        "template": {"spec": {"containers": []}},
    }});
    let (text, profile) = drafted(serde_saphyr::from_str(text).unwrap(), sample);
    let spec = &profile["workload"]["spec"];
    assert_eq!(spec["template"], "${template}");
    assert_eq!(spec["selector"], "${selector}");
    assert_eq!(spec["updateStrategy"]["maxSurge"], "${spec.maxSurge}");
    assert_eq!(
        profile["status"]["updateRevision"],
        "workload.?status.?updatedRevision.orValue('')"
    );
    assert!(text.contains("- file: ${vars.source}/crd.yaml"));
    assert!(text.contains("# spec.updateStrategy.method is one of: InPlace, Recreate, Replace"));
    assert!(text.lines().count() < 70, "{text}");
}

#[test]
fn what_a_crd_does_not_say_is_marked() {
    let definition = definition(&json!({"image": {}}), &json!({"phase": {}}));
    let (text, profile) = drafted(definition, sample(&json!({"image": "a:1"})));
    for part in [
        "TODO: find a place for the number of units",
        "TODO: find a place for the image",
        "observed: false  # TODO",
        "# The status has: phase\n  done: false  # TODO",
    ] {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
    assert_eq!(profile["workload"]["metadata"], json!({"name": "${name}"}));
}

#[test]
fn a_scaffolds_sample_is_fitted_to_the_crd() {
    let mut definition = definition(&json!({"size": {}, "replicas": {}}), &json!({}));
    let schema = &mut definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    schema["properties"]["spec"]["required"] = json!(["size", "replicas"]);
    let (text, profile) = drafted(definition, sample(&json!({"foo": "bar"})));
    assert_eq!(
        profile["workload"]["spec"],
        json!({"replicas": "${spec.replicas}"})
    );
    assert!(text.contains("lacks it: spec.foo\n# TODO: the CRD requires spec.size.\nworkload:"));
}

#[test]
fn the_budget_for_updates_is_told_from_others() {
    let budget = json!({"properties": {"maxUnavailable": {}}});
    let spec = json!({"scaleStrategy": budget, "canary": budget, "blueGreen": budget});
    let given = sample(&json!({"blueGreen": {"maxUnavailable": 1}}));
    let (text, profile) = drafted(definition(&spec, &json!({})), given);
    assert_eq!(
        profile["workload"]["spec"],
        json!({"blueGreen": {"maxUnavailable": "${spec.maxUnavailable}"}})
    );
    assert!(text.contains("TODO: or is it spec.canary.maxUnavailable?"));
}

#[rstest]
#[case(json!({"observedGeneration": {"type": "string"}}), "== string(")]
#[case(json!({"conditions": {"items": {"properties": {"observedGeneration": {}}}}}), ".exists(c,")]
fn a_generation_is_read_where_it_is(#[case] status: Value, #[case] part: &str) {
    let (_, profile) = drafted(definition(&json!({}), &status), sample(&Value::Null));
    assert!(profile["status"]["observed"].to_string().contains(part));
}

#[test]
fn a_dollar_in_the_sample_opens_no_expression() {
    let given = sample(&json!({"command": ["echo ${HOME} ${vars.x}"]}));
    let (text, _) = drafted(definition(&json!({"command": {}}), &json!({})), given);
    assert!(text.contains("echo $${HOME}"));
}

#[test]
fn a_sample_of_another_version_is_refused() {
    let mut given = sample(&json!({}));
    given["apiVersion"] = "acme.test/v2".into();
    let definitions = [definition(&json!({}), &json!({}))];
    let error = profile(&definitions, &[given], Path::new("a"), false).unwrap_err();
    assert!(error.ends_with("did you mean `Widget (acme.test/v1)`?"));
}
