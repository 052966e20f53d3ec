//! Each defect of the reference controller is caught, and each scenario catches one.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs::File;
use std::sync::LazyLock;

use rstest::rstest;
use serde_json::Value;

use crate::reference::CONTROLLER;
use crate::support::{Project, in_repository, repository_file};

pub struct Row {
    pub defect: &'static str,
    pub suite: &'static str,
    pub stem: &'static str,
    /// With its brackets.
    matrix: &'static str,
    pub rule: &'static str,
    /// The steps at which a wait may run out for this defect, as a slow machine could make any do.
    waits: Vec<u64>,
}

pub fn rows() -> Vec<Row> {
    let row = |line: &'static str| {
        let [defect, case, rule] = line.split(' ').collect::<Vec<_>>()[..] else {
            panic!("bad row: {line}")
        };
        let (suite, name) = case.split_once('/').unwrap();
        let (stem, matrix) = name.split_at(name.find('[').unwrap());
        let (rule, at) = rule.split_once('@').unwrap_or((rule, ""));
        Row {
            defect,
            suite,
            stem,
            matrix,
            rule,
            waits: at
                .split_terminator(',')
                .map(|step| step.parse().unwrap())
                .collect(),
        }
    };
    include_str!("defects.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .map(row)
        .collect()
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

/// One for each run. The further rows of a defect are there to show that their scenarios can fail.
fn shares(rows: &[Row], workers: usize, takes_all: bool) -> Vec<Vec<&Row>> {
    /// A run mostly waits here, with one defect at a time.
    const RUNS: usize = 6;
    let mut shares = vec![Vec::new(); RUNS + 3];
    for (index, alike) in rows.chunk_by(|a, b| a.defect == b.defect).enumerate() {
        let share = match alike[0].suite {
            // The small controllers have no workers to count.
            suite if workers == 1 && own_controller(suite).is_some() => continue,
            "field-ownership" => RUNS,
            "node-rollout" => RUNS + 1 + index % 2,
            _ => index % RUNS,
        };
        shares[share].extend(if takes_all { alike } else { &alike[..1] });
    }
    shares.retain(|share| !share.is_empty());
    shares
}

impl Row {
    fn name(&self) -> String {
        format!("{}--{}{}", self.defect, self.stem, self.matrix)
    }

    /// What a try came to instead, unless it broke this row's rule.
    fn miss(&self, attempt: &Value) -> Option<String> {
        let findings = attempt["findings"].as_array().unwrap().iter();
        // The copy of the scenario has one step more.
        let broken = findings.map(|one| {
            (
                one["rule"].as_str().unwrap(),
                one["step"].as_u64().unwrap().saturating_sub(1),
            )
        });
        let broken: Vec<_> = broken.collect();
        let is_named = |&(rule, step): &(&str, u64)| {
            let is_wait = ["until", "sees"].contains(&rule);
            rule == self.rule && (!is_wait || self.waits.contains(&step))
        };
        let is_caught = attempt["outcome"] == "failed" && broken.iter().any(is_named);
        (!is_caught).then(|| format!("{} broke {broken:?}, not {}", self.name(), self.rule))
    }
}

/// With `TRIES_OF_EACH_DEFECT`, only the first row of each runs, and that often.
#[rstest]
#[case::with_eight_workers(8)]
#[case::with_one_worker(1)]
#[ignore = "slow; the README has the command"]
fn each_defect_is_caught_by_the_scenario_and_rule_named_for_it(#[case] workers: usize) {
    LazyLock::force(&CONTROLLER);
    let tries = std::env::var("TRIES_OF_EACH_DEFECT").map_or(1, |tries| tries.parse().unwrap());
    let (project, rows) = (Project::with_whole_machine(), rows());
    let shares = shares(&rows, workers, workers > 1 && tries == 1);
    let start = |(number, share): (usize, &Vec<&Row>)| {
        let mut line = write_matrix(&project, &format!("share{number}"), share, workers);
        if tries > 1 {
            // The runs share one machine.
            write!(line, " --repeat {tries} --jobs 5").unwrap();
        }
        let mut command = project.command(&line);
        let log = File::create(project.path(&format!("share{number}.log"))).unwrap();
        command.stdout(log.try_clone().unwrap()).stderr(log);
        command.spawn().unwrap()
    };
    let runs: Vec<_> = shares.iter().enumerate().map(start).collect();
    let mut missed = Vec::new();
    for (number, (mut run, share)) in runs.into_iter().zip(&shares).enumerate() {
        let code = run.wait().unwrap().code();
        let log = std::fs::read_to_string(project.path(&format!("share{number}.log")));
        assert_eq!(code, Some(1), "{}", log.unwrap());
        let report = project.report_in(&format!("share{number}-out"));
        let cases = report["cases"].as_array().unwrap();
        for row in share {
            let case = cases.iter().find(|case| case["name"] == row.name());
            let attempts = case.unwrap()["tries"].as_array().unwrap();
            assert_eq!(attempts.len(), tries, "{}", row.name());
            missed.extend(attempts.iter().filter_map(|attempt| row.miss(attempt)));
        }
    }
    assert!(
        missed.is_empty(),
        "{}\nThe runs are in {}",
        missed.join("\n"),
        project.keep().display()
    );
}
