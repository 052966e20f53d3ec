//! Writes: those that we make, and patterns for those that the controller makes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::expression::{Condition, scope};
use super::template::Template;

/// One write of a profile's action, or of a scenario to a plain object.
#[derive(Debug, Clone)]
pub enum Write {
    Create(ObjectWrite),
    Apply(ObjectWrite),
    Patch(ObjectWrite),
    Remove(ObjectWrite),
}

impl Write {
    pub fn details(&self) -> &ObjectWrite {
        let (Self::Create(write) | Self::Apply(write) | Self::Patch(write) | Self::Remove(write)) =
            self;
        write
    }
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ObjectWrite {
    /// The workload, when left out.
    pub object: Option<Object>,
    pub subresource: Option<String>,
    /// A JSON patch, to send in place of the object.
    pub operations: Option<Template<scope::Lane>>,
    #[serde(default, rename = "type")]
    pub patch_type: PatchType,
    pub denied: Option<String>,
    #[serde(default)]
    pub may_be_denied: bool,
}

impl ObjectWrite {
    pub(super) fn templates(&self) -> impl Iterator<Item = &Template<scope::Lane>> {
        let object = self.object.iter().map(|object| &object.0);
        object.chain(&self.operations)
    }
}

/// A template that names its kind and its object.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Template<scope::Lane>")]
pub struct Object(pub Template<scope::Lane>);

impl TryFrom<Template<scope::Lane>> for Object {
    type Error = &'static str;

    fn try_from(template: Template<scope::Lane>) -> Result<Self, Self::Error> {
        template
            .kind()
            .ok_or("an object needs `apiVersion` and `kind`, spelled out")?;
        let metadata = template.get("metadata");
        metadata
            .and_then(|m| m.get("name"))
            .ok_or("an object needs `metadata.name`")?;
        if metadata.and_then(|m| m.get("namespace")).is_some() {
            return Err(
                "leave out `metadata.namespace`: objects go into the scenario's own namespace",
            );
        }
        Ok(Self(template))
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum PatchType {
    #[default]
    Merge,
    Strategic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Watch,
    Create,
    Update,
    Patch,
    Delete,
    DeleteCollection,
}

impl Verb {
    pub fn is_write(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Watch)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// A pattern for the controller's requests.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct WriteMatcher {
    /// Every write, when left out.
    #[serde(default)]
    pub verbs: Vec<Verb>,
    /// As RBAC spells it: `pods`, or `pods/eviction`. Every resource, when left out.
    pub resource: Option<String>,
    pub when: Option<Condition<scope::Write>>,
    /// `refuse` also hits such writes of child controllers, as admission would.
    #[serde(default)]
    pub children: bool,
}
