//! `junit.xml`, within what the common schema allows and every CI system reads.

use std::collections::BTreeMap;

use junit_report::{
    Duration, OffsetDateTime, ReportBuilder, TestCase, TestCaseBuilder, TestSuiteBuilder,
};

use super::text::{explanation, headline, printable};
use super::{Case, Outcome, Report};

const LONGEST_MESSAGE: usize = 1000;
/// GitLab gives up on huge text nodes.
const LONGEST_BODY: usize = 16_000;

pub fn junit(report: &Report) -> String {
    let mut suites: BTreeMap<String, Vec<TestCase>> = BTreeMap::new();
    let mut add = |suite: &str, mut case: TestCaseBuilder| {
        let class = attribute(&format!("{}.{suite}", report.profile));
        suites
            .entry(class.clone())
            .or_default()
            .push(case.set_classname(&class).build());
    };
    report
        .cases
        .iter()
        .for_each(|case| add(&case.suite, test_case(case)));
    for problem in &report.problems {
        let build = if problem.outcome == Outcome::Failed {
            TestCaseBuilder::failure
        } else {
            TestCaseBuilder::error
        };
        let mut case = build(
            &problem.name,
            Duration::ZERO,
            &problem.name,
            &attribute(&problem.message),
        );
        case.set_trace(&body(&problem.message));
        add("run", case);
    }
    let started = OffsetDateTime::from_unix_timestamp(report.started.as_second())
        .unwrap_or(OffsetDateTime::UNIX_EPOCH);
    let suites = suites.into_iter().map(|(name, cases)| {
        TestSuiteBuilder::new(&name)
            .set_timestamp(started)
            .add_testcases(cases)
            .build()
    });
    let mut xml = Vec::new();
    ReportBuilder::new()
        .add_testsuites(suites)
        .build()
        .write_xml(&mut xml)
        .expect("writing to memory can't fail");
    round_times(&String::from_utf8_lossy(&xml)) + "\n"
}

fn test_case(case: &Case) -> TestCaseBuilder {
    let name = attribute(&case.name);
    let time = Duration::milliseconds(
        case.tries
            .iter()
            .map(|attempt| attempt.ms.cast_signed())
            .sum(),
    );
    let skipped = |prefix: &str| {
        let reason = format!("{prefix}: {}", case.reason.as_deref().unwrap_or_default());
        TestCaseBuilder::skipped_with_cause(&name, prefix, &attribute(&reason))
    };
    let (rule, message) = headline(case);
    let mut builder = match case.outcome {
        Outcome::Passed => return TestCaseBuilder::success(&name, time),
        Outcome::Unsupported => return skipped("unsupported"),
        Outcome::Skipped => return skipped("skipped"),
        Outcome::KnownFailure => {
            // The crate gives a skipped case no body.
            let mut builder = skipped("known failure");
            builder.set_system_out(&body(&explanation(case)));
            return builder;
        }
        Outcome::Failed => {
            TestCaseBuilder::failure(&name, time, &attribute(rule), &attribute(message))
        }
        Outcome::Error | Outcome::Pending => {
            TestCaseBuilder::error(&name, time, &attribute(rule), &attribute(message))
        }
    };
    builder.set_trace(&body(&explanation(case)));
    builder
}

fn attribute(text: &str) -> String {
    printable(text)
        .replace(['\n', '\t'], " ")
        .chars()
        .take(LONGEST_MESSAGE)
        .collect()
}

/// The crate puts a body into CDATA as it is. The end, with the command, is the part to keep.
fn body(text: &str) -> String {
    let mut text = printable(text);
    if text.len() > LONGEST_BODY {
        let cut = text.floor_char_boundary(LONGEST_BODY * 3 / 4)
            ..text.floor_char_boundary(text.len() - LONGEST_BODY / 4);
        text.replace_range(cut, "\n[…]\n");
    }
    text.replace("]]>", "]]]]><![CDATA[>")
}

/// The crate prints a float in full, as in 1.1179999999999999; the schema allows three decimals.
fn round_times(xml: &str) -> String {
    const MARKER: &str = " time=\"";
    let mut parts = xml.split(MARKER);
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |rounded, part| {
        let time = part
            .split_once('"')
            .and_then(|(time, rest)| Some((time.parse::<f64>().ok()?, rest)));
        match time {
            Some((time, rest)) => rounded + MARKER + &format!("{time:.3}\"") + rest,
            None => rounded + MARKER + part,
        }
    })
}
