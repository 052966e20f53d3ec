//! The stored reports of real controllers, and the table that is made from them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;

use crate::support::{Project, assert_generated};

const HEAD: &str = "# Conformance reports

Each file here is the `report.json` of a whole run, as rollcheck wrote it but for the folders of the machine.
[Controllers](../docs/controllers.md) says
which releases were run. A cell counts the cases that passed, of those that ran; a dash means that the controller makes
none of that suite's promises. The tests write this page from the reports.
";

fn cell(report: &Value, suite: &str) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for case in cases(report).filter(|case| case["suite"] == suite) {
        *counts.entry(case["outcome"].as_str().unwrap()).or_default() += 1;
    }
    counts.remove("unsupported");
    assert!(!counts.contains_key("skipped"), "store a whole run");
    let all: usize = counts.values().sum();
    if all == 0 {
        return "–".to_owned();
    }
    let passed = counts.remove("passed").unwrap_or(0);
    let others = counts.iter().map(|(outcome, count)| match *outcome {
        "known-failure" => format!(", {count} known"),
        "error" => format!(", **{count} without a verdict**"),
        other => format!(", **{count} {other}**"),
    });
    format!("{passed} of {all}{}", others.collect::<String>())
}

fn cases(report: &Value) -> impl Iterator<Item = &Value> {
    report["cases"].as_array().unwrap().iter()
}

#[test]
fn the_table_shows_every_stored_report() {
    let listed = Project::new().run("list").text;
    let profiles = listed
        .lines()
        .next()
        .unwrap()
        .strip_prefix("Profiles: ")
        .unwrap();
    let read = |name| {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("reports/{name}.json"));
        let text = std::fs::read_to_string(path).ok()?;
        Some((name, serde_json::from_str(&text).unwrap()))
    };
    let reports: Vec<(&str, Value)> = profiles.split(", ").filter_map(read).collect();
    let all = reports.iter().flat_map(|(_, report)| cases(report));
    let suites: BTreeSet<&str> = all.map(|case| case["suite"].as_str().unwrap()).collect();

    let mut page = format!("{HEAD}\n| Controller |");
    for suite in &suites {
        write!(page, " `{suite}` |").unwrap();
    }
    write!(page, "\n|{}\n", " --- |".repeat(suites.len() + 1)).unwrap();
    for (name, report) in &reports {
        assert_eq!(report["profile"], *name);
        let cells: Vec<String> = suites.iter().map(|suite| cell(report, suite)).collect();
        writeln!(page, "| [`{name}`]({name}.json) | {} |", cells.join(" | ")).unwrap();
    }
    assert_generated("reports/README.md", &page);
}
