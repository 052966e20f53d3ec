//! Keeps Secret data and tokens out of everything that is stored or shown.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use memchr::memmem::Finder;
use serde_json::Value;

use super::{Event, History};

const MASK: &str = "[redacted]";
const BEARER: &str = "Bearer ";
/// How every JSON web token starts.
const WEB_TOKEN: &str = "eyJ";
/// Shorter values turn up in ordinary text by chance, and masking them would give them away.
const SHORTEST_SECRET: usize = 4;
/// The checker reads these, and a Secret may well hold a name that they also hold.
const IDENTIFYING: &[&str] = &[
    "apiVersion",
    "kind",
    "name",
    "namespace",
    "uid",
    "resourceVersion",
    "image",
    "nodeName",
    "type",
    "status",
    "phase",
    "values",
    "lastTransitionTime",
];

#[derive(Debug, Clone, Default)]
pub struct Redactor {
    secrets: BTreeSet<String>,
}

impl Redactor {
    /// Masks this value from now on, however it is commonly written.
    pub fn learn(&mut self, secret: &str) {
        let lines = secret
            .lines()
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST_SECRET);
        for line in lines {
            self.secrets.insert(escaped(line));
            self.secrets.insert(line.to_owned());
        }
        if secret.len() >= SHORTEST_SECRET {
            self.secrets.insert(BASE64_STANDARD.encode(secret));
        }
    }

    /// Learns the data of every Secret within `value`.
    pub fn learn_secrets(&mut self, value: &Value) {
        match value {
            Value::Object(_) if value["kind"] == "Secret" => {
                let texts = |key: &str| {
                    value[key]
                        .as_object()
                        .into_iter()
                        .flatten()
                        .filter_map(|(_, v)| v.as_str())
                };
                for encoded in texts("data") {
                    let decoded = BASE64_STANDARD.decode(encoded).unwrap_or_default();
                    self.learn(&String::from_utf8_lossy(&decoded));
                    self.secrets
                        .extend((encoded.len() > SHORTEST_SECRET).then(|| encoded.to_owned()));
                }
                texts("stringData").for_each(|text| self.learn(text));
            }
            Value::Object(fields) => fields.values().for_each(|field| self.learn_secrets(field)),
            Value::Array(items) => items.iter().for_each(|item| self.learn_secrets(item)),
            _ => {}
        }
    }

    pub fn text(&self, text: &mut String) {
        let mut found: Vec<&String> = self
            .secrets
            .iter()
            .filter(|secret| text.contains(*secret))
            .collect();
        // Longest first, or a secret that holds another would be left in part.
        found.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        for secret in found {
            *text = text.replace(secret, MASK);
        }
        mask_tokens(text);
    }

    /// Tells whether some JSON may hold anything to mask.
    fn suspicion(&self) -> impl Fn(&str) -> bool {
        let signs = self.secrets.iter().map(|secret| escaped(secret));
        let signs = signs.chain([BEARER, WEB_TOKEN, "\"Secret\""].map(str::to_owned));
        let signs: Vec<_> = signs.map(|sign| Finder::new(&sign).into_owned()).collect();
        move |text| {
            signs
                .iter()
                .any(|sign| sign.find(text.as_bytes()).is_some())
        }
    }

    /// Returns the events that a rule may now read otherwise, as they were, each with its index.
    pub fn history(&self, history: &mut History) -> Vec<(usize, Event)> {
        for step in history.header.scenario["steps"]
            .as_array_mut()
            .into_iter()
            .flatten()
        {
            let objects = step
                .as_object_mut()
                .into_iter()
                .flat_map(|step| step.values_mut());
            objects.for_each(|write| self.write(write));
        }
        mask_secrets(&mut history.header.profile);
        let (is_suspect, mut originals) = (self.suspicion(), Vec::new());
        for (index, entry) in history.entries.iter_mut().enumerate() {
            let is_read_by_rules = match &entry.event {
                Event::Change(change) if !is_suspect(change.object.text()) => continue,
                Event::Change(change) => change.kind != "Secret",
                other => matches!(other, Event::Saved(_) | Event::Answered { .. }),
            };
            let original = is_read_by_rules.then(|| entry.event.clone());
            self.event(&mut entry.event);
            let original = original.filter(|original| *original != entry.event);
            originals.extend(original.map(|original| (index, original)));
        }
        originals
    }

    fn event(&self, event: &mut Event) {
        match event {
            Event::Change(change) => change.object.edit(|object| self.object(object)),
            Event::Request(request) => request.message.iter_mut().for_each(|text| self.text(text)),
            Event::Saved(values) => values.values_mut().for_each(|value| self.strings(value)),
            Event::Answered { denied: Some(text) }
            | Event::ControllerExited(text)
            | Event::Aborted(text) => self.text(text),
            _ => {}
        }
    }

    fn write(&self, write: &mut Value) {
        let is_secret = write["object"]["kind"] == "Secret";
        write
            .get_mut("object")
            .into_iter()
            .for_each(|object| self.object(object));
        let operations = write.get_mut("operations").and_then(Value::as_array_mut);
        for value in operations
            .into_iter()
            .flatten()
            .filter_map(|one| one.get_mut("value"))
        {
            if is_secret {
                *value = MASK.into();
            } else {
                self.strings(value);
            }
        }
    }

    fn object(&self, object: &mut Value) {
        mask_secrets(object);
        self.strings(object);
    }

    fn strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.strings(item)),
            Value::Object(fields) => {
                for (key, field) in fields {
                    if field.is_object() || !IDENTIFYING.contains(&key.as_str()) {
                        self.strings(field);
                    }
                }
            }
            _ => {}
        }
    }
}

fn escaped(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Blanks the values of every Secret within `value`, keeping their keys.
pub fn mask_secrets(value: &mut Value) {
    if value["kind"] == "Secret" {
        // kubectl keeps a copy of the data in an annotation.
        let copy = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
        value
            .pointer_mut(copy)
            .into_iter()
            .for_each(|copy| *copy = MASK.into());
        for key in ["data", "stringData"] {
            let data = value.get_mut(key).and_then(Value::as_object_mut);
            data.into_iter()
                .flat_map(|data| data.values_mut())
                .for_each(|v| *v = MASK.into());
        }
    }
    match value {
        Value::Object(fields) => fields.values_mut().for_each(mask_secrets),
        Value::Array(items) => items.iter_mut().for_each(mask_secrets),
        _ => {}
    }
}

/// Masks bearer tokens and JSON web tokens, which a controller can get without our seeing them.
fn mask_tokens(text: &mut String) {
    const SHORTEST_TOKEN: usize = 20;
    let is_token = |c: char| c.is_ascii_alphanumeric() || "-_.~+/=".contains(c);
    for (marker, kept) in [(BEARER, BEARER.len()), (WEB_TOKEN, 0)] {
        let mut from = 0;
        while let Some(found) = text[from..].find(marker) {
            let start = from + found + kept;
            let length = text[start..]
                .find(|c| !is_token(c))
                .unwrap_or(text.len() - start);
            from = start + length;
            if length >= SHORTEST_TOKEN {
                text.replace_range(start..from, MASK);
                from = start + MASK.len();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use serde_json::json;

    use super::*;

    #[rstest]
    #[case("password=hunter2!", "password=[redacted]!")]
    #[case("data: aHVudGVyMg==", "data: [redacted]")]
    #[case(r#"msg="say \"when\"""#, r#"msg="[redacted]""#)]
    #[case("key second-line", "key [redacted]")]
    #[case(
        "Authorization: Bearer abcdefghijklmnopqrstuvwxyz end",
        "Authorization: Bearer [redacted] end"
    )]
    #[case("t=eyJhbGciOiJFUzI1NiJ9.eyJzdWIiOiJ4In0.c2ln,", "t=[redacted],")]
    #[case("Bearer of bad news, on", "Bearer of bad news, on")]
    fn masks(#[case] text: &str, #[case] expected: &str) {
        let mut redactor = Redactor::default();
        redactor.learn_secrets(&json!([{
            "kind": "Secret",
            "data": {"password": "aHVudGVyMg=="},
            "stringData": {"a": "say \"when\"", "b": "first-line\nsecond-line", "flag": "on"},
        }]));
        let mut text = text.to_owned();
        redactor.text(&mut text);
        assert_eq!(text, expected);
    }

    #[test]
    fn masks_a_packed_object_and_a_patch_to_a_secret() {
        let patch = json!({"object": {"kind": "Secret"}, "operations": [{"op": "add", "value": "hunter2"}]});
        let header = json!({
            "version": 1, "case": "", "lane": "", "started": "2026-01-01T00:00:00Z", "seed": 1,
            "strategy": "", "scenario": {"steps": [{"patch": patch}]}, "profile": {},
        });
        let object = json!({"metadata": {"name": "a"}, "note": r#"{"pass": "say \"when\""}"#});
        let entry =
            json!({"ms": 0, "rv": 0, "event": {"change": {"kind": "Pod", "object": object}}});
        let mut history =
            History::read(format!("{header}\n{entry}\n{{\"entries\": 1}}").as_bytes()).unwrap();
        let (mut redactor, mut written) = (Redactor::default(), Vec::new());
        redactor.learn(r#"say "when""#);
        assert_eq!(redactor.history(&mut history).len(), 1);
        history.write(&mut written).unwrap();
        let written = String::from_utf8(written).unwrap();
        assert!(
            !written.contains("when") && !written.contains("hunter2"),
            "{written}"
        );
    }
}
