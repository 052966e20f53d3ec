//! What the user has asked for so far, in rollout words. Units are judged against this, never
//! against the controller's own reading of its spec.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::feature::Feature;
use super::json::text_of;
use super::patch::{Field, Patch, PatchName};
use super::pool::{Placement, Role, RoleChange, Roles};
use super::stages::Component;
use super::values::Amount;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Create,
    Update,
    Scale,
    Partition,
    Pause,
    Resume,
    Withdraw,
    Touch,
    Delete,
    Mode,
    Edit,
    Track,
    WithdrawPatch,
    RevertPatch,
    Store,
    Roll,
    Cancel,
}

impl Action {
    /// Its key in a profile's `actions`.
    pub fn name(self) -> String {
        text_of(&serde_json::json!(self))
    }

    /// Whether it asks for other units than those that there are.
    pub fn changes_template(self) -> bool {
        matches!(
            self,
            Self::Update | Self::Withdraw | Self::Edit | Self::WithdrawPatch | Self::RevertPatch
        )
    }
}

/// A fault in a template that the workload's validation lets through and a pod's does not.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Flaw {
    Forbidden,
    Invalid,
}

/// The arguments of an action. What is left out stays as it was.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Change {
    pub replicas: Option<u32>,
    pub version: Option<Version>,
    pub flaw: Option<Flaw>,
    pub max_unavailable: Option<Amount>,
    pub max_surge: Option<Amount>,
    pub min_ready_seconds: Option<u32>,
    pub partition: Option<u32>,
    pub volume_claims: Option<bool>,
    pub batches: Option<Vec<Amount>>,
    pub batch_limit: Option<u32>,
    pub components: Option<Vec<Component>>,
    #[serde(default)]
    pub roles: BTreeMap<Role, RoleChange>,
    #[serde(default)]
    pub options: Map<String, Value>,
    pub foreground: Option<bool>,
    pub concurrent: Option<bool>,
    /// With this, `partition` and the four below are the patch's own.
    pub patch: Option<PatchName>,
    pub changes: Option<Field>,
    pub paused: Option<bool>,
    pub by_label: Option<bool>,
    pub skips_new_units: Option<bool>,
    /// The action must be denied, with this text in the reason.
    pub denied: Option<String>,
    #[serde(default)]
    pub may_be_denied: bool,
}

impl Change {
    /// The features without which a profile would silently ignore part of this.
    pub(super) fn features(&self) -> impl Iterator<Item = Feature> {
        [
            (self.max_unavailable.is_some(), "max-unavailable"),
            (self.max_surge.is_some(), "max-surge"),
            (
                self.max_unavailable.is_some() && self.max_surge.is_some(),
                "surge-with-unavailable",
            ),
            (self.min_ready_seconds.is_some(), "min-ready"),
            (
                self.partition.is_some() && self.patch.is_none(),
                "partition",
            ),
            (self.volume_claims.is_some(), "volume-claims"),
            (self.concurrent.is_some(), "concurrent-patches"),
            (self.batches.is_some(), "batches"),
            (!self.roles.is_empty(), "node-pools"),
            (self.roles.contains_key(&Role::Etcd), "external-etcd"),
            (
                self.roles
                    .values()
                    .any(|role| role.placement.is_some_and(|rule| rule != Placement::Any)),
                "placement",
            ),
            (self.components.is_some(), "components"),
            (
                self.components
                    .iter()
                    .flatten()
                    .any(|part| part.max_unavailable.is_some()),
                "component-budgets",
            ),
        ]
        .into_iter()
        .filter(|(used, _)| *used)
        .map(|(_, name)| Feature::built_in(name))
    }
}

/// A version's name, which becomes the tag of an image.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Version(pub String);

impl TryFrom<String> for Version {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_tag = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        if is_tag {
            return Ok(Self(name));
        }
        Err(format!(
            "`{name}` can't be an image's tag; name versions like v1 and v2"
        ))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
#[expect(
    clippy::struct_excessive_bools,
    reason = "independent settings that expressions read"
)]
pub struct Intent {
    pub replicas: u32,
    pub version: String,
    pub flaw: Option<Flaw>,
    pub max_unavailable: Option<Amount>,
    pub max_surge: Option<Amount>,
    pub min_ready_seconds: u32,
    /// How many units stay on the old version.
    pub partition: u32,
    pub paused: bool,
    pub volume_claims: bool,
    pub batches: Vec<Amount>,
    /// How many batches may go.
    pub batch_limit: Option<u32>,
    pub components: Vec<Component>,
    /// Settings that only some profiles know.
    pub options: Map<String, Value>,
    /// How often something outside the template has been changed.
    pub touches: u32,
    /// Whether the workload should exist.
    pub exists: bool,
    /// What a withdrawal returns to, oldest first.
    pub earlier: Vec<(String, Option<Flaw>)>,
    /// Whether each edit of the template rolls out by itself, as a patch.
    pub concurrent: bool,
    pub patches: BTreeMap<String, Patch>,
    /// The patches that will change a sidecar's image.
    pub sidecars: Vec<String>,
    /// Another manager has put a container into the workload's template.
    pub injected: bool,
    /// The settings that a pool stores.
    pub roles: Roles,
    /// Those of its last rollout, unless that was cancelled.
    pub rolled: Roles,
    /// How many it has been asked for.
    pub rollouts: u32,
    pub cancelled: bool,
}

impl Intent {
    pub const FIRST_VERSION: &str = "v1";

    /// What is asked for once `action` has been accepted.
    pub fn after(&self, action: Action, change: &Change) -> Self {
        let mut next = self.clone();
        match action {
            Action::Create => {
                next.exists = true;
                next.version = Self::FIRST_VERSION.into();
                next.earlier.clear();
            }
            Action::Update if change.version.is_some() => {
                next.earlier.push((self.version.clone(), self.flaw));
            }
            Action::Withdraw => {
                if let Some(earlier) = next.earlier.pop() {
                    (next.version, next.flaw) = earlier;
                }
            }
            Action::Pause => next.paused = true,
            Action::Resume => next.paused = false,
            Action::Touch => next.touches += 1,
            Action::Delete => next.exists = false,
            _ => {}
        }
        if let Some(Version(version)) = &change.version {
            next.version.clone_from(version);
        }
        if change.version.is_some() || action == Action::Create {
            next.flaw = change.flaw;
        }
        next.replicas = change.replicas.unwrap_or(next.replicas);
        if let Some(components) = &change.components {
            next.replicas = components
                .iter()
                .fold(0, |sum, part| sum.saturating_add(part.replicas));
            next.components.clone_from(components);
        }
        next.change_pool(action, change);
        next.batches = change.batches.clone().unwrap_or(next.batches);
        next.batch_limit = change.batch_limit.or(next.batch_limit);
        next.options.extend(change.options.clone());
        next.options.retain(|_, value| !value.is_null());
        next.max_unavailable = change.max_unavailable.clone().or(next.max_unavailable);
        next.max_surge = change.max_surge.clone().or(next.max_surge);
        next.min_ready_seconds = change.min_ready_seconds.unwrap_or(next.min_ready_seconds);
        next.volume_claims = change.volume_claims.unwrap_or(next.volume_claims);
        next.concurrent = change.concurrent.unwrap_or(next.concurrent);
        for patch in next
            .patches
            .values_mut()
            .filter(|patch| patch.skips_new_units)
        {
            let added = next.replicas.saturating_sub(self.replicas);
            patch.partition = patch.partition.saturating_add(added);
        }
        match &change.patch {
            Some(PatchName(name)) => next.change_patch(name, action, change),
            None => next.partition = change.partition.unwrap_or(next.partition),
        }
        next
    }

    fn change_patch(&mut self, name: &str, action: Action, change: &Change) {
        let is_edit = matches!(action, Action::Edit | Action::Mode);
        if is_edit && self.patches.get(name).is_none_or(|patch| patch.withdrawn) {
            self.patches.insert(
                name.to_owned(),
                Patch::new(name, change.changes.unwrap_or_default(), self.replicas),
            );
        }
        if let Some(patch) = self.patches.get_mut(name) {
            patch.edits += u32::from(is_edit);
            patch.withdrawn |= matches!(action, Action::WithdrawPatch | Action::RevertPatch);
            patch.partition = change.partition.unwrap_or(patch.partition);
            patch.paused = change.paused.unwrap_or(patch.paused);
            patch.by_label = change.by_label.unwrap_or(patch.by_label);
            patch.skips_new_units = change.skips_new_units.unwrap_or(patch.skips_new_units);
        }
    }

    pub(super) fn is_same_spec(&self, other: &Self) -> bool {
        Self {
            earlier: other.earlier.clone(),
            ..self.clone()
        } == *other
    }

    /// The version of a unit that is made from the template as it is now.
    pub fn head(&self) -> String {
        let applied = self.patches.iter().filter(|(_, patch)| !patch.withdrawn);
        applied.fold(self.version.clone(), |version, (name, _)| {
            version + "+" + name
        })
    }

    /// How many units the partition, or the plan of batches, keeps old.
    pub fn kept_old(&self) -> i64 {
        let replicas = i64::from(self.replicas);
        let reach = self
            .batch_ends()
            .map_or(replicas, |ends| ends.last().copied().unwrap_or(0));
        i64::from(self.partition).clamp(replicas - reach, replicas)
    }
}
