//! Watches every recorded kind once, across the cluster, and hands each change to its lane.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Api, ApiError, Resource, ResourceError};
use crate::history::{Change, Event, Redactor, mask_secrets, version_of};
use crate::proxy::Sink;
use crate::spec::{Kind, LANE_LABEL, items};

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
    _tasks: Vec<AbortOnDropHandle<()>>,
}

struct Stream {
    kind: Kind,
    resource: Resource,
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
        let (lanes, mut streams, mut tasks) = (Arc::default(), BTreeMap::new(), Vec::new());
        for (kind, resource, through) in present_versions(api, kinds).await? {
            let delivered = Delivered {
                through,
                ..Delivered::default()
            };
            let stream = Arc::new(Stream {
                kind: kind.clone(),
                resource,
                delivered: watch::Sender::new(delivered),
            });
            let follower = Follower {
                api: api.clone(),
                stream: Arc::clone(&stream),
                lanes: Arc::clone(&lanes),
                redactor: Arc::clone(redactor),
            };
            let failures = failures.clone();
            tasks.push(AbortOnDropHandle::new(tokio::spawn(async move {
                drop(failures.send(follower.run().await));
            })));
            streams.insert(kind, stream);
        }
        Ok(Self {
            api: api.clone(),
            streams,
            lanes,
            _tasks: tasks,
        })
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
        let list = self
            .api
            .get(&format!("{}{selector}", resource.within(lane)))
            .await?;
        let listed: BTreeSet<&str> = items(&list["items"])
            .filter_map(|item| item["metadata"]["uid"].as_str())
            .collect();
        let (newest, taken_at) = (
            items(&list["items"]).filter_map(version_of).max(),
            version_of(&list),
        );
        self.until(kind, |delivered| {
            let mut held = delivered.objects.get(lane).into_iter().flatten();
            Some(delivered.through) >= newest
                && held.all(|(uid, rv)| listed.contains(uid.as_str()) || Some(*rv) > taken_at)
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

struct Follower {
    api: Api,
    stream: Arc<Stream>,
    lanes: Arc<Mutex<HashMap<String, Sink>>>,
    redactor: Arc<Mutex<Redactor>>,
}

enum Interruption {
    /// Such as a cache that is still filling.
    Passing(String),
    Expired(String),
}

impl Follower {
    async fn run(self) -> RecorderError {
        let mut last_worked = Instant::now();
        let problem = loop {
            let before = self.stream.delivered.borrow().through;
            let outcome = self.follow(before).await;
            if outcome.is_ok() || self.stream.delivered.borrow().through > before {
                last_worked = Instant::now();
            }
            match outcome {
                Ok(()) => {}
                Err(Interruption::Passing(_)) if last_worked.elapsed() < PATIENCE => {
                    sleep(Duration::from_millis(50)).await;
                }
                Err(Interruption::Passing(problem) | Interruption::Expired(problem)) => {
                    break problem;
                }
            }
        };
        RecorderError::Gap {
            kind: self.stream.kind.to_string(),
            problem,
        }
    }

    async fn follow(&self, from: u64) -> Result<(), Interruption> {
        let passing = |error: &dyn std::fmt::Display| Interruption::Passing(error.to_string());
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&resourceVersion={from}",
            self.stream.resource.everywhere()
        );
        let request = http::Request::get(path)
            .body(Body::empty())
            .map_err(|error| passing(&error))?;
        let (head, mut body) = self
            .api
            .send(request)
            .await
            .map_err(|error| passing(&error))?
            .into_parts();
        if !head.status.is_success() {
            return Err(interruption(
                head.status.as_u16().into(),
                head.status.to_string(),
            ));
        }
        let mut buffer = BytesMut::new();
        while let Some(frame) = body.frame().await {
            buffer.extend_from_slice(
                &frame
                    .map_err(|error| passing(&error))?
                    .into_data()
                    .unwrap_or_default(),
            );
            while let Some(end) = buffer.iter().position(|byte| *byte == b'\n') {
                self.deliver(
                    serde_json::from_slice(&buffer.split_to(end + 1))
                        .map_err(|error| passing(&error))?,
                )?;
            }
        }
        Ok(())
    }

    fn deliver(&self, mut event: Value) -> Result<(), Interruption> {
        let mut object = event["object"].take();
        if event["type"] == "ERROR" {
            return Err(interruption(
                object["code"].as_u64().unwrap_or(0),
                object["message"].to_string(),
            ));
        }
        if let Some(metadata) = object["metadata"].as_object_mut() {
            metadata.shift_remove("managedFields");
        }
        if self.stream.kind.kind == "Secret" {
            self.redactor.lock().learn_secrets(&object);
            mask_secrets(&mut object);
        }
        let change = Change {
            kind: self.stream.kind.kind.clone(),
            deleted: event["type"] == "DELETED",
            object: object.into(),
        };
        let (metadata, version) = (
            &change.object["metadata"],
            version_of(&change.object).unwrap_or(0),
        );
        let lane = metadata["namespace"]
            .as_str()
            .or(metadata["labels"][LANE_LABEL].as_str());
        // A real cluster puts this into every namespace.
        let lane = lane.filter(|_| metadata["name"] != "kube-root-ca.crt");
        let sink = lane.and_then(|lane| self.lanes.lock().get(lane).cloned());
        self.stream.delivered.send_modify(|delivered| {
            delivered.through = version;
            if let Some((lane, sink)) = lane.zip(sink) {
                let objects = delivered.objects.entry(lane.to_owned()).or_default();
                if change.deleted {
                    objects.remove(change.uid())
                } else {
                    objects.insert(change.uid().to_owned(), version)
                };
                sink(Event::Change(change.clone()));
            }
        });
        Ok(())
    }
}

fn interruption(code: u64, problem: String) -> Interruption {
    if code == 410 {
        Interruption::Expired(problem)
    } else {
        Interruption::Passing(problem)
    }
}
