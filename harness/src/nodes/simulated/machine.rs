//! The machine under a node of a pool. It stops and boots as its manager's annotation asks.

use serde_json::{Value, json};

use crate::nodes::{Move, NodeWrite, holds};
use crate::spec::{Breakage, HOST_LABEL, MACHINE, Machine, Power, Verb};

pub fn next_move(node: &Value) -> Option<Move> {
    let is_up = holds(node, "Ready");
    match (Machine::of(node)?.ok()?.power, is_up) {
        (Power::On | Power::Reboot, false) => Some(Move::Ready),
        (Power::Off | Power::Reboot, true) => Some(Move::FinishDeletion),
        _ => None,
    }
}

pub fn make(node: &Value, next: Move) -> Option<NodeWrite> {
    let mut machine = Machine::of(node)?.ok()?;
    if machine.power == Power::Reboot {
        machine.power = Power::On;
    }
    if next != Move::Ready {
        return Some(report(node.clone(), &machine, "Unknown"));
    }
    let (mut node, metadata) = (node.clone(), &node["metadata"]);
    let room = json!({
        "cpu": machine.cores.to_string(),
        "ephemeral-storage": format!("{}Gi", machine.disk),
        "pods": "110",
    });
    node["status"]["capacity"] = room.clone();
    node["status"]["allocatable"] = room;
    // No two boots start from the same version.
    node["status"]["nodeInfo"]["bootID"] =
        format!("boot-{}", metadata["resourceVersion"].as_str()?).into();
    node["metadata"]["labels"][HOST_LABEL] = machine.host.as_str().into();
    Some(report(node, &machine, "True"))
}

pub fn breaking(node: &Value, how: Breakage) -> Option<NodeWrite> {
    let mut machine = Machine::of(node)?.ok()?;
    match how {
        Breakage::Unready => Some(report(node.clone(), &machine, "False")),
        Breakage::Stopped => {
            machine.power = Power::Off;
            Some(report(node.clone(), &machine, "Unknown"))
        }
        Breakage::Deleted => Some(NodeWrite::about(node, Verb::Delete, "nodes", Value::Null)),
        Breakage::Failed | Breakage::Succeeded => None,
    }
}

pub fn trouble_with(node: &Value) -> Option<String> {
    let (name, error) = (&node["metadata"]["name"], Machine::of(node)?.err()?);
    Some(format!(
        "the annotation `{MACHINE}` of node {name} can't be read: {error}"
    ))
}

/// A write to a node's status may change its labels and annotations too.
fn report(mut node: Value, machine: &Machine, ready: &str) -> NodeWrite {
    let now = format!("{:.0}", jiff::Timestamp::now());
    node["metadata"]["annotations"][MACHINE] = json!(machine).to_string().into();
    node["status"]["conditions"] =
        json!([{"type": "Ready", "status": ready, "lastTransitionTime": now}]);
    NodeWrite::about(&node, Verb::Update, "nodes/status", node.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_take_effect_at_a_boot_and_never_before() {
        let ask = |node: &mut Value, power: &str, cores: u32, version: &str| {
            let machine = json!({"power": power, "cores": cores, "disk": 20, "host": "a"});
            node["metadata"]["annotations"][MACHINE] = machine.to_string().into();
            node["metadata"]["resourceVersion"] = version.into();
        };
        let step = |node: &Value| Value::clone(&make(node, next_move(node).unwrap()).unwrap().body);
        let mut node = json!({});
        ask(&mut node, "on", 2, "1");
        let mut first = step(&node);
        ask(&mut first, "on", 4, "2");
        assert_eq!(next_move(&first), None);
        ask(&mut first, "reboot", 4, "3");
        let down = step(&first);
        let second = step(&down);
        let cores = [&first, &down, &second].map(|node| &node["status"]["capacity"]["cpu"]);
        assert_eq!(cores, ["2", "2", "4"]);
        assert_ne!(first["status"]["nodeInfo"], second["status"]["nodeInfo"]);
        assert_eq!(next_move(&second), None);
    }
}
