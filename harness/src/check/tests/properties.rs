//! What must hold of any history.

use proptest::prelude::*;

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

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn the_budget_rule_agrees_with_plain_counting(choices in choices()) {
        let (history, broke_budget) = reckless(&choices);
        prop_assert_eq!(outcome(&check(&history)), if broke_budget { "within-budget" } else { "pass" });
    }

    #[test]
    fn the_verdict_is_the_same_however_late_one_kind_arrives(choices in choices(), delay in 1..40_usize, late in "Pod|Set") {
        let (history, _) = reckless(&choices);
        let is_late = |event: &Event| matches!(event, Event::Change(change) if change.kind == late);
        let mut arrivals: Vec<_> = history.entries.iter().cloned().enumerate().collect();
        arrivals.sort_by_key(|(index, entry)| index + if is_late(&entry.event) { delay } else { 0 });
        let shuffled = History { entries: arrivals.into_iter().map(|(_, entry)| entry).collect(), ..history.clone() };
        prop_assert_eq!(check(&shuffled), check(&history));
    }

    #[test]
    fn a_history_opens_whole_or_not_at_all(choices in choices(), cut in any::<prop::sample::Index>()) {
        let (history, _) = reckless(&choices);
        let mut bytes = Vec::new();
        history.write(&mut bytes).unwrap();
        let text = String::from_utf8(bytes).unwrap();
        prop_assert_eq!(&History::read(&text).unwrap(), &history);
        prop_assert!(History::read(&text[..cut.index(text.len() - 1)]).is_err());
        let mut lines: Vec<&str> = text.lines().collect();
        lines.remove(cut.index(lines.len()));
        prop_assert!(History::read(&lines.join("\n")).is_err());
    }
}
