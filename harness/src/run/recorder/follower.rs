//! The watch on one kind, resumed for as long as that leaves no gap.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use bytes::BytesMut;
use http_body_util::BodyExt;
use kube::client::Body;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::event::WatchEvent;
use super::{PATIENCE, RecorderError, SELECTED, Stream};
use crate::cluster::Api;
use crate::history::{Change, Event, Redactor, mask_secrets};
use crate::proxy::Sink;
use crate::spec::LANE_LABEL;

pub(super) struct Follower {
    pub api: Api,
    pub stream: Arc<Stream>,
    pub lanes: Arc<Mutex<HashMap<String, Sink>>>,
    pub redactor: Arc<Mutex<Redactor>>,
}

enum Interruption {
    /// Such as a cache that is still filling.
    Passing(String),
    Expired(String),
}

impl Follower {
    pub async fn run(self) -> RecorderError {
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
        let start = match &self.stream.selection {
            Some(selection) => format!("{selection}&"),
            None => format!("{}?", self.stream.resource.everywhere()),
        };
        let path = format!("{start}watch=true&allowWatchBookmarks=true&resourceVersion={from}");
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
            while let Some(end) = memchr::memchr(b'\n', &buffer) {
                let event = WatchEvent::read(&buffer.split_to(end + 1));
                self.deliver(event.map_err(|error| passing(&error))?)?;
            }
        }
        Ok(())
    }

    fn deliver(&self, event: WatchEvent) -> Result<(), Interruption> {
        if event.kind == "ERROR" {
            return Err(interruption(
                event.object["code"].as_u64().unwrap_or(0),
                event.object["message"].to_string(),
            ));
        }
        self.hand_over(event);
        Ok(())
    }

    pub fn hand_over(
        &self,
        WatchEvent {
            kind,
            mut object,
            managers,
        }: WatchEvent,
    ) {
        if self.stream.kind.kind == "Secret" {
            self.redactor.lock().learn_secrets(&object);
            mask_secrets(&mut object);
        }
        let change = Change {
            kind: self.stream.kind.kind.clone(),
            deleted: kind == "DELETED",
            object: object.into(),
            managers,
        };
        let (object, version) = (change.object.tree(), change.object.version().unwrap_or(0));
        let metadata = &object["metadata"];
        let lane = metadata["namespace"]
            .as_str()
            .or(metadata["labels"][LANE_LABEL].as_str());
        // A real cluster puts this into every namespace.
        let lane = lane.filter(|_| metadata["name"] != "kube-root-ca.crt");
        let lane = match self.stream.selection {
            Some(_) => Some(SELECTED).filter(|_| kind != "BOOKMARK"),
            None => lane,
        };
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
    }
}

fn interruption(code: u64, problem: String) -> Interruption {
    if code == 410 {
        Interruption::Expired(problem)
    } else {
        Interruption::Passing(problem)
    }
}
