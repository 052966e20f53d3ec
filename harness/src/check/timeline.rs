//! The last things that happened before a finding, one line each.

use std::collections::HashMap;

use serde_json::Value;

use super::authors::Authors;
use super::diff::{Difference, differences};
use super::explain::seconds;
use super::unit::Unit;
use crate::history::{Change, Entry, Event, Snapshot};
use crate::spec::{Rollout, Scenario};

const MOST_LINES: usize = 14;
const MOST_FIELDS: usize = 5;
/// How many entries are put into words to find those lines.
const REACH: usize = 200;

pub fn before(
    scenario: &Scenario,
    rollout: &Rollout,
    entries: &[&Entry],
    authors: &Authors<'_>,
    position: usize,
) -> Vec<String> {
    let mut previous: HashMap<&str, &Snapshot> = HashMap::new();
    let mut lines: Vec<(u64, String, usize)> = Vec::new();
    for (index, entry) in entries.iter().enumerate().take(position + 1) {
        let old = match &entry.event {
            Event::Change(change) => previous.insert(change.uid(), &change.object),
            _ => None,
        };
        if index + REACH < position {
            continue;
        }
        let text = match &entry.event {
            Event::Change(change) => {
                describe(change, old, rollout).map(|what| match authors.of(entry) {
                    Some(request) => format!("{what} [{}]", request.actor),
                    None => what,
                })
            }
            other => mark(other, scenario),
        };
        match (text, lines.last_mut()) {
            (Some(text), Some((_, last, times))) if *last == text => *times += 1,
            (Some(text), _) => lines.push((entry.ms, text, 1)),
            (None, _) => {}
        }
    }
    let shown = lines.iter().skip(lines.len().saturating_sub(MOST_LINES));
    let line = |(ms, text, times): &(u64, String, usize)| match times {
        1 => format!("{:>8}  {text}", seconds(*ms)),
        _ => format!("{:>8}  {text} ({times} times)", seconds(*ms)),
    };
    shown.map(line).collect()
}

pub fn mark(event: &Event, scenario: &Scenario) -> Option<String> {
    Some(match event {
        Event::Step(index) => format!("-- step {}: {}", index + 1, scenario.describe(*index)),
        Event::Request(request) if request.is_refused() => {
            format!("`{request}` was refused with {}", request.code)
        }
        Event::Request(request) if request.fault.is_some() => {
            format!("the reply to `{request}` was lost")
        }
        Event::Held(write) => format!("{write} is held"),
        Event::Released => "what was held is released".to_owned(),
        Event::Crashed(point) => format!("the controller crashes {point}"),
        Event::ControllerStopped => "the controller is stopped".to_owned(),
        Event::ControllerStarted => "the controller is running again".to_owned(),
        _ => return None,
    })
}

fn describe(change: &Change, old: Option<&Snapshot>, rollout: &Rollout) -> Option<String> {
    let read = |object: &Snapshot| Unit::read(object, &rollout.profile).ok().flatten();
    let pod = Some(&change.object).filter(|_| change.kind == rollout.profile.units.kind.name());
    match pod.and_then(read) {
        Some(unit) => describe_unit(old.and_then(read).as_ref(), &unit, change.deleted),
        None => describe_object(change, old.map(Snapshot::tree).as_deref(), rollout),
    }
}

pub fn describe_unit(old: Option<&Unit>, unit: &Unit, is_gone: bool) -> Option<String> {
    let what = match old {
        _ if is_gone => "is gone",
        None => "is created",
        Some(old) if old.boot_id() != unit.boot_id() => "has booted",
        Some(old) if unit.is_cordoned() && !old.is_cordoned() => "is cordoned",
        Some(old) if old.is_cordoned() && !unit.is_cordoned() => "is uncordoned",
        Some(old) if old.version != unit.version && unit.mid_lifecycle => {
            "is updated in place, mid-lifecycle"
        }
        Some(old) if old.version != unit.version => "is updated in place",
        Some(old) if unit.terminating && !old.terminating => "starts terminating",
        Some(old) if unit.finished && !old.finished => "has finished",
        Some(old) if unit.ready && !old.ready => "is ready",
        Some(old) if old.ready && !unit.ready => "is no longer ready",
        Some(old) if unit.mid_lifecycle && !old.mid_lifecycle => "starts its lifecycle",
        Some(old) if old.mid_lifecycle && !unit.mid_lifecycle => "ends its lifecycle",
        Some(_) => return None,
    };
    Some(format!("{} ({}) {what}", unit.name, unit.version))
}

pub fn describe_object(change: &Change, old: Option<&Value>, rollout: &Rollout) -> Option<String> {
    const NOISE: [&str; 4] = ["resourceVersion", "generation", "conditions", "annotations"];
    let what = match old {
        _ if change.deleted => "is gone".to_owned(),
        None => "is created".to_owned(),
        Some(old) => {
            let new = change.object.tree();
            let fields = differences(old, &new, &NOISE);
            // What stands between a workload and its units mostly repeats their counts.
            let is_echo = change.kind != rollout.workload_kind.kind
                && old["spec"] == new["spec"]
                && old["status"] != new["status"];
            if fields.is_empty() || is_echo {
                return None;
            }
            let more = (fields.len() > MOST_FIELDS).then(|| "…".to_owned());
            let shown = fields.iter().take(MOST_FIELDS).map(in_brief).chain(more);
            shown.collect::<Vec<_>>().join(", ")
        }
    };
    Some(format!("{} {} {what}", change.kind, change.name()))
}

fn in_brief(Difference { path, old, new }: &Difference<'_>) -> String {
    let [old, new] = [old, new].map(|value| match value {
        Value::Null => "none".to_owned(),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "…".to_owned(),
        other => other.to_string().chars().take(40).collect(),
    });
    if old == new {
        format!("{path} changes")
    } else {
        format!("{path} {old} -> {new}")
    }
}
