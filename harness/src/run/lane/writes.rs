//! Sends and records a lane's own writes: those of its steps, and the work of its nodes.

use std::sync::Arc;

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Lane, Stop};
use crate::cluster::{ApiError, PatchKind};
use crate::history::{Actor, Event, Request};
use crate::nodes::NodeWrite;
use crate::nodes::real::{ATTACH, tell_to_exit};
use crate::run::command::Invocation;
use crate::spec::{Intent, Kind, Step, Verb};

/// A write that is ready to send.
pub struct Outgoing {
    pub request: Request,
    pub path: String,
    pub format: PatchKind,
    pub body: Arc<Value>,
}

pub enum Prepared {
    Write(Kind, Box<Outgoing>),
    Run(Invocation),
}

impl Lane<'_> {
    /// Sends a step's writes in turn, up to one that is denied, and waits for their events.
    pub(super) async fn submit(
        &mut self,
        writes: Vec<Prepared>,
        intent: Option<Intent>,
    ) -> Result<(), Stop> {
        let (expected, may_deny) = self
            .scenario
            .steps
            .get(self.step)
            .and_then(Step::denial)
            .unwrap_or_default();
        let must_deny = expected.is_some();
        let (began, mut sent, mut denied) = (Instant::now(), Vec::new(), None);
        let has_commands = writes.iter().any(|write| matches!(write, Prepared::Run(_)));
        // A command may be waiting for the controller, so a halt does not wait for it.
        let _writing = if has_commands {
            None
        } else {
            Some(Arc::clone(&self.writing).lock_owned().await)
        };
        for write in writes {
            let (kind, request) = match write {
                Prepared::Write(kind, write) => (kind, self.send(*write).await?),
                Prepared::Run(invocation) => (
                    self.rollout.kind_in_cluster(),
                    self.run_command(&invocation).await?,
                ),
            };
            match request.code {
                200..300 => sent.push((kind, request)),
                400 | 403 | 422 if is_denial(&request) => {
                    denied = Some(request.message.unwrap_or_default());
                    break;
                }
                code => {
                    return Err(Stop::Failed(format!(
                        "`{request}` failed with {code}: {}",
                        request.message.clone().unwrap_or_default()
                    )));
                }
            }
        }
        // Nothing was drained meanwhile, so all this sorts before the changes that it caused.
        if let Some(intent) = intent.filter(|_| denied.is_none()) {
            self.journal
                .record_at(began, Event::Intent(intent.into()))?;
        }
        let is_as_expected = if denied.is_some() {
            must_deny || may_deny
        } else {
            !must_deny
        };
        if has_commands {
            self.journal.drain_own_first()?;
        }
        self.record_writes(sent).await?;
        if has_commands {
            self.catch_up(&self.kinds.clone()).await?;
            self.poll_status(true).await?;
        }
        self.journal.record(Event::Answered { denied })?;
        if is_as_expected {
            Ok(())
        } else {
            Err(Stop::Recorded)
        }
    }

    pub(super) async fn record_writes(&mut self, sent: Vec<(Kind, Request)>) -> Result<(), Stop> {
        for (_, request) in &sent {
            self.journal.record(Event::Request(request.clone()))?;
        }
        for (kind, request) in sent {
            match request.version.filter(|_| !request.is_deletion()) {
                Some(version) => self.stage.recorder.pass(&kind, version).await?,
                None => self.stage.recorder.catch_up(&self.name, &kind).await?,
            }
        }
        Ok(self.journal.drain()?)
    }

    pub(super) async fn run_nodes(&mut self, writes: Vec<NodeWrite>) -> Result<(), Stop> {
        let sends = writes
            .iter()
            .map(|write| self.send(self.node_write(Actor::Nodes, write)));
        let mut must_retry = false;
        for (write, request) in writes.iter().zip(join_all(sends).await) {
            let request = request?;
            // After a conflict, the change that won is on its way and will wake the nodes again.
            if !request.succeeded() && !matches!(request.code, 404 | 409) {
                self.journal.nodes.retry(write);
                must_retry = true;
            }
            self.journal.record(Event::Request(request))?;
        }
        if must_retry {
            // A controller's own webhook can refuse these while it is down.
            sleep(self.stage.pace.window()).await;
        }
        Ok(())
    }

    pub(super) fn node_write(&self, actor: Actor, write: &NodeWrite) -> Outgoing {
        Outgoing {
            request: Request::new(
                actor,
                write.verb,
                write.resource.to_owned(),
                write.name.clone(),
            ),
            path: write.path(&self.name),
            format: if write.resource == "pods/status" {
                PatchKind::Strategic
            } else {
                PatchKind::Merge
            },
            body: Arc::clone(&write.body),
        }
    }

    /// Any answer of the API server is `Ok`.
    pub(super) async fn send(
        &self,
        Outgoing {
            request,
            path,
            format,
            body,
        }: Outgoing,
    ) -> Result<Request, ApiError> {
        let api = &self.stage.tenant.api.terse();
        let is_attach = request.resource == ATTACH;
        let call = async {
            match request.verb {
                _ if is_attach => {
                    let container = body["container"].as_str().unwrap_or_default();
                    tell_to_exit(api, &path, container)
                        .await
                        .map(|()| Value::Null)
                }
                Verb::Create => api.create(&path, &body).await,
                Verb::Update => api.replace(&path, &body).await,
                Verb::Delete => api.delete(&path, &body).await,
                _ => api.patch(&path, format, &body).await,
            }
        };
        // An attach takes a kubelet's time, which says nothing of the control plane's.
        let answer = if is_attach {
            call.await
        } else {
            self.stage.pace.timed(call).await
        };
        match answer {
            Ok(reply) => Ok(request.answered(200, &reply)),
            Err(ApiError::Status { code, message, .. }) => {
                Ok(request.answered(code, &json!({"message": message})))
            }
            Err(error) => Err(error),
        }
    }
}

/// A request that the API server could not even read is our mistake or the scenario's.
fn is_denial(request: &Request) -> bool {
    let message = request.message.as_deref().unwrap_or_default();
    message.contains("denied the request")
        || (request.code != 400 && !message.contains("strict decoding error"))
}
