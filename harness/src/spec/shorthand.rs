//! The short forms in which steps can be written, and in which messages show them.

use serde_json::{Map, Value};

use super::document::{Content, Document};
use super::error::{SpecError, suggest};
use super::json::one_line;

/// The key that a step's bare value stands for: `scale: 5` is `scale: {replicas: 5}`.
const SHORTHANDS: &[(&str, &str)] = &[
    ("update", "version"),
    ("scale", "replicas"),
    ("partition", "partition"),
    ("edit", "patch"),
    ("withdrawPatch", "patch"),
    ("revertPatch", "patch"),
    ("do", "action"),
    ("stays", "that"),
    ("kubelet", "pace"),
    ("keepUnready", "version"),
    ("keepTerminating", "version"),
    ("break", "how"),
    ("loseReply", "write"),
    ("hold", "write"),
    ("stop", "signal"),
    ("freezeWatch", "of"),
    ("dropWatch", "of"),
    ("expireWatch", "of"),
];

pub(super) fn key_of(step: &str) -> Option<&'static str> {
    let found = SHORTHANDS.iter().find(|(name, _)| *name == step);
    found.map(|(_, key)| *key)
}

/// The keys that each action takes.
pub(super) fn keys_of(action: &str) -> Option<Vec<&'static str>> {
    const SETTINGS: &[&str] = &[
        "minReadySeconds",
        "volumeClaims",
        "components",
        "roles",
        "replicas",
        "version",
        "flaw",
        "maxUnavailable",
        "maxSurge",
        "partition",
        "batches",
        "batchLimit",
        "options",
    ];
    let own: &[&str] = match action {
        "create" => SETTINGS,
        "update" => &SETTINGS[4..],
        "scale" => &["replicas"],
        "partition" | "withdraw" => &["partition"],
        "delete" => &["foreground"],
        "mode" => &["concurrent", "version", "patch", "changes"],
        "edit" => &["patch", "changes"],
        "track" => &["patch", "partition", "paused", "byLabel", "skipsNewUnits"],
        "withdrawPatch" | "revertPatch" => &["patch"],
        "store" | "cancel" => &["roles"],
        "roll" => &["roles", "maxUnavailable", "options"],
        "pause" | "resume" | "touch" => &[],
        _ => return None,
    };
    Some([own, &["denied", "mayBeDenied"]].concat())
}

/// Rewrites a step's short forms into its full one.
pub(super) fn expand(step: &mut Document) -> Result<(), SpecError> {
    if let Content::Scalar(Value::String(name)) = &step.content {
        if let Some((first, rest)) = name.split_once(' ') {
            return Err(step.error(format!(
                "a step's name is one word; did you mean `{first}: {rest}`?"
            )));
        }
        step.content = Content::Map(vec![(name.clone(), step.with(Content::Map(Vec::new())))]);
    }
    let (name, argument) = match &mut step.content {
        Content::Map(entries) => match entries.as_mut_slice() {
            [(name, argument)] => (name.as_str(), argument),
            [(first, _), (second, place), ..] => {
                return Err(place.error(format!(
                    "a step does one thing; start `{second}` with `- `, or indent it under `{first}`"
                )));
            }
            [] => return Err(step.origin.error("this step is empty; remove it")),
        },
        _ => return Err(step.error("expected a step, such as `until: done`")),
    };
    match (&argument.content, key_of(name)) {
        (Content::Scalar(Value::Null), _) => argument.content = Content::Map(Vec::new()),
        (Content::Scalar(_), Some(key)) => {
            argument.content = Content::Map(vec![(key.to_owned(), argument.clone())]);
        }
        _ => {}
    }
    if let (Some(keys), Content::Map(entries)) = (keys_of(name), &argument.content) {
        let keys = || keys.iter().copied();
        if let Some((key, place)) = entries.iter().find(|(key, _)| !keys().any(|k| k == key)) {
            return Err(place.error(format!(
                "`{name}` has no key `{key}`; {}",
                suggest(key, keys())
            )));
        }
    }
    Ok(())
}

/// An expanded step, in its short form where it has one.
pub fn short_form(step: &Value) -> Value {
    let Some((name, argument)) = step.as_object().and_then(|step| step.iter().next()) else {
        return step.clone();
    };
    match (argument.as_object(), key_of(name)) {
        (Some(keys), _) if keys.is_empty() => name.as_str().into(),
        (Some(keys), Some(key)) if keys.len() == 1 && keys.contains_key(key) => {
            serde_json::json!({name: keys[key]})
        }
        _ => step.clone(),
    }
}

/// The same, on one line.
pub(super) fn describe(step: &Value) -> String {
    match short_form(step) {
        Value::Object(fields) => entries(&fields),
        name => flow(&name),
    }
}

fn entries(fields: &Map<String, Value>) -> String {
    let entry = |(key, value): (&String, &Value)| format!("{key}: {}", flow(value));
    fields.iter().map(entry).collect::<Vec<_>>().join(", ")
}

fn flow(value: &Value) -> String {
    match value {
        Value::Object(fields) => format!("{{{}}}", entries(fields)),
        Value::Array(items) => format!(
            "[{}]",
            items.iter().map(flow).collect::<Vec<_>>().join(", ")
        ),
        Value::String(text) => one_line(text),
        other => other.to_string(),
    }
}
