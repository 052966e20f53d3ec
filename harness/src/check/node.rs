//! A node as a unit: its settings are what it has booted with, whatever its pool says.

use serde_json::{Map, Value, json};

use super::unit::Unit;
use super::world::World;
use crate::spec::{HOST_LABEL, Machine, Power, Role, Roles, true_condition};

/// What a node's own object says.
pub struct Reading {
    pub version: String,
    /// It is neither cordoned nor about to go down.
    pub is_in_service: bool,
    pub facts: Map<String, Value>,
}

impl Reading {
    pub fn of(node: &Value) -> Self {
        let capacity = &node["status"]["capacity"];
        let cores = quantity(&capacity["cpu"]) / 1000;
        let disk = (quantity(&capacity["ephemeral-storage"]) / 1000) >> 30;
        let is_cordoned = node["spec"]["unschedulable"] == true;
        let machine = Machine::of(node).and_then(Result::ok);
        let is_wanted_on = machine.is_none_or(|machine| machine.power == Power::On);
        let text = |value: &Value| json!(value.as_str().unwrap_or_default());
        let facts = [
            ("cores", json!(cores)),
            ("disk", json!(disk)),
            ("host", text(&node["metadata"]["labels"][HOST_LABEL])),
            ("bootId", text(&node["status"]["nodeInfo"]["bootID"])),
            ("cordoned", json!(is_cordoned)),
            (
                "starting",
                json!(is_wanted_on && true_condition(node, "Ready").is_none()),
            ),
        ];
        Self {
            version: if cores == 0 {
                "new".to_owned()
            } else {
                format!("{cores}c-{disk}g")
            },
            is_in_service: is_wanted_on && !is_cordoned,
            facts: facts
                .map(|(name, value)| (name.to_owned(), value))
                .into_iter()
                .collect(),
        }
    }
}

/// In thousandths. The API server writes a quantity as a whole number with a suffix.
fn quantity(value: &Value) -> i64 {
    let text = value.as_str().unwrap_or_default();
    let (digits, suffix) = text.split_at(
        text.find(|c: char| !c.is_ascii_digit())
            .unwrap_or(text.len()),
    );
    let power = |base: i64, suffixes: [&str; 5]| {
        let mut powers = suffixes.into_iter().zip(0..);
        powers
            .find(|(known, _)| *known == suffix)
            .map(|(_, power)| 1000 * base.pow(power))
    };
    let factor =
        power(1000, ["", "k", "M", "G", "T"]).or(power(1024, ["", "Ki", "Mi", "Gi", "Ti"]));
    digits
        .parse::<i64>()
        .unwrap_or(0)
        .saturating_mul(factor.unwrap_or(1))
}

impl Unit {
    pub(super) fn boot_id(&self) -> &str {
        self.facts
            .get("bootId")
            .and_then(Value::as_str)
            .unwrap_or_default()
    }

    pub(super) fn is_cordoned(&self) -> bool {
        self.facts
            .get("cordoned")
            .is_some_and(|cordoned| cordoned == true)
    }

    /// One that has never booted has no settings to be wrong.
    fn differs_from(&self, roles: &Roles) -> bool {
        let settings = Role::of_component(self.component).and_then(|role| roles.get(&role));
        settings.is_some_and(|settings| {
            let has =
                |name: &str, wanted: u32| self.facts.get(name).is_some_and(|own| own == wanted);
            !(self.boot_id().is_empty()
                || has("cores", settings.cores) && has("disk", settings.disk))
        })
    }
}

impl World<'_> {
    /// The nodes that lack the size or the disk which is stored for their role.
    pub(super) fn out_of_date(&self) -> Vec<&Unit> {
        let intent = self.intent();
        let mut nodes = if intent.is_pool() {
            self.units.sorted()
        } else {
            Vec::new()
        };
        nodes.retain(|node| node.differs_from(&intent.roles));
        nodes
    }

    /// What the last rollout that was asked for has yet to do, in words.
    pub(super) fn unrolled(&self) -> Option<String> {
        let rolled = &self.intent().rolled;
        let can_roll = |role: Role| rolled.get(&role).is_some_and(|own| !own.is_too_few(role));
        let mut nodes = self.out_of_date();
        nodes.retain(|node| {
            node.differs_from(rolled) && Role::of_component(node.component).is_some_and(can_roll)
        });
        let names: Vec<String> = nodes.into_iter().map(super::rules::name).collect();
        (!names.is_empty())
            .then(|| format!("the new settings have not reached {}", names.join(", ")))
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("4", "40Gi", "4c-40g")]
    #[case("3920m", "41943040Ki", "3c-40g")]
    #[case("2", "1Ti", "2c-1024g")]
    #[case("2", "22G", "2c-20g")]
    #[case("", "", "new")]
    fn a_version_is_the_capacity(#[case] cpu: &str, #[case] disk: &str, #[case] version: &str) {
        let node = json!({"status": {"capacity": {"cpu": cpu, "ephemeral-storage": disk}}});
        assert_eq!(Reading::of(&node).version, version);
    }
}
