//! Installs CRDs, and waits until their kinds can be used at full speed.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::ControllerError;
use super::install::{PATIENCE, failure, place, until};
use crate::cluster::{Api, ApiError, PatchKind, Resource};
use crate::spec::{Definition, Kind, items};
use crate::tenant::Tenant;

pub const DEFINITIONS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

/// A plain create, which costs the API server far less than to apply a large schema.
pub async fn define(tenant: &Tenant, object: &Value) -> Result<(), ControllerError> {
    let (api, failed) = (&tenant.api, |problem| failure(object, problem));
    if let (_, Some(body)) = place(tenant, object).await.map_err(failed)? {
        match api.create(DEFINITIONS, &body).await {
            // A child profile has brought it along.
            Err(error) if error.code() == Some(409) => {}
            other => drop(other.map_err(|error| failed(error.to_string()))?),
        }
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

pub async fn discover(api: &Api, kind: &Kind) -> Result<Resource, String> {
    let found = Resource::discover(api, kind).await;
    found.map_err(|error| error.to_string())
}

/// Readies the installed kinds among `kinds` for the lanes. Discovery lists a kind before its
/// storage is ready.
pub async fn warm_up(
    tenant: &Tenant,
    manifests: &[Value],
    kinds: &BTreeSet<Kind>,
) -> Result<(), ControllerError> {
    let api = &tenant.api;
    let warm = async |kind: &Kind| {
        let Some(definition) = Definition::serving(manifests, kind) else {
            return Ok(());
        };
        let failed = |problem| ControllerError::Install {
            what: kind.to_string(),
            problem,
        };
        if tenant.owns("", "customresourcedefinitions", definition.name()) {
            let backdated = backdate(api, definition.name()).await;
            backdated.map_err(|error| failed(error.to_string()))?;
        }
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
