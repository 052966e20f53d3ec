//! Applies a profile's manifests, and waits until the API server acts on them.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::launch::Launch;
use super::{ControllerError, webhooks};
use crate::cluster::{Api, PatchKind, Resource};
use crate::spec::{Kind, items};

const PATIENCE: Duration = Duration::from_secs(30);

pub async fn install(
    api: &Api,
    manifests: &[Value],
    launch: &Launch,
) -> Result<(), ControllerError> {
    let mut manifests = manifests.to_vec();
    // A webhook that is not yet running would refuse whatever came after it.
    manifests.sort_by_key(|object| match object["kind"].as_str() {
        Some("Namespace" | "CustomResourceDefinition") => 0,
        _ if webhooks::is_configuration(object) => 2,
        _ => 1,
    });
    let (plain, configurations) =
        manifests.split_at(manifests.partition_point(|object| !webhooks::is_configuration(object)));
    for object in plain {
        apply(api, object).await?;
        if object["kind"] == "CustomResourceDefinition" {
            until_served(api, object).await?;
        }
    }
    if configurations.is_empty() {
        return Ok(());
    }
    let address = launch
        .webhook_address()?
        .ok_or(ControllerError::NoWebhookPort)?;
    for configuration in configurations {
        let configuration = webhooks::at_loopback(configuration, address, launch.ca_pem.as_deref());
        for object in webhooks::second_invocation(&configuration)
            .iter()
            .chain([&configuration])
        {
            apply(api, object).await?;
        }
    }
    webhooks::until_registered(api, address).await
}

pub(super) async fn apply(api: &Api, object: &Value) -> Result<String, ControllerError> {
    let text = |pointer: &str| {
        object
            .pointer(pointer)
            .and_then(Value::as_str)
            .unwrap_or_default()
    };
    let (kind, name) = (
        Kind {
            api_version: text("/apiVersion").into(),
            kind: text("/kind").into(),
        },
        text("/metadata/name"),
    );
    let failed = |problem: String| ControllerError::Install {
        what: format!("{} {name}", kind.kind),
        problem,
    };
    let resource = Resource::discover(api, &kind)
        .await
        .map_err(|error| failed(error.to_string()))?;
    let namespace = Some(text("/metadata/namespace")).filter(|namespace| !namespace.is_empty());
    let path = format!("{}/{name}", resource.within(namespace.unwrap_or("default")));
    api.patch(&path, PatchKind::Apply, object)
        .await
        .map_err(|error| failed(error.to_string()))?;
    Ok(path)
}

/// `Established` comes before discovery lists the kind, and that before its storage is ready.
async fn until_served(api: &Api, definition: &Value) -> Result<(), ControllerError> {
    let spec = &definition["spec"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let Some(version) = items(&spec["versions"])
        .find(|version| version["storage"] == true && version["served"] == true)
    else {
        return Ok(());
    };
    let kind = Kind {
        api_version: format!("{}/{}", text(&spec["group"]), text(&version["name"])),
        kind: text(&spec["names"]["kind"]),
    };
    let is_served = async || {
        let resource = Resource::discover(api, &kind)
            .await
            .map_err(|error| error.to_string())?;
        let from_cache = format!("{}?resourceVersion=0", resource.everywhere());
        api.get(&from_cache)
            .await
            .map(drop)
            .map_err(|error| error.to_string())
    };
    until(PATIENCE, is_served)
        .await
        .map_err(|problem| ControllerError::Install {
            what: kind.to_string(),
            problem,
        })
}

/// Asks until the answer is yes, and gives the last objection if it never is.
pub(super) async fn until(
    patience: Duration,
    ask: impl AsyncFn() -> Result<(), String>,
) -> Result<(), String> {
    let deadline = Instant::now() + patience;
    loop {
        match ask().await {
            Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(10)).await,
            answer => return answer,
        }
    }
}
