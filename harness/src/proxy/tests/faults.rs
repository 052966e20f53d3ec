//! Each fault, before a real API server.

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::time::{Instant, timeout};

use super::{A_WHILE, Bench, MAPS, client, map};
use crate::cluster::{Envtest, binaries_for_tests};
use crate::history::Event;
use crate::proxy::{Ending, FaultEffect, Impairment, WatchTarget};
use crate::spec::Moment;

/// One test, since a control plane takes seconds to start.
#[tokio::test]
async fn every_fault_does_what_it_says() {
    let cluster = Envtest::start(&binaries_for_tests().await, crate::cluster::Watching::Cache)
        .await
        .unwrap();
    let bench = async || Bench::new(cluster.api()).await;
    only_a_live_token_gets_through(bench().await).await;
    protobuf_passes_and_is_read(bench().await).await;
    refusals_are_counted(bench().await).await;
    the_events_of_a_child_are_never_refused(bench().await).await;
    a_lost_reply_hides_a_write_that_landed(bench().await).await;
    a_hold_reads_the_body_and_waits(bench().await).await;
    a_held_write_dies_with_its_sender(bench().await).await;
    a_held_reply_follows_a_write_that_landed(bench().await).await;
    a_crash_before_a_write_keeps_it_from_landing(bench().await).await;
    nothing_lands_after_a_crash_point(bench().await).await;
    a_lagging_watch_delivers_late(bench().await).await;
    a_frozen_watch_expires_without_its_events(bench().await).await;
    cluster.stop().await;
}

async fn only_a_live_token_gets_through(bench: Bench) {
    assert_eq!(
        client(&bench.proxy, "guess")
            .get(MAPS)
            .await
            .unwrap_err()
            .code(),
        Some(401)
    );
    bench.proxy.revoke(&bench.session).await;
    assert_eq!(bench.client.get(MAPS).await.unwrap_err().code(), Some(401));
}

async fn protobuf_passes_and_is_read(mut bench: Bench) {
    const PROTOBUF: &str = "application/vnd.kubernetes.protobuf";
    let client = bench.client.clone();
    let send = async |method: &str, path: &str, body: Value| {
        let request = http::Request::builder().method(method).uri(path);
        let request = request
            .header("accept", PROTOBUF)
            .header("content-type", "application/json");
        let body = if body.is_null() {
            Body::empty()
        } else {
            body.to_string().into_bytes().into()
        };
        let response = client.send(request.body(body).unwrap()).await.unwrap();
        assert!(
            response.headers()["content-type"]
                .to_str()
                .unwrap()
                .starts_with(PROTOBUF)
        );
        response
    };
    let mut recorded = async || match bench.events.recv().await.unwrap() {
        Event::Request(request) => request,
        other => panic!("{other:?}"),
    };
    let path = format!("{MAPS}/binary");
    send("POST", MAPS, map("binary")).await;
    let (created, stored) = (recorded().await, bench.admin.get(&path).await.unwrap());
    assert_eq!(created.name, "binary");
    assert_eq!(created.uid.as_deref(), stored["metadata"]["uid"].as_str());
    assert_eq!(created.version, crate::history::version_of(&stored));
    send("POST", MAPS, map("binary")).await;
    assert_eq!(
        recorded().await.message.unwrap(),
        r#"configmaps "binary" already exists"#
    );
    send("DELETE", &path, json!({})).await;
    assert_eq!(recorded().await.uid, created.uid);

    bench.gate.expect_watch_fault(7, WatchTarget::All);
    bench
        .proxy
        .watches()
        .impair(WatchTarget::All, Impairment::Frozen);
    let since = format!(
        "{MAPS}?watch=true&resourceVersion={}",
        created.version.unwrap()
    );
    let _watch = send("GET", &since, Value::Null).await;
    assert_eq!(bench.events.recv().await, Some(Event::Fired(7)));
}

async fn refusals_are_counted(bench: Bench) {
    bench.arm(FaultEffect::Refuse(429), 1, Some(2), None);
    let child = bench.child();
    let mut codes = Vec::new();
    for number in 0..4 {
        child
            .create(MAPS, &map(&format!("child-{number}")))
            .await
            .unwrap();
        codes.push(bench.create(&format!("refused-{number}")).await);
    }
    assert_eq!(
        (codes, bench.stored("refused").await),
        (vec![201, 429, 429, 201], 2)
    );
    bench.refuse_once_with_children(1);
    let refused = child.create(MAPS, &map("child-last")).await;
    assert_eq!(refused.unwrap_err().code(), Some(403));
    child.create(MAPS, &map("child-last")).await.unwrap();
}

async fn the_events_of_a_child_are_never_refused(bench: Bench) {
    bench.refuse_once_with_children(0);
    let child = bench.child();
    let event = json!({"metadata": {"name": "news"}, "involvedObject": {"namespace": "default"}});
    child
        .create("/api/v1/namespaces/default/events", &event)
        .await
        .unwrap();
    let refused = child.create(MAPS, &map("after-news")).await;
    assert_eq!(refused.unwrap_err().code(), Some(403));
}

async fn a_lost_reply_hides_a_write_that_landed(bench: Bench) {
    bench.arm(
        FaultEffect::LoseReply(Duration::from_millis(1)),
        0,
        Some(1),
        None,
    );
    assert_eq!(
        bench.create("NOT A NAME").await,
        422,
        "a write that fails is not the one to lose"
    );
    assert_eq!(
        (bench.create("lost").await, bench.stored("lost").await),
        (504, 1)
    );
}

async fn a_hold_reads_the_body_and_waits(mut bench: Bench) {
    bench.arm(
        FaultEffect::Hold(Moment::Before),
        0,
        None,
        Some(Arc::new(|object, _| {
            Ok(object["metadata"]["name"] == "held")
        })),
    );
    assert_eq!(bench.create("not-held").await, 201);
    let client = bench.client.clone();
    let write = tokio::spawn(async move { client.create(MAPS, &map("held")).await });
    bench.held().await;
    assert_eq!(bench.stored("held").await, 0);
    bench.gate.heal();
    write.await.unwrap().unwrap();
    assert_eq!(bench.stored("held").await, 1);
}

async fn a_held_write_dies_with_its_sender(mut bench: Bench) {
    bench.arm(FaultEffect::Hold(Moment::Before), 0, None, None);
    let client = bench.client.clone();
    let write = tokio::spawn(async move { client.create(MAPS, &map("orphan")).await });
    bench.held().await;
    bench.proxy.revoke(&bench.session).await;
    assert_eq!(
        (
            write.await.unwrap().unwrap_err().code(),
            bench.stored("orphan").await
        ),
        (Some(503), 0)
    );
}

async fn a_held_reply_follows_a_write_that_landed(mut bench: Bench) {
    bench.arm(FaultEffect::Hold(Moment::After), 0, Some(1), None);
    assert_eq!(
        bench.create("NOT A NAME").await,
        422,
        "a write that fails is not the one to hold"
    );
    let client = bench.client.clone();
    let mut write = tokio::spawn(async move { client.create(MAPS, &map("unanswered")).await });
    bench.held().await;
    assert_eq!(bench.stored("unanswered").await, 1);
    assert!(timeout(A_WHILE, &mut write).await.is_err());
    bench.gate.heal();
    write.await.unwrap().unwrap();
}

async fn a_crash_before_a_write_keeps_it_from_landing(mut bench: Bench) {
    bench.arm(FaultEffect::Crash(Moment::Before), 1, Some(1), None);
    for (name, code) in [("doomed-0", 201), ("doomed-1", 503), ("doomed-2", 503)] {
        assert_eq!(bench.create(name).await, code, "{name}");
    }
    assert_eq!(bench.stored("doomed").await, 1);
    let events: Vec<Event> = std::iter::from_fn(|| bench.events.try_recv().ok()).collect();
    assert!(
        matches!(
            events.as_slice(),
            [Event::Request(_), Event::Fired(0), Event::Crashed(_)]
        ),
        "{events:?}"
    );
    bench.gate.reopen();
    assert_eq!(bench.create("doomed-1").await, 201);
}

async fn nothing_lands_after_a_crash_point(bench: Bench) {
    bench.arm(FaultEffect::Crash(Moment::After), 2, Some(1), None);
    let names: Vec<String> = (0..20).map(|number| format!("crash-{number}")).collect();
    futures::future::join_all(names.iter().map(|name| bench.create(name))).await;
    assert_eq!(bench.stored("crash").await, 3);
    let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    bench
        .client
        .create(leases, &map("leader"))
        .await
        .expect("leases are never faulted");
    bench.proxy.revoke(&bench.session).await;
    assert_eq!(
        bench
            .admin
            .get(&format!("{leases}/leader"))
            .await
            .unwrap_err()
            .code(),
        Some(404)
    );
}

async fn a_lagging_watch_delivers_late(mut bench: Bench) {
    let mut body = bench.open_watch().await;
    bench.gate.expect_watch_fault(7, WatchTarget::All);
    bench
        .proxy
        .watches()
        .impair(WatchTarget::All, Impairment::Lag(A_WHILE));
    let start = Instant::now();
    bench.admin.create(MAPS, &map("late")).await.unwrap();
    let mut line = Vec::<u8>::new();
    while serde_json::from_slice::<Value>(&line).is_err() {
        let frame = body.frame().await.unwrap().unwrap();
        line.extend_from_slice(&frame.into_data().unwrap());
    }
    assert!(start.elapsed() >= A_WHILE);
    let event: Value = serde_json::from_slice(&line).unwrap();
    assert_eq!(event["object"]["metadata"]["name"], "late");
    assert_eq!(bench.events.recv().await, Some(Event::Fired(7)));
}

async fn a_frozen_watch_expires_without_its_events(mut bench: Bench) {
    let (watches, target) = (bench.proxy.watches(), || {
        WatchTarget::Resource("configmaps".into())
    });
    let delivered = bench.watch().await;
    bench.gate.expect_watch_fault(7, WatchTarget::All);
    watches.impair(target(), Impairment::Frozen);
    bench.admin.create(MAPS, &map("unseen")).await.unwrap();
    assert_eq!(bench.events.recv().await, Some(Event::Fired(7)));
    assert!(
        watches
            .end(&bench.session, target(), Ending::Expired, Duration::ZERO)
            .await
    );
    let delivered = delivered.await;
    assert_eq!(
        (delivered.len(), &delivered[0]["object"]["code"]),
        (1, &json!(410))
    );
    let resumed = bench.watch().await.await;
    assert_eq!(
        resumed, delivered,
        "it stays expired until the client lists"
    );
    assert!(
        !watches
            .end(&bench.session, target(), Ending::Dropped, Duration::ZERO)
            .await,
        "none is left"
    );
}
