//! The last things that happened before a finding, one line each.

use std::collections::HashMap;

use serde_json::Value;

use super::explain::seconds;
use super::unit::Unit;
use crate::history::{Change, Entry, Event, Request};
use crate::spec::{Rollout, Scenario};

const MOST_LINES: usize = 14;
const MOST_FIELDS: usize = 5;
/// How many entries are put into words to find those lines.
const REACH: usize = 200;

pub fn before(
    scenario: &Scenario,
    rollout: &Rollout,
    entries: &[&Entry],
    position: usize,
) -> Vec<String> {
    let mut previous: HashMap<&str, &Value> = HashMap::new();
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
                describe(change, old, rollout).map(|what| match author(entries, index) {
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

/// The request that made the change at `position`.
///
/// A deletion's reply doesn't carry its event's version, so it is matched by object and time.
pub fn author<'a>(entries: &[&'a Entry], position: usize) -> Option<&'a Request> {
    let entry = entries[position];
    let Event::Change(change) = &entry.event else {
        return None;
    };
    let writes = entries.iter().filter_map(|entry| match &entry.event {
        Event::Request(request) if request.succeeded() && request.verb.is_write() => {
            Some((entry.ms, request))
        }
        _ => None,
    });
    let concerns = |request: &Request| match &request.uid {
        Some(uid) => uid == change.uid(),
        None => request.name == change.name(),
    };
    let exact = |request: &Request| request.version == Some(entry.rv) && concerns(request);
    let is_going = change.deleted || !change.object["metadata"]["deletionTimestamp"].is_null();
    writes
        .clone()
        .map(|(_, request)| request)
        .find(|request| exact(request))
        .or_else(|| {
            let deletions = writes
                .filter(|(_, request)| is_going && request.is_deletion() && concerns(request));
            deletions
                .min_by_key(|(ms, _)| ms.abs_diff(entry.ms))
                .map(|(_, request)| request)
        })
}

fn mark(event: &Event, scenario: &Scenario) -> Option<String> {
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

fn describe(change: &Change, old: Option<&Value>, rollout: &Rollout) -> Option<String> {
    let read = |object: &Value| Unit::read(object, &rollout.profile).ok().flatten();
    if let Some(unit) = Some(&*change.object)
        .filter(|_| change.kind == "Pod")
        .and_then(read)
    {
        let what = match old.and_then(read) {
            _ if change.deleted => "is gone",
            None => "is created",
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
        return Some(format!("{} ({}) {what}", unit.name, unit.version));
    }
    let what = match old {
        _ if change.deleted => "is gone".to_owned(),
        None => "is created".to_owned(),
        Some(old) => {
            let mut fields = Vec::new();
            differences("", old, &change.object, &mut fields);
            let more = if fields.len() > MOST_FIELDS {
                ", …"
            } else {
                ""
            };
            fields.truncate(MOST_FIELDS);
            // What stands between a workload and its units mostly repeats their counts.
            let is_echo = change.kind != rollout.workload_kind.kind
                && old["spec"] == change.object["spec"]
                && old["status"] != change.object["status"];
            if fields.is_empty() || is_echo {
                return None;
            }
            format!("{}{more}", fields.join(", "))
        }
    };
    Some(format!("{} {} {what}", change.kind, change.name()))
}

fn differences(path: &str, old: &Value, new: &Value, found: &mut Vec<String>) {
    const NOISE: [&str; 4] = ["resourceVersion", "generation", "conditions", "annotations"];
    let show = |value: &Value| match value {
        Value::Null => "none".to_owned(),
        Value::Array(items) => format!("a list of {}", items.len()),
        Value::Object(_) => "…".to_owned(),
        other => other.to_string().chars().take(40).collect(),
    };
    let join = |key: &str| {
        if path.is_empty() {
            key.to_owned()
        } else {
            format!("{path}.{key}")
        }
    };
    match (old, new) {
        _ if old == new => {}
        (Value::Object(before), Value::Object(after)) => {
            let keys = after
                .keys()
                .chain(before.keys().filter(|key| !after.contains_key(*key)));
            for key in keys.filter(|key| !NOISE.contains(&key.as_str())) {
                differences(&join(key), &old[key], &new[key], found);
            }
        }
        (Value::Array(before), Value::Array(after)) if before.len() == after.len() => {
            for (index, (old, new)) in before.iter().zip(after).enumerate() {
                differences(&format!("{path}[{index}]"), old, new, found);
            }
        }
        _ if show(old) == show(new) => found.push(format!("{path} changes")),
        _ => found.push(format!("{path} {} -> {}", show(old), show(new))),
    }
}
