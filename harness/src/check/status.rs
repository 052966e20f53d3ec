//! The controller's claims about the workload, and the counts that the units would bear out.

use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::{Map, Value};

use super::drift::Drift;
use super::tally::{Measure, Tally};
use crate::spec::{EvalError, Evaluator, Expression, Profile, scope};

/// A count is `None` when the profile has no reading for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub observed: bool,
    pub done: bool,
    pub replicas: Option<i64>,
    pub ready: Option<i64>,
    pub available: Option<i64>,
    pub updated: Option<i64>,
    pub patches: Option<i64>,
    pub current_revision: String,
    pub update_revision: String,
    pub facts: Map<String, Value>,
}

/// Which units of a version are up to date.
#[derive(Debug, Clone, Copy)]
pub enum Updated<'a> {
    All(&'a str),
    AtMost(&'a str),
}

/// A count in the status that the units don't bear out.
pub struct Untruth {
    field: &'static str,
    claimed: i64,
    truth: RangeInclusive<i64>,
}

impl std::fmt::Display for Untruth {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            field,
            claimed,
            truth,
        } = self;
        write!(
            f,
            "`status.{field}` is {claimed}, but the units give {}",
            truth.start()
        )?;
        if truth.start() != truth.end() {
            write!(f, " to {}", truth.end())?;
        }
        Ok(())
    }
}

impl Status {
    /// What expressions see while there is no workload.
    pub fn absent(profile: &Profile) -> Self {
        let reading = &profile.status;
        Self {
            replicas: reading.replicas.as_ref().map(|_| 0),
            ready: reading.ready.as_ref().map(|_| 0),
            available: reading.available.as_ref().map(|_| 0),
            updated: reading.updated.as_ref().map(|_| 0),
            patches: reading.patches.as_ref().map(|_| 0),
            facts: reading
                .facts
                .keys()
                .map(|name| (name.clone(), false.into()))
                .collect(),
            ..Self::default()
        }
    }

    pub fn read(profile: &Profile, cel: &mut Evaluator<'_>) -> Result<Self, EvalError> {
        type Reading = Option<Expression<scope::Workload>>;
        let reading = &profile.status;
        let mut count = |reading: &Reading| reading.as_ref().map(|e| cel.count(e)).transpose();
        let (replicas, ready) = (count(&reading.replicas)?, count(&reading.ready)?);
        let (available, updated) = (count(&reading.available)?, count(&reading.updated)?);
        let patches = count(&reading.patches)?;
        let mut text =
            |reading: &Reading| reading.as_ref().map_or(Ok(String::new()), |e| cel.text(e));
        Ok(Self {
            replicas,
            ready,
            available,
            updated,
            patches,
            current_revision: text(&reading.current_revision)?,
            update_revision: text(&reading.update_revision)?,
            observed: cel.holds(&reading.observed)?,
            done: cel.holds(&reading.done)?,
            facts: reading
                .facts
                .iter()
                .map(|(name, fact)| Ok((name.clone(), cel.value(fact)?)))
                .collect::<Result<_, EvalError>>()?,
        })
    }

    pub fn claims_done(&self) -> bool {
        self.observed && self.done
    }

    /// The counts that no fair way of counting gives, now or at any time during `drifts`.
    ///
    /// Controllers may count terminating and finished units or not, and may count two units with
    /// one identity once. `updated` is judged only when the version it refers to is certain.
    pub fn untruths(
        &self,
        now: &Tally,
        drifts: &[&Drift],
        updated: Option<Updated<'_>>,
    ) -> Vec<Untruth> {
        let range = |least: Measure, most: Measure, version: Option<&str>| {
            let count =
                |measure| version.map_or_else(|| now.total(measure), |v| now.of(measure, v));
            let unseen: i64 = drifts
                .iter()
                .map(|d| d.newcomers.count(least, version) + d.lost.doubles)
                .sum();
            let missing: i64 = drifts.iter().map(|d| d.missing(most, version)).sum();
            (count(least) - unseen - now.doubles).max(0)..=count(most) + missing
        };
        let ready = range(Measure::Ready, Measure::ReadyOrLingering, None);
        let available = range(Measure::Available, Measure::AvailableOrLingering, None);
        let of_version = |version| range(Measure::Live, Measure::Present, version);
        let updated = updated.map(|updated| match updated {
            Updated::All(version) => of_version(Some(version)),
            Updated::AtMost(version) => 0..=*of_version(Some(version)).end(),
        });
        [
            ("replicas", self.replicas, Some(of_version(None))),
            ("ready", self.ready, Some(ready)),
            ("available", self.available, Some(available)),
            ("updated", self.updated, updated),
        ]
        .into_iter()
        .filter_map(|(field, claimed, truth)| {
            let (claimed, truth) = claimed.zip(truth)?;
            (!truth.contains(&claimed)).then_some(Untruth {
                field,
                claimed,
                truth,
            })
        })
        .collect()
    }
}

/// Whether the status has changed, and only in the `lastTransitionTime` of its conditions.
pub fn is_restamped(before: &Value, after: &Value) -> bool {
    let (old, new) = (&before["status"], &after["status"]);
    let conditions = old["conditions"]
        .as_array()
        .zip(new["conditions"].as_array());
    let is_same = |(old, new)| agree_but_for("lastTransitionTime", old, new);
    old != new
        && agree_but_for("conditions", old, new)
        && conditions
            .is_some_and(|(old, new)| old.len() == new.len() && old.iter().zip(new).all(is_same))
}

fn agree_but_for(field: &str, old: &Value, new: &Value) -> bool {
    let Some((old, new)) = old.as_object().zip(new.as_object()) else {
        return old == new;
    };
    let agrees = |(key, value): (&String, &Value)| {
        new.get(key).is_some_and(|own| key == field || own == value)
    };
    old.len() == new.len() && old.iter().all(agrees)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_new_times_make_a_restamp() {
        let with = |time: &str, ready: i64| {
            let conditions = json!([{"type": "Scale", "lastTransitionTime": time}]);
            json!({"status": {"ready": ready, "conditions": conditions}})
        };
        assert!(is_restamped(&with("a", 1), &with("b", 1)));
        assert!(!is_restamped(&with("a", 1), &with("b", 2)));
        assert!(!is_restamped(&with("a", 1), &with("a", 1)));
    }
}
