//! Node pools: the roles of their nodes, and what is asked for each.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::intent::{Action, Change, Intent};
use super::stages::Component;

/// The annotation by which a manager asks a simulated machine to stop and start.
pub const MACHINE: &str = "rollcheck.test/machine";
/// The label in which a node names its host.
pub const HOST_LABEL: &str = "rollcheck.test/host";
/// With fewer nodes than this, a role that needs a quorum can't spare one.
const QUORUM: u32 = 3;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Role {
    Worker,
    Control,
    Etcd,
}

impl Role {
    /// In the order of their components.
    pub const ALL: [Self; 3] = [Self::Worker, Self::Control, Self::Etcd];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn of_component(component: i64) -> Option<Self> {
        Self::ALL.get(usize::try_from(component).ok()?).copied()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Placement {
    Any,
    /// All on one host.
    Together,
    /// One to a host.
    Apart,
}

/// What is left out stays as it was.
#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleChange {
    pub count: Option<u32>,
    pub cores: Option<u32>,
    /// In GiB.
    pub disk: Option<u32>,
    pub placement: Option<Placement>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct RoleSettings {
    pub count: u32,
    pub cores: u32,
    pub disk: u32,
    pub placement: Placement,
}

pub type Roles = BTreeMap<Role, RoleSettings>;

impl RoleSettings {
    const FIRST: Self = Self {
        count: 0,
        cores: 2,
        disk: 20,
        placement: Placement::Any,
    };

    /// Whether a rollout must pass over the nodes of this role.
    pub fn is_too_few(self, role: Role) -> bool {
        role != Role::Worker && self.count < QUORUM
    }
}

impl Intent {
    pub fn is_pool(&self) -> bool {
        !self.roles.is_empty()
    }

    /// Each role is a component, so that it has a budget of its own.
    pub(super) fn change_pool(&mut self, action: Action, change: &Change) {
        if change.roles.is_empty() && !self.is_pool() {
            return;
        }
        for role in Role::ALL {
            let asked = change.roles.get(&role).copied().unwrap_or_default();
            let scaled = change.replicas.filter(|_| role == Role::Worker);
            let own = self.roles.entry(role).or_insert(RoleSettings::FIRST);
            *own = RoleSettings {
                count: asked.count.or(scaled).unwrap_or(own.count),
                cores: asked.cores.unwrap_or(own.cores),
                disk: asked.disk.unwrap_or(own.disk),
                placement: asked.placement.unwrap_or(own.placement),
            };
        }
        let component = |(role, settings): (&Role, &RoleSettings)| Component {
            replicas: settings.count,
            max_unavailable: (*role != Role::Worker).then_some(1),
        };
        self.components = self.roles.iter().map(component).collect();
        let counts = self.roles.values().map(|settings| settings.count);
        self.replicas = counts.fold(0, u32::saturating_add);
        match action {
            Action::Roll => {
                (self.rolled, self.cancelled) = (self.roles.clone(), false);
                self.rollouts += 1;
            }
            Action::Cancel => (self.rolled, self.cancelled) = (Roles::new(), true),
            _ => {}
        }
    }
}

/// What a manager wants of a simulated machine. All but `power` takes effect when it boots.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Machine {
    pub power: Power,
    pub cores: u32,
    pub disk: u32,
    pub host: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Power {
    On,
    Off,
    /// The machine makes this `on` as it goes down.
    Reboot,
}

impl Machine {
    pub fn of(node: &Value) -> Option<Result<Self, serde_json::Error>> {
        let text = node["metadata"]["annotations"][MACHINE].as_str();
        text.map(serde_json::from_str)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_rollout_asks_for_what_is_stored() {
        let after = |intent: Intent, action, change| {
            intent.after(action, &serde_json::from_value(change).unwrap())
        };
        let roles = json!({"roles": {"worker": {"count": 2}, "control": {"count": 3}}});
        let created = after(Intent::default(), Action::Create, roles);
        let stored = after(
            created,
            Action::Store,
            json!({"roles": {"worker": {"cores": 4}}}),
        );
        let scaled = after(stored, Action::Scale, json!({"replicas": 5}));
        assert_eq!((scaled.replicas, scaled.rolled.len()), (8, 0));
        let rolled = after(scaled, Action::Roll, json!({}));
        assert_eq!(
            (rolled.rolled[&Role::Worker].cores, rolled.rollouts),
            (4, 1)
        );
        assert!(after(rolled, Action::Cancel, json!({})).rolled.is_empty());
    }
}
