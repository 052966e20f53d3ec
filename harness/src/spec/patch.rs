//! Patches: template edits that each roll out in a track of their own.
//!
//! Each changes one field that is named for it, so a pod's own spec shows which it carries. They
//! become part of its version, as in `v1+a+b`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::json::items;
use super::pod::IMAGES;

const ANNOTATION: &str = "rollcheck.test/patch-";
const VARIABLE: &str = "PATCH_";
const SIDECAR: &str = "patch-";
const UNPATCHED: &str = ":0";

/// The kind of field that a patch changes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Field {
    /// Of a sidecar that is there from the start.
    #[default]
    Image,
    Env,
    Annotation,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct PatchName(pub String);

impl TryFrom<String> for PatchName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        // With one letter each, no patch's field has another's as part of its name.
        if name.len() == 1 && name.chars().all(|c| c.is_ascii_lowercase()) {
            return Ok(Self(name));
        }
        Err(format!(
            "`{name}` can't name a patch; use one letter, from a to z"
        ))
    }
}

/// What the user has asked of one patch.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    clippy::struct_excessive_bools,
    reason = "independent settings that expressions read"
)]
pub struct Patch {
    pub changes: Field,
    /// Part of the path of the field that it changes, by which a profile finds its track.
    pub field: String,
    /// How often that field has been edited.
    pub edits: u32,
    /// How many replicas stay without it.
    pub partition: u32,
    pub paused: bool,
    pub by_label: bool,
    pub skips_new_units: bool,
    pub withdrawn: bool,
}

impl Patch {
    /// A patch starts out held back from every replica.
    pub fn new(name: &str, changes: Field, replicas: u32) -> Self {
        let prefix = match changes {
            Field::Image => SIDECAR,
            Field::Env => VARIABLE,
            Field::Annotation => ANNOTATION,
        };
        Self {
            changes,
            field: format!("{prefix}{name}"),
            partition: replicas,
            ..Self::default()
        }
    }

    /// How many of `replicas` should carry it, where the spec alone says.
    pub fn carriers(&self, replicas: u32) -> Option<i64> {
        if self.withdrawn {
            return Some(0);
        }
        (!self.paused && !self.by_label).then(|| replicas.saturating_sub(self.partition).into())
    }

    /// Makes its edit in a pod template. A withdrawn annotation is set to null, for a merge patch.
    pub(super) fn apply(&self, template: &mut Value) {
        let value = (!self.withdrawn).then(|| self.edits.to_string());
        match (self.changes, value) {
            (Field::Annotation, value) => {
                template["metadata"]["annotations"][&self.field] = json!(value);
            }
            (Field::Env, Some(value)) => {
                let variables = &mut template["spec"]["containers"][0]["env"];
                *variables = items(variables)
                    .cloned()
                    .chain([json!({"name": self.field, "value": value})])
                    .collect();
            }
            (Field::Image, Some(value)) => {
                let containers = template["spec"]["containers"]
                    .as_array_mut()
                    .into_iter()
                    .flatten();
                for sidecar in
                    containers.filter(|container| container["name"] == self.field.as_str())
                {
                    sidecar["image"] = format!("{IMAGES}/sidecar:{value}").into();
                }
            }
            (Field::Env | Field::Image, None) => {}
        }
    }
}

pub(super) fn sidecar(name: &str) -> Value {
    json!({"name": format!("{SIDECAR}{name}"), "image": format!("{IMAGES}/sidecar{UNPATCHED}")})
}

/// What a pod's patches add to its version, such as `+a+b`. Each image comes after its container's name.
pub fn carried_by<'a>(
    images: impl Iterator<Item = (&'a str, &'a str)>,
    variables: impl Iterator<Item = &'a str>,
    annotations: impl Iterator<Item = &'a str>,
) -> String {
    let patched = images.filter(|(_, image)| !image.ends_with(UNPATCHED));
    let images = patched.filter_map(|(container, _)| container.strip_prefix(SIDECAR));
    let variables = variables.filter_map(|name| name.strip_prefix(VARIABLE));
    let annotations = annotations.filter_map(|key| key.strip_prefix(ANNOTATION));
    let mut names: Vec<&str> = images.chain(variables).chain(annotations).collect();
    names.sort_unstable();
    names.into_iter().flat_map(|name| ["+", name]).collect()
}

pub fn version_carries(version: &str, patch: &str) -> bool {
    version.split('+').skip(1).any(|carried| carried == patch)
}
