//! Points a controller's admission webhooks at its local process, and finds out when they work.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use tokio::net::TcpStream;

use super::install::{apply, until};
use super::{ControllerError, conversion};
use crate::cluster::Api;
use crate::spec::{CLOSED_LABEL, TWICE_LABEL, items};

const KINDS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
const AGAIN: &str = "-rollcheck-again";
const GROUP: &str = "admissionregistration.k8s.io/v1";

pub fn is_configuration(object: &Value) -> bool {
    KINDS.iter().any(|kind| object["kind"] == *kind)
}

pub fn at_loopback(configuration: &Value, address: (&str, u16), ca_pem: Option<&str>) -> Value {
    let mut configuration = configuration.clone();
    let webhooks = configuration.get_mut("webhooks");
    for webhook in webhooks.and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(client) = webhook.get_mut("clientConfig") {
            *client = local_client(client, address, ca_pem);
            let own = items(&webhook["namespaceSelector"]["matchExpressions"]).cloned();
            let is_open = json!({"key": CLOSED_LABEL, "operator": "DoesNotExist"});
            let expressions: Value = own.chain([is_open]).collect();
            webhook["namespaceSelector"]["matchExpressions"] = expressions;
        }
    }
    configuration
}

/// A `clientConfig` keeps its path. With no `ca_pem`, the controller is to fill in `caBundle` itself.
pub fn local_client(client: &Value, (host, port): (&str, u16), ca_pem: Option<&str>) -> Value {
    let url = client["url"]
        .as_str()
        .and_then(|url| url.parse::<http::Uri>().ok());
    let path = client["service"]["path"]
        .as_str()
        .or(url.as_ref().map(http::Uri::path));
    let path = path.unwrap_or_default().trim_start_matches('/');
    let mut client = json!({"url": format!("https://{host}:{port}/{path}")});
    if let Some(pem) = ca_pem {
        client["caBundle"] = BASE64_STANDARD.encode(pem).into();
    }
    client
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
        webhook["namespaceSelector"] = json!({"matchLabels": {TWICE_LABEL: "true"}});
    }
    Some(copy)
}

/// Makes those copies for a controller that has just filled in its own `caBundle`.
pub async fn copy_configurations(api: &Api, address: (&str, u16)) -> Result<(), ControllerError> {
    let list = api
        .get(&format!("/apis/{GROUP}/{}s", KINDS[0].to_lowercase()))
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
            apply(api, &copy).await?;
            is_new = true;
        }
    }
    if is_new {
        until_registered(api, address).await?;
    }
    Ok(())
}

/// Waits until the API server has taken in every configuration so far. Each kind reaches it in
/// order, so it has once it calls a later one, which is there only to fail.
pub async fn until_registered(api: &Api, (host, port): (&str, u16)) -> Result<(), ControllerError> {
    const NAME: &str = "canary.rollcheck.test";
    let probe = json!({"metadata": {"name": NAME, "labels": {NAME: "true"}}});
    for kind in KINDS {
        let webhook = json!({
            "name": format!("{}.{NAME}", kind.to_lowercase()),
            "clientConfig": {"url": format!("https://{host}:{port}/")},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]}],
            "objectSelector": {"matchLabels": {NAME: "true"}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        });
        let path = apply(api, &json!({"apiVersion": GROUP, "kind": kind, "metadata": {"name": NAME}, "webhooks": [webhook]})).await?;
        let is_called = async || match api
            .create("/api/v1/namespaces/default/configmaps?dryRun=All", &probe)
            .await
        {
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
    /// The names of the CRDs that have a conversion webhook.
    pub converted: Vec<String>,
}

/// Waits until admission answers, with a yes or a no. A webhook that may be ignored would let the
/// probe through regardless, so it must also be listening and have its certificate.
pub async fn until_answering(
    api: &Api,
    address: (&str, u16),
    probe: &Probe,
    patience: Duration,
) -> Result<(), String> {
    until(patience, async || {
        TcpStream::connect(address)
            .await
            .map_err(|error| format!("port {}: {error}", address.1))?;
        for kind in KINDS {
            let list = api
                .get(&format!("/apis/{GROUP}/{}s", kind.to_lowercase()))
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
        for name in &probe.converted {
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
