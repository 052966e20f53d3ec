//! Going from one release of the controller to the other: each brings its own manifests.

use serde_json::Value;

use super::definitions::DEFINITIONS;
use super::install::{install, register};
use super::{ControllerError, Launch, conversion};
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
    for object in manifests {
        let Some(name) = Definition::of(object).map(Definition::name) else {
            continue;
        };
        let wanted = conversion::redirected(object, address.as_ref(), launch.ca_pem.as_deref());
        redefine(tenant, name, &wanted)
            .await
            .map_err(|problem| ControllerError::Install {
                what: format!("the other release's CustomResourceDefinition {name}"),
                problem,
            })?;
    }
    install(tenant, manifests, launch).await?;
    register(tenant, manifests, launch).await
}

async fn redefine(tenant: &Tenant, name: &str, wanted: &Value) -> Result<(), String> {
    let path = format!("{DEFINITIONS}/{name}");
    let mut live = match tenant.api.get(&path).await {
        Err(error) if error.code() == Some(404) => return Ok(()),
        live => live.map_err(|error| error.to_string())?,
    };
    if !tenant.owns("", "customresourcedefinitions", name) {
        return Err(
            "it was in the cluster before the run, so it can't be changed; use --cluster envtest"
                .into(),
        );
    }
    live["spec"] = wanted["spec"].clone();
    let replaced = tenant.api.replace(&path, &live).await;
    replaced.map(drop).map_err(|error| error.to_string())
}
