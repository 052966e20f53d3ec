//! Controllers that do nothing, die, talk too much, or are set up in other ways.

use crate::reference::CONTROLLER;
use crate::support::{PLAIN_UPDATE, Project};

/// Calls the API as the kubeconfig says.
const CALL: &str = r#"field() { sed -n "s/.*\"$1\": \"\(.*\)\".*/\1/p" "$KUBECONFIG"; }
call() { curl -sk --noproxy '*' -H "Authorization: Bearer $(field token)" "$(field server)$1"; }"#;

#[test]
fn one_that_only_watches_pods_passes_nothing() {
    let project = Project::with_whole_machine();
    project.script(
        "idler",
        &format!("{CALL}\ncall '/api/v1/pods?watch=true' > /dev/null"),
    );
    let ran = project
        .run("run --profile statefulset --controller-bin idler --timeout-scale 0.1 --jobs 100");
    ran.exits(1).says(": 0 passed");
    assert_eq!(project.cases("known-failure"), [""; 0]);
    assert!(project.cases("failed").len() > 150, "{}", ran.text);
}

#[test]
fn one_that_exits_at_once_has_no_verdict() {
    let project = Project::new();
    project.script("quitter", "echo 'unknown flag: --controllers' >&2; exit 2");
    let ran = project.run(&format!(
        "run --profile deployment --controller-bin quitter --filter {PLAIN_UPDATE}"
    ));
    ran.exits(3)
        .says("exit status: 2")
        .says("unknown flag: --controllers");
    assert_eq!(project.cases("error"), [PLAIN_UPDATE]);
    assert!(
        project
            .read("junit.xml")
            .contains("unknown flag: --controllers")
    );
}

#[test]
fn one_that_never_calls_the_api_has_no_verdict() {
    let project = Project::new();
    project.script(
        "sleeper",
        r#"echo "home holds [$(ls -A "$HOME")], host is [$KUBERNETES_SERVICE_HOST]"; sleep 600"#,
    );
    let mut command =
        project.command("run --profile deployment --controller-bin sleeper --timeout-scale 0.1");
    let ran: crate::support::Ran = command
        .env("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .output()
        .unwrap()
        .into();
    ran.exits(3)
        .says("did not call the API")
        .says("home holds [], host is []");
}

#[test]
fn an_unasked_exit_is_traced_to_the_scenario_that_causes_it() {
    let project = Project::new();
    project.wrap_controller(r#"mkfifo "$HOME/log"; "$MANAGER" "$@" 2> "$HOME/log" & grep -m 1 'need=7' "$HOME/log"; echo 'panic: seven'; exit 2"#);
    for replicas in [1, 7] {
        let steps = format!("[create: {{replicas: {replicas}}}, until: done]");
        project.write(
            &format!("sizes/of-{replicas}.yaml"),
            &format!("version: 1\ntitle: t\nrequires: [max-unavailable]\nsteps: {steps}\n"),
        );
    }
    project
        .run("run --profile wrapped.yaml --suite sizes")
        .exits(1)
        .says("Broke `keeps-running`")
        .says("panic: seven");
    assert_eq!(project.cases("failed"), ["sizes/of-7[strategy=rolling]"]);
    assert_eq!(project.cases("passed"), ["sizes/of-1[strategy=rolling]"]);

    let known = "{scenario: sizes/of-7, rule: keeps-running, step: 2, why: w, reproduction: r}";
    project.write(
        "known.yaml",
        &format!("version: 1\nname: known\nextends: wrapped.yaml\nknownFailures: [{known}]\n"),
    );
    project
        .run("run --profile known.yaml --suite sizes")
        .exits(0);
    assert_eq!(
        project.cases("known-failure"),
        ["sizes/of-7[strategy=rolling]"]
    );
    project
        .run("run --profile known.yaml --suite sizes --strict")
        .exits(1);
}

#[test]
fn a_scenario_that_finds_the_webhooks_gone_before_the_exit_is_known_gets_its_verdict() {
    let project = Project::new();
    let (controller, pid) = (CONTROLLER.display(), project.path("pid"));
    let pid = pid.display();
    project.script(
        "lingerer",
        &format!(r#"'{controller}' "$@" & echo $! >> '{pid}'; wait; sleep 1; exit 2"#),
    );
    project.script(
        "kill-once",
        &format!("[ $(wc -l < '{pid}') != 1 ] || kill -9 $(cat '{pid}')"),
    );
    let action = format!(
        "own/kill: [run: {{program: '{}'}}]",
        project.path("kill-once").display()
    );
    project.write(
        "own.yaml",
        &format!("version: 1\nname: own\nextends: reference\nactions: {{{action}}}"),
    );
    let steps =
        "[create: {replicas: 1}, until: done, do: {action: own/kill}, update: v2, until: done]";
    project.write(
        "own/one.yaml",
        &format!("version: 1\ntitle: t\nstrategies: [in-place]\nsteps: {steps}"),
    );
    project
        .run("run --profile own.yaml --suite own --controller-bin lingerer")
        .exits(1)
        .says("unasked, the controller exited");
    assert_eq!(project.cases("passed"), ["own/one[strategy=in-place]"]);

    let cut_short = "scenarios/own/one.in-place/exit-1/history.jsonl";
    let problem = &project.report()["problems"][0];
    assert_eq!(problem["histories"], serde_json::json!([cut_short]));
    assert!(problem["message"].as_str().unwrap().contains(cut_short));
    let history = project.read(cut_short);
    assert!(history.contains("the controller exited unasked"));
}

#[test]
fn one_that_a_known_failure_spoils_is_restarted_for_the_rest() {
    let project = Project::new();
    project.wrap_controller(r#"echo >> starts; exec "$MANAGER" "$@""#);
    let known = "{scenario: legacy-compatibility/update, matrix: {strategy: rolling}, rule: stays, step: 4, spoils: true, why: w, link: l}";
    project.write(
        "known.yaml",
        &format!("version: 1\nname: known\nextends: wrapped.yaml\nknownFailures: [{known}]\n"),
    );
    project
        .run("run --profile known.yaml --filter legacy-compatibility/update[")
        .exits(0);
    assert_eq!(
        std::fs::read_to_string(project.path("starts")).unwrap(),
        "\n\n"
    );
}

#[test]
fn secrets_tokens_and_odd_bytes_reach_no_report() {
    let project = Project::new();
    project.wrap_controller(&format!(
        r#"{CALL}
field token > token
while sleep 0.1; do
  printf 'lane-000001 \000\033[2J\377\376 ]]> <&> %s swordfish ' "$(field token)"
  call /api/v1/namespaces/lane-000001/secrets/login | tr -d '\n'; echo
done &
exec "$MANAGER" "$@""#
    ));
    let scenario = "version: 1
title: t
requires: [max-unavailable]
steps:
  - apply: {object: {apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: swordfish}}}
  - apply: {object: {apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {url: 'db://me:swordfish@db'}}}
  - create: {replicas: 1}
  - until: done
  - stays: {that: done, for: 500ms}
  - expect: ready() == 2
";
    project.write("leaky/secret.yaml", scenario);
    let ran = project.run("run --profile wrapped.yaml --suite leaky");
    ran.exits(1).says("]]> <&> [redacted] [redacted]");
    assert_eq!(project.in_junit("failure"), 1);
    let token = std::fs::read_to_string(project.path("token")).unwrap();
    let files = [
        "junit.xml",
        "report.json",
        "scenarios/leaky/secret.rolling/history.jsonl",
        "scenarios/leaky/secret.rolling/controller.log",
    ];
    for text in files
        .map(|name| project.read(name))
        .into_iter()
        .chain([ran.text])
    {
        assert!(text.contains("[redacted]"));
        for secret in ["swordfish", "c3dvcmRmaXNo", token.trim()] {
            assert!(!text.contains(secret), "{secret} is in:\n{text}");
        }
    }
}

#[test]
fn leader_election_and_child_controllers_survive_a_crash() {
    let project = Project::new();
    let profile = "version: 1
name: split
extends: deployment
controller:
  args:
    remove: ['--controllers=deployment,replicaset', --leader-elect=false]
    # Were the dead holder's lease left alone, its successor would wait this long.
    add: [--controllers=deployment, --leader-elect-lease-duration=1h]
  children: [replicaset]
";
    project.write("split.yaml", profile);
    let case = "crash-during-update[strategy=rolling,when=after,write=takes-down]";
    project
        .run(&format!("run --profile split.yaml --filter {case}"))
        .exits(0);
    let history = project.read("scenarios/restart-recovery/crash-during-update.rolling.when-after.write-takes-down/history.jsonl");
    assert!(history.contains(r#""actor":"child","verb":"delete","resource":"pods""#));
}

#[test]
fn a_verdict_that_masking_would_change_is_withheld() {
    let project = Project::new();
    let scenario = |operator: &str| {
        format!(
        "version: 1
title: t
strategies: [rolling]
steps:
  - apply: {{object: {{apiVersion: v1, kind: Secret, metadata: {{name: s}}, stringData: {{user: walrus}}}}}}
  - apply: {{object: {{apiVersion: v1, kind: ConfigMap, metadata: {{name: c}}, data: {{pet: walrus}}}}}}
  - create: {{replicas: 1}}
  - until: done
  - expect: objects('ConfigMap').all(map, map.data.pet {operator} 'wal' + 'rus')
"
    )
    };
    project.write("own/false-alarm.yaml", &scenario("=="));
    project.write("own/false-pass.yaml", &scenario("!="));
    let reason = "masking a Secret's value changes the verdict";
    project
        .run("run --profile deployment --suite own")
        .exits(3)
        .says(reason);
    assert_eq!(project.cases("error").len(), 2);
    project.explains("false-alarm[strategy=rolling]", &[reason]);
    project.explains("false-pass[strategy=rolling]", &[reason]);
}
