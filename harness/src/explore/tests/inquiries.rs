//! What becomes of a failed try: its cause, its shrinking, and whether it is known.

use std::collections::VecDeque;
use std::sync::Arc;

use rstest::rstest;

use super::{UPDATE, at, base, in_update};
use crate::check::Finding;
use crate::explore::cause::{Cause, listed};
use crate::explore::findings::excused;
use crate::explore::inquiries::Inquiries;
use crate::explore::inquiry::{Exhibit, Failure, Inquiry};
use crate::explore::recipe::{Made, Recipe};
use crate::explore::upset::{Fault, UserAction};
use crate::history::{Header, History};
use crate::run::Evidence;
use crate::spec::{Moment, Site};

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
        evidence: Arc::new(Evidence {
            history,
            log: String::new(),
        }),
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

fn deadlock(skip: u32) -> Made {
    in_update(at(
        skip,
        Fault::Crash(Moment::After),
        Some(UserAction::ScaleDown),
    ))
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
