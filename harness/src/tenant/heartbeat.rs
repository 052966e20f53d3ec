//! Tells a run that is going on from one that was killed, with no trust in anybody's clock.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::sweep::marked_runs;
use super::{Tenant, home_of};
use crate::cluster::{Api, ApiError, PatchKind};

const NAME: &str = "heartbeat";
const INTERVAL: Duration = Duration::from_secs(1);
const SILENCE: Duration = Duration::from_secs(10);

fn leases(home: &str) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/{home}/leases")
}

pub async fn start(tenant: &Tenant) -> Result<AbortOnDropHandle<()>, ApiError> {
    let (api, leases) = (tenant.api.clone(), leases(&tenant.home()));
    api.create(&leases, &json!({"metadata": {"name": NAME}}))
        .await?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let beat = json!({"spec": {"renewTime": format!("{:.6}", Timestamp::now())}});
            let _ = api
                .patch(&format!("{leases}/{NAME}"), PatchKind::Merge, &beat)
                .await;
            sleep(INTERVAL).await;
        }
    })))
}

/// The runs that have something in a cluster.
#[derive(Debug, Default)]
pub struct Runs {
    pub alive: BTreeSet<String>,
    pub dead: BTreeSet<String>,
}

impl Runs {
    pub async fn of(api: &Api) -> Result<Self, ApiError> {
        let all = marked_runs(api).await?;
        let beats =
            futures::future::try_join_all(all.iter().map(|run| is_beating(api, run))).await?;
        let mut runs = Self::default();
        for (run, is_beating) in all.into_iter().zip(beats) {
            if is_beating {
                &mut runs.alive
            } else {
                &mut runs.dead
            }
            .insert(run);
        }
        Ok(runs)
    }
}

async fn is_beating(api: &Api, run: &str) -> Result<bool, ApiError> {
    let path = format!("{}/{NAME}", leases(&home_of(run)));
    let beat = async || match api.get(&path).await {
        Err(error) if error.code() == Some(404) => Ok(Value::Null),
        found => Ok::<_, ApiError>(found?["spec"].take()),
    };
    let (first, end) = (beat().await?, Instant::now() + SILENCE);
    while Instant::now() < end {
        sleep(INTERVAL).await;
        if beat().await? != first {
            return Ok(true);
        }
    }
    Ok(false)
}
