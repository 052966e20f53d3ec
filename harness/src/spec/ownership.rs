//! Fields that the controller leaves to other managers, and the step in which one sets them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::intent::Intent;
use super::json::items;
use super::writes::Object;

/// The field manager of a `foreign` step.
pub const FOREIGN_MANAGER: &str = "rollcheck-other";
pub const FOREIGN_ANNOTATION: &str = "rollcheck.test/foreign";
pub const INJECTED: &str = "injected";

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct LeftToOthers {
    pub workload: Vec<SharedField>,
    pub child: Vec<SharedField>,
    /// Names the object that the controller makes for a workload.
    pub child_object: Option<Object>,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Foreign {
    pub on: Holder,
    pub field: SharedField,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Holder {
    Workload,
    Child,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum SharedField {
    Replicas,
    Annotation,
    Container,
}

impl LeftToOthers {
    pub(super) fn lacks(&self, Foreign { on, field }: Foreign) -> Option<String> {
        let fields = match on {
            Holder::Workload => &self.workload,
            Holder::Child => &self.child,
        };
        let [on, name] = [format!("{on:?}"), format!("{field:?}")].map(|word| word.to_lowercase());
        (!fields.contains(&field))
            .then(|| format!("needs `{name}` in the profile's `leavesToOthers.{on}`"))
    }
}

impl Foreign {
    /// What is asked for once the other manager has had its way.
    pub fn after(self, intent: &Intent) -> Intent {
        let mut next = intent.clone();
        next.replicas = next
            .replicas
            .saturating_add((self.field == SharedField::Replicas).into());
        next.injected |= (self.on, self.field) == (Holder::Workload, SharedField::Container);
        next
    }
}

impl SharedField {
    pub fn path(self) -> String {
        match self {
            Self::Replicas => "spec.replicas".to_owned(),
            Self::Annotation => format!("metadata.annotations.{FOREIGN_ANNOTATION}"),
            Self::Container => format!("spec.template.spec.containers[name={INJECTED}].image"),
        }
    }

    pub fn read(self, object: &Value) -> &Value {
        match self {
            Self::Replicas => &object["spec"]["replicas"],
            Self::Annotation => &object["metadata"]["annotations"][FOREIGN_ANNOTATION],
            Self::Container => items(&object["spec"]["template"]["spec"]["containers"])
                .find(|container| container["name"] == INJECTED)
                .map_or(&Value::Null, |container| &container["image"]),
        }
    }
}
