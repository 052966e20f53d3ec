//! How `rollcheck watch` reads what is asked of a workload that no scenario has made.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::expression::{EvalError, Evaluator, Expression, scope};
use super::intent::{Action, Change, Intent};

type Reading = Option<Expression<scope::Workload>>;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Live {
    /// The label selector of its units and children. The default is its `spec.selector`.
    pub selector: Reading,
    /// Which of the profile's strategies it has, if there are several.
    pub strategy: Reading,
    /// In place of `units.version`.
    pub unit_version: Option<Expression<scope::Unit>>,
    pub spec: LiveSpec,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct LiveSpec {
    replicas: Reading,
    version: Reading,
    max_unavailable: Reading,
    max_surge: Reading,
    min_ready_seconds: Reading,
    partition: Reading,
    paused: Reading,
    roles: Reading,
    /// How many rollouts a pool has been asked for.
    rollouts: Reading,
}

impl LiveSpec {
    fn readings(&self) -> impl Iterator<Item = (&'static str, &Expression<scope::Workload>)> {
        let all = [
            ("replicas", &self.replicas),
            ("version", &self.version),
            ("maxUnavailable", &self.max_unavailable),
            ("maxSurge", &self.max_surge),
            ("minReadySeconds", &self.min_ready_seconds),
            ("partition", &self.partition),
            ("paused", &self.paused),
            ("roles", &self.roles),
        ];
        all.into_iter()
            .filter_map(|(key, reading)| Some((key, reading.as_ref()?)))
    }

    pub(super) fn kinds(&self) -> impl Iterator<Item = &str> {
        let readings = self.readings().map(|(_, reading)| reading);
        readings.chain(&self.rollouts).flat_map(Expression::kinds)
    }

    pub(super) fn is_enough(&self) -> bool {
        self.roles.is_some() || (self.replicas.is_some() && self.version.is_some())
    }

    pub fn read(&self, defaults: &Intent, cel: &mut Evaluator<'_>) -> Result<Intent, String> {
        let values = self.readings();
        let values = values.map(|(key, reading)| Ok((key.to_owned(), cel.value(reading)?)));
        let values = values.collect::<Result<Map<_, _>, EvalError>>();
        let values = Value::from(values.map_err(|error| error.to_string())?);
        let change: Change = serde_path_to_error::deserialize(values)
            .map_err(|error| format!("the profile's `live.spec` is wrong at {error}"))?;
        let rollouts = self
            .rollouts
            .as_ref()
            .map_or(Ok(0), |count| cel.count(count));
        Ok(Intent {
            paused: change.paused.unwrap_or_default(),
            rollouts: u32::try_from(rollouts.map_err(|error| error.to_string())?).unwrap_or(0),
            ..defaults.after(Action::Create, &change)
        })
    }
}
