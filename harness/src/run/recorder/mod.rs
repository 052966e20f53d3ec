//! Watches every recorded kind once, across the cluster, and hands each change to its lane.

mod event;
mod follower;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{mpsc, watch};
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use self::event::WatchEvent;
use self::follower::Follower;
use crate::cluster::{Api, ApiError, Resource, ResourceError};
use crate::history::{Redactor, version_of};
use crate::proxy::Sink;
use crate::spec::{Kind, LANE_LABEL, items};

/// The one lane of a recorder that follows chosen objects.
pub const SELECTED: &str = "";
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum RecorderError {
    #[error(transparent)]
    Resource(#[from] ResourceError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the watch on {kind} could not resume, which leaves a gap in the history: {problem}")]
    Gap { kind: String, problem: String },
    #[error(
        "this cluster does not count the versions of {0} and of {1} together, as one etcd would, so \
         their changes can't be put in order; use --cluster kind"
    )]
    Unordered(Kind, Kind),
    #[error("the watch on {0} did not catch up within {secs} s; the control plane has stalled", secs = PATIENCE.as_secs())]
    Behind(String),
}

pub struct Recorder {
    api: Api,
    streams: BTreeMap<Kind, Arc<Stream>>,
    lanes: Arc<Mutex<HashMap<String, Sink>>>,
    tasks: Vec<AbortOnDropHandle<()>>,
}

struct Stream {
    kind: Kind,
    resource: Resource,
    /// The path and query of the only objects to follow, which all belong to [`SELECTED`].
    selection: Option<String>,
    delivered: watch::Sender<Delivered>,
}

#[derive(Default)]
struct Delivered {
    /// Every change up to this version has gone to its lane.
    through: u64,
    /// For each lane, the objects that exist and their versions, by UID.
    objects: HashMap<String, HashMap<String, u64>>,
}

impl Recorder {
    /// A watch that is lost for good is reported on `failures`.
    pub async fn start(
        api: &Api,
        kinds: BTreeSet<Kind>,
        redactor: &Arc<Mutex<Redactor>>,
        failures: &mpsc::UnboundedSender<RecorderError>,
    ) -> Result<Self, RecorderError> {
        let mut recorder = Self::idle(api);
        for (kind, resource, through) in present_versions(api, kinds).await? {
            let follower = recorder.follower(kind, resource, None, redactor);
            recorder.set_going(follower, through, failures);
        }
        Ok(recorder)
    }

    /// Follows only the objects of each kind that a namespace and a query select, starting with those
    /// that are there. Also returns the version up to which the changes are just that first picture.
    pub async fn of_selection(
        api: &Api,
        (namespace, queries): (&str, Vec<(Kind, String)>),
        sink: Sink,
        failures: &mpsc::UnboundedSender<RecorderError>,
    ) -> Result<(Self, u64), RecorderError> {
        let (mut recorder, mut last): (_, Option<(Kind, u64)>) = (Self::idle(api), None);
        recorder.open_lane(SELECTED, sink);
        // Going once round, a version can fall only where there are two counters.
        for (kind, query) in queries.iter().chain(queries.first()) {
            let resource = Resource::discover(api, kind).await?;
            let selection = format!("{}?{query}", resource.within(namespace));
            let found = api.get(&selection).await?;
            let through = version_of(&found).unwrap_or(0);
            if let Some((other, _)) = last.as_ref().filter(|(_, version)| *version > through) {
                return Err(RecorderError::Unordered(other.clone(), kind.clone()));
            } else if recorder.streams.contains_key(kind) {
                break;
            }
            last = Some((kind.clone(), through));
            let follower =
                recorder.follower(kind.clone(), resource, Some(selection), &Arc::default());
            items(&found["items"])
                .for_each(|item| follower.hand_over(WatchEvent::listed(item.clone())));
            recorder.set_going(follower, through, failures);
        }
        Ok((recorder, last.map_or(0, |(_, version)| version)))
    }

    fn idle(api: &Api) -> Self {
        Self {
            api: api.clone(),
            streams: BTreeMap::new(),
            lanes: Arc::default(),
            tasks: Vec::new(),
        }
    }

    fn follower(
        &self,
        kind: Kind,
        resource: Resource,
        selection: Option<String>,
        redactor: &Arc<Mutex<Redactor>>,
    ) -> Follower {
        let delivered = watch::Sender::default();
        Follower {
            api: self.api.clone(),
            stream: Arc::new(Stream {
                kind,
                resource,
                selection,
                delivered,
            }),
            lanes: Arc::clone(&self.lanes),
            redactor: Arc::clone(redactor),
        }
    }

    fn set_going(
        &mut self,
        follower: Follower,
        through: u64,
        failures: &mpsc::UnboundedSender<RecorderError>,
    ) {
        let (stream, failures) = (Arc::clone(&follower.stream), failures.clone());
        stream
            .delivered
            .send_modify(|delivered| delivered.through = through);
        self.streams.insert(stream.kind.clone(), stream);
        self.tasks
            .push(AbortOnDropHandle::new(tokio::spawn(async move {
                drop(failures.send(follower.run().await));
            })));
    }

    /// Panics for a kind that the plan did not name.
    pub fn resource(&self, kind: &Kind) -> &Resource {
        &self.streams[kind].resource
    }

    pub fn open_lane(&self, lane: &str, sink: Sink) {
        self.lanes.lock().insert(lane.to_owned(), sink);
    }

    pub fn close_lane(&self, lane: &str) {
        self.lanes.lock().remove(lane);
        for stream in self.streams.values() {
            stream
                .delivered
                .send_modify(|delivered| drop(delivered.objects.remove(lane)));
        }
    }

    /// Whether the API server gives one of the selected objects, or says that there is none.
    pub async fn is_answered(&self) -> bool {
        let mut selections = self.streams.values().filter_map(|s| s.selection.as_ref());
        match selections.next() {
            Some(selection) => self.api.get(&format!("{selection}&limit=1")).await.is_ok(),
            None => true,
        }
    }

    pub fn has_passed(&self, kind: &Kind, version: u64) -> bool {
        self.streams[kind].delivered.borrow().through >= version
    }

    /// Waits for the event of a write that replied with `version`.
    pub async fn pass(&self, kind: &Kind, version: u64) -> Result<(), RecorderError> {
        self.until(kind, |delivered| delivered.through >= version)
            .await
    }

    /// Waits until the lane has been handed every change to `kind` so far.
    ///
    /// The list's own version is of no use here: an idle watch would not deliver it for a minute.
    pub async fn catch_up(&self, lane: &str, kind: &Kind) -> Result<(), RecorderError> {
        let resource = self.resource(kind);
        let selector = if resource.namespaced {
            String::new()
        } else {
            format!("?labelSelector={LANE_LABEL}%3D{lane}")
        };
        let selection = self.streams[kind].selection.clone();
        let path = selection.unwrap_or_else(|| format!("{}{selector}", resource.within(lane)));
        let list = self.api.list(&path).await?;
        let newest = list.objects.values().copied().max().flatten();
        self.until(kind, |delivered| {
            let mut held = delivered.objects.get(lane).into_iter().flatten();
            Some(delivered.through) >= newest
                && held.all(|(uid, rv)| list.objects.contains_key(uid) || Some(*rv) > list.version)
        })
        .await
    }

    async fn until(
        &self,
        kind: &Kind,
        test: impl FnMut(&Delivered) -> bool,
    ) -> Result<(), RecorderError> {
        let mut delivered = self.streams[kind].delivered.subscribe();
        let waited = timeout(PATIENCE, delivered.wait_for(test)).await;
        waited
            .map(drop)
            .map_err(|_| RecorderError::Behind(kind.to_string()))
    }
}

/// A watch with no version waits for the server's cache, or times out.
async fn present_versions(
    api: &Api,
    kinds: BTreeSet<Kind>,
) -> Result<Vec<(Kind, Resource, u64)>, RecorderError> {
    let mut found: Vec<(Kind, Resource, u64)> = Vec::new();
    // Going once round, a version can fall only where there are two counters.
    for kind in kinds.iter().chain(kinds.first()) {
        let resource = Resource::discover(api, kind).await?;
        let list = api
            .get(&format!("{}?limit=1", resource.everywhere()))
            .await?;
        let version = version_of(&list).unwrap_or(0);
        if let Some((last, ..)) = found.last().filter(|(.., last)| *last > version) {
            return Err(RecorderError::Unordered(last.clone(), kind.clone()));
        }
        found.push((kind.clone(), resource, version));
    }
    found.pop();
    Ok(found)
}
