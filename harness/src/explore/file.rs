//! Writes a scenario as a person would.

use serde_json::Value;

use crate::draft::yaml::scalar;
use crate::run::output::FINDING_MARK;
use crate::spec::short_form;

/// Keys that are null or empty are left out.
pub fn text(scenario: &Value) -> String {
    let mut lines = vec![FINDING_MARK.to_owned()];
    for (key, value) in scenario.as_object().into_iter().flatten() {
        match value {
            Value::Null => {}
            Value::Array(items) if items.is_empty() => {}
            Value::Array(steps) if key == "steps" => {
                lines.push("steps:".to_owned());
                lines.extend(steps.iter().map(step));
            }
            Value::Object(fields) => {
                lines.push(format!("{key}:"));
                lines.extend(fields.iter().map(|field| format!("  {}", entry(field))));
            }
            value => lines.push(entry((key, value))),
        }
    }
    lines.join("\n") + "\n"
}

fn step(step: &Value) -> String {
    match short_form(step) {
        Value::Object(fields) => format!("  - {}", fields.iter().map(entry).collect::<String>()),
        name => format!("  - {}", flow(&name)),
    }
}

fn entry((key, value): (&String, &Value)) -> String {
    match value {
        Value::String(text) => format!("{}: {}", scalar(key), scalar(text)),
        value => format!("{}: {}", scalar(key), flow(value)),
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::Object(fields) => {
            let field = |(key, value): (&String, &Value)| {
                format!("{}: {}", flow(&key.as_str().into()), flow(value))
            };
            let fields: Vec<String> = fields.iter().map(field).collect();
            format!("{{{}}}", fields.join(", "))
        }
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(flow).collect();
            format!("[{}]", items.join(", "))
        }
        Value::String(text) if !text.contains(['{', '}', '?']) => scalar(text),
        // JSON is YAML too.
        other => other.to_string(),
    }
}
