//! Features that are on only where the workload's CRD has a certain field.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::definition::Definition;
use super::feature::Feature;
use super::profile::Profile;
use super::scenario::Scenario;

/// Each feature, with the field that shows it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct Detect(pub BTreeMap<Feature, FieldPath>);

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct FieldPath(pub String);

impl TryFrom<String> for FieldPath {
    type Error = String;

    fn try_from(path: String) -> Result<Self, String> {
        let is_key = |key: &str| {
            !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
        };
        if path.split('.').all(is_key) && !path.starts_with("workload.") {
            return Ok(Self(path));
        }
        Err(format!(
            "`{path}` is no field of a CRD; write one like `spec.strategy.type`, with no index for a list"
        ))
    }
}

impl Detect {
    /// Those whose field the definition lacks.
    pub fn absent_from(&self, definition: Definition<'_>, profile: &Profile) -> Self {
        let kind = profile.workload.0.kind();
        let mut absent = self.0.clone();
        absent.retain(|_, path| {
            kind.as_ref()
                .is_none_or(|kind| definition.field(kind, &path.0).is_none())
        });
        Self(absent)
    }

    pub(super) fn names(&self, feature: &str) -> bool {
        self.0.keys().any(|known| known.to_string() == feature)
    }

    /// One of these that a scenario needs, with its field.
    pub fn needed_by(&self, scenario: &Scenario) -> Option<(&Feature, &str)> {
        let needed = scenario.features();
        let found = self.0.iter().find(|(feature, _)| needed.contains(feature));
        found.map(|(feature, path)| (feature, path.0.as_str()))
    }
}

impl Profile {
    /// Turns on every feature in `detect` but the `absent` ones: for the strategies that list it,
    /// or for all if none does. The lists in `source` follow, since a history has no CRD to ask.
    pub fn with_detected(&self, absent: &Detect) -> Self {
        let mut profile = self.clone();
        if self.detect.0.is_empty() {
            return profile;
        }
        let is_listed = |feature: &&Feature| {
            let own = self.strategies.values().flat_map(|s| &s.features);
            own.chain(&self.features).any(|listed| listed == *feature)
        };
        let unlisted = self.detect.0.keys().filter(|feature| !is_listed(feature));
        profile.features.extend(unlisted.cloned());
        let settle = |features: &mut Vec<Feature>, source: &mut Value| {
            features.retain(|feature| !absent.0.contains_key(feature));
            source["features"] = json!(features.iter().map(Feature::to_string).collect::<Vec<_>>());
        };
        settle(&mut profile.features, &mut profile.source);
        for (name, strategy) in &mut profile.strategies {
            settle(
                &mut strategy.features,
                &mut profile.source["strategies"][name],
            );
        }
        // A defect that a newer release has fixed must fail the run if it comes back there.
        profile
            .known_failures
            .retain(|known| known.without.as_ref().is_none_or(|name| absent.names(name)));
        profile.source["knownFailures"] = json!(profile.known_failures);
        profile
    }
}
