//! Reads a controller's metrics.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tower::BoxError;

use crate::cluster::Api;

/// Where they are served.
pub enum Metrics {
    Local(String),
    /// A path of the API server.
    InPod(String),
}

impl Metrics {
    pub async fn scrape(&self, api: &Api) -> Result<String, String> {
        let (Self::Local(url) | Self::InPod(url)) = self;
        let exchange = async {
            let (status, body) = if matches!(self, Self::Local(_)) {
                let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
                let (head, body) = client.get(url.parse()?).await?.into_parts();
                (head.status, body.collect().await?.to_bytes())
            } else {
                let request = http::Request::get(url).body(kube::client::Body::empty())?;
                let (head, body) = api.send(request).await?.into_parts();
                (head.status, body.collect_bytes().await?)
            };
            if !status.is_success() {
                return Err(status.to_string().into());
            }
            Ok::<_, BoxError>(String::from_utf8_lossy(&body).into_owned())
        };
        let text = tokio::time::timeout(Duration::from_secs(30), exchange).await;
        text.unwrap_or_else(|late| Err(late.into()))
            .map_err(|error| format!("could not read {url}: {error}"))
    }
}
