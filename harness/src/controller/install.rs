//! Applies a profile's manifests, and waits until the API server acts on them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::launch::Launch;
use super::{ControllerError, conversion, webhooks};
use crate::cluster::{Api, ApiError, PatchKind, Resource, ResourceError};
use crate::spec::{Definition, Kind, items};

pub(super) const PATIENCE: Duration = Duration::from_secs(30);
pub(super) const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
/// Enough to keep the cores busy, and few enough that no large CRD waits out its timeout.
const AT_ONCE: usize = 8;

/// All but the webhook configurations.
pub async fn install(
    api: &Api,
    manifests: &[Value],
    launch: &Launch,
) -> Result<(), ControllerError> {
    let (address, ca_pem) = (launch.webhook_address()?, launch.ca_pem.as_deref());
    let (mut definitions, mut plain) = (Vec::new(), Vec::new());
    for object in manifests {
        if Definition::of(object).is_some() {
            definitions.push(conversion::at_loopback(object, address, ca_pem));
        } else if object["kind"] != "Namespace" && !webhooks::is_configuration(object) {
            plain.push(object);
        }
    }
    each(&namespaces(manifests), |object| apply(api, object)).await?;
    each(&definitions, |object| define(api, object)).await?;
    // In turn, since one may need another: a pod its PriorityClass, say.
    for object in plain {
        apply(api, object).await?;
    }
    Ok(())
}

/// The webhook configurations. They come just before the controller starts, since until then they
/// would refuse whatever else is installed.
pub async fn register(
    api: &Api,
    manifests: &[Value],
    launch: &Launch,
) -> Result<(), ControllerError> {
    let (address, ca_pem) = (launch.webhook_address()?, launch.ca_pem.as_deref());
    let configurations: Vec<&Value> = manifests
        .iter()
        .filter(|o| webhooks::is_configuration(o))
        .collect();
    if configurations.is_empty() {
        return Ok(());
    }
    let address = address.ok_or(ControllerError::NoWebhookPort)?;
    for configuration in configurations {
        let configuration = webhooks::at_loopback(configuration, address, ca_pem);
        for object in webhooks::second_invocation(&configuration)
            .iter()
            .chain([&configuration])
        {
            apply(api, object).await?;
        }
    }
    webhooks::until_registered(api, address).await
}

async fn each<'a, T, F: Future<Output = Result<T, ControllerError>>>(
    objects: &'a [Value],
    work: impl Fn(&'a Value) -> F,
) -> Result<Vec<T>, ControllerError> {
    let works = stream::iter(objects).map(work);
    works.buffer_unordered(AT_ONCE).try_collect().await
}

/// Those among the manifests, and those that they only name, as a chart does its own.
fn namespaces(manifests: &[Value]) -> Vec<Value> {
    let (listed, others): (Vec<_>, Vec<_>) =
        manifests.iter().partition(|o| o["kind"] == "Namespace");
    let named: BTreeSet<&str> = others
        .iter()
        .filter_map(|object| object["metadata"]["namespace"].as_str())
        .filter(|name| !name.is_empty() && listed.iter().all(|o| o["metadata"]["name"] != *name))
        .collect();
    let made = |name| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    let listed = listed.into_iter().cloned();
    listed.chain(named.into_iter().map(made)).collect()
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
    let resource = Resource::discover(api, &kind).await.map_err(|error| {
        failed(match error {
            ResourceError::Unknown { .. } => format!(
                "{error}, install its CRD too, or leave it out with `omit: [{}]`",
                kind.kind
            ),
            ResourceError::Api(_) => error.to_string(),
        })
    })?;
    let namespace = Some(text("/metadata/namespace")).filter(|namespace| !namespace.is_empty());
    let path = format!("{}/{name}", resource.within(namespace.unwrap_or("default")));
    api.patch(&path, PatchKind::Apply, &fresh(object, resource.namespaced))
        .await
        .map_err(|error| failed(error.to_string()))?;
    Ok(path)
}

/// Without what only the cluster that it was exported from could accept.
fn fresh(object: &Value, is_namespaced: bool) -> Value {
    const STORED: [&str; 4] = [
        "uid",
        "resourceVersion",
        "managedFields",
        "creationTimestamp",
    ];
    let mut object = object.clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata
            .retain(|key, _| !STORED.contains(&&**key) && (is_namespaced || key != "namespace"));
    }
    object
}

/// A plain create, which costs the API server far less than to apply a large schema.
async fn define(api: &Api, object: &Value) -> Result<(), ControllerError> {
    let name = object["metadata"]["name"].as_str().unwrap_or_default();
    let failed = |problem: String| ControllerError::Install {
        what: format!("CustomResourceDefinition {name}"),
        problem,
    };
    let created = api.create(DEFINITIONS, &fresh(object, false)).await;
    match created {
        // A child profile has brought it along.
        Err(error) if error.code() == Some(409) => {}
        other => drop(other.map_err(|error| failed(error.to_string()))?),
    }
    let served = Definition::of(object)
        .into_iter()
        .flat_map(Definition::served);
    for kind in served {
        until(PATIENCE, async || discover(api, &kind).await.map(drop))
            .await
            .map_err(failed)?;
    }
    Ok(())
}

async fn discover(api: &Api, kind: &Kind) -> Result<Resource, String> {
    let found = Resource::discover(api, kind).await;
    found.map_err(|error| error.to_string())
}

/// Readies the installed kinds among `kinds` for the lanes. Discovery lists a kind before its
/// storage is ready.
pub async fn warm_up(
    api: &Api,
    manifests: &[Value],
    kinds: &BTreeSet<Kind>,
) -> Result<(), ControllerError> {
    let warm = async |kind: &Kind| {
        let Some(definition) = Definition::serving(manifests, kind) else {
            return Ok(());
        };
        let failed = |problem| ControllerError::Install {
            what: kind.to_string(),
            problem,
        };
        let backdated = backdate(api, definition.name()).await;
        backdated.map_err(|error| failed(error.to_string()))?;
        let is_served = async || {
            let all = discover(api, kind).await?.everywhere();
            let listed = api.get(&format!("{all}?resourceVersion=0")).await;
            listed.map(drop).map_err(|error| error.to_string())
        };
        until(PATIENCE, is_served).await.map_err(failed)
    };
    let all = futures::future::try_join_all(kinds.iter().map(warm));
    all.await.map(drop)
}

/// For five seconds after a CRD is established, the API server holds every create of its kind for
/// two, so that its peers can catch up. It has none here, and lanes would take that for a stall.
async fn backdate(api: &Api, name: &str) -> Result<(), ApiError> {
    let path = format!("{DEFINITIONS}/{name}/status");
    let live = api.get(&path).await?;
    let conditions = items(&live["status"]["conditions"]).enumerate();
    let changes: Value = conditions
        .filter(|(_, condition)| condition["type"] == "Established")
        .map(|(index, _)| {
            let path = format!("/status/conditions/{index}/lastTransitionTime");
            json!({"op": "add", "path": path, "value": "2000-01-01T00:00:00Z"})
        })
        .collect();
    api.patch(&path, PatchKind::Json, &changes).await.map(drop)
}

/// Asks until the answer is yes, and gives the last objection if it never is.
pub(super) async fn until(
    patience: Duration,
    ask: impl AsyncFn() -> Result<(), String>,
) -> Result<(), String> {
    let deadline = Instant::now() + patience;
    loop {
        match ask().await {
            Err(_) if Instant::now() < deadline => sleep(Duration::from_millis(20)).await,
            answer => return answer,
        }
    }
}
