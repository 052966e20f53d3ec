//! What a real API server can't be made to do on cue.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{Instant, timeout};
use tokio_rustls::TlsConnector;

use super::{A_WHILE, Bench, MAPS, map};
use crate::cluster::{Api, crypto_provider};
use crate::proxy::{BodyTest, FaultEffect};
use crate::spec::Moment;

/// A proxy before a server that the test plays itself.
async fn scripted() -> (TcpListener, Bench) {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
    let mut config = kube::Config::new(
        format!("http://{}", listener.local_addr().unwrap())
            .parse()
            .unwrap(),
    );
    config.root_cert = Some(Vec::new());
    (listener, Bench::new(&Api::new(&config).unwrap()).await)
}

/// The first line of the next request, and its connection, read up to the body.
async fn next_request(listener: &TcpListener) -> (String, BufReader<TcpStream>) {
    let mut stream = BufReader::new(listener.accept().await.unwrap().0);
    let mut line = String::new();
    stream.read_line(&mut line).await.unwrap();
    while stream.read_line(&mut String::new()).await.unwrap() > 2 {}
    (line, stream)
}

#[tokio::test]
async fn a_hold_that_is_armed_again_during_the_dry_run_holds() {
    const CREATED: &[u8] = b"HTTP/1.1 201 x\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}";
    let (listener, mut bench) = scripted().await;
    let test: BodyTest = Arc::new(|_, _| Ok(true));
    let hold = FaultEffect::Hold(Moment::Before);
    bench.arm(hold, 0, None, Some(Arc::clone(&test)));
    let client = bench.client.clone();
    let write = tokio::spawn(async move { client.create(MAPS, &map("held")).await });
    let (line, mut dry_run) = next_request(&listener).await;
    assert!(line.contains("dryRun=All"), "{line}");
    bench.gate.heal();
    bench.arm(hold, 0, None, Some(test));
    dry_run.write_all(CREATED).await.unwrap();
    bench.held().await;
    assert!(
        timeout(A_WHILE, listener.accept()).await.is_err(),
        "the write was forwarded"
    );
    bench.gate.heal();
    let (line, mut forwarded) = next_request(&listener).await;
    assert!(!line.contains("dryRun"), "{line}");
    forwarded.write_all(CREATED).await.unwrap();
    write.await.unwrap().unwrap();
}

#[tokio::test]
async fn a_list_that_a_watch_streams_fills_a_cache_until_its_bookmark() {
    const HEAD: &[u8] = b"HTTP/1.1 200 x\r\nConnection: close\r\n\r\n";
    let (listener, bench) = scripted().await;
    let request = http::Request::get("/api/v1/pods?watch=true&sendInitialEvents=true");
    let (response, mut server) = tokio::join!(
        bench.client.send(request.body(Body::empty()).unwrap()),
        async {
            let (_, mut server) = next_request(&listener).await;
            server.write_all(HEAD).await.unwrap();
            server
        }
    );
    let mut events = response.unwrap().into_body();
    for (annotation, is_filling) in [("other", true), ("k8s.io/initial-events-end", false)] {
        let event = json!({"object": {"metadata": {"annotations": {annotation: "true"}}}});
        let line = format!("{event}\n");
        server.write_all(line.as_bytes()).await.unwrap();
        events.frame().await.unwrap().unwrap();
        tokio::time::sleep(Duration::from_millis(1)).await;
        let now = Instant::now();
        let last = bench.proxy.last_filling(Duration::from_hours(1));
        assert_eq!(last.unwrap() >= now, is_filling);
    }
}

#[tokio::test]
async fn a_handshake_takes_the_clients_first_offer() {
    let (_listener, bench) = scripted().await;
    let mut roots = rustls::RootCertStore::empty();
    let authority = CertificateDer::from_pem_slice(bench.proxy.ca_pem.as_bytes());
    roots.add(authority.unwrap()).unwrap();
    let config = rustls::ClientConfig::builder_with_provider(crypto_provider().into())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let address = bench.proxy.url.trim_start_matches("https://");
    let stream = TcpStream::connect(address).await.unwrap();
    let stream = TlsConnector::from(Arc::new(config))
        .connect("localhost".try_into().unwrap(), stream)
        .await
        .unwrap();
    let kind = stream.get_ref().1.handshake_kind();
    assert_eq!(kind, Some(rustls::HandshakeKind::Full));
}

#[tokio::test]
async fn an_upgraded_connection_passes_through() {
    let (listener, bench) = scripted().await;
    let server = async {
        let (_, mut stream) = next_request(&listener).await;
        stream
            .write_all(b"HTTP/1.1 101 x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
            .await
            .unwrap();
        let byte = stream.read_u8().await.unwrap();
        stream.write_u8(byte + 1).await.unwrap();
    };
    let client = async {
        let request = http::Request::post("/api/v1/namespaces/default/pods/p/exec")
            .header("connection", "Upgrade")
            .header("upgrade", "echo");
        let response = bench
            .client
            .send(request.body(Body::empty()).unwrap())
            .await
            .unwrap();
        let mut stream = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
        stream.write_u8(7).await.unwrap();
        stream.read_u8().await.unwrap()
    };
    assert_eq!(tokio::join!(server, client).1, 8);
}
