//! Finds out whether a controller that does not go through the proxy is at work, by giving it an
//! empty workload to report on.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::Readiness;
use crate::cluster::{ApiError, PatchKind};
use crate::history::version_of;

impl Readiness {
    /// Whether anything writes to a new workload within `patience`.
    pub async fn is_answered(&self, patience: Duration) -> Result<bool, ApiError> {
        let (api, collection) = (&self.tenant.api, &self.probe.collection);
        let name = format!("canary-{}", fastrand::u32(..));
        let create = async |workload: &Value| {
            let mut canary = workload.clone();
            canary["metadata"]["name"] = name.as_str().into();
            api.create(collection, &canary).await
        };
        let created = match create(&self.probe.empty).await {
            Err(error) if matches!(error.code(), Some(400 | 403 | 422)) => {
                create(&self.probe.object).await?
            }
            created => created?,
        };
        let (path, deadline) = (format!("{collection}/{name}"), Instant::now() + patience);
        let mut is_answered = false;
        while !is_answered && Instant::now() < deadline {
            sleep(Duration::from_millis(50)).await;
            is_answered = version_of(&api.get(&path).await?) != version_of(&created);
        }
        api.delete(&path, &Value::Null).await?;
        let released = json!({"metadata": {"finalizers": null}});
        let _ = api.patch(&path, PatchKind::Merge, &released).await;
        Ok(is_answered)
    }
}
