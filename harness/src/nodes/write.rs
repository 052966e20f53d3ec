//! A write that the nodes ask their lane to send.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::spec::{LANE_LABEL, Verb, name_of, text};

/// A write to the core API.
#[derive(Debug, Clone)]
pub struct NodeWrite {
    pub verb: Verb,
    /// With its subresource, as in `pods/status`.
    pub resource: &'static str,
    pub name: String,
    pub body: Arc<Value>,
    /// The UID of the pod or claim that is left alone until this write's event has arrived.
    pub subject: Option<String>,
}

impl NodeWrite {
    pub(super) fn about(object: &Value, verb: Verb, resource: &'static str, body: Value) -> Self {
        Self {
            verb,
            resource,
            name: name_of(object).to_owned(),
            body: body.into(),
            subject: object["metadata"]["uid"].as_str().map(str::to_owned),
        }
    }

    /// A graceful one, and never of a successor with the same name.
    pub(super) fn deletion(pod: &Value) -> Self {
        let options = json!({"preconditions": {"uid": pod["metadata"]["uid"]}});
        Self::about(pod, Verb::Delete, "pods", options)
    }

    pub fn path(&self, lane: &str) -> String {
        let (plural, subresource) = self.resource.split_once('/').unwrap_or((self.resource, ""));
        let mut path = match plural {
            "nodes" | "persistentvolumes" => format!("/api/v1/{plural}"),
            _ => format!("/api/v1/namespaces/{lane}/{plural}"),
        };
        if self.verb != Verb::Create || !subresource.is_empty() {
            path = format!("{path}/{}/{subresource}", self.name);
        }
        path.trim_end_matches('/').to_owned()
    }
}

/// A volume that only this claim can have, still without its source.
pub fn volume_for(lane: &str, claim: &Value) -> Value {
    let (metadata, spec) = (&claim["metadata"], &claim["spec"]);
    json!({
        "metadata": {
            "name": format!("pvc-{}", text(&metadata["uid"])),
            "labels": {LANE_LABEL: lane},
        },
        "spec": {
            "accessModes": spec["accessModes"],
            "capacity": spec["resources"]["requests"],
            "storageClassName": spec["storageClassName"],
            "claimRef": {"namespace": lane, "name": metadata["name"], "uid": metadata["uid"]},
        },
    })
}
