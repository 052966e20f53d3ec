//! The notes of all probes, as one line for each key of the profile.

use std::collections::BTreeSet;
use std::fmt;

use super::diagnosis::{Mark, Note};
use crate::report::{Outcome, Report, exit};
use crate::spec::{Definition, Profile};

pub struct Summary {
    name: String,
    /// For each key, in the order of trying, its most telling notes.
    keys: Vec<Vec<Note>>,
    /// What the doctor has no probe for.
    beyond: Vec<String>,
    remarks: Vec<String>,
    problems: Vec<String>,
    pub exit_code: u8,
}

impl Summary {
    pub(super) fn new(
        profile: &Profile,
        definition: Option<Definition<'_>>,
        notes: Vec<Note>,
        report: &Report,
    ) -> Self {
        let mut keys: Vec<Vec<Note>> = Vec::new();
        for note in notes {
            match keys.iter_mut().find(|known| known[0].key == note.key) {
                Some(known) if note.mark > known[0].mark => *known = vec![note],
                Some(known) if note.mark == known[0].mark => known.push(note),
                Some(_) => {}
                None => keys.push(vec![note]),
            }
        }
        // That is the ground on which the names are tried, and no key of its own.
        keys.retain(|notes| notes[0].key != "writes" || notes[0].mark > Mark::Untried);
        let mut beyond = claims(profile);
        beyond.retain(|key| keys.iter().all(|notes| notes[0].key != *key));
        let any = |mark| keys.iter().any(|notes| notes[0].mark == mark);
        let has_failed = report.problems.iter().any(|p| p.outcome == Outcome::Failed);
        let exit_code = match report.signal {
            Some(signal @ 1..) => exit::SIGNALLED.saturating_add(signal),
            _ if any(Mark::Wrong) || has_failed => exit::FAILED,
            _ if any(Mark::NoVerdict) || any(Mark::Untried) || !report.problems.is_empty() => {
                exit::NO_VERDICT
            }
            _ => exit::PASSED,
        };
        let absent = definition.map(|found| profile.detect.absent_from(found, profile));
        let remark = |(feature, field): (_, crate::spec::FieldPath)| {
            format!("features.{feature}: the CRD has no `{}`", field.0)
        };
        Self {
            name: profile.name.clone(),
            beyond: beyond.into_iter().collect(),
            remarks: absent
                .unwrap_or_default()
                .0
                .into_iter()
                .map(remark)
                .collect(),
            problems: report.problems.iter().map(|p| p.message.clone()).collect(),
            keys,
            exit_code,
        }
    }

    fn marked(&self, mark: Mark) -> impl Iterator<Item = &Vec<Note>> {
        self.keys.iter().filter(move |notes| notes[0].mark == mark)
    }

    fn names(&self, mark: Mark) -> Vec<String> {
        self.marked(mark)
            .map(|notes| notes[0].key.clone())
            .collect()
    }
}

/// The features, actions and readings that a profile has.
fn claims(profile: &Profile) -> BTreeSet<String> {
    let features = profile.rollouts().flat_map(|rollout| rollout.features);
    let mut claims: BTreeSet<String> = features.map(|f| format!("features.{f}")).collect();
    for section in ["actions", "status"] {
        let keys = profile.source[section].as_object().into_iter().flatten();
        claims.extend(keys.map(|(key, _)| format!("{section}.{key}")));
    }
    // These are tried under the name of what they serve.
    for action in ["create", "partition", "pause", "resume"] {
        claims.remove(&format!("actions.{action}"));
    }
    if profile.actions.keys().any(|action| action.0 == "replace") {
        claims.remove("features.replace");
    }
    claims.remove("features.lifecycle-holds");
    claims
}

/// Keys of one section share a line.
fn list(f: &mut fmt::Formatter<'_>, label: &str, keys: &[String]) -> fmt::Result {
    let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
    for key in keys {
        let (section, name) = key.split_once('.').unwrap_or((key, ""));
        match sections.iter_mut().find(|(known, _)| *known == section) {
            Some((_, names)) => names.push(name),
            None => sections.push((section, vec![name])),
        }
    }
    sections.iter().try_for_each(|(section, names)| {
        let colon = if names == &[""] { "" } else { ": " };
        writeln!(f, "{label:<10} {section}{colon}{}", names.join(", "))
    })
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let right = self.names(Mark::Right);
        list(f, "ok", &right)?;
        for remark in &self.remarks {
            writeln!(f, "{:<10} {remark}", "off")?;
        }
        let untried = self.names(Mark::Untried);
        if self.problems.is_empty() {
            list(f, "not yet", &untried)?;
            let notes = self.marked(Mark::Untried).flatten();
            let reasons: BTreeSet<_> = notes
                .flat_map(|note| note.lines.iter().map(move |line| (&note.key, line)))
                .collect();
            for (key, reason) in reasons {
                writeln!(f, "  {key}: {reason}")?;
            }
            list(f, "no probe", &self.beyond)?;
        }
        for (mark, label) in [
            (Mark::Unsure, "unsure"),
            (Mark::Known, "known"),
            (Mark::NoVerdict, "no verdict"),
            (Mark::Wrong, "WRONG"),
        ] {
            for notes in self.marked(mark) {
                let strategies: BTreeSet<&str> = notes.iter().map(|n| &*n.strategy).collect();
                let Note { key, lines, .. } = &notes[0];
                let strategies = Vec::from_iter(strategies).join(", ");
                writeln!(f, "\n{label:<10} {key}  (strategy {strategies})")?;
                lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
            }
        }
        for problem in &self.problems {
            writeln!(f, "\nerror: {problem}")?;
        }
        if self.exit_code > exit::SIGNALLED {
            writeln!(f, "\nerror: interrupted before all was tried")?;
        }
        let wrong = self.marked(Mark::Wrong).count();
        write!(f, "\n{}: {} ok, {wrong} wrong", self.name, right.len())?;
        if untried.is_empty() {
            return Ok(());
        }
        write!(f, ", {} not yet tried", untried.len())
    }
}
