//! The step in which another manager sets a field.

use serde_json::{Value, json};

use super::writes::{Outgoing, Prepared};
use super::{Lane, Stop};
use crate::cluster::PatchKind;
use crate::history::{Actor, Request};
use crate::spec::{
    FOREIGN_ANNOTATION, FOREIGN_MANAGER, Foreign, Holder, Kind, SharedField, Verb, text_of,
};

impl Lane<'_> {
    pub(super) async fn set_foreign(&mut self, step: Foreign) -> Result<(), Stop> {
        self.journal.drain()?;
        let (world, child) = (
            &self.journal.world,
            &self.rollout.profile.leaves_to_others.child_object,
        );
        let template = match (step.on, child) {
            (Holder::Child, Some(child)) => &child.0,
            _ => &self.rollout.workload,
        };
        let object = world.evaluate(|cel| template.render(cel))?;
        let (kind, name) = (Kind::of(&object), text_of(&object["metadata"]["name"]));
        let intent = step.after(world.intent());
        let mut applied =
            json!({"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": name}});
        let (format, body) = match step.field {
            SharedField::Replicas => {
                applied["spec"] = json!({"replicas": intent.replicas});
                (PatchKind::Apply, applied)
            }
            SharedField::Annotation => {
                applied["metadata"]["annotations"] = json!({FOREIGN_ANNOTATION: "kept"});
                (PatchKind::Apply, applied)
            }
            // To apply it would replace the whole list, in a CRD that gives the list no key.
            SharedField::Container => {
                let (path, container): (_, Value) = (
                    "/spec/template/spec/containers/-",
                    world.injected_container(),
                );
                (
                    PatchKind::Json,
                    json!([{"op": "add", "path": path, "value": container}]),
                )
            }
        };
        let resource = self.stage.recorder.resource(&kind);
        let write = Outgoing {
            path: format!(
                "{}/{name}?fieldManager={FOREIGN_MANAGER}",
                resource.within(&self.name)
            ),
            request: Request {
                manager: Some(FOREIGN_MANAGER.to_owned()),
                ..Request::new(Actor::Scenario, Verb::Patch, resource.plural.clone(), name)
            },
            format,
            body: body.into(),
        };
        self.intent.lock().clone_from(&intent);
        self.submit(vec![Prepared::Write(kind, write.into())], Some(intent))
            .await
    }
}
