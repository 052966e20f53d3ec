//! Rewrites a controller's admission webhooks, to point them at its process.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::launch::Address;
use crate::spec::{CLOSED_LABEL, RUN_LABEL, TWICE_LABEL, items};

pub const KINDS: [&str; 2] = [
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
pub const AGAIN: &str = "-rollcheck-again";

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
        webhook["namespaceSelector"]["matchLabels"][TWICE_LABEL] = "true".into();
    }
    Some(copy)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_invocation_selects_no_more_than_the_first() {
        let webhook = json!({"clientConfig": {"caBundle": ""}, "namespaceSelector": {"matchLabels": {"a": "b"}}});
        let first = json!({"kind": KINDS[0], "metadata": {"name": "n"}, "webhooks": [webhook]});
        let second = second_invocation(&first).unwrap();
        let labels = &second["webhooks"][0]["namespaceSelector"]["matchLabels"];
        assert_eq!(*labels, json!({"a": "b", TWICE_LABEL: "true"}));
    }
}
