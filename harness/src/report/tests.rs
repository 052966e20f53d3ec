use std::time::Duration;

use proptest::prelude::*;
use rstest::rstest;
use serde_json::json;

use super::*;
use crate::check::Finding;
use crate::spec::KnownFailure;

/// Pieces that mean something to Markdown, HTML, a forge, a CI system or a terminal.
pub(super) const HOSTILE: &str = r#"(`|```|~~~|\n|\r|\n\n|    | |\||\\|\*|_|\$|#|#1|- |1\. |---|@all|:x:|http://a\.b|!\[a\]\(b\)|<img src=x>|</details>|</script>|<!--|&amp;|"|::error::|##\[error\]|%0A|,|\x1b\[2J|\u{202e}|a){1,8}"#;

/// Each try is a list of `rule@step`.
pub(super) fn case(name: &str, tries: &[&str]) -> Case {
    let attempt = |findings: &&str| {
        let finding = |text: &str| {
            let (rule, step) = text.split_once('@').unwrap();
            Finding {
                rule: rule.into(),
                step: step.parse().unwrap(),
                ms: 0,
                position: None,
                message: "it broke".into(),
                evidence: "Steps: …".into(),
            }
        };
        let findings: Vec<Finding> = findings.split_whitespace().map(finding).collect();
        let outcome = match findings.first() {
            None => Outcome::Passed,
            Some(first) if first.blames_controller() => Outcome::Failed,
            Some(_) => Outcome::Error,
        };
        Attempt {
            outcome,
            ms: 1118,
            seed: 1,
            history: "history.jsonl".into(),
            findings,
            log: vec!["0.100s hello".into()],
            ..Attempt::default()
        }
    };
    Case {
        suite: "suite".into(),
        scenario: name.into(),
        name: format!("{name}[strategy=a]"),
        matrix: [("strategy".into(), "a".into())].into(),
        file: format!("suite/{name}.yaml"),
        title: "A title".into(),
        rerun: "rollcheck run".into(),
        tries: tries.iter().map(attempt).collect(),
        ..Case::default()
    }
}

fn known(strategy: &str) -> Vec<KnownFailure> {
    let known = json!({"scenario": "suite/known", "matrix": {"strategy": strategy}, "rule": "until", "step": 4, "why": "It sticks.", "link": "https://example.com/1"});
    vec![serde_json::from_value(known).unwrap()]
}

pub(super) fn concluded(name: &str, tries: &[&str]) -> Case {
    let mut case = case(name, tries);
    case.conclude(&known("a"), false);
    case
}

pub(super) fn report(cases: Vec<Case>) -> Report {
    let mut report = Report {
        started: jiff::Timestamp::UNIX_EPOCH,
        ..Report::new("profile".into(), cases)
    };
    report.finish(Duration::from_secs(1));
    report
}

pub(super) fn set_aside(outcome: Outcome) -> Case {
    let mut case = case(&format!("{outcome:?}"), &[]);
    case.set_aside(outcome, "for a reason".into());
    case
}

#[rstest]
#[case(&["until@4"], "a", false, Outcome::KnownFailure)]
#[case(&["until@4"], "a", true, Outcome::Failed)]
#[case(&["until@4"], "b", false, Outcome::Failed)]
#[case(&["until@2"], "a", false, Outcome::Failed)]
#[case(&["stays@4"], "a", false, Outcome::Failed)]
#[case(&["until@4 within-budget@4"], "a", false, Outcome::Failed)]
#[case(&["until@4 no-verdict@5"], "a", false, Outcome::Error)]
#[case(&["", "until@4"], "a", false, Outcome::KnownFailure)]
#[case(&["", "no-verdict@1", "stays@1"], "b", false, Outcome::Failed)]
#[case(&["", "no-verdict@1"], "b", false, Outcome::Error)]
#[case(&[""], "a", false, Outcome::Passed)]
#[case(&[""], "a", true, Outcome::Failed)]
#[case(&[""], "b", true, Outcome::Passed)]
fn only_the_named_rule_and_step_are_known(
    #[case] tries: &[&str],
    #[case] strategy: &str,
    #[case] strict: bool,
    #[case] expected: Outcome,
) {
    let mut case = case("known", tries);
    case.conclude(&known(strategy), strict);
    assert_eq!(case.outcome, expected);
}

#[rstest]
#[case(&[Outcome::Passed, Outcome::Unsupported], 0)]
#[case(&[Outcome::KnownFailure], 0)]
#[case(&[Outcome::Error, Outcome::Failed], 1)]
#[case(&[Outcome::Passed, Outcome::Error], 3)]
#[case(&[Outcome::Passed, Outcome::Pending], 3)]
#[case(&[Outcome::Unsupported, Outcome::Skipped], 4)]
#[case(&[], 4)]
fn exit_codes(#[case] outcomes: &[Outcome], #[case] expected: u8) {
    assert_eq!(
        report(outcomes.iter().copied().map(set_aside).collect()).exit_code,
        expected
    );
}

#[test]
fn a_named_suite_must_run_something() {
    let mut report = report(vec![concluded("fine", &[""])]);
    report.named_suites = vec!["suite".into(), "idle".into()];
    report.finish(Duration::ZERO);
    assert_eq!(report.exit_code, exit::NOTHING_RAN);
}

#[test]
fn every_outcome_has_its_place_in_junit_and_on_the_terminal() {
    let report = report(vec![
        concluded("fine", &[""]),
        concluded("flaky", &["", "within-budget@4 until@4"]),
        concluded("empty", &["empty-pass@3"]),
        concluded("known", &["until@4"]),
        set_aside(Outcome::Unsupported),
        set_aside(Outcome::Skipped),
        set_aside(Outcome::Error),
    ]);
    let xml = junit(&report).replace(env!("CARGO_PKG_VERSION"), "X.Y.Z");
    insta::assert_snapshot!("junit", xml.replace("><test", ">\n<test"));
    insta::assert_snapshot!("summary", summary::ending(&report));
    assert_eq!(
        Report::from_json(&report.to_json()).unwrap().to_json(),
        report.to_json()
    );
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn text_gives_no_orders_to_a_terminal_a_runner_or_a_browser(noise in HOSTILE) {
        let mut case = concluded(&noise, &["until@1"]);
        case.tries[0].log = vec![noise.clone()];
        case.tries[0].findings[0].message.clone_from(&noise);
        let [annotation] = &annotations([&case].into_iter(), str::to_owned)[..] else { panic!() };
        prop_assert!(!annotation.contains(char::is_control));
        let properties = annotation.split("::").nth(1).unwrap();
        prop_assert_eq!(properties.split(',').count(), 3);
        prop_assert!(properties.ends_with("broke until"));

        let report = report(vec![case]);
        for line in strings::for_terminal(&summary::ending(&report)).split('\n') {
            prop_assert!(!line.contains(char::is_control) && !line.contains('\u{202e}'), "{}", line);
            prop_assert!(!line.trim_start().starts_with("::") && !line.contains("##["), "{}", line);
        }

        let signs = |page: String| ['<', '>', '"'].map(|sign| page.matches(sign).count());
        let plain = self::report(vec![concluded("x", &["until@1"])]);
        prop_assert_eq!(signs(html(&report)), signs(html(&plain)));
    }

    #[test]
    fn junit_is_well_formed_whatever_is_logged(noise in r#"(\]\]>|\]|[\x00-\x1f\x7f<>&"'\u{fffe}\u{ffff}é]| time="1"){0,12}"#, times in 1..3000_usize) {
        let mut case = concluded(&noise, &["until@1"]);
        case.tries[0].log = vec![noise.repeat(times)];
        case.tries[0].findings[0].message = noise;
        let xml = junit(&report(vec![case]));
        let document = roxmltree::Document::parse(&xml).unwrap();
        let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
        prop_assert!(failure.text().unwrap().ends_with("Run it again: rollcheck run"));
    }
}

#[test]
fn a_known_failure_gives_the_reason_of_the_entry_that_it_has_met() {
    let mut listed = known("a");
    listed.push(KnownFailure {
        step: 6,
        why: "It sticks later.".into(),
        ..listed[0].clone()
    });
    let mut case = case("known", &["until@6"]);
    case.conclude(&listed, false);
    assert!(case.reason.unwrap().starts_with("It sticks later."));
}

#[test]
fn a_failure_is_drawn_in_text() {
    let story = crate::check::tests::traces::told("delete a; gone a; create a v2; delete b");
    insta::assert_snapshot!(Attempt::new(&story.history, String::new(), "").timeline);
}
