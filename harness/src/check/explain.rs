//! Puts the evidence for a finding into words that need no knowledge of the scenario.

use super::authors::Authors;
use super::timeline;
use super::world::World;
use crate::history::{Entry, Event};
use crate::spec::{Condition, Scenario};

const MOST_UNITS: usize = 12;

/// The moment of a finding.
pub struct Scene<'a> {
    pub scenario: &'a Scenario,
    pub world: &'a World<'a>,
    pub entries: &'a [&'a Entry],
    pub position: usize,
    pub step: usize,
}

impl Scene<'_> {
    pub fn evidence(&self, notes: &[String]) -> String {
        let mut lines = notes.to_vec();
        let authors = Authors::new(self.entries);
        lines.extend(self.culprit(&authors));
        lines.extend(self.steps());
        lines.extend(self.units());
        let events = timeline::before(
            self.scenario,
            self.world.rollout,
            self.entries,
            &authors,
            self.position,
        );
        lines.extend(section("What led there:", events));
        lines.join("\n").trim_start().to_owned()
    }

    fn culprit(&self, authors: &Authors<'_>) -> Option<String> {
        let entry = self.entries.get(self.position)?;
        let Event::Change(change) = &entry.event else {
            return None;
        };
        Some(match authors.of(entry) {
            Some(request) => format!(
                "The write: `{request}` by {}, at resourceVersion {}.",
                request.actor, entry.rv
            ),
            None => format!(
                "The change: {} {} at resourceVersion {}; its author is unknown.",
                change.kind,
                change.name(),
                entry.rv
            ),
        })
    }

    fn steps(&self) -> Vec<String> {
        let line = |index: usize| {
            let marker = if index == self.step { '>' } else { ' ' };
            format!(
                "{marker} {:>2}. {}",
                index + 1,
                self.scenario.describe(index)
            )
        };
        section("Steps:", (0..=self.step).map(line).collect())
    }

    fn units(&self) -> Vec<String> {
        let mut units = self.world.units.sorted();
        if units.is_empty() {
            return vec![String::new(), "There were no units then.".to_owned()];
        }
        let version = &self.world.asked.head;
        let left_out = units.len().saturating_sub(MOST_UNITS);
        if left_out > 0 {
            units.sort_by_key(|unit| (unit.available, unit.version == *version));
            units.truncate(MOST_UNITS);
        }
        let width = units.iter().map(|unit| unit.name.len()).max().unwrap_or(0);
        let rows = units.iter().map(|unit| {
            let lifecycle = if unit.mid_lifecycle {
                ", mid-lifecycle"
            } else {
                ""
            };
            format!(
                "{:width$}  {}  {}{lifecycle}",
                unit.name,
                unit.version,
                unit.state()
            )
        });
        let rows = rows.chain((left_out > 0).then(|| format!("and {left_out} more")));
        let intent = self.world.intent();
        let roles = intent.roles.iter().filter(|(_, own)| own.count > 0);
        let roles = roles.map(|(role, own)| {
            format!(
                "{} {} at {}c-{}g",
                own.count,
                role.name(),
                own.cores,
                own.disk
            )
        });
        let asked = roles.reduce(|all, next| format!("{all}, {next}"));
        let asked = asked.unwrap_or_else(|| format!("{} at {version}", intent.replicas));
        section(&format!("Units then (asked for: {asked}):"), rows.collect())
    }
}

fn section(title: &str, rows: Vec<String>) -> Vec<String> {
    if rows.is_empty() {
        return rows;
    }
    [String::new(), title.to_owned()]
        .into_iter()
        .chain(rows.into_iter().map(|row| format!("  {row}")))
        .collect()
}

/// The false parts of a condition, with the values seen.
pub fn false_parts(world: &World<'_>, condition: &Condition) -> Vec<String> {
    let mut parts = Vec::new();
    for found in world.evaluate(|cel| condition.false_clauses(cel)) {
        match found.clause.source() {
            "done" => parts.extend(world.shortfalls()),
            "statusTrue" => {
                parts.extend(world.untruths().iter().map(ToString::to_string));
                parts.extend(
                    (!world.status.observed)
                        .then(|| "the status has not observed the latest spec".to_owned()),
                );
            }
            clause if found.seen.is_empty() => parts.push(format!("`{clause}` is false")),
            _ => parts.push(found.seen.join(" and ")),
        }
    }
    let mut said = std::collections::HashSet::new();
    parts.retain(|part| said.insert(part.clone()));
    parts
}

pub fn last_refusal(entries: &[&Entry]) -> Option<String> {
    entries.iter().rev().find_map(|entry| match &entry.event {
        Event::Request(request) if request.is_refused() => Some(format!(
            "The last refused request: `{request}` at {}, with {} {}",
            seconds(entry.ms),
            request.code,
            request.message.as_deref().unwrap_or_default()
        )),
        _ => None,
    })
}

pub fn seconds(ms: u64) -> String {
    format!("{}.{:03}s", ms / 1000, ms % 1000)
}
