//! Reads a controller's metrics.

use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Empty};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tower::BoxError;

pub async fn scrape(url: &str) -> Result<String, BoxError> {
    let exchange = async {
        let client = Client::builder(TokioExecutor::new()).build_http::<Empty<Bytes>>();
        let (head, body) = client.get(url.parse()?).await?.into_parts();
        if !head.status.is_success() {
            return Err(head.status.to_string().into());
        }
        Ok(String::from_utf8_lossy(&body.collect().await?.to_bytes()).into_owned())
    };
    tokio::time::timeout(Duration::from_secs(30), exchange).await?
}
