//! A scenario file, and the variants that its matrix stands for.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::disruption::{Disruption, disruptions};
use super::document::{Content, Document};
use super::error::SpecError;
use super::expression::{Expression, scope};
use super::feature::Feature;
use super::ignored_keys;
use super::intent::Action;
use super::json::text_of;
use super::patch::Field;
use super::rule::Invariant;
use super::sequence;
use super::shorthand;
use super::step::Step;
use super::tag::Tag;
use super::values::Kind;
use super::writes::WriteMatcher;

const MOST_VARIANTS: usize = 1000;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Scenario {
    #[serde(rename = "version")]
    _version: u32,
    /// What must hold.
    pub title: String,
    /// The kind of bug that breaks it.
    #[serde(default)]
    pub why: String,
    /// For `--tag` and `--skip-tag`.
    #[serde(default)]
    pub(super) tags: Vec<Tag>,
    /// The features that it needs, beside those that its steps imply.
    #[serde(default)]
    pub requires: Vec<Feature>,
    /// The profile's strategies that it is for, if not all that have those features.
    #[serde(default)]
    pub strategies: Vec<String>,
    /// Expanded before the rest is read; it stands here to be suggested for a misspelt key.
    #[serde(default, rename = "matrix")]
    _matrix: (),
    /// Kinds to record beside those that the profile and the steps name.
    #[serde(default)]
    pub observe: Vec<Kind>,
    /// More names for writes, to aim faults at.
    #[serde(default)]
    pub writes: BTreeMap<String, Vec<WriteMatcher>>,
    /// Rules and conditions that must hold after every change.
    #[serde(default)]
    pub always: Vec<Invariant>,
    #[serde(default)]
    pub admission: Admission,
    pub steps: Vec<Step>,
    /// The expanded text, as a history stores it.
    #[serde(skip)]
    pub source: Value,
}

/// How often the controller's mutating webhooks see each request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Admission {
    #[default]
    Once,
    Twice,
}

/// A scenario with one value chosen for each key of its matrix.
#[derive(Debug)]
pub struct Variant {
    pub matrix: Vec<(String, String)>,
    pub scenario: Scenario,
    /// For errors that only show once the profile is known.
    pub document: Document,
}

impl Variant {
    /// The line of each step in its file.
    pub fn lines(&self) -> Vec<usize> {
        let line = |index: usize| {
            let step = self.document.nearest(["steps", &index.to_string()]);
            step.origin.line
        };
        (0..self.scenario.steps.len()).map(line).collect()
    }
}

impl Scenario {
    pub fn variants(mut document: Document) -> Result<Vec<Variant>, SpecError> {
        let combinations = match document.take("matrix") {
            Some(matrix) => combinations(&matrix)?,
            None => vec![Map::new()],
        };
        let variant = |values: Map<String, Value>| {
            let mut document = document.clone();
            document.substitute("matrix", &values)?;
            if let Some(steps) = document.get_mut("steps")
                && let Content::List(steps) = &mut steps.content
            {
                steps.iter_mut().try_for_each(shorthand::expand)?;
            }
            let mut scenario: Self = document.decode()?;
            ignored_keys::check_steps(&document)?;
            scenario.source = document.to_json();
            sequence::check(&scenario)
                .map_err(|(path, message)| document.nearest(path).error(message))?;
            Ok(Variant {
                matrix: values
                    .iter()
                    .map(|(key, value)| (key.clone(), text_of(value)))
                    .collect(),
                scenario,
                document,
            })
        };
        combinations.into_iter().map(variant).collect()
    }

    /// Reads what a history stored.
    pub fn from_source(source: &Value) -> Result<Self, serde_json::Error> {
        let scenario = Self::deserialize(source)?;
        Ok(Self {
            source: source.clone(),
            ..scenario
        })
    }

    /// A step as its file says it, on one line.
    pub fn describe(&self, index: usize) -> String {
        self.source["steps"]
            .get(index)
            .map_or_else(|| "the end".to_owned(), shorthand::describe)
    }

    /// The features that it lists, and those that its steps imply.
    pub fn features(&self) -> BTreeSet<Feature> {
        let mut features: BTreeSet<Feature> = self.requires.iter().cloned().collect();
        for step in &self.steps {
            if let Step::Act(action, change) = step {
                features.extend(change.features());
                features.extend((*action == Action::Pause).then(|| Feature::built_in("pause")));
            }
        }
        // No step unsets a budget, so two that are ever set come to be in force together.
        let in_force = || {
            self.steps.iter().filter_map(|step| match step {
                Step::Act(_, change) if change.denied.is_none() => Some(change),
                _ => None,
            })
        };
        if in_force().any(|change| change.max_unavailable.is_some())
            && in_force().any(|change| change.max_surge.is_some())
        {
            features.insert(Feature::built_in("surge-with-unavailable"));
        }
        features
    }

    pub fn invariants(&self) -> impl Iterator<Item = &Invariant> {
        self.always
            .iter()
            .chain(self.steps.iter().filter_map(|step| match step {
                Step::Always(invariant) => Some(invariant),
                _ => None,
            }))
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression<scope::Lane>> {
        let always = self.always.iter().filter_map(Invariant::condition);
        always.chain(self.steps.iter().flat_map(Step::expressions))
    }

    /// The kinds that it writes or asks to have recorded.
    pub fn kinds(&self) -> impl Iterator<Item = Kind> {
        let written = self.steps.iter().filter_map(|step| match step {
            Step::Write(write) => write.details().object.as_ref()?.0.kind(),
            _ => None,
        });
        written.chain(self.observe.iter().cloned())
    }

    /// The patches that change a sidecar's image.
    pub fn sidecars(&self) -> Vec<String> {
        let names = self.steps.iter().filter_map(|step| match step {
            Step::Act(Action::Edit | Action::Mode, change)
                if change.changes.unwrap_or_default() == Field::Image =>
            {
                change.patch.clone()
            }
            _ => None,
        });
        names
            .collect::<BTreeSet<_>>()
            .into_iter()
            .map(|name| name.0)
            .collect()
    }

    /// Whether it may rely on garbage collection, quotas or disruption budgets.
    pub fn needs_system_controllers(&self) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::Write(_) | Step::Act(Action::Delete, _)))
    }

    pub fn disruptions(&self) -> Vec<(usize, Disruption)> {
        disruptions(&self.steps)
    }
}

fn combinations(matrix: &Document) -> Result<Vec<Map<String, Value>>, SpecError> {
    let Content::Map(axes) = &matrix.content else {
        return Err(matrix.error("a matrix maps names to lists, as in `code: [500, 429]`"));
    };
    let mut combinations = vec![Map::new()];
    for (key, axis) in axes {
        let values: Vec<Value> = axis.decode()?;
        let names: BTreeSet<String> = values.iter().map(text_of).collect();
        if key == "strategy" {
            return Err(axis.error(
                "strategies come from the profile; choose them with `requires` or `strategies`",
            ));
        } else if values.is_empty() || values.iter().any(|v| v.is_object() || v.is_array()) {
            return Err(axis.error(format!(
                "`{key}` needs a list of strings, numbers or booleans"
            )));
        } else if names.len() < values.len() {
            return Err(axis.error(format!("`{key}` lists a value twice; remove one")));
        } else if combinations.len() * values.len() > MOST_VARIANTS {
            return Err(axis.error(format!("a matrix has at most {MOST_VARIANTS} combinations")));
        }
        let extend = |chosen: &Map<String, Value>, value: &Value| {
            let mut chosen = chosen.clone();
            chosen.insert(key.clone(), value.clone());
            chosen
        };
        combinations = combinations
            .iter()
            .flat_map(|chosen| values.iter().map(|value| extend(chosen, value)))
            .collect();
    }
    Ok(combinations)
}
