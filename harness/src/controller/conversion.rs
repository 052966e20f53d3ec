//! Points a controller's conversion webhooks at its process, and finds out when they work.

use std::time::Duration;

use serde_json::{Value, json};

use super::definitions::DEFINITIONS;
use super::launch::Address;
use super::webhooks::redirect_client;
use crate::cluster::{Api, install_crypto_provider, with_causes};
use crate::spec::{Definition, items};

const CLIENT: &str = "/spec/conversion/webhook/clientConfig";

pub fn redirected(definition: &Value, address: Option<&Address>, ca_pem: Option<&str>) -> Value {
    let mut definition = definition.clone();
    if let Some(client) = definition.pointer_mut(CLIENT) {
        redirect_client(client, address, ca_pem);
    }
    definition
}

/// Asks the webhook of the CRD with this name to convert nothing. The API server can't be made to
/// call it without an object, and the controller would act on one.
pub async fn answers(
    api: &Api,
    name: &str,
    Address { origin, .. }: &Address,
) -> Result<(), String> {
    let live = api.get(&format!("{DEFINITIONS}/{name}")).await;
    let live = live.map_err(|error| error.to_string())?;
    let Some((webhook, stored)) = Definition::of(&live).and_then(|d| d.converter().zip(d.stored()))
    else {
        return Ok(());
    };
    let (client, what) = (
        &webhook["clientConfig"],
        format!("the conversion webhook of {name}"),
    );
    let Some(url) = client["url"].as_str().filter(|url| url.starts_with(origin)) else {
        return Err(format!(
            "the controller has pointed {what} away from {origin}; tell it its address"
        ));
    };
    if client["caBundle"].is_null() {
        return Err(format!("{what} has no `caBundle`"));
    }
    let version = items(&webhook["conversionReviewVersions"])
        .filter_map(Value::as_str)
        .find(|version| matches!(*version, "v1" | "v1beta1"));
    let review = json!({
        "apiVersion": format!("apiextensions.k8s.io/{}", version.unwrap_or("v1")),
        "kind": "ConversionReview",
        "request": {"uid": "rollcheck", "desiredAPIVersion": stored.api_version, "objects": []},
    });
    let reply = post(url, &review).await;
    let reply = reply.map_err(|error| format!("{what}: {}", with_causes(&error)))?;
    match serde_json::from_str::<Value>(&reply) {
        Ok(reply) if reply["response"].is_object() => Ok(()),
        _ => Err(format!("{what}, at {url}, answers with no review")),
    }
}

async fn post(url: &str, body: &Value) -> reqwest::Result<String> {
    // reqwest needs a default provider. This fails only if there is one already.
    install_crypto_provider();
    let client = reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        // The certificate is for the API server to judge, which takes some that rustls would not.
        .tls_danger_accept_invalid_certs(true)
        .timeout(Duration::from_secs(5))
        .build()?;
    let request = client
        .post(url)
        .header("content-type", "application/json")
        .header("accept", "application/json")
        .body(body.to_string());
    request.send().await?.error_for_status()?.text().await
}
