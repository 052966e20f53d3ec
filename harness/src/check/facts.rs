//! Answers what expressions ask about a lane.

use serde_json::{Map, Value, json};

use super::tally::Measure;
use super::world::World;
use crate::history::Snapshot;
use crate::spec::{Answer, EvalError, Evaluator, Fact, Intent, parts};

impl World<'_> {
    pub fn evaluate<T>(&self, run: impl FnOnce(&mut Evaluator<'_>) -> T) -> T {
        self.evaluate_with((self.intent(), &self.spec), &Value::Null, run)
    }

    /// Evaluates as if `intent` had been asked for, to render the writes that will ask for it.
    /// `given` holds an action's `patch`, `unit` and `args`.
    pub fn evaluate_for<T>(
        &self,
        intent: &Intent,
        given: &Value,
        run: impl FnOnce(&mut Evaluator<'_>) -> T,
    ) -> T {
        self.evaluate_with((intent, &json!(intent)), given, run)
    }

    fn evaluate_with<T>(
        &self,
        (intent, spec): (&Intent, &Value),
        given: &Value,
        run: impl FnOnce(&mut Evaluator<'_>) -> T,
    ) -> T {
        let facts = |fact: Fact<'_>| match fact {
            Fact::Variable("spec") => Ok(Answer::Borrowed(spec)),
            Fact::Variable("workload") => Ok(self
                .workload()
                .map_or(Answer::Owned(Value::Null), Answer::Borrowed)),
            Fact::Variable(name @ ("patch" | "unit" | "args" | "ports" | "wanted")) => {
                Ok(Answer::Owned(given[name].clone()))
            }
            Fact::Variable(name) => self.variable(name, intent).map(Answer::Owned),
            Fact::Count(name) => self.counts(name).map(Answer::Owned),
            Fact::Objects(kind) => Ok(Answer::List(
                self.objects(kind).map(Snapshot::tree).collect(),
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
            "denied" => self.denial.is_some().into(),
            "denial" => self.denial.clone().unwrap_or_default().into(),
            "tracks" => self.tracks(intent).map_err(|error| error.to_string())?,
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
            "name" => self.rollout.profile.workload_name().into(),
            "outOfDate" => self.out_of_date().len().into(),
            "selector" => parts::selector(),
            "template" => self.template(intent),
            "claims" => parts::claims(intent, &self.rollout.profile.site),
            _ => return Err(format!("there is no `{name}` here")),
        })
    }

    fn template(&self, intent: &Intent) -> Value {
        let (profile, mut template) = (&self.rollout.profile, parts::template(&self.lane, intent));
        if let Some(images) = &profile.site.pod_images {
            let pool = profile.nodes.as_ref().map(|_| self.lane.as_str());
            parts::for_real_nodes(&mut template, images, pool);
        }
        template
    }

    pub fn injected_container(&self) -> Value {
        let mut template = json!({"spec": {"containers": [parts::injected()]}});
        if let Some(images) = &self.rollout.profile.site.pod_images {
            parts::for_real_nodes(&mut template, images, None);
        }
        template["spec"]["containers"][0].take()
    }

    /// The profile's reading of each patch that is in the journal.
    fn tracks(&self, intent: &Intent) -> Result<Value, EvalError> {
        let mut tracks = Map::new();
        let Some((reading, workload)) = self
            .rollout
            .profile
            .status
            .track
            .as_ref()
            .zip(self.workload())
        else {
            return Ok(tracks.into());
        };
        for (name, patch) in &intent.patches {
            let facts = |fact: Fact<'_>| {
                Ok(if matches!(fact, Fact::Variable("patch")) {
                    Answer::Owned(json!(patch))
                } else {
                    Answer::Borrowed(workload)
                })
            };
            let track = Evaluator::new(&facts).value(reading)?;
            tracks.extend((!track.is_null()).then(|| (name.clone(), track)));
        }
        Ok(tracks.into())
    }

    fn counts(&self, function: &str) -> Result<Value, String> {
        let measure = match function {
            "created" => return Ok(json!(self.units.created)),
            "takenDown" => return Ok(json!(self.units.taken_down)),
            "carrying" => {
                let patches = self.intent().patches.keys();
                return Ok(patches
                    .map(|name| (name, self.units.now.carrying(Measure::Live, name)))
                    .collect());
            }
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
                let uid = object.uid();
                let is_rolled =
                    *kind == self.rollout.workload_kind.kind || self.units.get(uid).is_some();
                if is_rolled || !self.was_written_by_scenario(uid) {
                    found.push(format!("{kind}/{name}"));
                }
            }
        }
        found
    }
}
