//! Deletes what a lane leaves behind, even while the controller's webhooks are down.
//!
//! The namespace stays, since deleting one costs the API server more than most scenarios do.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::Lane;
use crate::cluster::PatchKind;
use crate::history::Snapshot;
use crate::spec::{CLOSED_LABEL, Kind, LANE_LABEL, items};
use crate::tenant::reap_pods;

impl Lane<'_> {
    /// Takes a workload that is not at rest, and what has no namespace, out of the other lanes' way.
    /// One that has crashed the controller would do so again at every start.
    pub(super) async fn clear(&self) {
        if self.rollout.profile.is_outside() {
            self.delete_outside().await;
        }
        if self.rollout.profile.site.has_real_nodes() {
            return self.vacate_nodes().await;
        }
        if self.one.is_extra {
            return self.sweep().await;
        }
        let controller = self.rollout.profile.controller.as_ref();
        if self.journal.world.shortfalls().is_empty()
            && !controller.is_some_and(|controller| controller.remove_finished)
        {
            return;
        }
        let resource = |kind| self.stage.recorder.resource(kind);
        for kind in self.present_kinds() {
            if self.is_owner(kind) || !resource(kind).namespaced {
                self.delete_all(kind).await;
            }
        }
    }

    /// Whether objects of this kind may make others.
    fn is_owner(&self, kind: &Kind) -> bool {
        *kind == self.rollout.workload_kind || kind.api_version != "v1"
    }

    /// The lane's kinds, less the controller's records. Owners come first, or they would make the
    /// rest again.
    fn deletable_kinds(&self) -> Vec<&Kind> {
        let (workload, world) = (&self.rollout.workload_kind, &self.journal.world);
        let is_scenarios = |object: &Snapshot| world.was_written_by_scenario(object.uid());
        let mut kinds: Vec<&Kind> = self.kinds.iter().collect();
        kinds.retain(|kind| !are_records(kind, workload, world.objects(&kind.kind), is_scenarios));
        kinds.sort_by_key(|kind| (*kind != workload, !self.is_owner(kind)));
        kinds
    }

    fn present_kinds(&self) -> Vec<&Kind> {
        let mut kinds = self.deletable_kinds();
        kinds.retain(|kind| {
            **kind == self.rollout.workload_kind
                || self.journal.world.objects(&kind.kind).next().is_some()
        });
        kinds
    }

    /// Leaves nothing, or after thousands of tries each start of the controller would take minutes.
    async fn sweep(&self) {
        for kind in self.present_kinds() {
            self.delete_with(kind, &json!({"gracePeriodSeconds": 0}))
                .await;
        }
    }

    /// A real node has room for only so many pods, so they go, with all that could make more.
    async fn vacate_nodes(&self) {
        /// What is left by then goes with the run.
        const PATIENCE: Duration = Duration::from_secs(30);
        self.skip_webhooks().await;
        self.delete_all(&self.rollout.kind_in_cluster()).await;
        // Even a kind of which none has been seen, since one may be on its way.
        for kind in self.deletable_kinds() {
            if *kind != self.rollout.workload_kind && self.is_owner(kind) {
                self.delete_all(kind).await;
            }
        }
        let reaped = async {
            while !reap_pods(&self.stage.tenant.api, &self.name).await {
                sleep(Duration::from_secs(1)).await;
            }
        };
        let _ = timeout(PATIENCE, reaped).await;
    }

    async fn delete_all(&self, kind: &Kind) {
        self.delete_with(kind, &Value::Null).await;
    }

    async fn delete_with(&self, kind: &Kind, options: &Value) {
        const TRIES: u32 = 20;
        let (resource, lane) = (self.stage.recorder.resource(kind), &self.name);
        let mut collection = resource.within(lane);
        if !resource.namespaced {
            collection = format!("{collection}?labelSelector={LANE_LABEL}%3D{lane}");
        }
        for _ in 0..TRIES {
            let deleted = self
                .stage
                .tenant
                .api
                .terse()
                .delete(&collection, options)
                .await;
            if !deleted.is_err_and(|error| error.code() == Some(500)) {
                return;
            }
            self.skip_webhooks().await;
            // Admission reads the namespace from a cache.
            sleep(Duration::from_millis(25)).await;
        }
    }

    async fn skip_webhooks(&self) {
        let closed = json!({"metadata": {"labels": {CLOSED_LABEL: "true"}}});
        let namespace = format!("/api/v1/namespaces/{}", self.name);
        let _ = self
            .stage
            .tenant
            .api
            .patch(&namespace, PatchKind::Merge, &closed)
            .await;
    }
}

/// Records are objects of the controller's own API that have no owner, and that the scenario never
/// wrote. Neither a user nor the garbage collector would take one from under a reconcile, so a
/// crash that came of our doing so would be a false alarm.
fn are_records<'a>(
    kind: &Kind,
    workload: &Kind,
    objects: impl Iterator<Item = &'a Snapshot>,
    is_scenarios: impl Fn(&Snapshot) -> bool,
) -> bool {
    let is_owned = |object: &Snapshot| {
        let tree = object.tree();
        items(&tree["metadata"]["ownerReferences"]).next().is_some()
    };
    let mut objects = objects.peekable();
    kind != workload
        && kind
            .group()
            .is_some_and(|own| workload.group() == Some(own))
        && objects.peek().is_some()
        && objects.all(|object| !is_scenarios(object) && !is_owned(object))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::records("rolls.test/v2", "Note", &["free", "free"], true)]
    #[case::a_child_among_them("rolls.test/v1", "Note", &["free", "owned"], false)]
    #[case::the_scenarios_among_them("rolls.test/v1", "Note", &["free", "ours"], false)]
    #[case::none_seen("rolls.test/v1", "Note", &[], false)]
    #[case::of_the_workloads_kind("rolls.test/v1", "Roll", &["free"], false)]
    #[case::of_another_api("apps/v1", "Note", &["free"], false)]
    #[case::of_the_core_api("v1", "Note", &["free"], false)]
    fn only_the_controllers_own_records_are_left_to_it(
        #[case] api_version: &str,
        #[case] kind: &str,
        #[case] uids: &[&str],
        #[case] expected: bool,
    ) {
        let workload = Kind::of(&json!({"apiVersion": "rolls.test/v1", "kind": "Roll"}));
        let kind = Kind::of(&json!({"apiVersion": api_version, "kind": kind}));
        let object = |uid: &&str| {
            let owners = (*uid == "owned").then(|| json!([{"uid": "app"}]));
            Snapshot::from(json!({"metadata": {"uid": uid, "ownerReferences": owners}}))
        };
        let objects: Vec<Snapshot> = uids.iter().map(object).collect();
        let is_scenarios = |object: &Snapshot| object.uid() == "ours";
        let found = are_records(&kind, &workload, objects.iter(), is_scenarios);
        assert_eq!(found, expected);
    }
}
