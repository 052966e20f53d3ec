//! What must hold of any history.

use proptest::prelude::*;

use super::story::Story;
use super::{UPDATE, outcome};
use crate::check::check;
use crate::history::History;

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

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn the_budget_rule_agrees_with_plain_counting(choices in choices()) {
        let (history, broke_budget) = reckless(&choices);
        prop_assert_eq!(outcome(&check(&history)), if broke_budget { "within-budget" } else { "pass" });
    }

    #[test]
    fn a_damaged_history_is_refused_or_judged_without_a_panic(text in crate::testing::damaged(&[&written(&reckless(&[(0, true), (1, true)]).0)])) {
        if let Ok(history) = History::read(&text) {
            prop_assert_eq!(crate::check::review(&history).0, check(&history));
        }
    }

    #[test]
    fn a_history_opens_whole_or_not_at_all(choices in choices(), cut in any::<prop::sample::Index>()) {
        let (history, _) = reckless(&choices);
        let text = written(&history);
        prop_assert_eq!(&History::read(&text).unwrap(), &history);
        let refusal = History::read(&text[..cut.index(text.len() - 1)]).unwrap_err();
        prop_assert!(refusal.to_string().contains("cut short"), "{refusal}");
        let mut lines: Vec<&str> = text.lines().collect();
        lines.remove(cut.index(lines.len()));
        prop_assert!(History::read(&lines.join("\n")).is_err());
    }
}
