//! A lane's own writes: the user's actions, plain objects, and the work of its nodes.

use futures::future::join_all;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::{Lane, Stop};
use crate::cluster::{ApiError, PatchKind};
use crate::history::{Actor, Event, Request};
use crate::nodes::NodeWrite;
use crate::spec::{
    Action, Break, Breakage, Change, Intent, Kind, LANE_LABEL, PatchType, Verb, Write,
};

/// A write that is ready to send.
struct Outgoing {
    request: Request,
    path: String,
    format: PatchKind,
    body: Value,
}

impl Lane<'_> {
    pub(super) async fn act(&mut self, action: Action, change: &Change) -> Result<(), Stop> {
        self.journal.drain()?;
        let intent = self.journal.world.intent().after(action, change);
        let nodes = self.journal.nodes.resize(self.rollout.nodes(&intent)?);
        let mut writes: Vec<_> = nodes
            .iter()
            .map(|write| (Kind::core("Node"), self.node_write(Actor::Scenario, write)))
            .collect();
        for write in self.rollout.writes_for(action).iter() {
            writes.push(self.render(write, &intent, change.foreground == Some(true))?);
        }
        self.intent.lock().clone_from(&intent);
        self.submit(
            writes,
            Some(intent),
            change.denied.is_some(),
            change.may_be_denied,
        )
        .await?;
        self.intent.lock().clone_from(self.journal.world.intent());
        Ok(())
    }

    pub(super) async fn write_object(&mut self, write: &Write) -> Result<(), Stop> {
        self.journal.drain()?;
        let rendered = self.render(write, self.journal.world.intent(), false)?;
        self.submit(
            vec![rendered],
            None,
            write.details().denied.is_some(),
            write.details().may_be_denied,
        )
        .await
    }

    /// Sends a step's writes in turn, up to one that is denied, and waits for their events.
    async fn submit(
        &mut self,
        writes: Vec<(Kind, Outgoing)>,
        intent: Option<Intent>,
        must_deny: bool,
        may_deny: bool,
    ) -> Result<(), Stop> {
        let (began, mut sent, mut denied) = (Instant::now(), Vec::new(), None);
        for (kind, write) in writes {
            let request = self.send(write).await?;
            match request.code {
                200..300 => sent.push((kind, request)),
                400 | 403 | 422 => {
                    denied = Some(request.message.unwrap_or_default());
                    break;
                }
                code => {
                    return Err(Stop::Other(format!(
                        "`{request}` failed with {code}: {}",
                        request.message.clone().unwrap_or_default()
                    )));
                }
            }
        }
        // Nothing was drained meanwhile, so all this sorts before the changes that it caused.
        if let Some(intent) = intent.filter(|_| denied.is_none()) {
            self.journal.record_at(began, Event::Intent(intent))?;
        }
        let is_as_expected = if denied.is_some() {
            must_deny || may_deny
        } else {
            !must_deny
        };
        self.record_writes(sent).await?;
        self.journal.record(Event::Answered { denied })?;
        if is_as_expected {
            Ok(())
        } else {
            Err(Stop::Recorded)
        }
    }

    async fn record_writes(&mut self, sent: Vec<(Kind, Request)>) -> Result<(), Stop> {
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

    pub(super) async fn break_units(
        &mut self,
        Break {
            how,
            version,
            count,
        }: &Break,
    ) -> Result<(), Stop> {
        self.catch_up(&[Kind::core("Pod")]).await?;
        let wanted = count.map_or(1, |count| count.get() as usize);
        let units = self.journal.world.units.sorted().into_iter();
        let can_break =
            units.filter(|unit| unit.is_live() && (unit.ready || *how != Breakage::Unready));
        let chosen = can_break.filter(|unit| {
            version
                .as_ref()
                .is_none_or(|version| *version == unit.version)
        });
        let chosen: Vec<String> = chosen.take(wanted).map(|unit| unit.uid.clone()).collect();
        let writes: Vec<NodeWrite> = chosen
            .iter()
            .filter_map(|uid| self.journal.nodes.breaking(uid, *how))
            .collect();
        if writes.len() < wanted {
            return Err(Stop::Other(format!(
                "{wanted} units were to be broken, but only {} fit",
                writes.len()
            )));
        }
        let mut sent = Vec::new();
        for write in &writes {
            let request = self.send(self.node_write(Actor::Scenario, write)).await?;
            if !request.succeeded() {
                return Err(Stop::Other(format!(
                    "`{request}` failed: {}",
                    request.message.clone().unwrap_or_default()
                )));
            }
            sent.push((Kind::core("Pod"), request));
        }
        self.record_writes(sent).await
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

    fn node_write(&self, actor: Actor, write: &NodeWrite) -> Outgoing {
        Outgoing {
            request: Request::new(
                actor,
                write.verb,
                write.resource.to_owned(),
                write.name.clone(),
            ),
            path: write.path(&self.name),
            format: PatchKind::Merge,
            body: write.body.clone(),
        }
    }

    fn render(
        &self,
        write: &Write,
        intent: &Intent,
        in_foreground: bool,
    ) -> Result<(Kind, Outgoing), Stop> {
        let details = write.details();
        let template = details
            .object
            .as_ref()
            .map_or(&self.rollout.workload, |object| &object.0);
        let kind = template
            .kind()
            .unwrap_or_else(|| self.rollout.workload_kind.clone());
        let mut body = self
            .journal
            .world
            .evaluate_for(intent, |cel| template.render(cel))?;
        let resource = self.stage.recorder.resource(&kind);
        if !resource.namespaced && !matches!(write, Write::Remove(_)) {
            if !body["metadata"]["labels"].is_object() {
                body["metadata"]["labels"] = json!({});
            }
            body["metadata"]["labels"][LANE_LABEL] = self.name.as_str().into();
        }
        drop_nulls(&mut body, matches!(write, Write::Patch(_)));
        let name = body["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        let subresource = details
            .subresource
            .as_ref()
            .map_or_else(String::new, |name| format!("/{name}"));
        let (collection, propagation) = (
            resource.within(&self.name),
            if in_foreground {
                "Foreground"
            } else {
                "Background"
            },
        );
        let path = format!("{collection}/{name}{subresource}");
        let (verb, path, format, body) = match (write, details.patch_type) {
            (Write::Create(_), _) if subresource.is_empty() => {
                (Verb::Create, collection, PatchKind::Merge, body)
            }
            (Write::Create(_), _) => (Verb::Create, path, PatchKind::Merge, body),
            (Write::Apply(_), _) => (Verb::Patch, path, PatchKind::Apply, body),
            (Write::Patch(_), PatchType::Merge) => (Verb::Patch, path, PatchKind::Merge, body),
            (Write::Patch(_), PatchType::Strategic) => {
                (Verb::Patch, path, PatchKind::Strategic, body)
            }
            (Write::Remove(_), _) => (
                Verb::Delete,
                path,
                PatchKind::Merge,
                json!({"propagationPolicy": propagation}),
            ),
        };
        let request = Request::new(
            Actor::Scenario,
            verb,
            format!("{}{subresource}", resource.plural),
            name,
        );
        Ok((
            kind,
            Outgoing {
                request,
                path,
                format,
                body,
            },
        ))
    }

    /// Any answer of the API server is `Ok`.
    async fn send(
        &self,
        Outgoing {
            request,
            path,
            format,
            body,
        }: Outgoing,
    ) -> Result<Request, ApiError> {
        let api = &self.stage.api;
        let call = async {
            match request.verb {
                Verb::Create => api.create(&path, &body).await,
                Verb::Update => api.replace(&path, &body).await,
                Verb::Delete => api.delete(&path, &body).await,
                _ => api.patch(&path, format, &body).await,
            }
        };
        match self.stage.pace.timed(call).await {
            Ok(reply) => Ok(request.answered(200, &reply)),
            Err(ApiError::Status { code, message, .. }) => {
                Ok(request.answered(code, &json!({"message": message})))
            }
            Err(error) => Err(error),
        }
    }
}

/// A template's null leaves a key out. In a merge patch it must stay, to remove the key, except
/// inside a list, which is replaced as a whole.
fn drop_nulls(value: &mut Value, is_patch: bool) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| is_patch || !field.is_null());
            fields
                .values_mut()
                .for_each(|field| drop_nulls(field, is_patch));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_nulls(item, false)),
        _ => {}
    }
}
