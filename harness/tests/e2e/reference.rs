//! The reference controller: it passes everything, and each of its defects is caught.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use rstest::rstest;

use crate::support::{Project, Ran, assert_generated, in_repository, repository_file};

/// Cargo builds another package's program for that package's own integration tests only.
pub static CONTROLLER: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
    let beside = Path::new(env!("CARGO_BIN_EXE_rollcheck")).with_file_name("rollcheck-reference");
    assert!(
        beside.exists(),
        "run the tests with --workspace, which builds {}",
        beside.display()
    );
    beside
});

struct Row {
    defect: &'static str,
    suite: &'static str,
    stem: &'static str,
    /// With its brackets.
    matrix: &'static str,
    rule: &'static str,
}

fn rows() -> Vec<Row> {
    let row = |line: &'static str| {
        let [defect, case, rule] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("bad row: {line}")
        };
        let (suite, name) = case.split_once('/').unwrap();
        let (stem, matrix) = name.split_at(name.find('[').unwrap());
        Row {
            defect,
            suite,
            stem,
            matrix,
            rule,
        }
    };
    include_str!("defects.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(row)
        .collect()
}

#[test]
fn with_no_defect_everything_passes() {
    LazyLock::force(&CONTROLLER);
    let project = Project::with_whole_machine();
    project.run("run --profile reference").exits(0);
    assert_eq!(project.cases("known-failure"), [""; 0]);
}

#[test]
#[ignore = "slow; the README has the command"]
fn the_patch_suites_need_only_another_profile_for_another_crd() {
    LazyLock::force(&CONTROLLER);
    let project = Project::with_whole_machine();
    let profile = in_repository("fixtures/reference-renamed/renamed.yaml");
    project.run(&format!("run --profile {profile} --suite concurrent-patches --suite barrier-withdrawal --filter strategy=in-place --filter strategy=replace")).exits(0);
    let ran: BTreeSet<String> = project
        .cases("passed")
        .iter()
        .map(|case| case.split('[').next().unwrap().to_owned())
        .collect();
    let wanted = rows()
        .into_iter()
        .filter(|row| ["concurrent-patches", "barrier-withdrawal"].contains(&row.suite));
    assert_eq!(
        ran,
        wanted
            .map(|row| format!("{}/{}", row.suite, row.stem))
            .collect()
    );
}

/// A control plane for each defect would take minutes. So each becomes a mode of one profile, and
/// its scenarios are copied with a restart into that mode.
fn write_matrix(project: &Project, folder: &str, rows: &[&Row], workers: usize) -> String {
    let (mut modes, mut filters) = (BTreeSet::new(), String::new());
    for Row {
        defect,
        suite,
        stem,
        matrix,
        ..
    } in rows
    {
        modes.insert(format!("{defect}: [--defect={defect}], {defect}-frozen: [--defect={defect}, --freeze-concurrent-patches]"));
        let restart = format!("  - restart: {{mode: {defect}}}\n");
        let scenario = repository_file(&format!("suites/{suite}/{stem}.yaml"))
            .replace("{mode: frozen}", &format!("{{mode: {defect}-frozen}}"))
            .replace("  - restart\n", &restart)
            .replace("\nsteps:\n", &format!("\nsteps:\n{restart}"));
        project.write(&format!("{folder}/{defect}--{stem}.yaml"), &scenario);
        write!(filters, " --filter {defect}--{stem}{matrix}").unwrap();
    }
    let modes = modes.into_iter().collect::<Vec<_>>().join(", ");
    let (args, base) = match own_controller(rows[0].suite) {
        Some(path) => (
            "{remove: ['--defect=${vars.defect}']}".to_owned(),
            in_repository(path),
        ),
        None => (
            format!(
                "{{remove: ['--defect=${{vars.defect}}', --workers=8], add: [--workers={workers}]}}"
            ),
            "reference".to_owned(),
        ),
    };
    // A defect such as a write loop would also run on the workloads of earlier rows, and starve its own.
    let controller =
        format!("{{args: {args}, workers: {workers}, removeFinished: true, modes: {{{modes}}}}}");
    let profile = format!(
        "version: 1\nname: matrix\nextends: {base}\ncontroller: {controller}\ntiming: {{deadline: 1500ms}}\n"
    );
    project.write(&format!("{folder}/profile.yaml"), &profile);
    let previous = CONTROLLER.display();
    format!(
        "run --profile {folder} --suite {folder} --upgrade-from '{previous}' --out {folder}-out{filters}"
    )
}

/// The profile of a suite that has a small controller to itself.
fn own_controller(suite: &str) -> Option<&'static str> {
    match suite {
        "field-ownership" => Some("fixtures/reference-pair/pair.yaml"),
        "node-rollout" => Some("fixtures/reference-nodes"),
        _ => None,
    }
}

#[rstest]
#[case::with_eight_workers(8)]
#[case::with_one_worker(1)]
#[ignore = "slow; the README has the command"]
fn each_defect_is_caught_by_the_scenario_and_rule_named_for_it(#[case] workers: usize) {
    /// A run mostly waits here, with one defect at a time.
    const RUNS: usize = 6;
    LazyLock::force(&CONTROLLER);
    let (project, rows) = (Project::with_whole_machine(), rows());
    let mut shares: Vec<Vec<&Row>> = vec![Vec::new(); RUNS + 3];
    for (index, alike) in rows.chunk_by(|a, b| a.defect == b.defect).enumerate() {
        // The further rows of a defect are there to show that their scenarios can fail.
        let count = if workers == 1 { 1 } else { alike.len() };
        let share = match alike[0].suite {
            // The small controllers have no workers to count.
            suite if workers == 1 && own_controller(suite).is_some() => continue,
            "field-ownership" => RUNS,
            "node-rollout" => RUNS + 1 + index % 2,
            _ => index % RUNS,
        };
        shares[share].extend(&alike[..count]);
    }
    shares.retain(|share| !share.is_empty());
    let start = |(number, share): (usize, &Vec<&Row>)| {
        let line = write_matrix(&project, &format!("share{number}"), share, workers);
        project
            .command(&line)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = shares.iter().enumerate().map(start).collect();
    let mut missed = Vec::new();
    for (number, (run, share)) in runs.into_iter().zip(&shares).enumerate() {
        Ran::from(run.wait_with_output().unwrap()).exits(1);
        let report = project.report_in(&format!("share{number}-out"));
        for Row {
            defect,
            stem,
            matrix,
            rule,
            ..
        } in share
        {
            let name = format!("{defect}--{stem}{matrix}");
            let case = report["cases"]
                .as_array()
                .unwrap()
                .iter()
                .find(|case| case["name"] == name.as_str())
                .unwrap();
            let findings = case["tries"][0]["findings"]
                .as_array()
                .into_iter()
                .flatten();
            let broken: Vec<&str> = findings
                .filter_map(|finding| finding["rule"].as_str())
                .collect();
            if case["outcome"] != "failed" || !broken.contains(rule) {
                missed.push(format!(
                    "{name} {}: broke {broken:?}, not {rule}",
                    case["outcome"]
                ));
            }
        }
    }
    assert!(missed.is_empty(), "{}", missed.join("\n"));
}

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
