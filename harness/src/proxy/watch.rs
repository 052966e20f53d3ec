//! Relays watches, and delays or ends them. One watch carries every namespace, so a fault hits
//! the whole stream and keeps its order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep_until, timeout};

use super::forward::Body;
use super::gate::Ticket;
use super::target::Target;
use super::{Session, Shared, reply};
use crate::cluster::wire::Framing;
use crate::history::Actor;

/// The annotation of the bookmark after a streamed list.
const END_OF_LIST: &[u8] = b"k8s.io/initial-events-end";

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum WatchTarget {
    All,
    Resource(String),
}

impl WatchTarget {
    pub(super) fn covers(&self, resource: &str) -> bool {
        matches!(self, Self::All) || matches!(self, Self::Resource(own) if own == resource)
    }
}

#[derive(Debug, Clone, Copy)]
pub enum Impairment {
    Lag(Duration),
    Frozen,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    /// The client resumes where it was.
    Dropped,
    /// With 410 Gone: the client has to list again, and never sees what it missed.
    Expired,
}

#[derive(Default)]
struct Faults {
    impairments: Vec<(WatchTarget, Impairment)>,
    /// Only ever added to; each watch obeys those that are added while it is open.
    endings: Vec<(WatchTarget, Ending)>,
}

#[derive(Default)]
pub struct Watches(watch::Sender<Faults>);

impl Watches {
    pub fn impair(&self, target: WatchTarget, impairment: Impairment) {
        self.0
            .send_modify(|faults| faults.impairments.push((target, impairment)));
    }

    pub fn heal(&self) {
        self.0.send_modify(|faults| faults.impairments.clear());
    }

    /// Ends a session's watches, and the impairments of just this `target`. Clients back off before
    /// they watch again, so this waits up to `patience` for that. Says whether there was a watch to end.
    pub async fn end(
        &self,
        session: &Session,
        target: WatchTarget,
        ending: Ending,
        patience: Duration,
    ) -> bool {
        let mut before = session.open_watches();
        before.retain(|resource, count| target.covers(resource) && *count > 0);
        // Counted as closed at once, so that only new watches satisfy the wait below.
        for (resource, count) in &before {
            session
                .expired
                .lock()
                .extend((ending == Ending::Expired).then(|| resource.clone()));
            (0..*count).for_each(|_| session.note_watch(resource, false));
        }
        self.0.send_modify(|faults| {
            faults
                .impairments
                .retain(|(impaired, _)| *impaired != target);
            faults.endings.push((target, ending));
        });
        let is_back = session.until_watches(|open| {
            before
                .iter()
                .all(|(resource, count)| open.get(resource) >= Some(count))
        });
        let _ = timeout(patience, is_back).await;
        !before.is_empty()
    }
}

pub fn relay(
    shared: Arc<Shared>,
    session: Arc<Session>,
    target: Target,
    framing: Framing,
    upstream: kube::client::Body,
) -> Body {
    let (client, mut receiver) = mpsc::channel(64);
    let faults = shared.watches.0.subscribe();
    let obeyed = faults.borrow().endings.len();
    let (resource, is_listing) = (target.resource, target.fills_cache);
    session.note_watch(&resource, true);
    if !is_listing {
        session.note_filled(&resource);
    }
    let relay = Relay {
        shared,
        session,
        resource,
        framing,
        is_listing,
        faults,
        obeyed,
        client,
        waiting: VecDeque::new(),
    };
    tokio::spawn(relay.run(upstream));
    let frames = futures::stream::poll_fn(move |cx| {
        receiver
            .poll_recv(cx)
            .map(|chunk| chunk.map(|c| Ok(Frame::data(c))))
    });
    StreamBody::new(frames).boxed_unsync()
}

struct Relay {
    shared: Arc<Shared>,
    session: Arc<Session>,
    resource: String,
    framing: Framing,
    /// The list that it began with has not ended.
    is_listing: bool,
    faults: watch::Receiver<Faults>,
    obeyed: usize,
    client: mpsc::Sender<Bytes>,
    waiting: VecDeque<(Instant, Bytes, Option<Ticket>)>,
}

impl Relay {
    async fn run(mut self, mut upstream: kube::client::Body) {
        let (mut partial, mut is_open) = (BytesMut::new(), true);
        while is_open || !self.waiting.is_empty() {
            let (impairment, ending) = self.faults_now();
            if let Some(ending) = ending {
                if ending == Ending::Expired {
                    let _ = self.client.send(reply::expiry(self.framing)).await;
                }
                return;
            }
            let due = self
                .waiting
                .front()
                .and_then(|(arrived, ..)| match impairment {
                    None => Some(*arrived),
                    Some(Impairment::Lag(lag)) => Some(*arrived + lag),
                    Some(Impairment::Frozen) => None,
                });
            tokio::select! {
                biased;
                _ = self.faults.changed() => {}
                () = self.client.closed() => break,
                () = self.session.ended.cancelled() => break,
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                    if let Some((_, event, _ticket)) = self.waiting.pop_front() {
                        let _ = self.client.send(event).await;
                    }
                }
                frame = upstream.frame(), if is_open => match frame {
                    Some(Ok(frame)) => {
                        partial.extend_from_slice(&frame.into_data().unwrap_or_default());
                        self.take_events(&mut partial, impairment.is_some()).await;
                    }
                    _ => is_open = false,
                },
            }
        }
        self.session.note_watch(&self.resource, false);
    }

    fn faults_now(&mut self) -> (Option<Impairment>, Option<Ending>) {
        let faults = self.faults.borrow_and_update();
        if self.session.actor != Actor::Controller {
            return (None, None);
        }
        let impairment = faults
            .impairments
            .iter()
            .rfind(|(target, _)| target.covers(&self.resource));
        let ending = faults.endings[self.obeyed..]
            .iter()
            .find(|(target, _)| target.covers(&self.resource));
        (impairment.map(|(_, how)| *how), ending.map(|(_, how)| *how))
    }

    /// Passes on whole events only, so that a fault can begin between any two.
    async fn take_events(&mut self, partial: &mut BytesMut, is_impaired: bool) {
        while let Some(event) = self.framing.next_event(partial) {
            if self.is_listing && memchr::memmem::find(&event, END_OF_LIST).is_some() {
                self.is_listing = false;
                self.session.note_filled(&self.resource);
            }
            if is_impaired || !self.waiting.is_empty() {
                let ticket = self.ticket_for(&event);
                self.waiting.push_back((Instant::now(), event, ticket));
            } else {
                let _ = self.client.send(event).await;
            }
        }
    }

    fn ticket_for(&self, event: &[u8]) -> Option<Ticket> {
        let gate = self.shared.gate(&self.framing.lane_of(event)?)?;
        Some(gate.event_ticket(&self.resource))
    }
}
