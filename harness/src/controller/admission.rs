//! Finds out when a controller's admission webhooks work.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::install::{apply, until};
use super::launch::Address;
use super::webhooks::{AGAIN, KINDS, second_invocation};
use super::{ControllerError, Launch, Readiness, conversion};
use crate::cluster::ApiError;
use crate::spec::{items, name_of};
use crate::tenant::Tenant;

const GROUP: &str = "admissionregistration.k8s.io/v1";

async fn configurations(tenant: &Tenant, kind: &str) -> Result<Value, ApiError> {
    let path = format!(
        "/apis/{GROUP}/{}s{}",
        kind.to_lowercase(),
        tenant.selector()
    );
    tenant.api.get(&path).await
}

/// Makes each [`second_invocation`] for a controller that has just filled in its own `caBundle`.
async fn copy_configurations(tenant: &Tenant) -> Result<(), ControllerError> {
    let list =
        configurations(tenant, KINDS[0])
            .await
            .map_err(|error| ControllerError::Install {
                what: KINDS[0].to_owned(),
                problem: error.to_string(),
            })?;
    let (copies, originals): (Vec<_>, Vec<_>) =
        items(&list["items"]).partition(|item| name_of(item).ends_with(AGAIN));
    let mut is_new = false;
    for original in originals {
        let original = json!({"apiVersion": GROUP, "kind": KINDS[0], "metadata": original["metadata"], "webhooks": original["webhooks"]});
        let is_stale = |copy: &Value| copies.iter().all(|c| c["webhooks"] != copy["webhooks"]);
        if let Some(copy) = second_invocation(&original).filter(is_stale) {
            apply(tenant, &copy).await?;
            is_new = true;
        }
    }
    if is_new {
        until_registered(tenant).await?;
    }
    Ok(())
}

/// Waits until the API server has taken in every configuration so far. Each kind reaches it in
/// order, so it has once it calls a later one, which is there only to fail.
pub async fn until_registered(tenant: &Tenant) -> Result<(), ControllerError> {
    const NAME: &str = "canary.rollcheck.test";
    let (api, name) = (&tenant.api, tenant.unique(NAME));
    let probe = json!({"metadata": {"name": NAME, "labels": {NAME: name}}});
    let maps = format!("/api/v1/namespaces/{}/configmaps?dryRun=All", tenant.home());
    for kind in KINDS {
        let webhook = json!({
            "name": format!("{}.{NAME}", kind.to_lowercase()),
            "clientConfig": {"url": "https://127.0.0.1:1/"},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
            "objectSelector": {"matchLabels": {NAME: name}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        let path = apply(tenant, &json!({"apiVersion": GROUP, "kind": kind, "metadata": {"name": name}, "webhooks": [webhook]})).await?;
        let is_called = async || match api.create(&maps, &probe).await {
            Err(error)
                if error
                    .to_string()
                    .contains(&format!("{}.{NAME}", kind.to_lowercase())) =>
            {
                Ok(())
            }
            Err(error) => Err(error.to_string()),
            Ok(_) => Err("the API server does not call it".to_owned()),
        };
        let called = until(Duration::from_secs(30), is_called).await;
        let removed = api
            .delete(&path, &Value::Null)
            .await
            .map(drop)
            .map_err(|error| error.to_string());
        called
            .and(removed)
            .map_err(|problem| ControllerError::Install {
                what: kind.to_owned(),
                problem,
            })?;
    }
    Ok(())
}

/// A write that the controller's webhooks get to see, and what else they must answer for.
pub struct Probe {
    pub collection: String,
    pub object: Value,
    /// The same, with no replicas.
    pub empty: Value,
    /// The names of the CRDs that have a conversion webhook.
    pub converted: Vec<String>,
}

/// Waits until the webhooks of a controller that has just started are all in force.
pub async fn until_working(
    Readiness { tenant, probe, .. }: &Readiness,
    launch: &Launch,
    address: Option<Address>,
    patience: Duration,
    last_output: impl FnOnce() -> String,
) -> Result<(), ControllerError> {
    let answered = until_answering(tenant, address, probe, patience).await;
    answered.map_err(|problem| ControllerError::Admission {
        problem,
        output: last_output(),
    })?;
    if launch.ca_pem.is_none() {
        copy_configurations(tenant).await?;
    }
    Ok(())
}

/// Waits until admission answers, with a yes or a no. A webhook that may be ignored would let the
/// probe through regardless, so it must also be listening and have its certificate.
async fn until_answering(
    tenant: &Tenant,
    address: Option<Address>,
    probe: &Probe,
    patience: Duration,
) -> Result<(), String> {
    let api = &tenant.api;
    until(patience, async || {
        if let Some(Address { host, port, .. }) = &address {
            let connected = TcpStream::connect((*host, *port)).await;
            connected.map_err(|error| format!("port {port}: {error}"))?;
        }
        for kind in KINDS {
            let list = configurations(tenant, kind)
                .await
                .map_err(|error| error.to_string())?;
            let mut webhooks =
                items(&list["items"]).flat_map(|configuration| items(&configuration["webhooks"]));
            if let Some(webhook) =
                webhooks.find(|webhook| webhook["clientConfig"]["caBundle"].is_null())
            {
                return Err(format!("the webhook {} has no `caBundle`", webhook["name"]));
            }
        }
        for (name, address) in probe.converted.iter().zip(address.iter().cycle()) {
            conversion::answers(api, name, address).await?;
        }
        match api
            .create(&format!("{}?dryRun=All", probe.collection), &probe.object)
            .await
        {
            Err(error) if error.code().is_none_or(|code| code >= 500) => Err(error.to_string()),
            _ => Ok(()),
        }
    })
    .await
}
