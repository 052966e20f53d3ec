//! Which tries are made, how they read, and in what order they come.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rstest::rstest;

use super::{UPDATE, at, base, in_update, point};
use crate::check::Finding;
use crate::explore::Options;
use crate::explore::agenda::Agenda;
use crate::explore::base::obstacle;
use crate::explore::explorer::is_not_reached;
use crate::explore::recipe::Recipe;
use crate::explore::upset::{Fault, Missed, Upset, UserAction};
use crate::report::exploration::TryKind;
use crate::report::shard::Part;
use crate::spec::Moment;

fn order(options: &Options) -> Vec<Recipe> {
    let mut agenda = Agenda::new(&[base("deployment", UPDATE)], options);
    let batches = std::iter::repeat_with(|| agenda.next(8));
    batches
        .take_while(|batch| !batch.is_empty())
        .flatten()
        .collect()
}

fn names(options: &Options) -> Vec<String> {
    order(options).iter().map(Recipe::to_string).collect()
}

#[rstest]
#[case(&[3, 5], 5)]
#[case(&[3, 3, 4, 9], 4)]
#[case(&[0, 0, 2], 1)]
fn a_point_is_in_half_of_the_clean_runs_or_the_first_of_its_name(
    #[case] writes: &[u32],
    #[case] expected: usize,
) {
    let mut base = Arc::into_inner(base("deployment", UPDATE)).unwrap();
    let wait = base.stretches[1].wait;
    for count in writes {
        base.count((0..*count).map(|skip| (wait, point(skip))).collect());
    }
    assert_eq!(base.stretches[1].points.len(), expected);
}

#[test]
fn tries_read_as_scenarios() {
    let upsets = [
        at(1, Fault::Crash(Moment::Before), None),
        at(0, Fault::Refuse(409), None),
        at(0, Fault::Hold, Some(UserAction::Withdraw)),
        at(
            0,
            Fault::Crash(Moment::After),
            Some(UserAction::UpdateAgain),
        ),
        at(0, Fault::Hold, Some(UserAction::ScaleDown)),
        Upset::Lag("ReplicaSet".into()),
        Upset::Miss(Missed::Update),
    ];
    insta::assert_snapshot!(upsets.map(|upset| in_update(upset).text).join("\n"));
}

#[rstest]
#[case(0, UserAction::UpdateAgain, false)]
#[case(1, UserAction::UpdateAgain, true)]
#[case(1, UserAction::MovePartition, false)]
#[case(1, UserAction::ScaleUp, false)]
#[case(1, UserAction::ScaleDown, false)]
fn components_get_only_the_actions_whose_result_is_sure(
    #[case] stretch: usize,
    #[case] action: UserAction,
    #[case] is_tried: bool,
) {
    let base = base("reference", "component-order/in-turn[strategy=recreate]");
    let recipe = Recipe::new(&base, stretch, at(0, Fault::Hold, Some(action)));
    assert_eq!(recipe.make().is_some(), is_tried);
}

#[rstest]
#[case("deployment", "freezeWatch: workload")]
#[case("daemonset", "freezeWatch: Node")]
fn a_scaling_is_hidden_on_the_watch_that_shows_it(#[case] profile: &str, #[case] step: &str) {
    let recipe = Recipe::new(&base(profile, UPDATE), 1, Upset::Miss(Missed::ScaleDown));
    let text = recipe.make().unwrap().text;
    assert!(text.contains(step), "{text}");
}

/// A try that can't be read is dropped, as one that the profile does not support is.
#[rstest]
#[case("deployment", UPDATE, [16, 24, 8, 6, 12, 44, 88])]
#[case("reference", "legacy-compatibility/update[strategy=recreate]", [16, 24, 8, 4, 12, 48, 96])]
#[case("reference", "component-order/in-turn[strategy=recreate]", [16, 24, 8, 4, 7, 24, 48])]
fn every_try_that_applies_is_made(
    #[case] profile: &str,
    #[case] id: &str,
    #[case] counts: [usize; 7],
) {
    let agenda = Agenda::new(&[base(profile, id)], &Options::default());
    let mut found = BTreeMap::new();
    for recipe in agenda.left() {
        assert!(recipe.make().is_some(), "{recipe}");
        *found.entry(recipe.upset.kind()).or_insert(0) += 1;
    }
    assert_eq!(found.into_values().collect::<Vec<_>>(), counts);
}

#[test]
fn a_scenario_with_faults_is_no_base() {
    let of = |id| {
        let base = base("deployment", id);
        obstacle(&base.scenario, &base.rollout)
    };
    assert_eq!(of(UPDATE), None);
    assert!(of("restart-recovery/update-while-down[strategy=rolling]").is_some());
}

#[test]
fn the_order_follows_the_seed_and_has_every_kind_early() {
    let seeded = |seed| Options {
        seed,
        ..Options::default()
    };
    assert_eq!(names(&seeded(1)), names(&seeded(1)));
    assert_ne!(names(&seeded(1)), names(&seeded(2)));
    let all = order(&seeded(1));
    let early: BTreeSet<TryKind> = all[..all.len() / 3]
        .iter()
        .map(|one| one.upset.kind())
        .collect();
    assert_eq!(early.len(), 7);
}

#[test]
fn each_try_is_in_one_shard() {
    let of = |index| Options {
        shard: Some(Part { index, count: 3 }),
        ..Options::default()
    };
    let (mut joined, mut all) = (
        [1, 2, 3].map(|index| names(&of(index))).concat(),
        names(&Options::default()),
    );
    joined.sort();
    all.sort();
    assert_eq!(joined, all);
}

#[rstest]
#[case("empty-pass", "step 5 never took effect", true)]
#[case("no-verdict", "1 units were to be broken, but only 0 fit", true)]
#[case("no-verdict", "`delete pods/a` failed: pods \"a\" not found", true)]
#[case("no-verdict", "`delete pods/a` failed: etcdserver: timed out", false)]
#[case("no-verdict", "the control plane or the harness kept stalling", false)]
fn an_outage_at_the_action_is_a_try_without_a_verdict(
    #[case] rule: &str,
    #[case] message: &str,
    #[case] expected: bool,
) {
    let made = in_update(at(0, Fault::Hold, Some(UserAction::DeleteUnit)));
    let error = Finding {
        rule: rule.into(),
        step: made.action_step.unwrap(),
        ..Finding::no_verdict(message.into())
    };
    assert_eq!(is_not_reached(&made, &error), expected);
}
