//! What must hold of any history.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::generated::{for_both_verdicts, run_for_both_verdicts};
use super::story::Story;
use super::{UPDATE, outcome};
use crate::check::check;
use crate::history::{Event, History};

/// A controller that acts at random, and whether it ever had two of its three units down.
fn reckless(choices: &[(usize, bool)]) -> (History, bool) {
    let mut story = Story::new("within-budget", "", UPDATE);
    story.tell("step; step");
    let (mut stages, mut broke_budget) = ([0; 3], false);
    for (unit, reports) in choices {
        let name = ["a", "b", "c"][*unit];
        let lines = [
            format!("delete {name}"),
            format!("gone {name}"),
            format!("create {name} v2"),
            format!("ready {name}"),
        ];
        let Some(line) = lines.get(stages[*unit]) else {
            continue;
        };
        stages[*unit] += 1;
        let down = stages
            .iter()
            .filter(|stage| (1..4).contains(*stage))
            .count();
        broke_budget |= down > 1;
        story.tell(line);
        if *reports {
            story.tell(&format!("status {}; quiet", 3 - down));
        }
    }
    story.tell("reached").end();
    (story.history, broke_budget)
}

fn choices() -> impl Strategy<Value = Vec<(usize, bool)>> {
    // Mostly one unit after another, so that both verdicts come up.
    let choice = |index: usize| {
        (
            prop_oneof![8 => Just(index / 4), 1 => 0..3_usize],
            any::<bool>(),
        )
    };
    (0..12).map(choice).collect::<Vec<_>>()
}

fn written(history: &History) -> String {
    let mut bytes = Vec::new();
    history.write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

#[test]
fn the_budget_rule_agrees_with_plain_counting() {
    let agree = |choices: Vec<(usize, bool)>| {
        let (history, broke_budget) = reckless(&choices);
        let expected = if broke_budget {
            "within-budget"
        } else {
            "pass"
        };
        prop_assert_eq!(outcome(&check(&history)), expected);
        Ok(broke_budget)
    };
    run_for_both_verdicts(crate::testing::seeded(), &choices(), agree);
}

/// A story's pods are read from their trees, and a file's from their text.
#[test]
fn a_history_has_the_same_verdict_once_written_and_read_back() {
    for_both_verdicts("within-budget", |script| {
        let history = script.shuffled(&script.history().0);
        let verdict = check(&history);
        prop_assert_eq!(
            &check(&History::read(written(&history).as_bytes()).unwrap()),
            &verdict
        );
        Ok(outcome(&verdict) != "pass")
    });
}

#[rstest::rstest]
#[case::labels("/metadata/labels", json!("app"))]
#[case::image("/spec/containers/0/image", json!(2))]
#[case::readiness("/status/conditions/0/status", json!(true))]
fn a_pod_with_a_field_of_the_wrong_type_gives_no_verdict(
    #[case] field: &str,
    #[case] wrong: Value,
) {
    let mut story = Story::new("within-budget", "", UPDATE);
    story.tell("step; step; delete a; reached").end();
    let mut history = story.history;
    assert_eq!(outcome(&check(&history)), "pass");
    let last = history
        .entries
        .iter_mut()
        .rev()
        .find_map(|entry| match &mut entry.event {
            Event::Change(change) => Some(change),
            _ => None,
        });
    last.unwrap()
        .object
        .edit(|pod| *pod.pointer_mut(field).unwrap() = wrong);
    let read_back = History::read(written(&history).as_bytes()).unwrap();
    for damaged in [history, read_back] {
        let verdict = check(&damaged);
        assert_eq!(outcome(&verdict), "!no-verdict");
        assert!(
            verdict.findings()[0].message.contains("a is damaged"),
            "{verdict:?}"
        );
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn a_damaged_history_is_refused_or_judged_without_a_panic(text in crate::testing::damaged(&[&written(&reckless(&[(0, true), (1, true)]).0)])) {
        if let Ok(history) = History::read(text.as_bytes()) {
            prop_assert_eq!(crate::check::review(&history).0, check(&history));
        }
    }

    #[test]
    fn a_history_opens_whole_or_not_at_all(choices in choices(), cut in any::<prop::sample::Index>()) {
        let (history, _) = reckless(&choices);
        let text = written(&history);
        prop_assert_eq!(&History::read(text.as_bytes()).unwrap(), &history);
        let refusal = History::read(&text.as_bytes()[..cut.index(text.len() - 1)]).unwrap_err();
        prop_assert!(refusal.to_string().contains("cut short"), "{refusal}");
        let mut lines: Vec<&str> = text.lines().collect();
        lines.remove(cut.index(lines.len()));
        prop_assert!(History::read(lines.join("\n").as_bytes()).is_err());
    }
}
