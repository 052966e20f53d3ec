//! Applies a profile's manifests, and waits until the API server acts on them.

use std::collections::BTreeSet;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::definitions::define;
use super::launch::{CERTIFICATE_FILES, Launch};
use super::{ControllerError, admission, conversion, webhooks};
use crate::cluster::{PatchKind, Resource, ResourceError};
use crate::manifests::Deployment;
use crate::spec::{Definition, Kind, name_of};
use crate::tenant::Tenant;

pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// Enough to keep the cores busy, and few enough that no large CRD waits out its timeout.
const AT_ONCE: usize = 8;

/// All but the webhook configurations.
pub async fn install(
    tenant: &Tenant,
    manifests: &[Value],
    launch: &Launch,
) -> Result<(), ControllerError> {
    let (address, ca_pem) = (launch.webhook_address()?, launch.ca_pem.as_deref());
    let (mut definitions, mut plain) = (Vec::new(), Vec::new());
    for object in manifests {
        if Definition::of(object).is_some() {
            definitions.push(conversion::redirected(object, address.as_ref(), ca_pem));
        } else if object["kind"] != "Namespace" && !webhooks::is_configuration(object) {
            plain.push(object);
        }
    }
    each(&namespaces(manifests), |object| apply(tenant, object)).await?;
    each(&definitions, |object| define(tenant, object)).await?;
    // In turn, since one may need another: a pod its PriorityClass, say.
    for object in plain {
        apply(tenant, object).await?;
    }
    Ok(())
}

/// The webhook configurations. They come just before the controller starts, since until then they
/// would refuse whatever else is installed.
pub async fn register(
    tenant: &Tenant,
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
    if address.is_none() && !launch.is_in_cluster {
        return Err(ControllerError::NoWebhookPort);
    }
    for configuration in configurations {
        let configuration =
            webhooks::redirected(configuration, (address.as_ref(), ca_pem), tenant.run());
        apply(tenant, &configuration).await?;
        if let Some(copy) = webhooks::second_invocation(&configuration) {
            apply(tenant, &copy).await?;
        }
    }
    admission::until_registered(tenant).await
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

/// Where an object goes, unless one of its name was there before the run.
pub(super) async fn place(
    tenant: &Tenant,
    object: &Value,
) -> Result<(String, Option<Value>), String> {
    let kind = Kind::of(object);
    let resource = Resource::discover(&tenant.api, &kind).await;
    let resource = resource.map_err(|error| match error {
        ResourceError::Unknown { .. } => format!(
            "{error}, install its CRD too, or leave it out with `omit: [{}]`",
            kind.kind
        ),
        ResourceError::Api(_) => error.to_string(),
    })?;
    let (name, namespace) = (name_of(object), object["metadata"]["namespace"].as_str());
    let namespace = namespace
        .filter(|name| !name.is_empty())
        .unwrap_or("default");
    let is_ours = tenant.claim(&resource, namespace, name).await;
    let is_ours = is_ours.map_err(|error| error.to_string())?;
    Ok((
        format!("{}/{name}", resource.within(namespace)),
        is_ours.then(|| tenant.marked(fresh(object, resource.namespaced))),
    ))
}

pub(super) fn failure(object: &Value, problem: impl std::fmt::Display) -> ControllerError {
    ControllerError::Install {
        what: format!("{} {}", Kind::of(object).kind, name_of(object)),
        problem: problem.to_string(),
    }
}

/// Returns its path.
pub(super) async fn apply(tenant: &Tenant, object: &Value) -> Result<String, ControllerError> {
    let placed = place(tenant, object).await;
    let (path, body) = placed.map_err(|problem| failure(object, problem))?;
    match body {
        Some(body) => {
            let applied = tenant.api.patch(&path, PatchKind::Apply, &body).await;
            applied.map_err(|error| failure(object, error))?;
        }
        None if webhooks::is_configuration(object) => {
            let problem = "it is in the cluster already; to test that controller, add --installed";
            return Err(failure(object, problem));
        }
        None => {}
    }
    Ok(path)
}

/// Stands in for cert-manager: each Secret that the controller mounts, and that nobody installs,
/// gets the webhook's certificate.
pub async fn supply_secrets(
    tenant: &Tenant,
    manifests: &[Value],
    deployment: &Deployment,
    launch: &Launch,
) -> Result<(), ControllerError> {
    let is_listed = |name: &&str| {
        manifests
            .iter()
            .any(|o| o["kind"] == "Secret" && name_of(o) == *name)
    };
    for name in deployment
        .secrets()
        .filter(|name| launch.ca_pem.is_some() && !is_listed(name))
    {
        let metadata = json!({"name": name, "namespace": deployment.namespace});
        let mut secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata});
        for file in CERTIFICATE_FILES {
            secret["stringData"][file] = launch.certificate_file(file)?.into();
        }
        apply(tenant, &secret).await?;
    }
    Ok(())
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
