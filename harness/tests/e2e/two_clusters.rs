//! A long run starts a second copy of the controller only where that does no harm.

use rstest::rstest;

use crate::support::Project;

/// Just enough of each kind of try for a second cluster.
pub const LONG_RUN: &str = "run --suite long --repeat 32 --jobs 24";

pub fn project_with_long_run() -> Project {
    let project = Project::new();
    for (name, more) in [("calm", ""), ("disrupted", ", restart, {until: done}")] {
        let steps = format!("[{{create: {{replicas: 1}}}}, {{until: done}}{more}]");
        project.write(
            &format!("long/{name}.yaml"),
            &format!("version: 1\ntitle: T\nstrategies: [rolling]\nsteps: {steps}\n"),
        );
    }
    project
}

/// The profile `mine.yaml`, which claims that its wrapper coexists.
pub fn vouch_for(project: &Project, wrapper: &str) {
    project.wrap_controller(wrapper);
    project.write(
        "mine.yaml",
        "version: 1\nname: mine\nextends: wrapped.yaml\ncontroller: {coexists: true}\n",
    );
}

#[rstest]
#[case::vouched_for("--profile mine.yaml", 2)]
#[case::changed_by_a_profile("--profile changed.yaml", 1)]
#[case::replaced_by_a_script("--profile mine.yaml --controller-bin wrapper", 1)]
#[case::upgraded_from_a_script("--profile mine.yaml --upgrade-from wrapper", 1)]
fn so_many_copies_start(#[case] flags: &str, #[case] copies: usize) {
    let project = project_with_long_run();
    vouch_for(&project, "echo >> starts; echo 'no such flag' >&2; exit 2");
    project.write(
        "changed.yaml",
        "version: 1\nname: changed\nextends: mine.yaml\ncontroller: {workers: 4}\n",
    );
    let ran = project.run(&format!("{LONG_RUN} {flags}"));
    ran.exits(3).says("no such flag");
    let starts = std::fs::read_to_string(project.path("starts")).unwrap();
    assert_eq!(starts.lines().count(), copies, "{}", ran.text);
}

#[test]
fn one_copy_plays_all_where_a_second_cannot_start() {
    let project = project_with_long_run();
    vouch_for(&project, r#"exec flock -n -F lock "$MANAGER" "$@""#);
    project
        .run(&format!("{LONG_RUN} --profile mine.yaml"))
        .exits(0)
        .says("only one of two copies of the controller started");
    let report = project.report();
    let cases = report["cases"].as_array().unwrap().iter();
    let tries = cases.map(|case| case["tries"].as_array().unwrap().len());
    assert_eq!(tries.sum::<usize>(), 64);
}
