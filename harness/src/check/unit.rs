//! A unit, read from its own object: the version from its spec, availability from its status.

use std::borrow::Cow;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Map, Value};

use super::node;
use crate::spec::{
    APP_LABEL, EvalError, Evaluator, Fact, Profile, Role, WORKLOAD_NAME, is_terminating, items,
    parts,
};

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
    pub fn read(pod: &Value, profile: &Profile) -> Result<Option<Self>, EvalError> {
        let (reading, is_watched) = (&profile.units, profile.site.watched.is_some());
        let facts = |_: Fact<'_>| Ok(Cow::Borrowed(pod));
        let mut cel = Evaluator::new(&facts);
        let selected = match &reading.select {
            Some(select) => cel.holds(select)?,
            None => is_watched || pod["metadata"]["labels"][APP_LABEL] == WORKLOAD_NAME,
        };
        if !selected {
            return Ok(None);
        }
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name = text(&pod["metadata"]["name"]);
        let terminating = is_terminating(pod);
        let finished = matches!(
            pod["status"]["phase"].as_str(),
            Some("Failed" | "Succeeded")
        );
        let ready_since = true_condition(pod, "Ready")
            .filter(|_| !finished)
            .map(|ready| {
                let since = ready["lastTransitionTime"]
                    .as_str()
                    .and_then(|time| time.parse().ok());
                since.map_or(0, Timestamp::as_millisecond)
            });
        let in_service = reading
            .available
            .as_ref()
            .map_or(Ok(true), |c| cel.holds(c))?;
        let node = profile.rolls_nodes().then(|| node::Reading::of(pod));
        let runs = node.as_ref().map_or_else(
            || runs_as_specified(pod, is_watched),
            |node| node.is_in_service,
        );
        let (version, mut facts) = match node {
            Some(node) => (node.version, node.facts),
            None => (image_tag(pod) + &parts::carried_by(pod), Map::new()),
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
            uid: text(&pod["metadata"]["uid"]),
            version: own_version.map_or(Ok(version), |e| cel.text(e))?,
            identity: reading
                .identity
                .as_ref()
                .map_or_else(|| Ok(name.clone()), |e| cel.text(e))?,
            component,
            ready: ready_since.is_some(),
            available: false,
            terminating,
            finished,
            mid_lifecycle: reading
                .mid_lifecycle
                .as_ref()
                .map_or(Ok(false), |c| cel.holds(c))?,
            node: if profile.rolls_nodes() {
                name.clone()
            } else {
                text(&pod["spec"]["nodeName"])
            },
            claims: items(&pod["spec"]["volumes"])
                .filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
                .map(str::to_owned)
                .collect(),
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

pub(super) fn true_condition<'a>(pod: &'a Value, name: &str) -> Option<&'a Value> {
    items(&pod["status"]["conditions"]).find(|c| c["type"] == name && c["status"] == "True")
}

fn image_tag(pod: &Value) -> String {
    let containers = &pod["spec"]["containers"];
    let main = items(containers)
        .find(|c| c["name"] == WORKLOAD_NAME)
        .unwrap_or(&containers[0]);
    main["image"]
        .as_str()
        .and_then(|image| image.rsplit(':').next())
        .unwrap_or_default()
        .to_owned()
}

/// `Ready` lags behind a closed gate or a changed image, but the pod is out of service at once.
/// The runtime of a cluster that is only watched spells images in its own way.
fn runs_as_specified(pod: &Value, is_watched: bool) -> bool {
    let gates_open = items(&pod["spec"]["readinessGates"]).all(|gate| {
        gate["conditionType"]
            .as_str()
            .is_some_and(|name| true_condition(pod, name).is_some())
    });
    let runs = |container: &Value| {
        items(&pod["status"]["containerStatuses"]).any(|status| {
            status["name"] == container["name"] && status["image"] == container["image"]
        })
    };
    gates_open && (is_watched || items(&pod["spec"]["containers"]).all(runs))
}
