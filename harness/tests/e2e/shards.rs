//! A run that is split, and joined again.

use std::collections::BTreeSet;

use crate::evidence::assert_summary_shows_regression;
use crate::support::{Project, in_repository};

#[test]
fn shards_are_even_and_hold_every_case_once() {
    let project = Project::new();
    let listed = |flags: &str| -> Vec<String> {
        let text = project
            .run(&format!("list --profile deployment {flags}"))
            .text;
        let cases = text
            .lines()
            .filter(|line| line.starts_with("run ") || line.starts_with("known "));
        cases.map(str::to_owned).collect()
    };
    let (whole, shards) = (
        listed(""),
        [1, 2, 3].map(|index| listed(&format!("--shard {index}/3"))),
    );
    assert!(
        shards
            .iter()
            .all(|shard| shard.len().abs_diff(whole.len() / 3) <= 1)
    );
    assert_eq!(shards.concat().len(), whole.len());
    assert_eq!(
        BTreeSet::from_iter(shards.concat()),
        BTreeSet::from_iter(whole)
    );
    assert_eq!(listed("--shard 2/3 --skip no-such-case"), shards[1]);
}

#[test]
fn merged_shards_are_one_run_even_with_a_base() {
    let project = Project::new();
    for index in [1, 2] {
        project.run(&format!(
            "run --profile reference --set defect=barrier-drops-withdrawal --base-set defect=none \
             --filter withdraw-at-compaction[strategy=in-place] --filter legacy-compatibility/update[strategy=recreate] \
             --timeout-scale 0.5 --shard {index}/2 --out shard{index}"
        ));
    }
    // As an upload of artifacts does.
    project.shell("find shard1 shard2 -name '.*' -delete");
    project
        .run("merge shard2 shard1")
        .exits(1)
        .says("1 regressed, 1 passing on both");
    assert_summary_shows_regression(
        &project,
        "withdraw-at-compaction[strategy=in-place]",
        &[
            "patch a on 2 units",
            "it should be on 0",
            "spec.revisionPlan.activePatches a list of 1 -> ",
            "The write: `update rollsets/status app`",
        ],
    );
    assert_eq!(
        project.read("report.html").matches("data-trace=").count(),
        2
    );
    assert_eq!(project.in_junit("failure"), 1);
    project
        .run("check rollcheck-results")
        .exits(1)
        .says("1 passed, 1 failed");
    for (line, message) in [
        ("merge shard1", "shard 2/2 is missing"),
        ("merge shard1 shard2 shard1", "shard 1/2 is there twice"),
        ("merge shard1 shard2 --out shard1", "would replace it"),
        ("merge shard1 shard2 --out shard1/base", "would replace it"),
        ("merge shard1 shard2/base", "shards of different runs"),
    ] {
        project.run(line).exits(2).says(message);
    }
    assert!(!project.path("rollcheck-results/junit.xml").exists());
}

#[test]
#[ignore = "needs an engine; the README has the command"]
fn the_example_of_an_indexed_job_runs() {
    let project = Project::with_cluster();
    project
        .run("run --profile deployment --filter legacy-compatibility/create[")
        .exits(0);
    let report = project.report();
    let manager = report["provenance"]["controller"]["program"]
        .as_str()
        .unwrap();
    let (rollcheck, example) = (
        env!("CARGO_BIN_EXE_rollcheck"),
        in_repository("examples/indexed-job.yaml"),
    );
    project.write(
        "volume.yaml",
        "{apiVersion: v1, kind: PersistentVolume, metadata: {name: results}, spec: {
         accessModes: [ReadWriteMany], capacity: {storage: 1Gi}, hostPath: {path: /tmp}}}",
    );
    let log = project.shell(&format!(
        r#"mkdir -p root/bin; mkdir -m 1777 root/tmp
        cp '{rollcheck}' /bin/sh /bin/rm '{manager}' root/bin
        cp "$(dirname '{manager}')"/kube-apiserver "$(dirname '{manager}')"/etcd root/bin
        for file in $(ldd root/bin/* | grep -o ' /[^ ]*\|	/[^ ]*'); do install -D "$file" "root$file"; done
        tar -C root -c . | podman import --change 'USER 65532' --change 'ENV PATH=/bin' \
            --change 'ENV HOME=/tmp' --change 'ENV KUBEBUILDER_ASSETS=/bin' - docker.io/library/rollcheck:0.1.0
        podman save -o image.tar docker.io/library/rollcheck:0.1.0
        kind load image-archive --name rollcheck image.tar
        trap "kubectl delete -f {example} -f volume.yaml" EXIT
        kubectl apply -f volume.yaml -f {example}
        kubectl wait --for=condition=complete --timeout=5m job/rollcheck-shards || kubectl logs job/rollcheck-shards >&2
        kubectl patch job rollcheck-merge -p '{{"spec": {{"suspend": false}}}}'
        kubectl wait --for=condition=complete --timeout=1m job/rollcheck-merge
        kubectl logs job/rollcheck-merge"#
    ));
    let smoke = project.run("list --profile deployment --tag smoke").text;
    let count = smoke
        .lines()
        .filter(|line| line.starts_with("run "))
        .count();
    assert!(log.contains(&format!(": {count} passed")), "{log}");
}
