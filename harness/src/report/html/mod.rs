//! `report.html`: one file, with no network. Its words stand in the markup, and its script draws a
//! case's timeline only when that is opened.

use std::fmt::Write as _;
use std::io::{self, BufWriter};
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

use super::facts::{Fact, Topic};
use super::provenance::Gap;
use super::strings::printable;
use super::text::{self, headline};
use super::{Case, Outcome, Report, SIGNATURE, summary};
use crate::check::trace::Trace;

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// So many failures are open from the start.
const UNFOLDED: usize = 3;
const ORDER: [(Outcome, &str, &str); 7] = [
    (Outcome::Failed, "failed", "✗ failed"),
    (Outcome::Error, "error", "? no verdict"),
    (Outcome::Pending, "error", "? no verdict"),
    (Outcome::KnownFailure, "known", "△ known"),
    (Outcome::Passed, "passed", "✓ passed"),
    (Outcome::Skipped, "aside", "– skipped"),
    (Outcome::Unsupported, "aside", "– unsupported"),
];

/// A trace as the page holds it: JSON, in gzip, in base64.
#[derive(Debug, Clone)]
pub struct Chart(Arc<str>);

impl Chart {
    pub fn new(trace: &Trace) -> Self {
        let pack = || -> io::Result<Vec<u8>> {
            let mut json = BufWriter::new(GzEncoder::new(Vec::new(), Compression::fast()));
            serde_json::to_writer(&mut json, trace)?;
            json.into_inner()?.finish()
        };
        let packed = pack().expect("plain data can be written to memory");
        Self(STANDARD.encode(packed).into())
    }
}

pub fn escape(text: &str) -> String {
    printable(text)
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

pub fn html(report: &Report) -> String {
    let title = escape(&format!("{} {}", report.profile, summary::verdict(report)));
    let explored = each(&report.explored, |all| format!(". {}", all.headline()));
    let totals = escape(&(summary::totals(report) + &explored));
    let [style, script] = [STYLE, SCRIPT].map(|source| STANDARD.encode(Sha256::digest(source)));
    let problems = each(&report.problems, |problem| {
        format!(
            "<pre class=\"problem\">{}</pre>\n",
            escape(&problem.message)
        )
    });
    let mut cases = String::new();
    for (outcome, class, label) in ORDER {
        let with = report.cases.iter().filter(|case| case.outcome == outcome);
        for (index, case) in with.enumerate() {
            let is_open = outcome == Outcome::Failed && index < UNFOLDED;
            let _ = writeln!(cases, "{}", self::case(case, class, label, is_open));
        }
    }
    let (provenance, gaps) = (provenance(report), each(report.gaps(), |one| gap(&one)));
    format!(
        r#"<!DOCTYPE html>
{SIGNATURE}
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-{style}'; script-src 'sha256-{script}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>rollcheck: {title}</title>
<style>{STYLE}</style>
</head>
<body>
<header>
<h1>rollcheck: {title}</h1>
<p>{totals}</p>
{problems}<details><summary>What was tested</summary>{provenance}</details>
<details><summary>Not covered, and why</summary><ul>{gaps}</ul></details>
</header>
<main>
<h2>Cases</h2>
<p id="tools" hidden><label>Find <input id="find" type="search"></label>
<label>Show <select id="show"><option value="ran">all that ran</option><option value="failed">failed</option><option value="error">no verdict</option><option value="known">known failures</option><option value="passed">passed</option><option value="aside">not run</option><option value="all">all</option></select></label>
<output id="count"></output></p>
{cases}</main>
<script>{SCRIPT}</script>
</body>
</html>
"#
    )
}

fn each<T>(all: impl IntoIterator<Item = T>, render: impl Fn(T) -> String) -> String {
    all.into_iter().map(render).collect()
}

fn provenance(report: &Report) -> String {
    let facts = report.facts();
    let (modules, others): (Vec<&Fact>, _) =
        facts.iter().partition(|fact| fact.topic == Topic::Module);
    let table = |facts: Vec<&Fact>| {
        let rows = each(facts, |fact| {
            format!(
                "<tr><th scope=\"row\">{}</th><td>{}</td></tr>",
                escape(&fact.name),
                escape(&fact.value)
            )
        });
        format!("<table>{rows}</table>")
    };
    let modules = (!modules.is_empty()).then(|| {
        format!(
            "<details><summary>Go modules</summary>{}</details>",
            table(modules)
        )
    });
    table(others) + &modules.unwrap_or_default()
}

fn gap(gap: &Gap) -> String {
    let scenarios = each(&gap.scenarios, |scenario| {
        format!(" <code>{}</code>", escape(scenario))
    });
    format!(
        "<li>{}<small>{scenarios}</small></li>",
        escape(&gap.to_string())
    )
}

fn case(case: &Case, class: &str, label: &str, is_open: bool) -> String {
    let has_story = case.ran() && case.outcome != Outcome::Passed;
    let lead = if has_story {
        let (rule, message) = headline(case);
        format!(
            "<p class=\"lead\"><code>{}</code> {}</p>",
            escape(rule),
            escape(message)
        )
    } else {
        each(case.reason.iter().chain(&case.notice), |remark| {
            format!("<p class=\"lead\">{}</p>", escape(remark))
        })
    };
    let chart = match case.shown_try().map(|attempt| &attempt.chart) {
        Some(Some(Chart(packed))) => {
            let broke = case
                .first_finding()
                .map(|found| format!("{} {}", found.rule, found.step));
            format!(
                "<div class=\"chart\" data-broke=\"{}\" data-trace=\"{packed}\"></div>",
                escape(&broke.unwrap_or_default())
            )
        }
        Some(None) => "<p>Its history is not at hand, so there is no timeline.</p>".to_owned(),
        None => String::new(),
    };
    let account = if has_story {
        text::account(case)
    } else {
        format!("Scenario: {}\nRun it: {}", case.file, case.rerun)
    };
    format!(
        "<details class=\"case {class}\" id=\"{id}\"{}><summary><b>{label}</b> {id}</summary><h3>{}</h3><p>{}</p>{lead}{chart}<pre>{}</pre></details>",
        if is_open { " open" } else { "" },
        escape(&case.title),
        escape(&case.why),
        escape(&account),
        id = escape(&case.id()),
    )
}
