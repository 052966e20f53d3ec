//! What is kept of a history for reports.

use super::UPDATE;
use super::story::Story;
use crate::check::review;
use crate::check::trace::Behaviour;

pub fn told(lines: &str) -> Story {
    let mut story = Story::new("within-budget", "", UPDATE);
    story.tell(&format!("step; step; {lines}; reached")).end();
    story
}

#[test]
fn behaviour_counts_from_the_first_full_rollout() {
    let story = told("delete a; gone a; create a v2; ready a; evict b");
    let expected = Behaviour {
        restarts: 1,
        writes: 6,
        lowest_available: Some(2),
    };
    assert_eq!(review(&story.history).1.behaviour, expected);
}

#[test]
fn the_breaking_moment_has_its_write_and_author() {
    let (_, trace) = review(&told("delete a; retag b; gone a").history);
    let broke: Vec<_> = trace
        .moments
        .iter()
        .filter(|m| !m.broke.is_empty())
        .collect();
    let [moment] = broke[..] else {
        panic!("{broke:?}")
    };
    assert_eq!((moment.available, moment.floor), (1, Some(2)));
    assert!(moment.author.as_ref().unwrap().contains("patch pods"));
    assert_eq!(moment.diff[0][1..], ["\"app:v1\"", "\"app:v2\""]);
}
