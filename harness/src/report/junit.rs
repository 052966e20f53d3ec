//! `junit.xml`, within what the common schema allows and every CI system reads.

use std::collections::BTreeMap;

use junit_report::{
    Duration, OffsetDateTime, ReportBuilder, TestCase, TestCaseBuilder, TestSuiteBuilder,
};

use super::facts::Topic;
use super::strings::{printable, shortened};
use super::text::{explanation, headline};
use super::{Case, Outcome, Report, SIGNATURE};
use crate::check::NO_VERDICT;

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
    for (index, problem) in report.problems.iter().enumerate() {
        // GitLab drops a case whose name it has seen.
        let earlier = report.problems[..index]
            .iter()
            .filter(|other| other.name == problem.name);
        let name = match earlier.count() {
            0 => problem.name.clone(),
            count => format!("{}-{}", problem.name, count + 1),
        };
        let build = if problem.outcome == Outcome::Failed {
            TestCaseBuilder::failure
        } else {
            TestCaseBuilder::error
        };
        let mut case = build(
            &attribute(&name),
            Duration::ZERO,
            &attribute(&problem.name),
            &attribute(&problem.message),
        );
        case.set_trace(&body(&problem.message));
        add("run", case);
    }
    // The clean runs of `explore` would otherwise stand alone, all green.
    if report.explored.is_some() && report.signal.is_some() {
        let message = "the run was interrupted";
        add(
            "run",
            TestCaseBuilder::error("explore", Duration::ZERO, NO_VERDICT, message),
        );
    } else if report.has_explored_nothing() {
        let reason = "skipped: nothing was tried";
        add(
            "run",
            TestCaseBuilder::skipped_with_cause("explore", "skipped", reason),
        );
    }
    let started = OffsetDateTime::from_unix_timestamp(report.started.as_second())
        .unwrap_or(OffsetDateTime::UNIX_EPOCH);
    let skips = |cases: &Vec<TestCase>| cases.iter().filter(|case| case.is_skipped()).count();
    let mut skips = suites.values().map(skips).collect::<Vec<_>>().into_iter();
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
    let mut is_first = true;
    let finish = |markup: &str| {
        let tag = |tag: &str| {
            let Some(attributes) = tag.strip_prefix("<testsuite ") else {
                return round_time(tag);
            };
            // The crate counts no skips, and a reader would take them for passes.
            let (skipped, attributes) = (skips.next().unwrap_or(0), round_time(attributes));
            let properties = properties(report, std::mem::take(&mut is_first));
            format!("<testsuite skipped=\"{skipped}\" {attributes}{properties}")
        };
        markup.split_inclusive('>').map(tag).collect()
    };
    let xml = outside_bodies(&String::from_utf8_lossy(&xml), finish) + "\n";
    xml.replacen("?>", &format!("?>\n{SIGNATURE}"), 1)
}

/// The crate writes none. Go modules run to hundreds, so they stand in the first suite alone.
fn properties(report: &Report, with_modules: bool) -> String {
    let facts = report.facts().into_iter();
    let facts = facts.filter(|fact| with_modules || fact.topic != Topic::Module);
    let limits: Vec<String> = report
        .gaps()
        .filter(|gap| gap.cases == 0)
        .map(|gap| gap.reason)
        .collect();
    let limits = (!limits.is_empty()).then(|| ("not covered".to_owned(), limits.join(" ")));
    let property = |(name, value): (String, String)| {
        let [name, value] = [name, value].map(|text| super::html::escape(&attribute(&text)));
        format!(r#"<property name="{name}" value="{value}"/>"#)
    };
    let all: String = facts
        .map(|fact| (fact.name, fact.value))
        .chain(limits)
        .map(property)
        .collect();
    format!("<properties>{all}</properties>")
}

/// Rewrites the markup, and leaves each CDATA section as it is.
fn outside_bodies(xml: &str, mut rewrite: impl FnMut(&str) -> String) -> String {
    let piece = |piece: &str| {
        let (markup, body) = piece.split_at(piece.find("<![CDATA[").unwrap_or(piece.len()));
        rewrite(markup) + body
    };
    xml.split_inclusive("]]>").map(piece).collect()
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

/// The crate puts a body into CDATA as it is.
fn body(text: &str) -> String {
    shortened(&printable(text), LONGEST_BODY, "\n[…]\n").replace("]]>", "]]]]><![CDATA[>")
}

/// The crate prints a float in full, as in 1.1179999999999999; the schema allows three decimals.
fn round_time(tag: &str) -> String {
    let rounded = tag.split_once(" time=\"").and_then(|(start, rest)| {
        let (time, end) = rest.split_once('"')?;
        Some(format!(
            "{start} time=\"{:.3}\"{end}",
            time.parse::<f64>().ok()?
        ))
    });
    rounded.unwrap_or_else(|| tag.to_owned())
}
