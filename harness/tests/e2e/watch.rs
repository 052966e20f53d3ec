//! `rollcheck watch`, as a user who may only read, beside a run that makes the rollout.

use rstest::rstest;

use crate::support::{Project, Ran, in_repository};

const PODS: [&str; 2] = ["create: {replicas: 3}", "update: v2"];
const NODES: [&str; 2] = [
    "create: {roles: {worker: {count: 3}}}",
    "roll: {roles: {worker: {cores: 4}}}",
];
const LIVE: &str = "live:
  strategy: \"'recreate'\"
  spec:
    replicas: workload.spec.replicas
    version: workload.spec.template.spec.containers[0].image.split(':')[1]
    maxUnavailable: workload.spec.updateStrategy.maxUnavailable";

/// Gives what the watch printed. Its reports are in the project's usual folder.
/// If the project has a script `beforehand`, that runs first, as the same user.
fn watch(
    project: &Project,
    (base, more): (&str, &str),
    flags: &str,
    [create, change]: [&str; 2],
) -> Ran {
    let rollcheck = env!("CARGO_BIN_EXE_rollcheck");
    project.script(
        "start",
        &format!(
            r#"sed 's/"token":/"as":"viewer","token":/' "$KUBECONFIG" > viewer
            if test -x beforehand; then KUBECONFIG=viewer ./beforehand "$@"; fi
            KUBECONFIG=viewer setsid sh -c '"$@" > printed 2>&1 & echo $! > pid; wait $!; echo $? > code' - \
                '{rollcheck}' watch app --profile own.yaml --context rollcheck --deadline "$(cat deadline || echo 20s)" "$@" > /dev/null 2>&1 &
            until grep -qs Watching printed || test -s code; do sleep 0.05; done"#
        ),
    );
    project.script("await", "until test -s code; do sleep 0.05; done");
    project.script(
        "suspend",
        "kill -STOP $(cat pid); sleep 9; kill -CONT $(cat pid); sleep 1",
    );
    project.write(
        "own.yaml",
        &format!(
            "version: 1\nname: own\nextends: {base}\nvars: {{port: 0}}\ntiming: {{start: 1m}}\n{more}\nactions:
  my/start: [run: {{program: ./start, args: [--namespace, '${{lane}}', \"--set=port=${{ports.?api.orValue(0)}}\"]}}]
  my/suspend: [run: {{program: ./suspend}}]
  my/await: [run: {{program: ./await}}]"
        ),
    );
    let grant = |scope: &str, name: &str, resources: &str| {
        let start = format!(
            "apply: {{object: {{apiVersion: rbac.authorization.k8s.io/v1, metadata: {{name: '{name}'}}"
        );
        format!(
            "{start}, kind: {scope}Role, rules: [{{apiGroups: ['*'], resources: [{resources}], verbs: [get, list, watch]}}]}}}}
  - {start}, kind: {scope}RoleBinding, roleRef: {{kind: {scope}Role, name: '{name}'}}, subjects: [{{kind: User, name: viewer}}]}}}}"
        )
    };
    let (within, nodes) = (
        grant("", "viewer", "'*'"),
        grant("Cluster", "${lane}", "nodes"),
    );
    let steps = [
        &within,
        &nodes,
        create,
        "until: done",
        "do: my/start",
        change,
        "until: done",
        "do: my/await",
    ];
    project.write(
        "mine/live.yaml",
        &format!("version: 1\ntitle: t\nsteps:\n  - {}", steps.join("\n  - ")),
    );
    let run = project.run(&format!(
        "run --profile own.yaml --suite mine --out driver {flags}"
    ));
    let read = |name| {
        std::fs::read_to_string(project.path(name)).unwrap_or_else(|_| panic!("{}", run.text))
    };
    Ran {
        code: read("code").trim().parse().unwrap(),
        text: read("printed"),
    }
}

#[rstest]
#[case("statefulset", "--filter =ordered", [PODS[0], "update: {version: v2, partition: 1}"])]
#[case("reference-nodes", "", NODES)]
fn a_sound_rollout_passes(#[case] profile: &str, #[case] flags: &str, #[case] steps: [&str; 2]) {
    let project = Project::new();
    let watched = watch(&project, (profile, ""), flags, steps);
    assert_passed(&project, &watched);
}

#[track_caller]
fn assert_passed(project: &Project, watched: &Ran) {
    watched.exits(0).says(": 1 passed");
    assert_eq!(
        project.report()["cases"][0]["tries"][0]["behaviour"]["lowestAvailable"]
            .as_i64()
            .map(|n| n >= 2),
        Some(true)
    );
    assert!(project.read("summary.md").contains("only watched"));
    project
        .run("check rollcheck-results")
        .exits(0)
        .says("1 passed");
}

#[test]
fn a_stall_longer_than_the_deadline_does_not_end_the_watch() {
    let project = Project::new();
    project.write("deadline", "8s");
    let steps = [PODS[0], "do: my/suspend\n  - update: v2"];
    let watched = watch(&project, ("daemonset", ""), "--filter =rolling", steps);
    assert_passed(&project, &watched);
}

#[rstest]
#[case::pods(
    "reference",
    LIVE,
    "--filter =recreate --set defect=budget-ignores-terminating",
    PODS
)]
#[case::nodes("reference-nodes", "", "--set defect=worker-batch-too-large", NODES)]
#[case::nodes_by_command(
    &in_repository("fixtures/reference-nodes/outside.yaml"),
    "status: {command: {args: [-fsS, --noproxy, '*', \"http://127.0.0.1:${ports.?api.orValue(${vars.port})}/get/${lane}\"]}}",
    "--set defect=worker-batch-too-large",
    NODES
)]
fn a_broken_budget_fails(
    #[case] profile: &str,
    #[case] more: &str,
    #[case] flags: &str,
    #[case] steps: [&str; 2],
) {
    let project = Project::new();
    watch(&project, (profile, more), flags, steps)
        .exits(1)
        .says("Broke `within-budget`")
        .says("1 of 3 units");
    assert_eq!(project.in_junit("failure"), 1);
}

#[test]
fn a_selector_that_finds_no_unit_is_no_verdict_where_the_right_one_passes() {
    let (project, rollcheck) = (Project::new(), env!("CARGO_BIN_EXE_rollcheck"));
    project.write(
        "typo.yaml",
        "version: 1\nname: typo\nextends: own.yaml\nlive: {selector: \"{'matchLabels': {'app': 'typo'}}\"}",
    );
    project.script(
        "beforehand",
        &format!(
            r#"'{rollcheck}' watch app --profile typo.yaml --context rollcheck --deadline 20s --out typo "$@" > typo.printed 2>&1
            echo $? > typo.code"#
        ),
    );
    let watched = watch(&project, ("deployment", ""), "--filter =surge", PODS);
    let misled = Ran {
        code: project.shell("cat typo.code").trim().parse().unwrap(),
        text: project.shell("cat typo.printed"),
    };
    misled.exits(3).says("the selector finds none");
    assert_passed(&project, &watched);
}
