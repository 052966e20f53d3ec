use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use rstest::rstest;

use super::Options;
use super::agenda::Agenda;
use super::base::{Base, obstacle};
use super::cause::{Cause, listed};
use super::explorer::is_not_reached;
use super::findings::excused;
use super::inquiries::Inquiries;
use super::inquiry::{Exhibit, Failure, Inquiry};
use super::point::{Aim, Point};
use super::recipe::{Made, Recipe};
use super::upset::{Fault, Missed, Upset, UserAction};
use crate::check::Finding;
use crate::history::{Header, History};
use crate::report::exploration::TryKind;
use crate::report::shard::Part;
use crate::run::{Evidence, Plan, Selection, catalog};
use crate::spec::{Moment, Site};

const UPDATE: &str = "legacy-compatibility/update[strategy=rolling]";

fn point(skip: u32) -> Point {
    let aim = Aim::Named("takes-down".into());
    Point { skip, aim }
}

/// As if each `until` had had three take-downs and a status write.
fn base(profile: &str, id: &str) -> Arc<Base> {
    let selection = Selection {
        suites: vec![id.split('/').next().unwrap().into()],
        ..Selection::default()
    };
    let plan = Plan::new(catalog::profile(profile, &[]).unwrap(), &[], &selection).unwrap();
    let planned = plan.cases.into_iter().find(|one| one.case.id() == id);
    let planned = planned.unwrap();
    let mut base = Base::new(planned.case, planned.scenario, planned.rollout);
    let aim = Aim::Plain {
        verb: "update".into(),
        resource: "deployments/status".into(),
    };
    for stretch in base.stretches.iter_mut().filter(|one| one.start < one.wait) {
        stretch.points.extend((0..3).map(point));
        stretch.points.insert(Point {
            skip: 0,
            aim: aim.clone(),
        });
    }
    if profile == "deployment" {
        base.peaks.insert("ReplicaSet".into(), 2);
    }
    Arc::new(base)
}

fn at(skip: u32, fault: Fault, action: Option<UserAction>) -> Upset {
    Upset::At {
        point: point(skip),
        fault,
        action,
    }
}

fn in_update(upset: Upset) -> Made {
    let recipe = Recipe::new(&base("deployment", UPDATE), 1, upset);
    recipe.make().unwrap()
}

fn deadlock(skip: u32) -> Made {
    in_update(at(
        skip,
        Fault::Crash(Moment::After),
        Some(UserAction::ScaleDown),
    ))
}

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
#[case(
    Fault::Crash(Moment::Before),
    Some(UserAction::ScaleDown),
    "until",
    true
)]
#[case(
    Fault::Crash(Moment::Before),
    Some(UserAction::ScaleDown),
    "within-budget",
    false
)]
#[case(
    Fault::Crash(Moment::Before),
    Some(UserAction::ScaleUp),
    "until",
    false
)]
#[case(Fault::Crash(Moment::Before), None, "until", false)]
#[case(Fault::Hold, Some(UserAction::ScaleUp), "until", false)]
#[case::by_name(Fault::Hold, Some(UserAction::ScaleDown), "until", true)]
fn a_known_failure_covers_only_its_like(
    #[case] fault: Fault,
    #[case] action: Option<UserAction>,
    #[case] rule: &str,
    #[case] is_known: bool,
) {
    let made = in_update(at(2, fault, action));
    let rollout = &made.recipe.base.rollout;
    let listed = listed(&rollout.profile, &[]).unwrap();
    let cause = Cause::new(&made.scenario, rollout, rule, made.scenario.steps.len());
    let link = cause
        .among(&listed, rollout)
        .and_then(|known| known.link.as_ref());
    assert_eq!(link.is_some_and(|link| link.ends_with("102551")), is_known);
}

#[rstest]
#[case(0, "early-update-breaks-until")]
#[case(1, "second-update-update-breaks-until")]
fn an_update_during_the_creation_is_a_cause_of_its_own(#[case] stretch: usize, #[case] name: &str) {
    let upset = at(0, Fault::Hold, Some(UserAction::UpdateAgain));
    let made = Recipe::new(&base("deployment", UPDATE), stretch, upset)
        .make()
        .unwrap();
    let failure = stuck(&made);
    assert_eq!(Exhibit::new(made, failure).cause.name(), name);
}

/// It gets stuck at its last `until`.
fn stuck(made: &Made) -> Failure {
    let steps = &made.scenario.steps;
    let last = steps
        .iter()
        .rposition(|step| matches!(step, crate::spec::Step::Until(_)));
    let header = Header {
        version: Header::VERSION,
        case: String::new(),
        lane: String::new(),
        started: jiff::Timestamp::UNIX_EPOCH,
        seed: 1,
        strategy: String::new(),
        scenario: ().into(),
        profile: ().into(),
        site: Site::default(),
    };
    let history = History {
        header,
        entries: Vec::new(),
    };
    let finding = breach("until", last.unwrap() + 1);
    Failure {
        evidence: Evidence {
            history,
            log: String::new(),
        },
        findings: vec![finding.clone()],
        finding,
    }
}

fn breach(rule: &str, step: usize) -> Finding {
    Finding {
        rule: rule.into(),
        step,
        ..Finding::no_verdict(String::new())
    }
}

fn inquire(mut fails: impl FnMut(&Made) -> bool) -> Inquiry {
    let first = deadlock(2);
    let failure = stuck(&first);
    let mut inquiry = Inquiry::new(Exhibit::new(first, failure));
    while !inquiry.is_over {
        for (purpose, made) in inquiry.next_round() {
            let failure = fails(&made).then(|| stuck(&made));
            inquiry.ran(purpose, made, failure);
        }
    }
    inquiry
}

#[test]
fn a_finding_loses_all_that_it_does_not_need() {
    let needs_crash_and_two = |made: &Made| {
        let (replicas, skip) = (made.size().1, made.size().3);
        made.text.contains("- crash:") && replicas >= 2 && skip < replicas
    };
    let best = inquire(needs_crash_and_two).best;
    assert_eq!((best.recurred, best.repeats), (3, 3));
    assert_eq!(best.cause.name(), "crash-update-breaks-until");
    insta::assert_snapshot!(best.made.text);
}

#[test]
fn one_that_does_not_recur_keeps_its_history() {
    let inquiry = inquire(|_| false);
    assert_eq!(inquiry.standing(), "It did not recur in 3 more runs.");
    assert_eq!(inquiry.best.made.text, deadlock(2).text);
    assert_eq!(inquiry.best.failures.len(), 1);
}

#[test]
fn a_smaller_one_that_fails_by_chance_does_not_take_its_place() {
    let mut chances = 1;
    let inquiry = inquire(|made| {
        made.size().1 == 3 && made.size().0 == 3 || std::mem::take(&mut chances) > 0
    });
    assert_eq!(
        (
            inquiry.best.made.size().0,
            inquiry.best.made.size().1,
            inquiry.best.recurred
        ),
        (3, 3, 3)
    );
}

#[test]
fn a_new_finding_covers_more_than_its_like_and_a_known_one_does_not() {
    let settled = inquire(|made| made.text.contains("- crash:"));
    let made = in_update(at(0, Fault::Crash(Moment::After), Some(UserAction::Pause)));
    let failure = stuck(&made);
    let with_pause = Exhibit::new(made, failure);
    assert!(settled.covers(&with_pause, &[]));

    let mut profile = settled.best.made.recipe.base.rollout.profile.clone();
    profile.known_failures[0].scenario = "restart-recovery/crash-during-update".into();
    profile.known_failures[0].step = 9;
    let listed = listed(&profile, &[]).unwrap();
    assert!(settled.known(&listed).is_some());
    assert!(!settled.covers(&with_pause, &listed));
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

/// The profile lists this by name. It lists `until` too, for other causes.
const FALSE_DONE: &str = "crash-update-withdraw-breaks-true-done";
const STUCK: &str = "crash-update-withdraw-breaks-until";

fn withdrawal() -> Made {
    in_update(at(
        0,
        Fault::Crash(Moment::After),
        Some(UserAction::Withdraw),
    ))
}

/// A withdrawal that breaks these rules, each so many steps after its last `until`.
fn breaking(rules: &[(&str, usize)]) -> VecDeque<Exhibit> {
    let made = withdrawal();
    let last = stuck(&made);
    let findings: Vec<Finding> = rules
        .iter()
        .map(|(rule, later)| breach(rule, last.finding.step + later))
        .collect();
    Exhibit::of_each_breach(&made, &findings, &last.evidence)
}

/// Nothing recurs, so it keeps its cause.
fn settle(inquiries: &mut Inquiries<'_>, index: usize) {
    let inquiry = &mut inquiries.all[index];
    for (purpose, made) in inquiry.next_round() {
        inquiry.ran(purpose, made, None);
    }
    assert!(inquiry.is_over);
    inquiries.settle(index);
}

fn causes(all: &[Inquiry]) -> Vec<String> {
    all.iter().map(|one| one.best.cause.name()).collect()
}

fn excused_rules(all: &[Inquiry], index: usize) -> Vec<String> {
    let known = excused(&all[index], all, &[]);
    known.into_iter().map(|one| one.rule).collect()
}

#[test]
fn a_breach_behind_a_known_one_is_judged_on_its_own() {
    let mut inquiries = Inquiries::new(&[]);
    inquiries.add(breaking(&[("true-done", 0), ("until", 0)]));
    assert_eq!(causes(&inquiries.all), [FALSE_DONE]);
    settle(&mut inquiries, 0);
    assert_eq!(causes(&inquiries.all), [FALSE_DONE, STUCK]);
    assert!(inquiries.all[1].known(&[]).is_none());
    assert_eq!(excused_rules(&inquiries.all, 1), ["true-done"]);
}

#[rstest]
#[case::while_it_is_open(false)]
#[case::once_it_has_settled(true)]
fn a_known_finding_hides_nothing_in_another_try(#[case] is_settled: bool) {
    let mut inquiries = Inquiries::new(&[]);
    inquiries.add(breaking(&[("true-done", 0)]));
    if is_settled {
        settle(&mut inquiries, 0);
    }
    inquiries.add(breaking(&[("true-done", 0), ("until", 0)]));
    assert_eq!(causes(&inquiries.close()), [FALSE_DONE, STUCK]);
}

#[test]
fn what_follows_a_new_breach_gets_no_inquiry() {
    let mut inquiries = Inquiries::new(&[]);
    inquiries.add(breaking(&[("within-budget", 0), ("until", 0)]));
    settle(&mut inquiries, 0);
    assert_eq!(
        causes(&inquiries.close()),
        ["crash-update-withdraw-breaks-within-budget"]
    );
}

#[test]
fn a_known_rule_that_stays_broken_is_no_new_finding() {
    let mut inquiries = Inquiries::new(&[]);
    inquiries.add(breaking(&[
        ("true-done", 0),
        ("true-done", 1),
        ("no-verdict", 1),
    ]));
    settle(&mut inquiries, 0);
    let all = inquiries.close();
    assert_eq!(causes(&all), [FALSE_DONE]);
    assert_eq!(excused_rules(&all, 0), ["true-done", "true-done"]);
}

#[test]
fn a_rule_that_breaks_again_after_an_action_is_not_confirmed_by_its_first_breach() {
    let made = withdrawal();
    let last = stuck(&made);
    let findings = [
        breach("true-done", made.action_step.unwrap() - 1),
        breach("within-budget", last.finding.step),
        breach("true-done", last.finding.step),
    ];
    let mut exhibits = Exhibit::of_each_breach(&made, &findings, &last.evidence);
    assert_eq!(exhibits.len(), 3);
    let later = Inquiry::new(exhibits.pop_back().unwrap());
    assert_eq!(later.sought(&made, &findings), findings.last());
    assert_eq!(later.sought(&made, &findings[..2]), None);
}

#[test]
fn a_first_breach_does_not_cover_a_second_one_with_its_cause() {
    let made = withdrawal();
    let last = stuck(&made);
    let findings = [
        breach("true-done", made.action_step.unwrap() - 1),
        breach("true-done", last.finding.step),
    ];
    let last_of = |findings: &[Finding]| {
        let mut exhibits = Exhibit::of_each_breach(&made, findings, &last.evidence);
        exhibits.pop_back().unwrap()
    };
    let (alone, second) = (&findings[1..], &findings[..]);
    assert!(!Inquiry::new(last_of(alone)).covers(&last_of(second), &[]));
    assert!(Inquiry::new(last_of(second)).covers(&last_of(second), &[]));
}
