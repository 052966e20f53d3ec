//! Reads and merges JSON as Kubernetes writes it.

use serde_json::Value;

/// A value as it reads inside a longer string.
pub fn text_of(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// A string that Kubernetes may have left out for being empty.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn name_of(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

pub fn is_finished(pod: &Value) -> bool {
    matches!(text(&pod["status"]["phase"]), "Failed" | "Succeeded")
}

/// The condition of this type, if it is true.
pub fn true_condition<'a>(object: &'a Value, name: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"]).find(|c| c["type"] == name && c["status"] == "True")
}

/// With one space in place of each run of white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The items of a list that Kubernetes may have left out for being empty.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> + Clone {
    list.as_array().into_iter().flatten()
}

/// Lays `patch` over `base`, as a JSON merge patch.
pub fn merge(base: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        *base = patch.clone();
        return;
    };
    if !base.is_object() {
        *base = Value::Object(serde_json::Map::new());
    }
    for (key, change) in changes {
        match base.as_object_mut().filter(|_| change.is_null()) {
            Some(fields) => drop(fields.shift_remove(key)),
            None => merge(&mut base[key], change),
        }
    }
}
