//! What a profile can promise and a scenario can need.

use std::fmt;

use serde::Deserialize;

use super::error::suggest;

pub(super) const BUILT_IN: &[&str] = &[
    "rolling-update",
    "gradual",
    "on-delete",
    "max-unavailable",
    "max-surge",
    "surge-with-unavailable",
    "min-ready",
    "partition",
    "pause",
    "scales-while-paused",
    "revisions",
    "stable-names",
    "volume-claims",
    "keeps-claims",
    "partition-keeps-current",
    "new-units",
    "in-place",
    "replace",
    "by-label",
    "lifecycle-holds",
    "lifecycle-until-available",
    "retries-fixed-template",
    "concurrent-patches",
    "batches",
    "verifies-plans",
    "takes-over",
    "components",
    "component-budgets",
    "privileged",
    "update-delay",
    "recreates-if-needed",
    "claim-updates",
    "claim-policies",
    "persistent-names",
    "chosen-deletion",
    "exclusion",
    "delete-command",
    "replace-command",
    "decorations",
    "identity-records",
    "guarded-identities",
    "whole-template",
    "node-pools",
    "external-etcd",
    "placement",
];

/// The actions that have steps of their own, then those that `do` runs.
pub(super) const ACTIONS: &[&str] = &[
    "create",
    "update",
    "scale",
    "partition",
    "pause",
    "resume",
    "withdraw",
    "touch",
    "delete",
    "mode",
    "edit",
    "track",
    "withdrawPatch",
    "revertPatch",
    "store",
    "roll",
    "cancel",
    "select",
    "replace",
    "cancelReplace",
    "holdLifecycle",
    "releaseLifecycle",
    "holdLifecycleEnd",
    "releaseLifecycleEnd",
    "deleteUnit",
    "decorate",
    "undecorate",
    "forgeIdentities",
    "command",
    "forgetHistory",
    "forgeNotes",
    "withdrawAll",
    "reapply",
    "forgeEntry",
    "alterEntry",
    "removeEntry",
    "abort",
    "upgradePool",
    "stopPool",
    "removeNode",
];

/// A built-in feature, or a user's own, which has a `/` so that a misspelling can't pass for one.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Feature(String);

impl Feature {
    pub(super) fn built_in(name: &'static str) -> Self {
        assert!(BUILT_IN.contains(&name));
        Self(name.to_owned())
    }
}

impl TryFrom<String> for Feature {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        known_or_own(name, "feature", BUILT_IN).map(Self)
    }
}

/// A key of a profile's `actions`. A user's own has a `/` too.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct ActionName(pub String);

impl TryFrom<String> for ActionName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        known_or_own(name, "action", ACTIONS).map(Self)
    }
}

fn known_or_own(name: String, what: &str, known: &[&str]) -> Result<String, String> {
    if name.contains('/') || known.contains(&name.as_str()) {
        return Ok(name);
    }
    let hint = suggest(&name, known);
    Err(format!(
        "unknown {what} `{name}`; {hint} (name one of your own like `acme/{name}`)"
    ))
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
