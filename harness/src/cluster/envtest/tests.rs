//! Tests against a real control plane, and against stand-ins that fail to start.

use std::time::Duration;

use http::Request;
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};

use super::{Envtest, Options, files};
use crate::cluster::Watching;
use crate::cluster::fakes::write_script;
use crate::cluster::{Api, Binaries, PatchKind, Version, binaries_for_tests};

const MAPS: &str = "/api/v1/namespaces/default/configmaps";

/// One test, since a control plane takes seconds to start.
#[tokio::test]
async fn a_control_plane_from_start_to_stop() {
    let mut cluster = Envtest::start(&binaries_for_tests().await, Watching::Cache)
        .await
        .unwrap();
    cluster.start_system_controllers().unwrap();
    cluster.start_system_controllers().unwrap();
    assert_eq!(cluster.programs.len(), 3);
    let api = cluster.api().clone();

    let checks = async {
        every_verb_works(&api).await;
        a_list_in_pages_is_whole(&api).await;
        a_watch_from_now_works(&api).await;
        garbage_is_collected(&api).await;
        strangers_are_refused(&cluster).await;
    };
    cluster.unless_dead(checks).await.unwrap();

    cluster.programs[2].stop(Duration::ZERO).await;
    let death = cluster.died().await.to_string();
    assert!(
        death.starts_with("kube-controller-manager stopped unexpectedly (signal: 9"),
        "{death}"
    );

    let folder = cluster.folder.path().to_owned();
    cluster.stop().await;
    assert!(!folder.exists());
    assert_eq!(api.get("/version").await.unwrap_err().code(), None);
}

async fn every_verb_works(api: &Api) {
    let path = format!("{MAPS}/verbs");
    let map = |data| json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": "verbs" }, "data": data });
    let first = api.create(MAPS, &map(json!({ "a": "1" }))).await.unwrap();
    assert_eq!(
        first["metadata"]["managedFields"][0]["manager"],
        "rollcheck"
    );
    api.replace(&path, &map(json!({ "a": "2" }))).await.unwrap();
    assert_eq!(
        api.replace(&path, &first).await.unwrap_err().code(),
        Some(409)
    );

    for (kind, patch) in [
        (PatchKind::Merge, json!({ "data": { "b": "1" } })),
        (PatchKind::Strategic, json!({ "data": { "c": "1" } })),
        (PatchKind::Merge, json!({ "data": { "b": null } })),
        // This conflicts with the earlier writes unless it is forced.
        (PatchKind::Apply, map(json!({ "a": "3" }))),
    ] {
        api.patch(&path, kind, &patch).await.unwrap();
    }
    assert_eq!(
        api.get(&path).await.unwrap()["data"],
        json!({ "a": "3", "c": "1" })
    );

    let wrong_uid = json!({ "preconditions": { "uid": "other" } });
    assert_eq!(
        api.delete(&path, &wrong_uid).await.unwrap_err().code(),
        Some(409)
    );
    api.delete(&path, &Value::Null).await.unwrap();
    assert_eq!(
        api.get(&path).await.unwrap_err().to_string(),
        r#"the API server answered 404 NotFound: configmaps "verbs" not found"#
    );
}

async fn a_list_in_pages_is_whole(api: &Api) {
    for name in ["a", "b", "c"] {
        let map = json!({ "metadata": { "name": name } });
        api.create(MAPS, &map).await.unwrap();
    }
    let paged = api.list(&format!("{MAPS}?limit=2")).await.unwrap();
    assert_eq!(paged.objects.len(), 3);
    assert_eq!(paged.objects, api.list(MAPS).await.unwrap().objects);
}

/// Namespaces have not changed since the writes above, so their cache is behind etcd.
async fn a_watch_from_now_works(api: &Api) {
    let mut event = String::new();
    // The server's own 3 s limit can pass on a starved machine.
    for _ in 0..5 {
        let request = Request::get("/api/v1/namespaces?watch=true").body(Body::empty());
        let mut body = api.send(request.unwrap()).await.unwrap().into_body();
        let data = body.frame().await.unwrap().unwrap().into_data().unwrap();
        event = String::from_utf8_lossy(&data).into_owned();
        if event.starts_with(r#"{"type":"ADDED""#) {
            return;
        }
    }
    panic!("the watch began with {event}");
}

async fn garbage_is_collected(api: &Api) {
    let owner = json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "gone" });
    let orphan = json!({ "metadata": { "name": "orphan", "ownerReferences": [owner] } });
    api.create(MAPS, &orphan).await.unwrap();
    for _ in 0..2400 {
        if let Err(error) = api.get(&format!("{MAPS}/orphan")).await {
            return assert_eq!(error.code(), Some(404));
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("the orphan was never collected");
}

async fn strangers_are_refused(cluster: &Envtest) {
    let file = kube::config::Kubeconfig::read_from(cluster.folder.path().join(files::KUBECONFIG));
    let options = kube::config::KubeConfigOptions::default();
    let mut config = kube::Config::from_custom_kubeconfig(file.unwrap(), &options)
        .await
        .unwrap();
    for (token, code) in [(Some("wrong"), 401), (None, 401)] {
        config.auth_info.token = token.map(Into::into);
        let error = Api::new(&config).unwrap().get(MAPS).await.unwrap_err();
        assert_eq!(error.code(), Some(code));
    }
}

async fn failure_of(etcd: &str, api_server: &str, start_timeout: Duration) -> String {
    let folder = tempfile::tempdir().unwrap();
    let binaries = Binaries {
        etcd: write_script(&folder.path().join("etcd"), etcd),
        api_server: write_script(&folder.path().join("kube-apiserver"), api_server),
        controller_manager: None,
        version: Version::DEFAULT,
    };
    let options = Options {
        start_timeout,
        stop_grace: Duration::ZERO,
        attach_output: false,
        watching: Watching::Cache,
    };
    Envtest::start_with(&binaries, options)
        .await
        .err()
        .unwrap()
        .to_string()
}

#[tokio::test]
async fn a_failed_start_shows_the_last_output_without_waiting_for_the_timeout() {
    let api_server = "echo unknown flag >&2; exit 2";
    assert_eq!(
        failure_of(
            ": > etcd.sock:0; sleep 600",
            api_server,
            Duration::from_hours(1)
        )
        .await,
        "kube-apiserver stopped unexpectedly (exit status: 2). Its last output:\n    unknown flag\n\
         Set KUBEBUILDER_ATTACH_CONTROL_PLANE_OUTPUT=true to see all of it."
    );
}

#[tokio::test]
async fn a_hung_start_says_what_it_waited_for() {
    assert_eq!(
        failure_of("sleep 600", "", Duration::from_millis(20)).await,
        "etcd was not ready after 20ms: its socket has not appeared. Its last output:\n    (none)\n\
         On a slow machine, raise KUBEBUILDER_CONTROLPLANE_START_TIMEOUT."
    );
}
