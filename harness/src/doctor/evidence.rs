//! What a probe saw, in the few lines that bear on the key that is wrong.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::probe::{Check, at};
use crate::check::Finding;
use crate::history::{Actor, Change, Entry, Event, Request};
use crate::report::Attempt;
use crate::spec::{
    ADMISSION, Definition, Kind, Profile, WORKLOAD_NAME, is_terminating, items, name_of, one_line,
    suggest, text, text_of, true_condition,
};

const MOST_PODS: usize = 6;
const MOST_LOG_LINES: usize = 3;

pub struct Scene<'a> {
    /// As the user wrote it, whatever the probe ran with.
    pub profile: &'a Profile,
    pub definition: Option<Definition<'a>>,
    pub entries: &'a [Entry],
    pub attempt: &'a Attempt,
}

impl Scene<'_> {
    pub fn explain(&self, key: &str, cause: String, finding: &Finding) -> Vec<String> {
        let until = self.entries.iter().rposition(|e| e.ms <= finding.ms);
        let entries = &self.entries[..until.map_or(0, |last| last + 1)];
        let mut lines = vec![cause];
        let written = at(self.profile, key);
        if written.is_string() || written.is_boolean() || written.is_number() {
            lines.push(format!("It is: {}", one_line(&text_of(written))));
        }
        lines.push(format!("Saw: {}", finding.message));
        lines.extend(idle_write(entries));
        let is_status = key.starts_with("status.");
        if is_status {
            lines.extend(self.unknown_status_fields(text(written)));
        }
        let workload = latest(entries, &self.kind().kind).remove(WORKLOAD_NAME);
        if let Some(workload) = workload.filter(|_| !key.starts_with("units.")) {
            lines.push(format!(
                "The workload, at generation {}, had the status: {}",
                workload["metadata"]["generation"],
                brief_status(&workload["status"])
            ));
        }
        let pods = latest(entries, "Pod");
        let shown = pods.values().take(MOST_PODS);
        lines.extend(shown.map(|pod| describe_pod(pod, key.starts_with("units."))));
        if let Some(request) = requests(entries).rfind(|r| r.is_refused() && r.fault.is_none()) {
            let message = request.message.as_deref().unwrap_or_default();
            lines.push(format!(
                "The controller's `{request}` was refused: {message}"
            ));
        }
        if pods.is_empty() && finding.rule != ADMISSION {
            let log = &self.attempt.log;
            let last = &log[log.len().saturating_sub(MOST_LOG_LINES)..];
            lines.extend(last.iter().map(|line| format!("Its log: {line}")));
        }
        lines
    }

    fn kind(&self) -> Kind {
        let kind = self.profile.workload.0.kind();
        kind.expect("a workload's kind is spelled out")
    }

    /// The fields directly in the status that an expression reads, and that are nowhere to be found.
    fn unknown_status_fields(&self, expression: &str) -> Vec<String> {
        let kind = self.kind();
        let stored = changes(self.entries).filter(|change| change.kind == kind.kind);
        let stored: Vec<_> = stored.map(|change| change.object.tree()).collect();
        let mut known: BTreeSet<&str> = stored
            .iter()
            .filter_map(|object| object["status"].as_object())
            .flat_map(|status| status.keys().map(String::as_str))
            .collect();
        known.extend(
            self.definition
                .iter()
                .flat_map(|d| d.fields_in(&kind, "status")),
        );
        let plain = expression.replace(".?", ".");
        let read: BTreeSet<&str> = plain
            .split("workload.status.")
            .skip(1)
            .filter_map(|rest| rest.split(|c: char| !c.is_alphanumeric()).next())
            .filter(|name| !known.contains(name) && !matches!(*name, "orValue" | "hasValue"))
            .collect();
        let hint = |name| format!("The status has no `{name}`; {}", suggest(name, &known));
        read.into_iter().map(hint).collect()
    }

    /// One line for each field that a refusal names, but for those that `detect` expects to lack.
    pub fn unknown_fields(&self, message: &str) -> Vec<String> {
        let message = message.replace('\\', "");
        let quoted = message.split("unknown field \"").skip(1);
        let paths = quoted.filter_map(|rest| rest.split('"').next());
        let detected = || self.profile.detect.0.values().map(|path| &path.0);
        let describe = |path: &str| {
            let plain: Vec<&str> = path
                .split('.')
                .filter_map(|key| key.split('[').next())
                .collect();
            let (name, parent) = plain.split_last()?;
            let within = format!("{}.", plain.join("."));
            if detected().any(|field| format!("{field}.").starts_with(&within)) {
                return None;
            }
            Some(match self.definition {
                Some(definition) => {
                    let known = definition.fields_in(&self.kind(), &parent.join("."));
                    format!("There is no `{path}`; {}", suggest(name, known))
                }
                None => format!("There is no `{path}`."),
            })
        };
        paths.filter_map(describe).collect()
    }

    /// Whether a refusal names unknown fields, and only such as `detect` expects to lack.
    pub fn excuses(&self, message: &str) -> bool {
        message.replace('\\', "").contains("unknown field \"")
            && self.unknown_fields(message).is_empty()
    }

    /// For a named write that matched nothing from its own step to the step `end`.
    pub fn unmatched(&self, check: &Check, end: usize) -> Vec<String> {
        let [since, until] = [check.steps.start, end].map(|step| {
            let position = self
                .entries
                .iter()
                .position(|e| e.event == Event::Step(step));
            position.unwrap_or(self.entries.len())
        });
        let writes = |actor| {
            let made = requests(&self.entries[since..until]).filter(|request| {
                request.actor == actor && request.verb.is_write() && !request.is_chatter()
            });
            let made = made.map(|request| format!("{} {}", request.verb.name(), request.resource));
            Vec::from_iter(made.collect::<BTreeSet<_>>()).join(", ")
        };
        let mut lines = vec![match at(self.profile, &check.key) {
            Value::Null => "Its built-in meaning matched no write. Say in `writes` what it is for this controller.".to_owned(),
            written => format!("It matched no write: {written}"),
        }];
        lines.push(format!(
            "Meanwhile the controller wrote: {}",
            writes(Actor::Controller)
        ));
        let of_children = Some(writes(Actor::Child)).filter(|writes| !writes.is_empty());
        lines.extend(
            of_children.map(|w| format!("Its children, whose writes don't count here, wrote: {w}")),
        );
        lines
    }
}

fn changes(entries: &[Entry]) -> impl Iterator<Item = &Change> {
    entries.iter().filter_map(|entry| match &entry.event {
        Event::Change(change) => Some(change),
        _ => None,
    })
}

fn requests(entries: &[Entry]) -> impl DoubleEndedIterator<Item = &Request> {
    entries.iter().filter_map(|entry| match &entry.event {
        Event::Request(request) => Some(request),
        _ => None,
    })
}

/// The objects of a kind as they last were, by name.
fn latest<'a>(entries: &'a [Entry], kind: &str) -> BTreeMap<&'a str, Arc<Value>> {
    let mut objects = BTreeMap::new();
    for change in changes(entries).filter(|change| change.kind == kind) {
        if change.deleted {
            objects.remove(change.name());
        } else {
            objects.insert(change.name(), change.object.tree());
        }
    }
    objects
}

/// A write that changes nothing is answered with a version that had been seen before its step.
fn idle_write(entries: &[Entry]) -> Option<String> {
    let is_own = |e: &Entry| matches!(&e.event, Event::Request(r) if r.actor == Actor::Scenario);
    let last = entries.iter().rposition(is_own)?;
    let is_step = |entry: &Entry| matches!(entry.event, Event::Step(_));
    let step = entries[..last].iter().rposition(is_step)?;
    let mut own = requests(&entries[step..=last]).filter(|r| r.actor == Actor::Scenario);
    let is_idle = |request: &Request| {
        !request.is_deletion() && request.version.is_some_and(|rv| rv <= entries[step].rv)
    };
    let request = requests(&entries[last..]).next()?;
    own.all(is_idle)
        .then(|| format!("The last action's write, `{request}`, changed nothing."))
}

/// Its conditions are cut down to their types and values.
fn brief_status(status: &Value) -> String {
    const LONGEST: usize = 700;
    let mut status = status.clone();
    if let Some(conditions) = status.get_mut("conditions") {
        let brief = |c: &Value| format!("{}={}", c["type"], c["status"]).replace('"', "");
        *conditions = items(conditions).map(brief).collect();
    }
    status.to_string().chars().take(LONGEST).collect()
}

fn describe_pod(pod: &Value, with_labels: bool) -> String {
    let images: Vec<&str> = items(&pod["spec"]["containers"])
        .map(|container| text(&container["image"]))
        .collect();
    let state = match () {
        () if is_terminating(pod) => "terminating",
        () if pod["spec"]["nodeName"].is_null() => "not scheduled",
        () if true_condition(pod, "Ready").is_some() => "ready",
        () => "not ready",
    };
    let labels = if with_labels {
        format!(", labels {}", pod["metadata"]["labels"])
    } else {
        String::new()
    };
    let name = name_of(pod);
    format!("Pod {name}: {}, {state}{labels}", images.join(" "))
}
