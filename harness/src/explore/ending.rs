//! What must hold at the end of every try: nothing has leaked, and no unit was restarted without need.

use serde::Deserialize;
use serde_json::Value;

use super::base::{Base, intents};
use crate::spec::{Action, Intent, Step};

/// Where a try remembers the restarts that it can't be blamed for.
pub const RESTARTS: &str = "restarts";

/// One that the base never asks for.
pub fn new_version(base: &Base) -> String {
    let asked = intents(&base.scenario.steps, &base.rollout);
    let names = (2..asked.len() + 3).map(|number| format!("v{number}"));
    let mut unused = names.filter(|name| asked.iter().all(|intent| intent.version != *name));
    unused.next().unwrap_or_default()
}

/// The condition for a try with these steps, if there is anything to expect.
pub fn expectation(base: &Base, written: &[Value]) -> Option<String> {
    let is_assertion = |step: &&Value| step.get("until").or(step.get("expect")).is_some();
    let steps: Vec<Step> = written
        .iter()
        .filter(|step| !is_assertion(step))
        .filter_map(|step| Step::deserialize(step).ok())
        .collect();
    let asked = intents(&steps, &base.rollout);
    let mut parts: Vec<String> = restarts(&steps, &asked).into_iter().collect();
    parts.extend(leaks(base, &asked));
    (!parts.is_empty()).then(|| parts.join(" && "))
}

/// A unit of the last version need only go for a scale-in, or while another version is wanted.
fn restarts(steps: &[Step], asked: &[Intent]) -> Option<String> {
    let is_accounted = |step: &Step| match step {
        Step::Act(action, change) => {
            use Action::{Create, Partition, Pause, Resume, Scale, Touch, Update, Withdraw};
            let known = [
                Create, Update, Scale, Partition, Pause, Resume, Withdraw, Touch,
            ];
            known.contains(action) && change.options.is_empty() && change.flaw.is_none()
        }
        Step::Do(_) | Step::Write(_) | Step::Foreign(_) => false,
        Step::Break(breakage) => breakage.how == crate::spec::Breakage::Deleted,
        _ => true,
    };
    if !steps.iter().all(is_accounted) {
        return None;
    }
    if matches!(steps.last(), Some(Step::Remember(values)) if values.contains_key(RESTARTS)) {
        return Some(format!("takenDown(spec.version) == saved.{RESTARTS}"));
    }
    let last = &asked.last()?.version;
    let need = |pair: &[Intent]| {
        let (before, after) = (&pair[0], &pair[1]);
        let is_left = before.exists && before.version == *last && after.version != *last;
        if is_left || after.partition > before.partition {
            before.replicas
        } else {
            before.replicas.saturating_sub(after.replicas)
        }
    };
    Some(match asked.windows(2).map(need).sum::<u32>() {
        0 => "takenDown(spec.version) == 0".to_owned(),
        most => format!("takenDown(spec.version) <= {most}"),
    })
}

/// No kind has more objects than in the clean runs, beyond its share for a further version or replica.
/// Units are left to `done`.
fn leaks(base: &Base, asked: &[Intent]) -> Vec<String> {
    let extent = |asked: &[Intent]| {
        let mut heads: Vec<String> = asked
            .iter()
            .filter(|i| i.exists)
            .map(Intent::head)
            .collect();
        heads.dedup();
        let replicas = asked.iter().map(|intent| intent.replicas as usize).max();
        [heads.len().max(1), replicas.unwrap_or(0).max(1)]
    };
    let clean = extent(&intents(&base.scenario.steps, &base.rollout));
    let growth = || clean.into_iter().zip(extent(asked));
    let rollout = &base.rollout;
    let own = [
        rollout.profile.units.kind.name(),
        &rollout.workload_kind.kind,
    ];
    let is_counted = |kind: &str| !own.contains(&kind) && !["Event", "Node"].contains(&kind);
    let bound = |(kind, peak): (&String, &usize)| {
        let shares = growth().map(|(clean, now)| peak.div_ceil(clean) * now.saturating_sub(clean));
        format!(
            "size(objects('{kind}')) <= {}",
            peak + shares.sum::<usize>()
        )
    };
    let counted = base.peaks.iter().filter(|(kind, _)| is_counted(kind));
    counted.map(bound).collect()
}
