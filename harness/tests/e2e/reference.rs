//! The reference controller: it passes everything.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::LazyLock;

use crate::defects::rows;
use crate::support::{Project, in_repository};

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

#[test]
#[ignore = "slow; the README has the command"]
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
