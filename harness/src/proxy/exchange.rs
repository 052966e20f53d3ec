//! One request with one reply: applies the lane's faults to it, and reports it.

use std::sync::Arc;

use bytes::Bytes;
use http::header::{ACCEPT, HeaderValue};
use http::request::Parts;
use http::{Method, Response};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::fault::{Decision, FaultEffect};
use super::gate::{Gate, Ticket};
use super::reply::refusal;
use super::target::Target;
use super::{Session, Shared};
use crate::cluster::wire::gist;
use crate::history::{Actor, Event, Request};
use crate::spec::{Moment, Verb};
use crate::tenant::Tenant;

const GONE: &str = "the controller has crashed";

pub struct Exchange {
    pub shared: Arc<Shared>,
    pub session: Arc<Session>,
    pub target: Target,
    pub head: Parts,
    pub body: Bytes,
}

impl Exchange {
    pub async fn run(self) -> Response<Bytes> {
        let gate = self.shared.gate(self.target.lane());
        let request = self.request();
        let is_exempt = request.is_chatter()
            || self.target.is_dry_run
            || self.session.actor != Actor::Controller;
        if let Some(gate) = gate.as_ref().filter(|_| !is_exempt) {
            return self.through(gate).await;
        }
        if self.session.actor == Actor::Child
            && !self.target.is_dry_run
            && !request.is_chatter()
            && let Some(gate) = &gate
            && let Some((step, code)) = gate.refusal_for_child(&self.target)
        {
            return self.refuse(gate, step, code);
        }
        let _ticket = gate
            .as_ref()
            .filter(|_| !request.is_chatter())
            .map(|gate| gate.request_ticket());
        let response = self.send(self.head.clone()).await;
        if self.target.resource == "leases"
            && matches!(self.target.verb, Verb::Create | Verb::Update | Verb::Patch)
        {
            self.note_lease(&response);
        }
        if let Some(gate) = gate.filter(|_| !self.target.is_dry_run) {
            gate.report(Event::Request(self.answered(&response)));
        }
        response
    }

    async fn through(&self, gate: &Gate) -> Response<Bytes> {
        let mut ticket = gate.request_ticket();
        let mut turn = if gate.awaits_crash() {
            Some(gate.turn.lock().await)
        } else {
            None
        };
        // What a dead controller asks for is not part of the history.
        if gate.has_crashed() {
            return refusal(503, GONE);
        }
        let decision = match self.decide(gate).await {
            Ok(decision) => decision,
            Err(response) => return self.reported(gate, *response, None),
        };

        match decision {
            Decision::Hit {
                step,
                effect: FaultEffect::Refuse(code),
                ..
            } => return self.refuse(gate, step, code),
            Decision::Hit {
                step,
                effect: FaultEffect::Crash(Moment::Before),
                ..
            } => {
                gate.crash(step, format!("before `{}`", self.request()));
                return refusal(503, GONE);
            }
            Decision::Hit {
                step,
                effect: FaultEffect::Hold(Moment::Before),
                ref healed,
            } => {
                drop(turn);
                self.hold(gate, step, format!("`{}`", self.request()), ticket, healed)
                    .await;
                ticket = gate.request_ticket();
                turn = Some(gate.turn.lock().await);
                if gate.has_crashed() || self.session.ended.is_cancelled() {
                    return refusal(503, GONE);
                }
            }
            _ => {}
        }
        let response = self.send(self.head.clone()).await;
        let response = self.afterwards(gate, &decision, response).await;
        drop(turn);
        if let Decision::Hit {
            step,
            effect: FaultEffect::Hold(Moment::After),
            ref healed,
        } = decision
            && response.status().is_success()
        {
            self.hold(
                gate,
                step,
                format!("the reply to `{}`", self.request()),
                ticket,
                healed,
            )
            .await;
        }
        response
    }

    fn refuse(&self, gate: &Gate, step: usize, code: u16) -> Response<Bytes> {
        gate.fire(step);
        let message = format!("rollcheck refused this request, as step {} asks", step + 1);
        self.reported(gate, refusal(code, &message), Some(step))
    }

    /// What is held is no longer in flight, so the lane can go quiet around it.
    async fn hold(
        &self,
        gate: &Gate,
        step: usize,
        what: String,
        ticket: Ticket,
        healed: &CancellationToken,
    ) {
        gate.fire(step);
        gate.report(Event::Held(what));
        drop(ticket);
        self.session
            .ended
            .run_until_cancelled(healed.cancelled())
            .await;
    }

    async fn afterwards(
        &self,
        gate: &Gate,
        decision: &Decision,
        response: Response<Bytes>,
    ) -> Response<Bytes> {
        match *decision {
            _ if !response.status().is_success() => gate.undo(decision),
            Decision::Hit {
                step,
                effect: FaultEffect::Crash(Moment::After),
                ..
            } => {
                let response = self.reported(gate, response, None);
                gate.crash(step, format!("after `{}`", self.answered(&response)));
                return response;
            }
            Decision::Hit {
                step,
                effect: FaultEffect::LoseReply(delay),
                ..
            } => {
                gate.fire(step);
                self.reported(gate, response, Some(step));
                tokio::time::sleep(delay).await;
                return refusal(
                    504,
                    "the request timed out; it may still have been carried out",
                );
            }
            _ => {}
        }
        self.reported(gate, response, None)
    }

    /// The error is the reply to give, for a write that would fail whatever the faults made of it.
    async fn decide(&self, gate: &Gate) -> Result<Decision, Box<Response<Bytes>>> {
        let body = if gate.needs_body(&self.target) {
            // Boxed, or every request would carry room for what few of them do.
            Some(Box::pin(self.preview()).await?)
        } else {
            None
        };
        Ok(gate
            .decide(&self.target, body.as_ref())
            .unwrap_or_else(|problem| {
                gate.report(Event::Aborted(format!(
                    "a fault could not judge `{}`: {problem}",
                    self.request()
                )));
                Decision::Pass {
                    skipped: Vec::new(),
                }
            }))
    }

    /// The object after and before the write. A dry run has the API server decode the body, so
    /// this works for protobuf and for every type of patch.
    async fn preview(&self) -> Result<(Value, Value), Box<Response<Bytes>>> {
        let path = self.head.uri.path();
        let old = match path.rfind('/') {
            _ if self.target.name.is_empty() => Value::Null,
            Some(end) if self.target.resource.contains('/') => self.current(&path[..end]).await,
            _ => self.current(path).await,
        };
        // A deletion's options are in its body, where a dry run in the query would be ignored.
        if self.head.method == Method::DELETE || !self.target.verb.is_write() {
            return Ok((Value::Null, old));
        }
        let mut head = self.head.clone();
        head.headers
            .insert(ACCEPT, HeaderValue::from_static("application/json"));
        let query = head
            .uri
            .query()
            .map_or_else(String::new, |query| format!("{query}&"));
        head.uri = format!("{path}?{query}dryRun=All")
            .parse()
            .map_err(|_| refusal(500, "bad path"))?;
        let response = self.send(head).await;
        if !response.status().is_success() {
            return Err(response.into());
        }
        Ok((
            serde_json::from_slice(response.body()).unwrap_or_default(),
            old,
        ))
    }

    async fn current(&self, path: &str) -> Value {
        self.shared.api.get(path).await.unwrap_or_default()
    }

    async fn send(&self, head: Parts) -> Response<Bytes> {
        let Some(_pass) = self.session.pass().await else {
            return refusal(503, GONE);
        };
        let request = http::Request::from_parts(head, self.body.clone().into());
        let (head, body) = match self.shared.send(&self.session, request).await {
            Ok(response) => response.into_parts(),
            Err(error) => return refusal(503, &error.to_string()),
        };
        match body.collect_bytes().await {
            Ok(body) => Response::from_parts(head, body),
            Err(error) => refusal(503, &error.to_string()),
        }
    }

    fn request(&self) -> Request {
        let Target {
            verb,
            resource,
            name,
            ..
        } = self.target.clone();
        Request {
            manager: verb.is_write().then(|| self.manager()).flatten(),
            ..Request::new(self.session.actor, verb, resource, name)
        }
    }

    /// As the API server takes it: from the query, or else from the client's name for itself.
    fn manager(&self) -> Option<String> {
        let mut query =
            form_urlencoded::parse(self.head.uri.query().unwrap_or_default().as_bytes());
        if let Some((_, name)) = query.find(|(key, _)| key == "fieldManager") {
            return Some(name.into_owned());
        }
        let agent = self
            .head
            .headers
            .get(http::header::USER_AGENT)?
            .to_str()
            .ok()?;
        agent.split('/').next().map(str::to_owned)
    }

    fn answered(&self, response: &Response<Bytes>) -> Request {
        let (request, is_success) = (self.request(), response.status().is_success());
        let is_worth_reading =
            !is_success || (self.target.verb.is_write() && self.target.resource != "events");
        let reply = is_worth_reading.then(|| gist(response.body()));
        request.answered(response.status().as_u16(), &reply.unwrap_or_default())
    }

    fn reported(
        &self,
        gate: &Gate,
        response: Response<Bytes>,
        fault: Option<usize>,
    ) -> Response<Bytes> {
        gate.report(Event::Request(Request {
            fault,
            ..self.answered(&response)
        }));
        response
    }

    fn note_lease(&self, response: &Response<Bytes>) {
        let (request, namespace) = (self.answered(response), &self.target.namespace);
        let is_ours = |tenant: &Arc<Tenant>| tenant.owns(namespace, "leases", &request.name);
        // One that was there before the run is not ours to delete.
        let may_delete =
            request.verb == Verb::Create || self.shared.confinement.as_ref().is_none_or(is_ours);
        if request.succeeded() && !self.target.is_dry_run && may_delete {
            self.session.note_lease(format!(
                "/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases/{}",
                request.name
            ));
        }
    }
}
