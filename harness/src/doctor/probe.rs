//! Turns `probes.yaml` into scenarios for one profile.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::spec::{Document, FORMAT_VERSION, Profile, Rollout, Scenario, SpecError};

/// A mistake in one stage would make all of the next look wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    Basics,
    Status,
    Promises,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recipe {
    pub key: String,
    pub stage: Stage,
    #[serde(default)]
    needs: Vec<String>,
    #[serde(default)]
    pub strict: bool,
    /// Any rule that breaks is this probe's own doing.
    #[serde(default)]
    pub blamed: bool,
    #[serde(default)]
    wrong: String,
    checks: Vec<Part>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    key: Option<String>,
    wrong: Option<String>,
    #[serde(default)]
    needs: Vec<String>,
    #[serde(default)]
    steps: Vec<Value>,
    #[serde(default)]
    aims: Vec<String>,
}

pub struct Check {
    pub key: String,
    pub wrong: String,
    /// Counted from 0.
    pub steps: Range<usize>,
    /// For a name of a write: whether the suites need it to match where it is tried here.
    pub must_match: Option<bool>,
}

pub struct Probe<'a> {
    pub recipe: &'a Recipe,
    pub checks: Vec<Check>,
    pub scenario: Scenario,
    pub rollout: Rollout,
}

pub fn recipes() -> Vec<Recipe> {
    let options = serde_saphyr::options! { strict_booleans: true };
    serde_saphyr::from_str_with_options(include_str!("probes.yaml"), options)
        .expect("the probes are valid")
}

/// The part of a profile's text at a key such as `status.done`.
pub fn at<'a>(profile: &'a Profile, key: &str) -> &'a Value {
    key.split('.').fold(&profile.source, |part, key| &part[key])
}

/// Whether it meets one of a probe's `needs`.
pub fn has(rollout: &Rollout, need: &str) -> bool {
    match need.strip_prefix('!') {
        Some(need) => !has(rollout, need),
        None if need.contains('.') => !at(&rollout.profile, need).is_null(),
        None => rollout.features.iter().any(|f| f.to_string() == need),
    }
}

/// Whether the profile makes the promise, or has the reading, that a key names.
fn claims(rollout: &Rollout, key: &str) -> bool {
    match key.split_once('.') {
        Some(("features", feature)) => has(rollout, feature),
        Some(("status", _)) => has(rollout, key),
        _ => true,
    }
}

impl Recipe {
    /// `aimed` names the writes that this strategy's scenarios aim at.
    pub fn probe(
        &self,
        rollout: &Rollout,
        aimed: &BTreeSet<&str>,
    ) -> Result<Option<Probe<'_>>, SpecError> {
        let applies = |key: &str, needs: &[String]| {
            claims(rollout, key) && needs.iter().all(|need| has(rollout, need))
        };
        if !applies(&self.key, &self.needs) {
            return Ok(None);
        }
        let (mut checks, mut steps) = (Vec::new(), Vec::new());
        for part in &self.checks {
            let key = part.key.as_ref().unwrap_or(&self.key);
            if !applies(key, &part.needs) {
                continue;
            }
            let mut add = |key: String, more: Vec<Value>, must_match| {
                let start = steps.len();
                steps.extend(more);
                checks.push(Check {
                    key,
                    wrong: part.wrong.as_ref().unwrap_or(&self.wrong).clone(),
                    steps: start..steps.len(),
                    must_match,
                });
            };
            for name in self.names(part, &rollout.profile, aimed) {
                let refuse = json!({"refuse": {"write": name, "code": 500, "times": 1}});
                let must_match = aimed.contains(name) && part.aims.iter().any(|aim| aim == name);
                add(format!("writes.{name}"), vec![refuse], Some(must_match));
            }
            if !part.steps.is_empty() {
                let filled = part.steps.iter().map(|step| fill(step, &rollout.profile));
                add(key.clone(), filled.collect(), None);
            }
        }
        let text =
            json!({"version": FORMAT_VERSION, "title": self.key, "steps": steps}).to_string();
        let variants = Scenario::variants(Document::parse("(doctor)", &text)?)?;
        Ok(variants.into_iter().next().map(|variant| Probe {
            recipe: self,
            checks,
            scenario: variant.scenario,
            rollout: self.isolate(rollout),
        }))
    }

    /// The writes of a part that mean something to this profile.
    fn names<'a>(
        &self,
        part: &'a Part,
        profile: &'a Profile,
        aimed: &BTreeSet<&str>,
    ) -> Vec<&'a str> {
        let is_listed = |name: &String| self.checks.iter().any(|part| part.aims.contains(name));
        let own = profile.writes.keys().filter(|name| !is_listed(name));
        let own = own.filter(|_| part.aims.iter().any(|aim| aim == "*"));
        let is_used =
            |name: &&String| aimed.contains(&***name) || profile.writes.contains_key(*name);
        let listed = part.aims.iter().filter(is_used);
        listed.chain(own).map(String::as_str).collect()
    }

    /// The strategy, with no reading of the status but the one that is being tried.
    fn isolate(&self, rollout: &Rollout) -> Rollout {
        let mut rollout = rollout.clone();
        rollout.profile.is_strict = self.strict;
        if self.stage == Stage::Promises {
            return rollout;
        }
        let mut status = json!({"observed": true, "done": true});
        if let Some(name) = self.key.strip_prefix("status.") {
            status[name] = at(&rollout.profile, &self.key).clone();
        }
        rollout.profile.status =
            Deserialize::deserialize(&status).expect("each reading has been parsed before");
        rollout.profile.source["status"] = status;
        rollout
    }
}

/// `until: $KEY` waits for the profile's own expression.
fn fill(step: &Value, profile: &Profile) -> Value {
    match step["until"]
        .as_str()
        .and_then(|text| text.strip_prefix('$'))
    {
        Some(key) => json!({"until": at(profile, key)}),
        None => step.clone(),
    }
}
