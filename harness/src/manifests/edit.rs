//! An entry's `omit`, `namespace` and `namePrefix`, in that order.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::spec::{Install, name_of, suggest, text};

/// Others find these by a name that no prefix may change.
const FIXED_NAMES: [&str; 3] = ["CustomResourceDefinition", "Namespace", "APIService"];

/// Unless `is_lenient`, an `omit` that matches nothing is taken for a slip.
pub fn apply(
    entry: &Install,
    mut objects: Vec<Value>,
    is_lenient: bool,
) -> Result<Vec<Value>, String> {
    let kinds: BTreeSet<String> = objects.iter().map(|o| text(&o["kind"]).into()).collect();
    let names: BTreeSet<String> = objects.iter().map(full_name).collect();
    let is_idle = |omit: &&String| !kinds.contains(*omit) && !names.contains(*omit);
    if let Some(omit) = entry.omit.iter().find(is_idle).filter(|_| !is_lenient) {
        let hint = match omit.split_once('/') {
            Some((kind, _)) if kinds.contains(kind) => {
                let is_of_kind = |name: &&String| name.split('/').next() == Some(kind);
                suggest(omit, names.iter().filter(is_of_kind))
            }
            _ => suggest(omit.split('/').next().unwrap_or_default(), &kinds),
        };
        return Err(format!("there is no `{omit}` to omit; {hint}"));
    }
    objects.retain(|object| {
        let is_meant = |omit: &String| object["kind"] == *omit || full_name(object) == *omit;
        !entry.omit.iter().any(is_meant)
    });
    if let Some(namespace) = &entry.namespace {
        for object in &mut objects {
            if text(&object["metadata"]["namespace"]).is_empty() {
                object["metadata"]["namespace"] = namespace.as_str().into();
            }
        }
    }
    if let Some(prefix) = &entry.name_prefix {
        rename(&mut objects, prefix);
    }
    Ok(objects)
}

fn full_name(object: &Value) -> String {
    format!("{}/{}", text(&object["kind"]), name_of(object))
}

/// Bindings follow the roles and accounts that are renamed with them.
fn rename(objects: &mut [Value], prefix: &str) {
    let renamed: BTreeSet<String> = objects
        .iter()
        .filter(|object| !FIXED_NAMES.contains(&text(&object["kind"])))
        .map(full_name)
        .collect();
    let follow = |kind: &str, holder: &mut Value| {
        let name = text(&holder["name"]);
        if renamed.contains(&format!("{kind}/{name}")) {
            holder["name"] = format!("{prefix}{name}").into();
        }
    };
    let refer = |reference: &mut Value| {
        let kind = text(&reference["kind"]).to_owned();
        follow(&kind, reference);
    };
    for object in objects {
        let kind = text(&object["kind"]).to_owned();
        follow(&kind, &mut object["metadata"]);
        object.get_mut("roleRef").into_iter().for_each(refer);
        let subjects = object.get_mut("subjects").and_then(Value::as_array_mut);
        subjects.into_iter().flatten().for_each(refer);
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    fn edited(mut entry: Value) -> Result<Vec<Value>, String> {
        entry["file"] = "a.yaml".into();
        let object = |kind: &str, name: &str| json!({"kind": kind, "metadata": {"name": name}});
        let mut binding = object("RoleBinding", "b");
        binding["roleRef"] = json!({"kind": "ClusterRole", "name": "view"});
        binding["subjects"] = json!([{"kind": "ServiceAccount", "name": "a"}]);
        let objects = vec![
            object("Namespace", "n"),
            object("ServiceAccount", "a"),
            object("ServiceAccount", "b"),
            binding,
        ];
        apply(&serde_json::from_value(entry).unwrap(), objects, false)
    }

    #[test]
    fn omits_by_the_name_as_written_and_then_renames() {
        let objects = edited(json!({"omit": ["ServiceAccount/b"], "namePrefix": "x-"})).unwrap();
        let names: Vec<String> = objects.iter().map(full_name).collect();
        assert_eq!(
            names,
            ["Namespace/n", "ServiceAccount/x-a", "RoleBinding/x-b"]
        );
        assert_eq!(objects[2]["subjects"][0]["name"], "x-a");
        assert_eq!(objects[2]["roleRef"]["name"], "view");
    }

    #[rstest]
    #[case("serviceaccount", "did you mean `ServiceAccount`?")]
    #[case("RoleBinding/c", "did you mean `RoleBinding/b`?")]
    #[case("Deployment/a", "expected one of: Namespace, RoleBinding,")]
    fn an_omit_that_matches_nothing_is_a_slip(#[case] omit: &str, #[case] hint: &str) {
        let error = edited(json!({"omit": [omit]})).unwrap_err();
        assert!(error.contains(hint), "{error}");
    }
}
