//! Answers what expressions ask about a lane.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::tally::Measure;
use super::world::World;
use crate::spec::{Evaluator, Fact, Intent, WORKLOAD_NAME, parts};

impl World<'_> {
    pub fn evaluate<T>(&self, run: impl FnOnce(&mut Evaluator<'_>) -> T) -> T {
        self.evaluate_for(self.intent(), run)
    }

    /// Evaluates as if `intent` had been asked for, to render the writes that will ask for it.
    pub fn evaluate_for<T>(&self, intent: &Intent, run: impl FnOnce(&mut Evaluator<'_>) -> T) -> T {
        let facts = |fact: Fact<'_>| match fact {
            Fact::Variable("workload") => Ok(self
                .workload()
                .map_or(Cow::Owned(Value::Null), Cow::Borrowed)),
            Fact::Variable(name) => self.variable(name, intent).map(Cow::Owned),
            Fact::Count(name) => self.counts(name).map(Cow::Owned),
            Fact::Objects(kind) => Ok(Cow::Owned(
                self.objects(kind)
                    .map(|object| Value::clone(object))
                    .collect(),
            )),
        };
        run(&mut Evaluator::new(&facts))
    }

    fn variable(&self, name: &str, intent: &Intent) -> Result<Value, String> {
        Ok(match name {
            "done" => self.shortfalls().is_empty().into(),
            "statusTrue" => (self.status.observed && self.untruths().is_empty()).into(),
            "crashed" => self.crashed.into(),
            "held" => self.held.into(),
            "refused" => self.refused.into(),
            "denied" => self.denied.into(),
            "spec" => json!(intent),
            "status" => json!(self.status),
            "budget" => json!(
                self.rollout
                    .budget(intent)
                    .map_err(|error| error.to_string())?
            ),
            "units" => json!(self.units.sorted()),
            "leftovers" => self.leftovers().into(),
            "saved" => self.saved.clone().into(),
            "lane" => self.lane.as_str().into(),
            "name" => WORKLOAD_NAME.into(),
            "selector" => parts::selector(),
            "template" => parts::template(&self.lane, intent),
            "claims" => parts::claims(intent),
            _ => return Err(format!("there is no `{name}` here")),
        })
    }

    fn counts(&self, function: &str) -> Result<Value, String> {
        let measure = match function {
            "created" => return Ok(json!(self.units.created)),
            "takenDown" => return Ok(json!(self.units.taken_down)),
            "live" => Measure::Live,
            "ready" => Measure::Ready,
            "available" => Measure::Available,
            "terminating" => Measure::Terminating,
            _ => return Err(format!("there is no `{function}` here")),
        };
        Ok(self.units.now.by_version(measure).collect())
    }

    /// The workload, its units, and all else that is there without the scenario having written it.
    fn leftovers(&self) -> Vec<String> {
        let mut found = Vec::new();
        for (kind, objects) in &self.objects {
            for (name, object) in objects {
                let uid = object["metadata"]["uid"].as_str().unwrap_or_default();
                let is_rolled =
                    *kind == self.rollout.workload_kind.kind || self.units.get(uid).is_some();
                if is_rolled || !self.scenario_objects.contains(uid) {
                    found.push(format!("{kind}/{name}"));
                }
            }
        }
        found
    }
}
