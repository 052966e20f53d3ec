//! Turns the user's actions and plain objects into writes.

use serde_json::{Map, Value, json};

use super::writes::{Outgoing, Prepared};
use super::{Lane, Stop};
use crate::check::World;
use crate::cluster::PatchKind;
use crate::history::{Actor, Request};
use crate::spec::{
    Action, Change, Deed, Do, EvalError, Expression, Intent, Kind, LANE_LABEL, PatchType, Role,
    RoleChange, Rollout, Verb, Write, scope,
};

/// What a write is rendered for.
struct Occasion<'a> {
    intent: &'a Intent,
    /// An action's `patch`, `unit` and `args`.
    given: Value,
    in_foreground: bool,
}

/// A workload such as a scenario would create, to try admission with.
pub fn sample_workload(
    rollout: &Rollout,
    namespace: &str,
    replicas: u32,
) -> Result<Value, EvalError> {
    let intent = rollout.defaults.after(
        Action::Create,
        &Change {
            replicas: Some(replicas),
            roles: rollout
                .profile
                .rolls_nodes()
                .then(|| (Role::Worker, RoleChange::default()))
                .into_iter()
                .collect(),
            ..Change::default()
        },
    );
    let world = World::new(rollout, namespace, jiff::Timestamp::now());
    let mut workload =
        world.evaluate_for(&intent, &Value::Null, |cel| rollout.workload.render(cel))?;
    drop_nulls(&mut workload, false);
    Ok(workload)
}

impl Lane<'_> {
    pub(super) async fn act(&mut self, action: Action, change: &Change) -> Result<(), Stop> {
        self.let_units_age().await;
        self.journal.drain()?;
        let intent = Intent {
            sidecars: self.scenario.sidecars(),
            ..self.journal.world.intent().after(action, change)
        };
        let nodes = self.journal.nodes.resize(self.rollout.nodes(&intent)?);
        let mut writes: Vec<_> = nodes
            .iter()
            .map(|write| {
                Prepared::Write(
                    Kind::core("Node"),
                    self.node_write(Actor::Scenario, write).into(),
                )
            })
            .collect();
        let given =
            json!({"patch": describe_patch(&intent, change.patch.as_ref().map(|name| &*name.0))});
        let occasion = Occasion {
            intent: &intent,
            given,
            in_foreground: change.foreground == Some(true),
        };
        for deed in self.rollout.deeds_for(action).iter() {
            writes.push(self.prepare_deed(deed, &occasion)?);
        }
        self.intent.lock().clone_from(&intent);
        self.submit(writes, Some(intent)).await?;
        self.intent.lock().clone_from(self.journal.world.intent());
        Ok(())
    }

    pub(super) async fn run_action(&mut self, step: &Do) -> Result<(), Stop> {
        self.journal.drain()?;
        let world = &self.journal.world;
        let units = step
            .on
            .as_ref()
            .map_or(Ok(vec![Value::Null]), |on| self.chosen(on))?;
        let (patch, mut writes) = (
            describe_patch(world.intent(), step.patch.as_ref().map(|name| &*name.0)),
            Vec::new(),
        );
        for unit in units {
            let occasion = Occasion {
                intent: world.intent(),
                given: json!({"patch": patch, "unit": unit, "args": step.args}),
                in_foreground: false,
            };
            for deed in self
                .rollout
                .profile
                .actions
                .get(&step.action)
                .into_iter()
                .flatten()
            {
                writes.push(self.prepare_deed(deed, &occasion)?);
            }
        }
        self.submit(writes, None).await
    }

    pub(super) async fn write_object(&mut self, write: &Write) -> Result<(), Stop> {
        self.journal.drain()?;
        let occasion = Occasion {
            intent: self.journal.world.intent(),
            given: Value::Null,
            in_foreground: false,
        };
        let rendered = self.render(write, &occasion)?;
        self.submit(vec![rendered], None).await
    }

    /// The units that a step's `on` gives.
    pub(super) fn chosen(&self, on: &Expression<scope::Lane>) -> Result<Vec<Value>, Stop> {
        match self.journal.world.evaluate(|cel| cel.value(on))? {
            Value::Array(units) if units.is_empty() => {
                Err(Stop::Other("`on` chose no unit".into()))
            }
            Value::Array(units) => Ok(units),
            unit => Ok(vec![unit]),
        }
    }

    fn prepare_deed(&self, deed: &Deed, occasion: &Occasion<'_>) -> Result<Prepared, Stop> {
        match deed {
            Deed::Write(write) => self.render(write, occasion),
            Deed::Run(command) => self
                .invocation(command, occasion.intent, &occasion.given)
                .map(Prepared::Run),
        }
    }

    fn render(&self, write: &Write, occasion: &Occasion<'_>) -> Result<Prepared, Stop> {
        let (details, world) = (write.details(), &self.journal.world);
        let template = details
            .object
            .as_ref()
            .map_or(&self.rollout.workload, |object| &object.0);
        let kind = template
            .kind()
            .unwrap_or_else(|| self.rollout.workload_kind.clone());
        let render = |template: &crate::spec::Template<_>, intent| {
            world.evaluate_for(intent, &occasion.given, |cel| template.render(cel))
        };
        let mut body = render(template, occasion.intent)?;
        let resource = self.stage.recorder.resource(&kind);
        let name = body["metadata"]["name"]
            .as_str()
            .unwrap_or_default()
            .to_owned();
        if !resource.namespaced {
            let is_new = matches!(write, Write::Create(_)) && details.subresource.is_none();
            if !is_new && !self.stage.tenant.owns("", &resource.plural, &name) {
                return Err(Stop::Other(format!(
                    "{} `{name}` is not this run's to change; put `${{lane}}` into its name",
                    kind.kind
                )));
            }
            if !body["metadata"]["labels"].is_object() {
                body["metadata"]["labels"] = json!({});
            }
            body["metadata"]["labels"][LANE_LABEL] = self.name.as_str().into();
            body = self.stage.tenant.marked(body);
        }
        let is_patch = matches!(write, Write::Patch(_));
        if is_patch && details.object.is_none() {
            // Sending it all would put back an earlier request that the controller has dropped.
            body =
                difference(&render(template, world.intent())?, &body).unwrap_or_else(|| json!({}));
        }
        drop_nulls(&mut body, is_patch);
        if let Some(fields) = body.as_object_mut().filter(|_| is_patch) {
            // A subresource such as `scale` has a kind of its own.
            fields.retain(|key, _| key != "apiVersion" && key != "kind");
        }
        let subresource = details
            .subresource
            .as_ref()
            .map_or_else(String::new, |name| format!("/{name}"));
        let collection = resource.within(&self.name);
        let object = format!("{collection}/{name}{subresource}");
        let propagation = if occasion.in_foreground {
            "Foreground"
        } else {
            "Background"
        };
        let (verb, path, format, body) = match (write, &details.operations, details.patch_type) {
            (Write::Create(_), ..) if subresource.is_empty() => {
                (Verb::Create, collection, PatchKind::Merge, body)
            }
            (Write::Create(_), ..) => (Verb::Create, object, PatchKind::Merge, body),
            (Write::Apply(_), ..) => (Verb::Patch, object, PatchKind::Apply, body),
            (Write::Patch(_), Some(operations), _) => (
                Verb::Patch,
                object,
                PatchKind::Json,
                render(operations, occasion.intent)?,
            ),
            (Write::Patch(_), None, PatchType::Merge) => {
                (Verb::Patch, object, PatchKind::Merge, body)
            }
            (Write::Patch(_), None, PatchType::Strategic) => {
                (Verb::Patch, object, PatchKind::Strategic, body)
            }
            (Write::Remove(_), ..) => (
                Verb::Delete,
                object,
                PatchKind::Merge,
                json!({"propagationPolicy": propagation}),
            ),
        };
        // A profile may name fields that an older release lacks; a scenario's own would be a slip.
        let is_strict =
            verb != Verb::Delete && (occasion.given.is_null() || self.rollout.profile.is_strict);
        let path = if is_strict {
            format!("{path}?fieldValidation=Strict")
        } else {
            path
        };
        let request = Request::new(
            Actor::Scenario,
            verb,
            format!("{}{subresource}", resource.plural),
            name,
        );
        let write = Outgoing {
            request,
            path,
            format,
            body: body.into(),
        };
        Ok(Prepared::Write(kind, write.into()))
    }
}

fn describe_patch(intent: &Intent, name: Option<&str>) -> Value {
    let patch = name.and_then(|name| intent.patches.get(name));
    let mut described = patch.map_or_else(|| json!({}), |patch| json!(patch));
    described["name"] = json!(name);
    described
}

/// The merge patch from `old` to `new`, if they differ.
fn difference(old: &Value, new: &Value) -> Option<Value> {
    let (Value::Object(before), Value::Object(after)) = (old, new) else {
        return (old != new).then(|| new.clone());
    };
    let keys = after
        .keys()
        .chain(before.keys().filter(|key| !after.contains_key(*key)));
    let changed: Map<String, Value> = keys
        .filter_map(|key| Some((key.clone(), difference(&old[key], &new[key])?)))
        .collect();
    (!changed.is_empty()).then(|| changed.into())
}

/// A template's null leaves a key out. In a merge patch it must stay, to remove the key, except
/// inside a list, which is replaced as a whole.
pub(super) fn drop_nulls(value: &mut Value, is_patch: bool) {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_action_sends_only_what_it_changes() {
        let old = json!({"spec": {"paused": true, "list": [1], "gone": 1, "class": "a"}});
        let new = json!({"spec": {"paused": true, "list": [1, 2], "class": null}});
        let expected = json!({"spec": {"list": [1, 2], "class": null, "gone": null}});
        assert_eq!(difference(&old, &new), Some(expected));
        assert_eq!(difference(&old, &old), None);
    }
}
