//! Points a controller's admission webhooks at its process, and finds out when they work.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::install::{apply, until};
use super::launch::Address;
use super::{ControllerError, conversion};
use crate::cluster::ApiError;
use crate::spec::{CLOSED_LABEL, RUN_LABEL, TWICE_LABEL, items};
use crate::tenant::Tenant;

const KINDS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
const AGAIN: &str = "-rollcheck-again";
const GROUP: &str = "admissionregistration.k8s.io/v1";

pub fn is_configuration(object: &Value) -> bool {
    KINDS.iter().any(|kind| object["kind"] == *kind)
}

/// Its webhooks as the run needs them: at the controller, and for the run's open namespaces alone.
pub fn redirected(
    configuration: &Value,
    (address, ca_pem): (Option<&Address>, Option<&str>),
    run: Option<&str>,
) -> Value {
    let mut configuration = configuration.clone();
    let webhooks = configuration.get_mut("webhooks");
    for webhook in webhooks.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(client) = webhook.get_mut("clientConfig") {
            redirect_client(client, address, ca_pem);
            let own = items(&webhook["namespaceSelector"]["matchExpressions"]).cloned();
            let is_open = json!({"key": CLOSED_LABEL, "operator": "DoesNotExist"});
            let is_ours =
                run.map(|run| json!({"key": RUN_LABEL, "operator": "In", "values": [run]}));
            let expressions: Value = own.chain([is_open]).chain(is_ours).collect();
            webhook["namespaceSelector"]["matchExpressions"] = expressions;
        }
        // No selector keeps a webhook from what has no namespace.
        let rules = webhook.get_mut("rules").and_then(Value::as_array_mut);
        if let Some(rules) = rules.filter(|_| run.is_some()) {
            rules.retain(|rule| rule["scope"] != "Cluster");
            for rule in rules {
                rule["scope"] = "Namespaced".into();
            }
        }
    }
    configuration
}

/// A `clientConfig` keeps its path, and with no `address` all else. With no `ca_pem`, the
/// controller is to fill in `caBundle` itself.
pub fn redirect_client(client: &mut Value, address: Option<&Address>, ca_pem: Option<&str>) {
    if let Some(Address { origin, .. }) = address {
        let url = client["url"]
            .as_str()
            .and_then(|url| url.parse::<http::Uri>().ok());
        let path = client["service"]["path"]
            .as_str()
            .or(url.as_ref().map(http::Uri::path));
        let path = path.unwrap_or_default().trim_start_matches('/');
        *client = json!({"url": format!("{origin}{path}")});
    }
    if let Some(pem) = ca_pem {
        client["caBundle"] = BASE64_STANDARD.encode(pem).into();
    }
}

/// A copy of a mutating configuration for the lanes that ask to be admitted twice. The API server
/// does that by itself only when some other webhook changes the object in between.
pub fn second_invocation(configuration: &Value) -> Option<Value> {
    let has_certificate = items(&configuration["webhooks"])
        .all(|webhook| webhook["clientConfig"]["caBundle"].is_string());
    let mut copy = Some(configuration)
        .filter(|c| c["kind"] == KINDS[0] && has_certificate)?
        .clone();
    copy["metadata"] =
        json!({"name": format!("{}{AGAIN}", configuration["metadata"]["name"].as_str()?)});
    for webhook in copy["webhooks"].as_array_mut()? {
        webhook["namespaceSelector"]["matchLabels"] = json!({TWICE_LABEL: "true"});
    }
    Some(copy)
}

async fn configurations(tenant: &Tenant, kind: &str) -> Result<Value, ApiError> {
    let path = format!(
        "/apis/{GROUP}/{}s{}",
        kind.to_lowercase(),
        tenant.selector()
    );
    tenant.api.get(&path).await
}

/// Makes those copies for a controller that has just filled in its own `caBundle`.
pub async fn copy_configurations(tenant: &Tenant) -> Result<(), ControllerError> {
    let list =
        configurations(tenant, KINDS[0])
            .await
            .map_err(|error| ControllerError::Install {
                what: KINDS[0].to_owned(),
                problem: error.to_string(),
            })?;
    let (copies, originals): (Vec<_>, Vec<_>) = items(&list["items"]).partition(|item| {
        let name = item["metadata"]["name"].as_str();
        name.is_some_and(|name| name.ends_with(AGAIN))
    });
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

/// Waits until admission answers, with a yes or a no. A webhook that may be ignored would let the
/// probe through regardless, so it must also be listening and have its certificate.
pub async fn until_answering(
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
