//! Deletes what a lane leaves behind, even while the controller's webhooks are down.
//!
//! The namespace stays, since deleting one costs the API server more than most scenarios do.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::Lane;
use crate::cluster::PatchKind;
use crate::history::{Actor, Entry, Event, Snapshot};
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

    /// Whether all the lane's objects of this kind, if any, are the controller's own records.
    fn holds_records(&self, kind: &Kind) -> bool {
        let (workload, entries) = (&self.rollout.workload_kind, &self.journal.history.entries);
        let mut objects = self.journal.world.objects(&kind.kind);
        objects.all(|object| is_record(object, workload, entries))
    }

    /// Owners come first, or they would make the rest again.
    fn present_kinds(&self) -> Vec<&Kind> {
        let mut kinds: Vec<&Kind> = self.kinds.iter().collect();
        let is_workload = |kind: &Kind| *kind == self.rollout.workload_kind;
        kinds.retain(|kind| {
            let is_present = self.journal.world.objects(&kind.kind).next().is_some();
            is_workload(kind) || (is_present && !self.holds_records(kind))
        });
        kinds.sort_by_key(|kind| (!is_workload(kind), !self.is_owner(kind)));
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
        for kind in self.kinds.iter().filter(|kind| self.is_owner(kind)) {
            if *kind != self.rollout.workload_kind && !self.holds_records(kind) {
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

/// An object of the controller's own API that has no owner, and that the scenario never wrote.
/// Neither a user nor the garbage collector would take it from under a reconcile, so a crash that
/// came of our doing so would be a false alarm.
fn is_record(object: &Snapshot, workload: &Kind, entries: &[Entry]) -> bool {
    let group = |kind: &Kind| Some(kind.api_version.split_once('/')?.0.to_owned());
    let is_scenario_write = |entry: &Entry| {
        matches!(&entry.event, Event::Request(request)
            if request.actor == Actor::Scenario && request.uid.as_deref() == Some(object.uid()))
    };
    let tree = object.tree();
    group(workload).is_some_and(|own| group(&Kind::of(&tree)) == Some(own))
        && items(&tree["metadata"]["ownerReferences"]).next().is_none()
        && !entries.iter().any(is_scenario_write)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::history::Request;
    use crate::spec::Verb;

    #[rstest]
    #[case::a_record("rolls.test/v2", json!(null), Actor::Controller, true)]
    #[case::a_child("rolls.test/v1", json!([{"uid": "b"}]), Actor::Controller, false)]
    #[case::the_scenarios("rolls.test/v1", json!(null), Actor::Scenario, false)]
    #[case::of_another_api("apps/v1", json!(null), Actor::Controller, false)]
    #[case::of_the_core_api("v1", json!(null), Actor::Controller, false)]
    fn only_the_controllers_own_records_are_left_to_it(
        #[case] api_version: &str,
        #[case] owners: Value,
        #[case] author: Actor,
        #[case] expected: bool,
    ) {
        let workload = Kind::of(&json!({"apiVersion": "rolls.test/v1", "kind": "Roll"}));
        let metadata = json!({"name": "app", "uid": "a", "ownerReferences": owners});
        let object = json!({"apiVersion": api_version, "kind": "Note", "metadata": metadata});
        let request = Request::new(author, Verb::Create, "notes".into(), "app".into());
        let event = Event::Request(request.answered(201, &object));
        let entries = [Entry {
            ms: 0,
            rv: 1,
            event,
        }];
        assert_eq!(is_record(&object.into(), &workload, &entries), expected);
    }
}
