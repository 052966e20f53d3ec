//! `docs/defects.md`, which shows that every scenario can fail.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use crate::defects::{Row, rows};
use crate::reference::CONTROLLER;
use crate::support::{Project, assert_generated, repository_file};

/// A suite that is named after a profile is for features that the reference controller lacks.
fn has_own_page(suite: &str) -> bool {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("fixtures")
        .join(suite)
        .exists()
}

#[test]
fn the_page_of_defects_covers_every_defect_and_every_scenario() {
    const ELSEWHERE: [(&str, &str); 2] = [
        (
            "lifecycle-finish/revisions-on-delete",
            "Kubernetes' [bug 73492](suites.md#bugs-that-the-suites-catch).",
        ),
        (
            "legacy-compatibility/update-on-delete",
            "Kubernetes' StatefulSet, told to roll where it should wait.",
        ),
    ];
    let listed = String::from_utf8(
        Command::new(&*CONTROLLER)
            .arg("--list-defects")
            .output()
            .unwrap()
            .stdout,
    )
    .unwrap();
    let summaries: BTreeMap<&str, &str> = listed
        .lines()
        .filter_map(|line| line.split_once('\t'))
        .collect();
    let rows = rows();
    assert_eq!(
        rows.iter().map(|row| row.defect).collect::<BTreeSet<_>>(),
        summaries.keys().copied().collect()
    );

    let mut page = "# Every scenario can fail\n\nEach scenario, with a defect of the [reference controller](reference.md) that makes it fail. \
        The tests run every row,\nand write this page from `harness/tests/e2e/defects.txt`.\n"
        .to_owned();
    let (scenarios, mut suite) = (Project::new().run("list").text, "");
    for line in scenarios.lines().skip(1).filter(|line| !line.is_empty()) {
        let Some(stem) = line
            .strip_prefix("  ")
            .and_then(|line| line.split(' ').next())
        else {
            suite = line;
            if has_own_page(suite) {
                write!(page, "\n## `{suite}`\n\nSee [its own page]({suite}.md).\n").unwrap();
                continue;
            }
            write!(page, "\n## `{suite}`\n\n| Scenario | Defect | Rule | The slip |\n| --- | --- | --- | --- |\n").unwrap();
            continue;
        };
        if has_own_page(suite) {
            let own = repository_file(&format!("docs/{suite}.md"));
            assert!(
                own.contains(&format!("`{stem}`")),
                "docs/{suite}.md lacks {stem}"
            );
            continue;
        }
        let before = page.len();
        for Row { defect, rule, .. } in rows
            .iter()
            .filter(|row| row.suite == suite && row.stem == stem)
        {
            writeln!(
                page,
                "| `{stem}` | `{defect}` | `{rule}` | {} |",
                summaries[defect]
            )
            .unwrap();
        }
        for (_, bug) in ELSEWHERE
            .iter()
            .filter(|(scenario, _)| *scenario == format!("{suite}/{stem}"))
        {
            writeln!(page, "| `{stem}` | | | {bug} |").unwrap();
        }
        assert!(
            page.len() > before,
            "nothing shows that {suite}/{stem} can fail"
        );
    }
    assert_generated("docs/defects.md", &page);
}
