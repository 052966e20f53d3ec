//! From what became of one probe to a note on each of its checks.

use serde_json::Value;

use super::evidence::Scene;
use super::probe::{Check, Probe, Stage};
use crate::check::{Finding, NO_VERDICT};
use crate::history::Event;
use crate::spec::{ADMISSION, Step};

/// From the least telling to the most. A key gets the last that any of its notes has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// A write that matched nothing, and need not have.
    Unsure,
    Right,
    /// A rule broke for which the profile lists known failures.
    Known,
    Untried,
    NoVerdict,
    Wrong,
}

#[derive(Debug, Clone)]
pub struct Note {
    pub key: String,
    pub strategy: String,
    pub mark: Mark,
    /// What is wrong, and then what was seen.
    pub lines: Vec<String>,
}

impl Note {
    pub fn new(key: &str, strategy: &str, mark: Mark, lines: Vec<String>) -> Self {
        Self {
            key: key.to_owned(),
            strategy: strategy.to_owned(),
            mark,
            lines,
        }
    }
}

/// The findings that a step makes, as against a rule.
const STEPS: [&str; 6] = ["until", "sees", "stays", "expect", ADMISSION, NO_VERDICT];

const CUT_SHORT: &str = "The workload was refused for a field that `detect` allows the CRD to lack, \
    so the fields of a pause were not tried. Have the profile write that field only where a \
    scenario asks for it.";

pub fn diagnose(probe: &Probe<'_>, scene: &Scene<'_>) -> Vec<Note> {
    let note = |key: &str, mark, lines| Note::new(key, &probe.rollout.strategy, mark, lines);
    let findings = scene.attempt.findings.iter();
    let (of_steps, of_rules): (Vec<_>, Vec<_>) = findings
        .filter(|finding| !finding.is_empty_pass())
        .partition(|finding| STEPS.contains(&&*finding.rule) || probe.recipe.blamed);
    // Before the last stage, the rules judge a status that is not the profile's. Under faults,
    // they are for the suites to judge.
    let is_faulted = probe.checks.iter().any(|check| check.must_match.is_some());
    let of_rules = of_rules.into_iter().filter(|finding| {
        (probe.recipe.stage == Stage::Promises && !is_faulted)
            || finding.rule == crate::spec::KEEPS_RUNNING
    });
    // Only these two let the lane go on.
    let ends_lane = |finding: &&&Finding| !["stays", "expect"].contains(&&*finding.rule);
    let end = of_steps.iter().filter(ends_lane).map(|f| f.step).min();
    let is_excused = probe.recipe.strict
        && of_steps
            .iter()
            .any(|finding| scene.excuses(&finding.message));

    let mut notes = Vec::new();
    for (index, check) in probe.checks.iter().enumerate() {
        let is_last = index + 1 == probe.checks.len();
        let is_own = |finding: &&&Finding| {
            let step = finding.step.saturating_sub(1);
            check.steps.contains(&step) || (is_last && step >= check.steps.end)
        };
        let found = match (of_steps.iter().find(is_own), check.must_match) {
            (Some(finding), _) => {
                let (key, mark, lines) = failure(probe, check, finding, scene);
                if key != check.key {
                    notes.push(note(&check.key, Mark::Untried, vec![]));
                }
                note(&key, mark, lines)
            }
            (None, Some(must_match)) => {
                let steps = &probe.scenario.steps;
                let healed =
                    (check.steps.start..steps.len()).find(|at| matches!(steps[*at], Step::Heal));
                let unmatched = || scene.unmatched(check, healed.unwrap_or(steps.len()));
                let fired = Event::Fired(check.steps.start);
                match (scene.entries.iter().any(|e| e.event == fired), must_match) {
                    (true, _) => note(&check.key, Mark::Right, vec![]),
                    _ if end.is_some() => note(&check.key, Mark::Untried, vec![]),
                    (false, true) => note(&check.key, Mark::Wrong, unmatched()),
                    (false, false) => note(&check.key, Mark::Unsure, unmatched()),
                }
            }
            _ if end.is_some_and(|end| end <= check.steps.start) => {
                let mut steps = probe.scenario.steps[check.steps.clone()].iter();
                match (is_excused, steps.all(|step| matches!(step, Step::Until(_)))) {
                    (false, _) => note(&check.key, Mark::Untried, vec![]),
                    // A wait writes no field.
                    (true, true) => note(&check.key, Mark::Right, vec![]),
                    (true, false) => note(&check.key, Mark::Untried, vec![CUT_SHORT.to_owned()]),
                }
            }
            _ => note(&check.key, Mark::Right, vec![]),
        };
        notes.push(found);
    }
    // A setting that has no effect breaks the rules too, and is enough to mend.
    if of_steps.is_empty() {
        for finding in of_rules {
            let (key, rule) = (key_of_rule(&finding.rule), &finding.rule);
            let mut known = scene.profile.known_failures.iter();
            let (mark, reason) = if known.any(|known| known.rule == *rule) {
                (Mark::Known, "The profile has known failures of it")
            } else {
                (
                    Mark::Wrong,
                    "Either the profile promises too much, or the controller has a defect",
                )
            };
            let cause = format!(
                "The rule `{rule}` broke while {} was tried. {reason}.",
                probe.recipe.key
            );
            notes.push(note(&key, mark, scene.explain(&key, cause, finding)));
        }
    }
    notes
}

fn failure(
    probe: &Probe<'_>,
    check: &Check,
    finding: &Finding,
    scene: &Scene<'_>,
) -> (String, Mark, Vec<String>) {
    let message = &finding.message;
    if let Some((start, _)) = message.split_once("` could not be evaluated") {
        let expression = start.rsplit('`').next().unwrap_or_default();
        let key = holder(&scene.profile.source, expression, &check.key);
        let key = key.unwrap_or_else(|| check.key.clone());
        let cause =
            "It can't be evaluated. Read a field that may be absent as `.?field.orValue(0)`.";
        let lines = scene.explain(&key, cause.to_owned(), finding);
        return (key, Mark::Wrong, lines);
    }
    if probe.recipe.strict {
        // Any other trouble with the workload is for the next probe to name.
        let lines = scene.unknown_fields(message);
        let mark = match (message.contains("unknown field"), lines.is_empty()) {
            (true, false) => Mark::Wrong,
            (true, true) => Mark::Right,
            (false, _) => return (check.key.clone(), Mark::Untried, vec![]),
        };
        let lines = [check.wrong.clone()].into_iter().chain(lines).collect();
        return (check.key.clone(), mark, lines);
    }
    let was_refused = message.contains("` failed with 4") || message.contains("chose no unit");
    if finding.blames_controller() || was_refused {
        let lines = scene.explain(&check.key, check.wrong.clone(), finding);
        return (check.key.clone(), Mark::Wrong, lines);
    }
    (check.key.clone(), Mark::NoVerdict, vec![message.clone()])
}

/// The key at which a profile has an expression. `likely` wins where several do.
fn holder(profile: &Value, expression: &str, likely: &str) -> Option<String> {
    fn walk(part: &Value, key: &str, expression: &str, found: &mut Vec<String>) {
        match part {
            Value::String(text)
                if text.trim() == expression || text.contains(&format!("${{{expression}}}")) =>
            {
                found.push(key.trim_start_matches('.').to_owned());
            }
            Value::Array(items) => items.iter().for_each(|i| walk(i, key, expression, found)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    walk(field, &format!("{key}.{name}"), expression, found);
                }
            }
            _ => {}
        }
    }
    let mut found = Vec::new();
    walk(profile, "", expression, &mut found);
    found.into_iter().min_by_key(|key| key != likely)
}

fn key_of_rule(rule: &str) -> String {
    match rule {
        "within-budget" => "budget.maxUnavailable".to_owned(),
        "within-surge" => "budget.maxSurge".to_owned(),
        crate::spec::TRUE_DONE | crate::spec::RESTS_WHEN_DONE => "status.done".to_owned(),
        crate::spec::KEEPS_RUNNING => "controller".to_owned(),
        "always" => rule.to_owned(),
        other => format!("always.{other}"),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rstest::rstest;

    use super::*;
    use crate::doctor::probe::{has, recipes};
    use crate::report::Attempt;
    use crate::run::catalog;

    #[rstest]
    #[case::with_nothing_left_to_write("namingStrategy", false, Mark::Right, false)]
    #[case::before_a_pause("namingStrategy", true, Mark::Untried, true)]
    #[case::not_excused("pasued", true, Mark::Wrong, false)]
    fn an_excused_refusal_leaves_nothing_untried_without_a_reason(
        #[case] field: &str,
        #[case] pauses: bool,
        #[case] expected: Mark,
        #[case] says_why: bool,
    ) {
        let mut profile = catalog::profile("deployment", &[]).unwrap();
        profile.detect = catalog::profile("collaset", &[]).unwrap().detect;
        let mut rollout = profile.rollouts().find(|one| has(one, "pause")).unwrap();
        rollout
            .features
            .retain(|feature| pauses || feature.to_string() != "pause");
        let recipes = recipes();
        let recipe = recipes.iter().find(|recipe| recipe.strict).unwrap();
        let probe = recipe.probe(&rollout, &BTreeSet::new()).unwrap().unwrap();
        let attempt = Attempt {
            findings: vec![Finding {
                rule: NO_VERDICT.to_owned(),
                step: 1,
                ms: 0,
                position: None,
                message: format!("`create` failed with 400: unknown field \"spec.{field}\""),
                evidence: String::new(),
            }],
            ..Attempt::default()
        };
        let scene = Scene {
            profile: &profile,
            definition: None,
            entries: &[],
            attempt: &attempt,
        };
        let notes = diagnose(&probe, &scene);
        assert_eq!(notes.iter().map(|note| note.mark).max(), Some(expected));
        assert_eq!(notes.iter().any(|note| note.lines == [CUT_SHORT]), says_why);
    }

    #[rstest]
    #[case("always", "always")]
    #[case("no-overlap", "always.no-overlap")]
    #[case("within-surge", "budget.maxSurge")]
    fn a_broken_rule_is_charged_to_its_key(#[case] rule: &str, #[case] key: &str) {
        assert_eq!(key_of_rule(rule), key);
    }
}
