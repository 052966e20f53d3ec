//! Writes: those that we make, and patterns for those that the controller makes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::document::{Content, Document};
use super::error::SpecError;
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

/// Refuses the keys of a scenario's steps that their writes would ignore. This reads the file,
/// since a decoded write can't tell a default from a key that is spelled out.
pub(super) fn check_steps(scenario: &Document) -> Result<(), SpecError> {
    let mut writes = writes_in(scenario.get("steps"));
    writes.try_for_each(|(verb, write)| check_keys(verb, write))
}

/// The same for a profile's actions.
pub(super) fn check_actions(profile: &Document) -> Result<(), SpecError> {
    let actions = profile.get("actions").map(entries).unwrap_or_default();
    for (verb, write) in actions.iter().flat_map(|(_, deeds)| writes_in(Some(deeds))) {
        check_keys(verb, write)?;
        for key in ["denied", "mayBeDenied"] {
            if let Some(place) = given(write, key) {
                return Err(place.error(format!(
                    "an action's write has no key `{key}`; put it on the scenario's step"
                )));
            }
        }
    }
    Ok(())
}

/// Each with its verb.
fn writes_in(list: Option<&Document>) -> impl Iterator<Item = (&str, &Document)> {
    let items: &[Document] = match list.map(|list| &list.content) {
        Some(Content::List(items)) => items,
        _ => &[],
    };
    let all = items.iter().flat_map(entries);
    all.map(|(verb, write)| (verb.as_str(), write))
        .filter(|(verb, _)| ["create", "apply", "patch", "remove"].contains(verb))
}

fn check_keys(verb: &str, write: &Document) -> Result<(), SpecError> {
    for key in ["operations", "type"] {
        if let Some(place) = given(write, key).filter(|_| verb != "patch") {
            return Err(place.error(format!(
                "`{verb}` has no key `{key}`; leave it out, or use `patch`"
            )));
        }
    }
    if given(write, "operations").is_none() {
        return Ok(());
    }
    if let Some(place) = given(write, "type") {
        return Err(place.error("`operations` are always a JSON patch; leave out `type`"));
    }
    let Some(object) = given(write, "object") else {
        return Ok(());
    };
    let metadata = object.get("metadata").map(entries).unwrap_or_default();
    let unsent = entries(object)
        .iter()
        .filter(|(key, _)| !["apiVersion", "kind", "metadata"].contains(&key.as_str()))
        .chain(metadata.iter().filter(|(key, _)| key != "name"))
        .next();
    unsent.map_or(Ok(()), |(key, place)| {
        Err(place.error(format!(
            "`operations` are sent in place of the object's `{key}`; make it one of them"
        )))
    })
}

fn entries(map: &Document) -> &[(String, Document)] {
    map.entries().unwrap_or_default()
}

fn given<'a>(write: &'a Document, key: &str) -> Option<&'a Document> {
    let value = write.get(key);
    value.filter(|value| !matches!(value.content, Content::Scalar(Value::Null)))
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
