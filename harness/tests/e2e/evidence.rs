//! What a reviewer gets: a comparison with a base, provenance, and reports that CI systems read.

use std::process::Command;

use rstest::rstest;
use serde_json::json;

use crate::reference::CONTROLLER;
use crate::support::{PLAIN_UPDATE, Project, Ran};

#[track_caller]
pub fn assert_summary_shows_regression(project: &Project, case: &str, causes: &[&str]) {
    let summary = project.read("summary.md");
    let always = [
        case,
        "base: passed; head: failed",
        "Run it again: ",
        "sha256:",
    ];
    for part in causes.iter().chain(&always) {
        assert!(summary.contains(part), "`{part}` is not in:\n{summary}");
    }
}

#[rstest]
#[case("create-retries-old-revision", "flawed-from-the-start[strategy=by-label,flaw=forbidden]", &["0 of 2 units are available", "The last refused request: `create pods`", "no PriorityClass", "priorityClassName \"rollcheck-missing\" -> none"])]
#[case("lifecycle-never-finishes", "patch-in-place-ends[strategy=in-place]", &["Timeline:", "is mid-lifecycle", "v1+a  available, mid-lifecycle", "is updated in place, mid-lifecycle [the controller]"])]
fn the_summary_of_a_regression_that_unit_tests_missed_shows_its_cause(
    #[case] defect: &str,
    #[case] case: &str,
    #[case] causes: &[&str],
) {
    let project = Project::new();
    let controller = CONTROLLER.display();
    project.script(
        "head",
        &format!("exec '{controller}' $(echo \"$@\" | sed s/=none/={defect}/)"),
    );
    let mut run = project.command(&format!(
        "run --profile reference --controller-bin head --base-bin '{controller}' --filter {case} \
         --filter legacy-compatibility/update[strategy=recreate] --timeout-scale 0.5"
    ));
    run.env("GITHUB_ACTIONS", "true");
    let ran = Ran::from(run.env("GITHUB_STEP_SUMMARY", "step.md").output().unwrap());
    ran.exits(1).says("1 regressed, 1 passing on both");
    assert_eq!(ran.text.matches("\n::error file=suites/").count(), 1);

    assert_summary_shows_regression(&project, case, causes);
    let summary = project.read("summary.md");
    assert_eq!(project.shell("cat step.md").trim(), summary.trim());
    assert!(!project.path("rollcheck-results/base/junit.xml").exists());
    project
        .run("compare rollcheck-results rollcheck-results/base")
        .exits(0)
        .says("1 fixed");
}

#[test]
fn a_report_names_the_build_and_what_was_not_covered() {
    let project = Project::new();
    let run = format!("run --profile deployment --filter {PLAIN_UPDATE}");
    project.run(&format!("{run} --out plain")).exits(0);
    let plain = project.report_in("plain");
    let build = &plain["provenance"]["controller"];
    let program = build["program"].as_str().unwrap();
    let checksum = project.shell(&format!("sha256sum '{program}'"));
    assert_eq!(build["sha256"], checksum[..64]);
    let mut modules = build["go"]["modules"].as_array().unwrap().iter();
    assert!(modules.any(|module| module["path"] == "k8s.io/client-go"));

    project.script("manager", &format!("exec '{program}' \"$@\""));
    let commit = project.shell(
        "git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm a
        touch untracked; git rev-parse HEAD",
    );
    project
        .run(&format!("{run} --controller-bin manager --seed 2"))
        .exits(0);
    assert_eq!(
        project.report()["provenance"]["controller"]["commit"],
        json!({"id": commit.trim(), "dirty": true, "from": "checkout"})
    );
    for name in ["summary.md", "report.html", "junit.xml"] {
        for fact in [
            commit.trim(),
            "--seed 2",
            "1.34.3",
            "Nodes were simulated",
            "unasked restarts",
        ] {
            assert!(project.read(name).contains(fact), "{name} lacks {fact}");
        }
    }
    project
        .run("compare plain rollcheck-results")
        .exits(0)
        .says("warning: the runs differ in more than the controller: `seed` is 1 on base and 2")
        .says("pods restarted");
}

/// Returns JUnit's tests, failures, errors and skips, as `report.json` has them.
fn run_with_every_outcome(project: &Project) -> [u64; 4] {
    let start = "version: 1\ntitle: <&]]>\nrequires: [max-unavailable]\nsteps:\n  - create: {replicas: 1}\n";
    for (name, steps) in [
        ("passes", "until: done"),
        ("fails", "until: done\n  - expect: ready() == 2"),
        ("known", "until: done\n  - expect: ready() == 2"),
        ("vacuous", "hold: deletes-unit\n  - until: done"),
        ("skipped", "until: done"),
    ] {
        project.write(
            &format!("all/{name}.yaml"),
            &format!("{start}  - {steps}\n"),
        );
    }
    project.write(
        "own.yaml",
        "version: 1\nname: own\nextends: deployment\n\
         knownFailures: [{scenario: all/known, rule: expect, step: 3, why: It is., reproduction: None.}]",
    );
    project
        .run("run --profile own.yaml --suite all --skip skipped")
        .exits(1)
        .says(
            "1 passed, 1 failed, 1 without a verdict, 1 known to fail, 10 unsupported, 1 skipped",
        );
    let counts = &project.report()["counts"];
    let sum = |names: &[&str]| {
        names
            .iter()
            .map(|name| counts[name].as_u64().unwrap())
            .sum::<u64>()
    };
    let skips = sum(&["knownFailures", "unsupported", "skipped"]);
    [
        skips + sum(&["passed", "failed", "errors"]),
        sum(&["failed"]),
        sum(&["errors"]),
        skips,
    ]
}

#[test]
#[ignore = "needs Python's junitparser; the README has the command"]
fn two_junit_parsers_agree_with_the_report() {
    let project = Project::new();
    let expected = run_with_every_outcome(&project);

    let read = junit_parser::from_reader(project.read("junit.xml").as_bytes()).unwrap();
    let cases = || read.suites.iter().flat_map(|suite| &suite.cases);
    let count = |is: fn(&junit_parser::TestStatus) -> bool| {
        cases().filter(|case| is(&case.status)).count() as u64
    };
    let counted = [
        count(|_| true),
        count(junit_parser::TestStatus::is_failure),
        count(junit_parser::TestStatus::is_error),
        count(junit_parser::TestStatus::is_skipped),
    ];
    let stated = read
        .suites
        .iter()
        .map(|suite| [suite.tests, suite.failures, suite.errors, suite.skipped]);
    assert_eq!(counted, expected);
    assert_eq!(stated.collect::<Vec<_>>(), [expected]);

    let script = "import junitparser, sys
xml = junitparser.JUnitXml.fromfile(sys.argv[1])
xml.update_statistics()
print([xml.tests, xml.failures, xml.errors, xml.skipped])";
    // Debian's packages are for Debian's Python, which need not be the first on PATH.
    let mut python = Command::new("/usr/bin/python3");
    python
        .args(["-c", script])
        .arg(project.path("rollcheck-results/junit.xml"));
    Ran::from(python.output().unwrap())
        .exits(0)
        .says(&format!("{expected:?}"));
}
