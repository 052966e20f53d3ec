//! Looks in a CRD's schema, and in a sample, for the fields that rollouts usually have.

use std::collections::VecDeque;

use serde_json::Value;

use crate::spec::{Definition, Kind};

pub struct Schema<'a> {
    pub definition: Definition<'a>,
    pub kind: Kind,
    pub sample: &'a Value,
}

impl Schema<'_> {
    pub fn field(&self, path: &str) -> Option<&Value> {
        self.definition.field(&self.kind, path)
    }

    pub fn in_sample(&self, path: &str) -> &Value {
        path.split('.').fold(self.sample, |part, key| &part[key])
    }

    /// The paths below `root` that go through no list and no pod template, the shortest first.
    /// The sample fills in for a schema that keeps unknown fields.
    pub fn paths(&self, root: &str) -> Vec<String> {
        let (mut found, mut queue) = (Vec::new(), VecDeque::from([root.to_owned()]));
        while let Some(path) = queue.pop_front() {
            let schema = self.field(&path).unwrap_or(&Value::Null);
            let given = self.in_sample(&path).as_object();
            let given = given.filter(|_| schema.get("additionalProperties").is_none());
            let fields = schema["properties"].as_object().or(given);
            for key in fields.into_iter().flat_map(serde_json::Map::keys) {
                let path = format!("{path}.{key}");
                if key.chars().all(|c| c.is_ascii_alphanumeric()) {
                    queue.extend(Some(path.clone()).filter(|path| !self.is_template(path)));
                    found.push(path);
                }
            }
        }
        found
    }

    pub fn is_template(&self, path: &str) -> bool {
        let containers = format!("{path}.spec.containers");
        self.in_sample(&containers).is_array() || self.field(&containers).is_some()
    }

    /// The fields of the spec with one of these names, the likeliest first.
    pub fn named(&self, names: &[&str]) -> Vec<String> {
        let mut paths = self.paths("spec");
        paths.retain(|path| names.contains(&path.rsplit('.').next().unwrap_or_default()));
        // A budget or a pause for scaling is not the one for updates.
        paths.retain(|path| !path.to_lowercase().contains("scal"));
        paths.sort_by_key(|path| self.in_sample(path).is_null());
        paths
    }

    /// The first of these that the status has.
    pub fn in_status<'n>(&self, names: &[&'n str]) -> Option<&'n str> {
        let is_there = |name: &&str| {
            let path = format!("status.{name}");
            self.field(&path).is_some() || !self.in_sample(&path).is_null()
        };
        names.iter().copied().find(is_there)
    }

    /// Where the `scale` subresource says that the number of replicas is.
    pub fn scaled(&self) -> Option<String> {
        let scale = &self.definition.version(&self.kind)?["subresources"]["scale"];
        let path = scale["specReplicasPath"].as_str()?;
        Some(path.trim_start_matches('.').to_owned())
    }
}
