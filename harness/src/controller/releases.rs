//! Going from one release of the controller to the other: each brings its own manifests.

use http::StatusCode;
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::Value;
use tokio::time::timeout;

use super::definitions::{DEFINITIONS, discover};
use super::install::{PATIENCE, install, register};
use super::{ControllerError, Launch, conversion};
use crate::cluster::Api;
use crate::spec::Definition;
use crate::tenant::Tenant;

/// Kept only where they differ.
pub struct Manifests {
    pub previous: Vec<Value>,
    pub present: Vec<Value>,
}

/// What only the other release has stays, as after `kubectl apply`.
pub async fn switch(
    tenant: &Tenant,
    manifests: &[Value],
    launch: &Launch,
) -> Result<(), ControllerError> {
    let address = launch.webhook_address()?;
    let mut outdated = Vec::new();
    for object in manifests {
        let Some(name) = Definition::of(object).map(Definition::name) else {
            continue;
        };
        let wanted = conversion::redirected(object, address.as_ref(), launch.ca_pem.as_deref());
        let watch = redefine(tenant, name, &wanted).await;
        let watch = watch.map_err(|problem| failure(name, problem))?;
        outdated.extend(watch.map(|watch| (name, watch)));
    }
    // The API server ends a kind's watches a second after its CRD changes. Until then they prune and
    // default by the old schema, and the history would show objects as they never were.
    for (name, watch) in outdated {
        let ended = timeout(PATIENCE, watch.collect()).await;
        let problem = |_| failure(name, "the API server still serves the one before it".into());
        drop(ended.map_err(problem)?);
    }
    install(tenant, manifests, launch).await?;
    register(tenant, manifests, launch).await
}

fn failure(name: &str, problem: String) -> ControllerError {
    let what = format!("the other release's CustomResourceDefinition {name}");
    ControllerError::Install { what, problem }
}

/// If that changes it, returns a watch from before the change.
async fn redefine(tenant: &Tenant, name: &str, wanted: &Value) -> Result<Option<Body>, String> {
    let path = format!("{DEFINITIONS}/{name}");
    let mut live = match tenant.api.get(&path).await {
        Err(error) if error.code() == Some(404) => return Ok(None),
        live => live.map_err(|error| error.to_string())?,
    };
    if !tenant.owns("", "customresourcedefinitions", name) {
        return Err(
            "it was in the cluster before the run, so it can't be changed; use --cluster envtest"
                .into(),
        );
    }
    let watch = idle_watch(&tenant.api, &live).await?;
    live["spec"] = wanted["spec"].clone();
    let replaced = tenant.api.replace(&path, &live).await;
    let replaced = replaced.map_err(|error| error.to_string())?;
    Ok(watch.filter(|_| replaced["metadata"]["generation"] != live["metadata"]["generation"]))
}

/// It selects no object, so it needs no conversion webhook. `None` if nobody can be watching the kind.
async fn idle_watch(api: &Api, definition: &Value) -> Result<Option<Body>, String> {
    const NOTHING: &str = "resourceVersion=0&fieldSelector=metadata.name%3Drollcheck-none";
    let Some(kind) = Definition::of(definition).and_then(|it| it.served().next()) else {
        return Ok(None);
    };
    let collection = discover(api, &kind).await?.within("default");
    let request = http::Request::get(format!("{collection}?watch=true&{NOTHING}"));
    let request = request.body(Body::empty()).map_err(|e| e.to_string())?;
    let response = api.send(request).await.map_err(|e| e.to_string())?;
    match response.status() {
        StatusCode::OK => Ok(Some(response.into_body())),
        // Its cache has yet to fill.
        StatusCode::TOO_MANY_REQUESTS => Ok(None),
        status => Err(format!("a watch on {kind} was answered with {status}")),
    }
}
