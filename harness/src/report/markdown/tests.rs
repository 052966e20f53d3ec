use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};

use super::summary;
use crate::report::compare::Comparison;
use crate::report::provenance::{Build, Gap, GoBuild, Module};
use crate::report::tests::{HOSTILE, concluded, report};
use crate::report::{Case, Outcome, Problem, Report};

/// With `noise` wherever a scenario, an object, a log or a binary has a say.
fn noisy(noise: &str, count: usize) -> Report {
    let case = |number: usize| {
        let mut case = concluded(&format!("{number}{noise}"), &["until@1"]);
        case.tries[0].log = vec![noise.to_owned()];
        case.tries[0].findings[0].message = noise.to_owned();
        let outcomes = [Outcome::Failed, Outcome::Error, Outcome::KnownFailure];
        Case {
            outcome: outcomes[number % 3],
            title: format!("a{noise}"),
            why: format!("a{noise}"),
            reason: Some(noise.to_owned()),
            ..case
        }
    };
    let mut report = report((0..count).map(case).collect());
    let module = |number| Module {
        path: format!("{number}.{noise}"),
        version: format!("v => {noise}"),
        replacement: None,
    };
    report.provenance.controller = Some(Build {
        program: noise.to_owned(),
        go: Some(GoBuild {
            modules: (0..count).map(module).collect(),
            ..GoBuild::default()
        }),
        ..Build::default()
    });
    let limit = Gap::limit(format!("It is {noise}"));
    report.provenance.not_covered.push(limit);
    report.problems.push(Problem::new(
        Outcome::Error,
        "no-verdict",
        format!("a{noise}"),
    ));
    (report.profile, report.command) = (noise.to_owned(), noise.to_owned());
    report
}

fn pages(head: &Report) -> [String; 2] {
    let pass = |case: &Case| concluded(&case.scenario, &[""]);
    let base = report(head.cases.iter().map(pass).collect());
    [summary(head), Comparison::new(&base, head).to_markdown()]
}

/// All that is more than words and code, and any word that a forge would act on.
fn markup(page: &str) -> Vec<String> {
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH;
    let mut is_in_block = false;
    let mut found = Vec::new();
    for event in Parser::new_ext(page, options) {
        match &event {
            Event::Text(text) if !is_in_block => {
                let live = ["@", "#1", "://", ":x:"];
                found.extend(
                    live.iter()
                        .filter(|s| text.contains(*s))
                        .map(|s| (*s).into()),
                );
            }
            Event::Text(_) | Event::Code(_) => {}
            other => {
                is_in_block = matches!(other, Event::Start(Tag::CodeBlock(_)));
                found.push(format!("{other:?}"));
            }
        }
    }
    found
}

proptest! {
    #![proptest_config(crate::testing::seeded())]

    #[test]
    fn text_stays_text(noise in HOSTILE) {
        let plain = pages(&noisy("x", 3)).map(|page| markup(&page));
        for (page, plain) in pages(&noisy(&noise, 3)).iter().zip(plain) {
            prop_assert_eq!(markup(page), plain, "{}", page);
        }
    }
}

#[test]
fn it_fits_a_comment_and_starts_with_the_failures() {
    for (noise, count) in [(5, 3000), (20_000, 40), (300, 300)] {
        for page in pages(&noisy(&"é* ".repeat(noise), count)) {
            assert!(page.len() < 65_000, "{} bytes", page.len());
            assert!(page.find("### Failed").unwrap() < page.find("### What was tested").unwrap());
        }
    }
}
