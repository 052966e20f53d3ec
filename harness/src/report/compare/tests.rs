use rstest::rstest;

use super::{Change, Comparison};
use crate::check::trace::Behaviour;
use crate::report::provenance::Build;
use crate::report::tests::{concluded, report};
use crate::report::{Outcome, Problem, Report};

/// A case with these tries, split at commas, beside one that passes. `-` is no such case.
fn side(name: &str, tries: &str) -> Report {
    let mut cases = vec![concluded("steady", &[""])];
    match tries {
        "-" => {}
        "skipped" => {
            cases.push(concluded(name, &[]));
            cases[1].set_aside(Outcome::Skipped, "left out by --skip".into());
        }
        _ => cases.push(concluded(name, &tries.split(',').collect::<Vec<_>>())),
    }
    report(cases)
}

#[rstest]
#[case("a", "", "", Change::PassingOnBoth, 0)]
#[case("a", "", "until@2", Change::Regressed, 1)]
#[case::even_once("a", ",", ",until@2", Change::Regressed, 1)]
#[case("a", "until@2", "", Change::Fixed, 0)]
#[case("a", "until@2", "until@2", Change::FailingOnBoth, 0)]
#[case("a", ",until@2", "until@2,until@2", Change::Flaky, 0)]
#[case("a", ",until@2", ",", Change::Flaky, 0)]
#[case("a", "-", "", Change::New, 0)]
#[case("a", "", "-", Change::Missing, 1)]
#[case("a", "until@2", "-", Change::Missing, 1)]
#[case("a", "", "skipped", Change::Missing, 1)]
#[case("a", "", "no-verdict@1", Change::NoVerdict, 3)]
#[case("a", "no-verdict@1", "until@2", Change::NoVerdict, 3)]
#[case("known", "until@4", "until@4", Change::FailingOnBoth, 0)]
#[case("known", "until@4", "", Change::Fixed, 0)]
#[case::a_listed_race("known", "", "until@4", Change::Flaky, 0)]
#[case::beside_what_is_known("known", "until@4", "until@4 stays@4", Change::Regressed, 1)]
#[case::before_what_is_known("known", "", "until@2", Change::Regressed, 1)]
fn each_pair_of_results_has_its_class_and_exit_code(
    #[case] name: &str,
    #[case] base: &str,
    #[case] head: &str,
    #[case] change: Change,
    #[case] code: u8,
    #[values(false, true)] strict: bool,
) {
    let (mut base, mut head) = (side(name, base), side(name, head));
    for case in base.cases.iter_mut().chain(&mut head.cases) {
        if strict && (case.outcome == Outcome::KnownFailure || case.notice.is_some()) {
            case.outcome = Outcome::Failed;
        }
    }
    let comparison = Comparison::new(&base, &head);
    let mut cases = comparison.cases.iter();
    let case = cases.find(|case| !case.id.contains("steady")).unwrap();
    assert_eq!((case.change, comparison.exit_code()), (change, code));
}

#[test]
fn runs_that_share_nothing_never_pass() {
    let (base, head) = (report(Vec::new()), side("a", ""));
    assert_eq!(Comparison::new(&base, &head).exit_code(), 4);
    assert_eq!(Comparison::new(&head, &base).exit_code(), 1);
}

#[rstest]
#[case(Outcome::Failed, 1)]
#[case(Outcome::Error, 3)]
fn trouble_with_the_whole_run_counts(#[case] outcome: Outcome, #[case] code: u8) {
    let (base, mut head) = (side("a", ""), side("a", ""));
    head.problems
        .push(Problem::new(outcome, "keeps-running", "it exited".into()));
    let comparison = Comparison::new(&base, &head);
    assert_eq!(comparison.exit_code(), code);
    assert!(comparison.to_markdown().contains("head: it exited"));
}

#[test]
fn only_the_controller_may_differ_without_a_warning() {
    let built = |checksum: &str| {
        let mut report = side("a", "");
        report.provenance.controller = Some(Build {
            sha256: Some(checksum.into()),
            ..Build::default()
        });
        report
    };
    let warnings = |head: &Report| Comparison::new(&built("1"), head).warnings().join("\n");
    assert_eq!(warnings(&built("2")), "");
    assert!(warnings(&built("1")).contains("the very same program"));
    let mut head = built("2");
    head.kubernetes = Some("1.30.3".into());
    head.provenance.suites.insert("suite".into(), "abc".into());
    assert!(warnings(&head).contains("`Kubernetes` is none on base and 1.30.3 on head"));
    assert!(warnings(&head).contains("`suites`"));
}

#[test]
fn a_comparison_reads_well() {
    let run = |tries: [&str; 3], restarts, lowest| {
        let names = ["broken", "mended", "moved"].into_iter().zip(tries);
        let mut report = report(names.map(|(n, t)| concluded(n, &[t])).collect());
        report.cases[2].tries[0].behaviour = Some(Behaviour {
            restarts,
            writes: 20,
            lowest_available: Some(lowest),
        });
        report
    };
    let (base, head) = (
        run(["", "until@2", ""], 4, 3),
        run(["within-budget@4", "", ""], 8, 2),
    );
    let comparison = Comparison::new(&base, &head);
    let both = format!("{}\n\n{}", comparison.to_text(), comparison.to_markdown());
    insta::assert_snapshot!(both.replace(env!("CARGO_PKG_VERSION"), "X.Y.Z"));
}
