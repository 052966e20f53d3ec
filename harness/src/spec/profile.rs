//! A profile: how to start one controller, and what the rollout words mean for it.

use std::collections::BTreeMap;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::command::{Deed, StatusCommand};
use super::detect::Detect;
use super::expression::{Condition, Expression, scope};
use super::feature::{ActionName, Feature};
use super::json::text_of;
use super::launch::Controller;
use super::live::Live;
use super::ownership::LeftToOthers;
use super::pod::WORKLOAD_NAME;
use super::rollout::Rollout;
use super::rule::Invariant;
use super::site::Site;
use super::template::Template;
use super::values::{Amount, Kind, Span};
use super::writes::{Object, WriteMatcher};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Profile {
    #[serde(rename = "version")]
    _version: u32,
    pub name: String,
    // These two are resolved before the rest is read, and stand here to be suggested.
    /// A built-in profile, or a file.
    #[serde(default, rename = "extends")]
    _extends: Option<String>,
    /// Defaults for `${vars.NAME}`, which `--set` overrides.
    #[serde(default, rename = "vars")]
    _vars: Map<String, Value>,
    /// How to install and start it. A history leaves this out, as it may hold credentials.
    pub controller: Option<Controller>,
    #[serde(default)]
    pub timing: Timing,
    pub workload: Object,
    #[serde(default)]
    pub observe: Vec<Kind>,
    /// How many nodes the lane's pods may use.
    pub nodes: Option<Expression<scope::Spec>>,
    #[serde(default)]
    pub units: Units,
    pub status: Status,
    #[serde(default)]
    pub actions: BTreeMap<ActionName, Vec<Deed>>,
    #[serde(default)]
    pub writes: BTreeMap<String, Vec<WriteMatcher>>,
    /// Names for watches, each with its kind.
    #[serde(default)]
    pub watches: BTreeMap<String, String>,
    #[serde(default)]
    pub features: Vec<Feature>,
    #[serde(default)]
    pub detect: Detect,
    #[serde(default)]
    pub always: Vec<Invariant>,
    #[serde(default)]
    pub budget: Promises,
    /// The fields that other managers may set.
    #[serde(default)]
    pub leaves_to_others: LeftToOthers,
    /// For `rollcheck watch`.
    pub live: Option<Live>,
    pub strategies: BTreeMap<String, Strategy>,
    #[serde(default)]
    pub known_failures: Vec<KnownFailure>,
    /// Whether a field that the API server does not know is an error in its writes.
    #[serde(skip)]
    pub is_strict: bool,
    /// What `--set` has given its variables.
    #[serde(skip)]
    pub settings: Vec<(String, String)>,
    /// Where it is to run.
    #[serde(skip)]
    pub site: Site,
    /// The merged text, as a history stores it.
    #[serde(skip)]
    pub source: Value,
}

#[derive(Debug, Clone, Copy, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Timing {
    /// How long a lane must be still to count as quiet, on an idle machine.
    pub quiet: Span,
    /// How long a lane may go without progress.
    pub deadline: Span,
    /// How long the controller may take to start, or to stop when asked.
    pub start: Span,
    /// The longest that it waits between looks at what it does not watch.
    pub poll: Option<Span>,
}

impl Default for Timing {
    fn default() -> Self {
        Self {
            quiet: Span(Duration::from_millis(30)),
            deadline: Span(Duration::from_secs(5)),
            start: Span(Duration::from_secs(15)),
            poll: None,
        }
    }
}

impl Timing {
    pub fn scaled(self, factor: f64) -> Self {
        Self {
            quiet: Span(self.quiet.0.mul_f64(factor)),
            deadline: Span(self.deadline.0.mul_f64(factor)),
            start: Span(self.start.0.mul_f64(factor)),
            // The controller's own clock sets this.
            poll: self.poll,
        }
    }
}

/// How to read a unit, where a plain pod's reading won't do.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Units {
    #[serde(default)]
    pub kind: UnitKind,
    /// A node's role: `worker`, `control` or `etcd`.
    pub role: Option<Expression<scope::Unit>>,
    pub select: Option<Condition<scope::Unit>>,
    pub version: Option<Expression<scope::Unit>>,
    pub identity: Option<Expression<scope::Unit>>,
    /// Its component's place in the order, from 0.
    pub component: Option<Expression<scope::Unit>>,
    /// Needed for availability, beside being ready.
    pub available: Option<Condition<scope::Unit>>,
    pub mid_lifecycle: Option<Condition<scope::Unit>>,
    /// What else some features' scenarios ask about a unit.
    #[serde(default)]
    pub facts: BTreeMap<String, Expression<scope::Unit>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum UnitKind {
    #[default]
    Pod,
    Node,
}

impl UnitKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pod => "Pod",
            Self::Node => "Node",
        }
    }

    pub fn kind(self) -> Kind {
        Kind::core(self.name())
    }
}

/// How to read the controller's claims.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Status {
    /// For a workload that lives outside the cluster.
    pub command: Option<StatusCommand>,
    pub observed: Condition<scope::Workload>,
    pub done: Condition<scope::Workload>,
    /// Whether the objects between the workload and its units have acted on what they were told.
    pub caught_up: Option<Condition<scope::Workload>>,
    pub replicas: Option<Expression<scope::Workload>>,
    pub ready: Option<Expression<scope::Workload>>,
    pub available: Option<Expression<scope::Workload>>,
    pub updated: Option<Expression<scope::Workload>>,
    pub current_revision: Option<Expression<scope::Workload>>,
    pub update_revision: Option<Expression<scope::Workload>>,
    /// How many patches are in the journal.
    pub patches: Option<Expression<scope::Workload>>,
    /// What the controller says of one patch, or null if it is not in the journal.
    pub track: Option<Expression<scope::Track>>,
    /// What else some features' scenarios ask about the workload.
    #[serde(default)]
    pub facts: BTreeMap<String, Expression<scope::Workload>>,
}

/// The budgets that the controller keeps to.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Promises {
    pub max_unavailable: Option<Expression<scope::Spec>>,
    pub max_surge: Option<Expression<scope::Spec>>,
    /// What the surge promise is about, if not the live units.
    pub surge_count: Option<Expression<scope::Workload>>,
    /// Whether an old unit that is unavailable may get its replacement outside the surge.
    #[serde(default)]
    pub replaces_unavailable_at_once: bool,
    /// Whether an old unit stops counting once another with its identity is available.
    #[serde(default)]
    pub surge_ends_when_available: bool,
}

/// One way to update. Every scenario runs once for each.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub struct Strategy {
    pub workload: Option<Template<scope::Lane>>,
    pub defaults: Defaults,
    pub features: Vec<Feature>,
    pub always: Vec<Invariant>,
    pub budget: Promises,
    pub watches: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Defaults {
    pub max_unavailable: Option<Amount>,
    pub max_surge: Option<Amount>,
}

/// A real defect of the controller, which runs and shows but does not fail the run.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KnownFailure {
    /// `suite/stem`.
    pub scenario: String,
    #[serde(default)]
    pub matrix: Map<String, Value>,
    pub rule: String,
    pub step: usize,
    pub why: String,
    pub link: Option<String>,
    pub reproduction: Option<String>,
    /// A feature in `detect`, which the releases with the fix have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub without: Option<String>,
    /// It leaves the process unfit for other scenarios, such as with a thread that spins for good.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub spoils: bool,
}

impl KnownFailure {
    pub fn covers(&self, scenario: &str, matrix: &BTreeMap<String, String>) -> bool {
        let chosen = |(key, wanted): (&String, &Value)| {
            let wanted = wanted
                .as_array()
                .map_or(std::slice::from_ref(wanted), Vec::as_slice);
            wanted
                .iter()
                .any(|value| matrix.get(key) == Some(&text_of(value)))
        };
        self.scenario == scenario && self.matrix.iter().all(chosen)
    }
}

impl Profile {
    /// Reads what a history stored.
    pub fn from_source(source: &Value) -> Result<Self, serde_json::Error> {
        let profile = Self::deserialize(source)?;
        Ok(Self {
            source: source.clone(),
            ..profile
        })
    }

    pub fn rolls_nodes(&self) -> bool {
        self.units.kind == UnitKind::Node
    }

    /// Whether the workload is no object of the cluster, and is read by a command.
    pub fn is_outside(&self) -> bool {
        self.status.command.is_some()
    }

    pub fn workload_name(&self) -> &str {
        self.site.watched.as_deref().unwrap_or(WORKLOAD_NAME)
    }

    pub fn rollouts(&self) -> impl Iterator<Item = Rollout> {
        self.strategies
            .keys()
            .filter_map(|name| Rollout::new(self, name))
    }
}
