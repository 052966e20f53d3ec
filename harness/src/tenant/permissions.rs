//! Asks a cluster whether the run may do all that it would, before it does any of it.

use std::collections::BTreeSet;

use futures::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};

use super::TenantError;
use crate::cluster::{Api, ApiError, Resource, ResourceError};
use crate::spec::{Definition, Kind};

const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
const RECORD: &[&str] = &["list", "watch"];
const INSTALL: &[&str] = &["get", "list", "create", "patch", "delete"];
const CLEAR: &[&str] = &[
    "get",
    "list",
    "watch",
    "create",
    "patch",
    "delete",
    "deletecollection",
];
/// A resource is written `plural.group/subresource`.
const ALWAYS: [(&str, &[&str]); 9] = [
    ("namespaces", INSTALL),
    ("serviceaccounts", &["create"]),
    ("configmaps", &["get", "create"]),
    ("leases.coordination.k8s.io", &["create", "patch"]),
    ("persistentvolumes", &["list", "create", "delete"]),
    ("pods", CLEAR),
    ("pods/status", &["patch"]),
    ("pods/attach", &["get", "create"]),
    ("nodes", RECORD),
];

/// To run a controller under its own account, here or in a pod.
const WITH_ACCOUNT: [(&str, &[&str]); 6] = [
    ("serviceaccounts/token", &["create"]),
    ("subjectaccessreviews.authorization.k8s.io", &["create"]),
    (
        "clusterroles.rbac.authorization.k8s.io",
        &["create", "bind", "escalate"],
    ),
    (
        "roles.rbac.authorization.k8s.io",
        &["create", "bind", "escalate"],
    ),
    ("pods/log", &["get"]),
    ("pods/proxy", &["get"]),
];

pub struct Needs<'a> {
    pub recorded: &'a BTreeSet<Kind>,
    /// All that it installs.
    pub manifests: Vec<Value>,
    pub labels_nodes: bool,
}

impl Needs<'_> {
    pub async fn check(&self, api: &Api) -> Result<(), TenantError> {
        let mut wanted: Vec<(String, &[&str])> = Vec::new();
        wanted.extend(ALWAYS.map(|(resource, verbs)| (resource.to_owned(), verbs)));
        if self.labels_nodes {
            wanted.push(("nodes".to_owned(), &["patch"]));
        }
        let installed: BTreeSet<Kind> = self.manifests.iter().map(Kind::of).collect();
        let has = |name: &str| installed.iter().any(|kind| kind.kind == name);
        if has("CustomResourceDefinition") {
            wanted.push((
                "customresourcedefinitions.apiextensions.k8s.io/status".to_owned(),
                &["get", "patch"],
            ));
        }
        if has("ServiceAccount") {
            wanted.extend(WITH_ACCOUNT.map(|(resource, verbs)| (resource.to_owned(), verbs)));
        }
        let is_only_read = |kind: &Kind| ["Node", "Secret", "Event"].contains(&&*kind.kind);
        let recorded = self.recorded.iter();
        let kinds = recorded
            .map(|kind| (kind, if is_only_read(kind) { RECORD } else { CLEAR }))
            .chain(installed.iter().map(|kind| (kind, INSTALL)));
        for (kind, verbs) in kinds {
            wanted.extend(self.resource_of(api, kind).await?.map(|name| (name, verbs)));
        }
        let mut requests = BTreeSet::new();
        for (resource, verbs) in &wanted {
            requests.extend(verbs.iter().map(|verb| (resource.as_str(), *verb)));
        }
        let refusals = stream::iter(requests).map(|(resource, verb)| refusal(api, resource, verb));
        let refusals: Vec<Option<String>> = refusals.buffered(8).try_collect().await?;
        let refusals: Vec<String> = refusals.into_iter().flatten().collect();
        if refusals.is_empty() {
            Ok(())
        } else {
            Err(TenantError::Forbidden(refusals))
        }
    }

    /// A kind that nothing serves is left for its first use to report.
    async fn resource_of(&self, api: &Api, kind: &Kind) -> Result<Option<String>, ApiError> {
        if let Some(definition) = Definition::serving(&self.manifests, kind) {
            return Ok(Some(definition.name().to_owned()));
        }
        match Resource::discover(api, kind).await {
            Ok(resource) => Ok(Some(resource.full_name())),
            Err(ResourceError::Unknown { .. }) => Ok(None),
            Err(ResourceError::Api(error)) => Err(error),
        }
    }
}

async fn refusal(api: &Api, resource: &str, verb: &str) -> Result<Option<String>, ApiError> {
    let (whole, subresource) = resource.split_once('/').unwrap_or((resource, ""));
    let (plural, group) = whole.split_once('.').unwrap_or((whole, ""));
    let request =
        json!({"verb": verb, "group": group, "resource": plural, "subresource": subresource});
    let reply = api
        .create(REVIEWS, &json!({"spec": {"resourceAttributes": request}}))
        .await?;
    Ok((reply["status"]["allowed"] != true).then(|| format!("{verb} {resource}")))
}
