//! A unit, read from its own object: the version from its spec, availability from its status.

use std::cell::LazyCell;

use serde::Serialize;
use serde_json::{Map, Value};

use super::node;
use super::outline::Outline;
use crate::history::Snapshot;
use crate::spec::{Answer, EvalError, Evaluator, Fact, Profile, Role};

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    clippy::struct_excessive_bools,
    reason = "independent facts that expressions read"
)]
pub struct Unit {
    pub name: String,
    pub uid: String,
    pub version: String,
    pub identity: String,
    pub component: i64,
    pub ready: bool,
    pub available: bool,
    pub terminating: bool,
    /// Failed or succeeded.
    pub finished: bool,
    pub mid_lifecycle: bool,
    pub node: String,
    pub claims: Vec<String>,
    pub facts: Map<String, Value>,
    /// When it became ready, in Unix milliseconds, if only time stands between it and availability.
    #[serde(skip)]
    pub serving_since: Option<i64>,
}

impl Unit {
    /// Reads a pod, or a node. `available` depends on the time, and is left for the caller.
    pub fn read(object: &Snapshot, profile: &Profile) -> Result<Option<Self>, EvalError> {
        let (reading, is_watched) = (&profile.units, profile.site.watched.is_some());
        let (name, terminating) = (object.name().to_owned(), object.is_terminating());
        let outline: Outline = object.read().map_err(|error| {
            EvalError::unreadable("unit", format!("{name} is damaged: {error}"))
        })?;
        let tree = LazyCell::new(|| object.tree());
        let facts = |_: Fact<'_>| Ok(Answer::Borrowed(&tree));
        let mut cel = Evaluator::new(&facts);
        let selected = match &reading.select {
            Some(select) => cel.holds(select)?,
            None => is_watched || outline.has_app_label(),
        };
        if !selected {
            return Ok(None);
        }
        let ready_since = outline.ready_since();
        let in_service = reading
            .available
            .as_ref()
            .map_or(Ok(true), |c| cel.holds(c))?;
        let node = profile.rolls_nodes().then(|| node::Reading::of(&tree));
        let runs = node.as_ref().map_or_else(
            || outline.runs_as_specified(is_watched),
            |node| node.is_in_service,
        );
        let (version, mut facts) = match node {
            Some(node) => (node.version, node.facts),
            None => (outline.version(), Map::new()),
        };
        let role = reading
            .role
            .as_ref()
            .map(|role| cel.text(role))
            .transpose()?;
        facts.extend(role.clone().map(|role| ("role".to_owned(), role.into())));
        for (name, fact) in &reading.facts {
            facts.insert(name.clone(), cel.value(fact)?);
        }
        let live = profile.live.as_ref().filter(|_| is_watched);
        let own_version = live
            .and_then(|live| live.unit_version.as_ref())
            .or(reading.version.as_ref());
        let component = match role {
            // A role that is none of the three has no budget and no settings.
            Some(role) => Role::ALL
                .into_iter()
                .zip(0..)
                .find(|(known, _)| known.name() == role)
                .map_or(-1, |(_, at)| at),
            None => reading.component.as_ref().map_or(Ok(0), |e| cel.count(e))?,
        };
        Ok(Some(Self {
            facts,
            uid: object.uid().to_owned(),
            version: own_version.map_or(Ok(version), |e| cel.text(e))?,
            identity: reading
                .identity
                .as_ref()
                .map_or_else(|| Ok(name.clone()), |e| cel.text(e))?,
            component,
            ready: ready_since.is_some(),
            available: false,
            terminating,
            finished: outline.is_finished(),
            mid_lifecycle: reading
                .mid_lifecycle
                .as_ref()
                .map_or(Ok(false), |c| cel.holds(c))?,
            node: if profile.rolls_nodes() {
                name.clone()
            } else {
                outline.node_name().to_owned()
            },
            claims: outline.claim_names(),
            serving_since: ready_since.filter(|_| in_service && !terminating && runs),
            name,
        }))
    }

    pub fn is_live(&self) -> bool {
        !self.terminating && !self.finished
    }

    pub fn state(&self) -> &'static str {
        match self {
            Self {
                terminating: true, ..
            } => "terminating",
            Self { finished: true, .. } => "finished",
            Self {
                available: true, ..
            } => "available",
            Self { ready: true, .. } if self.is_cordoned() => "cordoned",
            Self { ready: true, .. } => "ready, not yet available",
            _ if self.node.is_empty() => "not scheduled",
            _ => "not ready",
        }
    }
}
