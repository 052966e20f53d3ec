//! Which versions and patches a scenario's units can have.

use std::collections::BTreeSet;

use super::error::{Mistake, suggest};
use super::expression::{Expression, scope};
use super::intent::{Action, Intent};
use super::scenario::Scenario;
use super::step::Step;
use super::writes::Write;

/// The versions and patches that a scenario's steps ask for.
#[derive(Default)]
pub struct Asked<'a> {
    versions: BTreeSet<&'a str>,
    patches: BTreeSet<&'a str>,
}

impl<'a> Asked<'a> {
    pub fn by(scenario: &'a Scenario) -> Self {
        let mut asked = Self::default();
        asked.versions.insert(Intent::FIRST_VERSION);
        for step in &scenario.steps {
            if let Step::Act(action, change) = step {
                let version = change.version.as_ref().map(|name| name.0.as_str());
                asked.versions.extend(version);
                if matches!(action, Action::Edit | Action::Mode) {
                    let patch = change.patch.as_ref().map(|name| name.0.as_str());
                    asked.patches.extend(patch);
                }
            }
        }
        asked
    }

    pub fn check_patch(&self, patch: &str) -> Result<(), String> {
        if self.patches.contains(patch) {
            return Ok(());
        }
        let hint = suggest(patch, &self.patches);
        Err(format!("no step makes a patch `{patch}`; {hint}"))
    }

    pub fn check_version(&self, version: &str) -> Result<(), String> {
        let mut patches = version.split('+');
        let base = patches.next().unwrap_or_default();
        for patch in patches.clone() {
            self.check_patch(patch)?;
        }
        if !patches.is_sorted_by(|a, b| a < b) {
            return Err(format!(
                "no unit can have version `{version}`; list each patch once, in alphabetical order"
            ));
        }
        if !self.versions.contains(base) {
            let hint = suggest(base, &self.versions);
            return Err(format!("no step asks for version `{base}`; {hint}"));
        }
        Ok(())
    }
}

/// Finds a unit's version compared with one that no unit can have, if units are read by their images.
pub fn check_compared_versions(scenario: &Scenario) -> Result<(), Mistake> {
    if scenario.steps.iter().any(may_make_any_version) {
        return Ok(());
    }
    let asked = Asked::by(scenario);
    let check = |key: &str, index: usize, expression: &Expression<scope::Lane>| {
        let mut versions = expression
            .compared_versions()
            .filter(|version| !version.is_empty());
        versions
            .try_for_each(|version| asked.check_version(version))
            .map_err(|message| (vec![key.to_owned(), index.to_string()], message))
    };
    for (index, invariant) in scenario.always.iter().enumerate() {
        if let Some(expression) = invariant.condition() {
            check("always", index, expression)?;
        }
    }
    for (index, step) in scenario.steps.iter().enumerate() {
        for expression in step.expressions() {
            check("steps", index, expression)?;
        }
    }
    Ok(())
}

/// Whether it could give a unit a version that no step names.
fn may_make_any_version(step: &Step) -> bool {
    match step {
        Step::Act(_, change) => !change.options.is_empty() || !change.roles.is_empty(),
        Step::Do(_) => true,
        Step::Write(write) => !matches!(write, Write::Remove(_)),
        _ => false,
    }
}
