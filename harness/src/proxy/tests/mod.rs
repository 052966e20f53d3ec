//! The proxy between a plain client and a server.

mod faults;
mod scripted;

use std::sync::Arc;
use std::time::Duration;

use http_body_util::BodyExt;
use kube::client::Body;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{BodyTest, Fault, FaultEffect, Gate, Pattern, Proxy, Session};
use crate::cluster::Api;
use crate::history::{Actor, Event};
use crate::spec::items;

const MAPS: &str = "/api/v1/namespaces/default/configmaps";
/// Only ever a time in which something must not happen, so a slow machine fails no test.
const A_WHILE: Duration = Duration::from_millis(200);

struct Bench {
    proxy: Proxy,
    admin: Api,
    session: Arc<Session>,
    client: Api,
    gate: Arc<Gate>,
    events: UnboundedReceiver<Event>,
}

fn client(proxy: &Proxy, token: &str) -> Api {
    let mut config = kube::Config::new(proxy.url.parse().unwrap());
    config.root_cert = Some(vec![
        CertificateDer::from_pem_slice(proxy.ca_pem.as_bytes())
            .unwrap()
            .to_vec(),
    ]);
    config.auth_info.token = Some(token.to_owned().into());
    Api::new(&config).unwrap()
}

fn map(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

impl Bench {
    async fn new(admin: &Api) -> Self {
        let proxy = Proxy::start(admin.clone(), None, None).await.unwrap();
        let session = proxy.admit(Actor::Controller).unwrap();
        let (sender, events) = unbounded_channel();
        let gate = proxy.open_lane("default", Arc::new(move |event| drop(sender.send(event))));
        Self {
            client: client(&proxy, &session.token),
            proxy,
            admin: admin.clone(),
            session,
            gate,
            events,
        }
    }

    fn arm(&self, effect: FaultEffect, skip: u32, times: Option<u32>, test: Option<BodyTest>) {
        self.gate.arm(Fault {
            step: 0,
            patterns: vec![Pattern {
                test,
                ..Pattern::default()
            }],
            effect,
            skip,
            times,
        });
    }

    fn refuse_once_with_children(&self, step: usize) {
        self.gate.arm(Fault {
            step,
            patterns: vec![Pattern {
                children: true,
                ..Pattern::default()
            }],
            effect: FaultEffect::Refuse(403),
            skip: 0,
            times: Some(1),
        });
    }

    fn child(&self) -> Api {
        client(&self.proxy, &self.proxy.admit(Actor::Child).unwrap().token)
    }

    async fn create(&self, name: &str) -> u16 {
        self.client
            .create(MAPS, &map(name))
            .await
            .map_or_else(|error| error.code().unwrap(), |_| 201)
    }

    async fn stored(&self, prefix: &str) -> usize {
        let list = self.admin.get(MAPS).await.unwrap();
        items(&list["items"])
            .filter(|map| {
                map["metadata"]["name"]
                    .as_str()
                    .unwrap()
                    .starts_with(prefix)
            })
            .count()
    }

    async fn held(&mut self) {
        while !matches!(self.events.recv().await.unwrap(), Event::Held(_)) {}
    }

    async fn open_watch(&self) -> Body {
        let version = self.admin.get(MAPS).await.unwrap()["metadata"]["resourceVersion"].take();
        let request = http::Request::get(format!(
            "{MAPS}?watch=true&resourceVersion={}",
            version.as_str().unwrap()
        ));
        let response = self
            .client
            .send(request.body(Body::empty()).unwrap())
            .await
            .unwrap();
        response.into_body()
    }

    /// Opens a watch, and returns what it delivers from now until it ends.
    async fn watch(&self) -> impl Future<Output = Vec<Value>> + use<> {
        let body = self.open_watch().await;
        async move {
            let bytes = body.collect().await.unwrap().to_bytes();
            serde_json::Deserializer::from_slice(&bytes)
                .into_iter()
                .map(Result::unwrap)
                .collect()
        }
    }
}
