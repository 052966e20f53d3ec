//! The sample, with the rollout words put into the fields that seem to be theirs.

use serde_json::{Value, json};

use super::TO_DO;
use super::schema::Schema;
use super::yaml::{self, Comments};
use crate::spec::items;

/// The usual names of a field, what goes there, and the feature that it makes.
const SETTINGS: [(&[&str], &str, &str); 6] = [
    (&["volumeClaimTemplates"], "${claims}", "volume-claims"),
    (&["minReadySeconds"], "${spec.minReadySeconds}", "min-ready"),
    (&["paused", "pause"], "${spec.paused}", "pause"),
    (&["partition"], "${spec.partition}", "partition"),
    (
        &["maxUnavailable"],
        "${spec.maxUnavailable}",
        "max-unavailable",
    ),
    (&["maxSurge"], "${spec.maxSurge}", "max-surge"),
];

pub struct Workload {
    object: Value,
    comments: Comments,
    /// What has found no field.
    missing: Vec<&'static str>,
    remarks: Vec<String>,
    pub features: Vec<&'static str>,
}

impl Workload {
    pub fn draft(schema: &Schema<'_>) -> Self {
        let mut object = escaped(schema.sample);
        if let Some(fields) = object.as_object_mut() {
            fields.shift_remove("status");
        }
        object["metadata"] = json!({"name": "${name}"});
        let mut draft = Self {
            object,
            comments: Comments::new(),
            missing: Vec::new(),
            remarks: Vec::new(),
            features: Vec::new(),
        };
        let replicas = schema.scaled().map(|path| vec![path]);
        let replicas = replicas.unwrap_or_else(|| schema.named(&["replicas", "replicaCount"]));
        if !draft.put(&replicas, "${spec.replicas}") {
            draft
                .missing
                .push("the number of units, `${spec.replicas}`");
        }
        let mut templates = schema.paths("spec");
        templates.retain(|path| schema.is_template(path));
        templates.sort_by_key(|path| schema.in_sample(path).is_null());
        draft.put_selector(schema, templates.first().map_or("", String::as_str));
        if !draft.put(&templates, "${template}") {
            draft.missing.push(
                "the image, labels and nodeSelector of `template`, such as `${template.spec.containers[0].image}`",
            );
        }
        for (names, expression, feature) in SETTINGS {
            let mut paths = schema.named(names);
            if feature == "pause" {
                paths.retain(|path| schema.field(path).is_none_or(|f| f["type"] == "boolean"));
            }
            if draft.put(&paths, expression) {
                draft.features.push(feature);
            }
            if let Some(path) = paths.first().filter(|_| feature == "partition") {
                let doubt = format!("{TO_DO}: check that this counts the units that stay old");
                draft.comments.entry(path.clone()).or_insert(doubt);
            }
        }
        if draft.features.ends_with(&["max-unavailable", "max-surge"]) {
            draft.features.push("surge-with-unavailable");
        }
        let limits = schema.named(&["revisionHistoryLimit", "historyLimit"]);
        if !draft.put(&limits, "${10 + spec.touches}") {
            draft
                .missing
                .push("`${spec.touches}`, in a field that means nothing to the pods");
        }
        if let Some(spec) = draft.object.get_mut("spec") {
            fit(spec, "spec", schema, &mut draft.remarks);
        }
        draft
    }

    fn put_selector(&mut self, schema: &Schema<'_>, template: &str) {
        let Some((parent, _)) = template.rsplit_once('.') else {
            return;
        };
        let path = format!("{parent}.selector");
        let (field, given) = (schema.field(&path), schema.in_sample(&path));
        let is_plain_map = match field.and_then(|field| field.get("additionalProperties")) {
            Some(_) => true,
            None => given
                .as_object()
                .is_some_and(|map| map.values().any(Value::is_string)),
        };
        if is_plain_map {
            self.put(&[path], "${selector.matchLabels}");
        } else if field.is_some() || given.is_object() {
            self.put(&[path], "${selector}");
        }
    }

    /// Puts an expression at the first of `paths`, and says whether there was one.
    fn put(&mut self, paths: &[String], expression: &str) -> bool {
        let Some((path, others)) = paths.split_first() else {
            return false;
        };
        let place = path.split('.').fold(&mut self.object, |part, key| {
            if !part.is_object() {
                *part = json!({});
            }
            &mut part[key]
        });
        *place = expression.into();
        if !others.is_empty() {
            let others = others[..others.len().min(3)].join(", ");
            let doubt = format!("{TO_DO}: or is it {others}?");
            self.comments.insert(path.clone(), doubt);
        }
        true
    }

    pub fn lines(&self) -> Vec<String> {
        let missing = self.missing.iter();
        let mut lines: Vec<String> = missing
            .map(|what| format!("# {TO_DO}: find a place for {what}."))
            .collect();
        lines.extend(self.remarks.iter().cloned());
        lines.push("workload:".to_owned());
        lines.extend(yaml::block(&self.object, "", 1, &self.comments));
        lines
    }
}

/// Drops the fields that the API server would, and marks those that it would miss. A sample is
/// often still the one that a scaffold made.
fn fit(part: &mut Value, path: &str, schema: &Schema<'_>, remarks: &mut Vec<String>) {
    let (Some(fields), Some(own)) = (part.as_object_mut(), schema.field(path)) else {
        return;
    };
    let is_closed =
        own["properties"].is_object() && own["x-kubernetes-preserve-unknown-fields"] != true;
    fields.retain(|key, _| {
        let is_known = !is_closed || own["properties"].get(key).is_some();
        let key = key.escape_debug();
        remarks
            .extend((!is_known).then(|| format!("# Left out, as the CRD lacks it: {path}.{key}")));
        is_known
    });
    let required = items(&own["required"]).filter_map(Value::as_str);
    let lacking = required.filter(|key| {
        !fields.contains_key(*key) && own["properties"][key].get("default").is_none()
    });
    remarks.extend(
        lacking.map(|key| format!("# {TO_DO}: the CRD requires {path}.{}.", key.escape_debug())),
    );
    for (key, field) in fields {
        fit(field, &format!("{path}.{key}"), schema, remarks);
    }
}

/// In a profile, `${` would open an expression.
fn escaped(value: &Value) -> Value {
    match value {
        // A variable is replaced even after a second `$`.
        Value::String(text) => text
            .replace("${", "$${")
            .replace("$${vars.", "${'$'}{vars.")
            .into(),
        Value::Array(items) => items.iter().map(escaped).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(k, v)| (k.clone(), escaped(v)))
            .collect(),
        other => other.clone(),
    }
}
