//! What a profile can promise and a scenario can need.

use std::fmt;

use serde::Deserialize;

use super::error::suggest;

const BUILT_IN: &[&str] = &[
    "rolling-update",
    "gradual",
    "on-delete",
    "max-unavailable",
    "max-surge",
    "surge-with-unavailable",
    "min-ready",
    "partition",
    "pause",
    "revisions",
    "stable-names",
    "volume-claims",
];

/// A built-in feature, or a user's own, which has a `/` so that a misspelling can't pass for one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Feature(String);

impl Feature {
    pub(super) fn built_in(name: &'static str) -> Self {
        debug_assert!(BUILT_IN.contains(&name));
        Self(name.to_owned())
    }
}

impl TryFrom<String> for Feature {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if name.contains('/') || BUILT_IN.contains(&name.as_str()) {
            return Ok(Self(name));
        }
        let hint = suggest(&name, BUILT_IN);
        Err(format!(
            "unknown feature `{name}`; {hint} (name one of your own like `acme/{name}`)"
        ))
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
