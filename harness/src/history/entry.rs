//! One line of a history.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::Snapshot;
use crate::spec::{Intent, Verb};

/// The field manager of the scenario and the nodes.
pub const OWN_MANAGER: &str = "rollcheck";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Milliseconds since the lane began.
    pub ms: u64,
    /// A change's `resourceVersion`, or the newest one known when this was recorded.
    pub rv: u64,
    pub event: Event,
}

/// Steps are counted from 0 here, and from 1 wherever a person reads them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    Change(Change),
    Request(Request),
    /// The step with this index begins; all writes of earlier steps have landed.
    Step(usize),
    /// What is asked for from the next write on.
    Intent(Box<Intent>),
    /// The API server's answer to the step's writes: the reason, if it denied them.
    Answered {
        denied: Option<String>,
    },
    Saved(Map<String, Value>),
    /// Nothing is moving, held or delayed, and the controller is up.
    Quiet,
    /// The step's wait is over, and the recorder has caught up.
    Reached,
    /// The step's wait ran out.
    Expired {
        ms: u64,
    },
    /// The fault that this step armed has had an effect.
    Fired(usize),
    Held(String),
    Released,
    /// The lane has reached its crash point; the controller changes nothing in it any more.
    Crashed(String),
    ControllerStopped,
    ControllerStarted,
    /// The controller ended though nobody had asked it to.
    ControllerExited(String),
    /// The harness or the cluster failed, so there can be no verdict.
    Aborted(String),
    End,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub kind: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub deleted: bool,
    pub object: Snapshot,
    /// Its `managedFields`, where the scenario's rules need them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub managers: Option<Managers>,
}

/// Kept as text, since they are half of an object and few scenarios read them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Managers(Arc<RawValue>);

impl Managers {
    pub fn tree(&self) -> Value {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}

impl PartialEq for Managers {
    fn eq(&self, other: &Self) -> bool {
        self.tree() == other.tree()
    }
}

impl Change {
    /// It was printed by a command, and so has no place among the cluster's versions.
    pub fn is_polled(&self) -> bool {
        self.object.version().is_none()
    }

    pub fn is_going(&self) -> bool {
        self.deleted || self.object.is_terminating()
    }

    pub fn name(&self) -> &str {
        self.object.name()
    }

    pub fn uid(&self) -> &str {
        self.object.uid()
    }
}

pub fn version_of(object: &Value) -> Option<u64> {
    object["metadata"]["resourceVersion"].as_str()?.parse().ok()
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Actor {
    Controller,
    Child,
    Scenario,
    Nodes,
}

impl Actor {
    /// Whether its writes are outside changes, which the controller has to learn of.
    pub fn is_outside(self) -> bool {
        matches!(self, Self::Scenario | Self::Nodes)
    }
}

impl fmt::Display for Actor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Controller => "the controller",
            Self::Child => "a child controller",
            Self::Scenario => "the scenario",
            Self::Nodes => "the kubelet",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub actor: Actor,
    pub verb: Verb,
    /// With its subresource, as in `pods/status`.
    pub resource: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// What the API server answered, or the proxy in its place.
    pub code: u16,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uid: Option<String>,
    /// The `resourceVersion` in the reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// The step whose fault refused it or lost its reply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<usize>,
    /// A write's field manager, where the scenario's rules need it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub manager: Option<String>,
}

impl Request {
    pub fn new(actor: Actor, verb: Verb, resource: String, name: String) -> Self {
        Self {
            actor,
            verb,
            resource,
            name,
            code: 0,
            uid: None,
            version: None,
            message: None,
            fault: None,
            manager: None,
        }
    }

    /// Takes what identifies the write from its reply, an object or a `Status`.
    pub fn answered(mut self, code: u16, reply: &Value) -> Self {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        self.code = code;
        if !self.succeeded() {
            self.message = text(&reply["message"]);
            return self;
        }
        self.uid = text(&reply["metadata"]["uid"]).or_else(|| text(&reply["details"]["uid"]));
        self.version = version_of(reply);
        if self.name.is_empty() {
            self.name = text(&reply["metadata"]["name"]).unwrap_or_default();
        }
        self
    }

    pub fn succeeded(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Leases and Events say nothing about a rollout, and go on when it is over.
    pub fn is_chatter(&self) -> bool {
        matches!(self.resource.as_str(), "events" | "leases")
    }

    /// A write of the controller that a fault or admission turned down. The conflicts and missing
    /// objects of a stale cache are not.
    pub fn is_refused(&self) -> bool {
        let is_stale = matches!(self.code, 404 | 409) && self.fault.is_none();
        !self.actor.is_outside()
            && self.verb.is_write()
            && !self.is_chatter()
            && !self.succeeded()
            && !is_stale
    }

    pub fn is_deletion(&self) -> bool {
        self.verb == Verb::Delete || self.resource.ends_with("/eviction")
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb.name(), self.resource)?;
        if !self.name.is_empty() {
            write!(f, " {}", self.name)?;
        }
        Ok(())
    }
}
