//! Deletes what a lane leaves behind, even while the controller's webhooks are down.

use std::time::Duration;

use serde_json::{Value, json};

use crate::cluster::PatchKind;
use crate::run::stage::Stage;
use crate::spec::CLOSED_LABEL;

/// A workload that has crashed the controller would do so again at every start, in other lanes' time.
pub async fn clear(stage: &Stage, lane: &str, collection: &str) {
    const TRIES: u32 = 20;
    let closed = json!({"metadata": {"labels": {CLOSED_LABEL: "true"}}});
    let namespace = format!("/api/v1/namespaces/{lane}");
    for _ in 0..TRIES {
        let deleted = stage.api.delete(collection, &Value::Null).await;
        if !deleted.is_err_and(|error| error.code() == Some(500)) {
            return;
        }
        let _ = stage.api.patch(&namespace, PatchKind::Merge, &closed).await;
        // Admission reads the namespace from a cache.
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
