//! The real nodes that a run's pods can use.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::TenantError;
use crate::cluster::Api;
use crate::spec::{items, name_of, text};

const NODES: &str = "/api/v1/nodes";

#[derive(Debug, Clone, Default)]
pub struct Fleet {
    pub names: Arc<[String]>,
    pub architecture: String,
}

impl Fleet {
    pub async fn of(api: &Api) -> Result<Self, TenantError> {
        let list = api.get(NODES).await?;
        let usable: Vec<&Value> = items(&list["items"])
            .filter(|n| obstacle(n).is_none())
            .collect();
        let Some(first) = usable.first() else {
            let obstacles: Vec<String> = items(&list["items"]).filter_map(obstacle).collect();
            return Err(TenantError::Nodes(format!(
                "the cluster has no node that takes pods{}. Add one, or use --cluster envtest",
                obstacles
                    .first()
                    .map_or(String::new(), |why| format!(": {why}"))
            )));
        };
        Ok(Self {
            names: usable.iter().map(|node| name_of(node).to_owned()).collect(),
            architecture: text(&first["status"]["nodeInfo"]["architecture"]).to_owned(),
        })
    }
}

/// Waits for every node of a new cluster. `cure` ends the error's message.
pub async fn until_nodes_are_ready(
    api: &Api,
    patience: Duration,
    cure: &str,
) -> Result<(), TenantError> {
    let deadline = Instant::now() + patience;
    loop {
        let list = api.get(NODES).await?;
        let is_tainted = |node: &Value| taints(node).any(|key| key.ends_with("/not-ready"));
        let late =
            items(&list["items"]).find(|node| unreadiness(node).is_some() || is_tainted(node));
        let Some(why) = late.and_then(obstacle) else {
            return Ok(());
        };
        if Instant::now() >= deadline {
            let waited = humantime::format_duration(patience);
            return Err(TenantError::Nodes(format!("after {waited}, {why}. {cure}")));
        }
        sleep(Duration::from_millis(200)).await;
    }
}

fn taints(node: &Value) -> impl Iterator<Item = &str> {
    let binding =
        items(&node["spec"]["taints"]).filter(|taint| taint["effect"] != "PreferNoSchedule");
    binding.filter_map(|taint| taint["key"].as_str())
}

fn unreadiness(node: &Value) -> Option<&str> {
    match items(&node["status"]["conditions"]).find(|condition| condition["type"] == "Ready") {
        Some(ready) if ready["status"] == "True" => None,
        Some(ready) => Some(text(&ready["message"])),
        None => Some("it has not reported"),
    }
}

/// Why a node takes none of our pods.
fn obstacle(node: &Value) -> Option<String> {
    let why = if let Some(message) = unreadiness(node) {
        format!("is not ready: {message}")
    } else if node["status"]["nodeInfo"]["operatingSystem"] != "linux" {
        "does not run Linux".to_owned()
    } else {
        format!("has the taint {}", taints(node).next()?)
    };
    Some(format!("node {} {why}", name_of(node)))
}
