//! An entry of `controller.children`: a controller that the one under test relies on.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::document::Document;
use super::json::text_of;

#[derive(Debug, Clone)]
pub enum Child {
    /// One of kube-controller-manager's, by its name there.
    Kubernetes(String),
    Profile(ChildProfile),
}

/// The `controller` of another profile.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChildProfile {
    pub profile: String,
    #[serde(default)]
    set: BTreeMap<String, Value>,
    /// The folder of the profile that lists it.
    #[serde(skip)]
    pub listed_in: PathBuf,
    /// The listing profile's variable that names this one's checkout.
    #[serde(skip)]
    pub checkout_variable: Option<String>,
}

impl ChildProfile {
    /// `written` is the entry with its `${vars…}` still in it.
    pub(super) fn locate(&mut self, written: &Document) {
        let profile = Path::new(&written.origin.source.name);
        self.listed_in = profile.parent().unwrap_or(profile).into();
        let entry = written.to_json();
        self.checkout_variable = entry["set"]["source"]
            .as_str()
            .and_then(|source| source.strip_prefix("${vars.")?.split_once('}'))
            .map(|(name, _)| name.to_owned());
    }

    pub fn settings(&self) -> Vec<(String, String)> {
        let pair = |(key, value): (&String, &Value)| (key.clone(), text_of(value));
        self.set.iter().map(pair).collect()
    }
}

impl<'de> Deserialize<'de> for Child {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ChildVisitor)
    }
}

struct ChildVisitor;

impl<'de> Visitor<'de> for ChildVisitor {
    type Value = Child;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a name such as `replicaset`, or `{profile: NAME}`")
    }

    fn visit_str<E>(self, name: &str) -> Result<Child, E> {
        Ok(Child::Kubernetes(name.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Child, A::Error> {
        ChildProfile::deserialize(MapAccessDeserializer::new(map)).map(Child::Profile)
    }
}
