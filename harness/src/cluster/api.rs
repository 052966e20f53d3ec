//! An administrator's access to the Kubernetes API, as raw HTTP or as JSON.
//! Nothing here retries: callers need to see every answer.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, UPGRADE, USER_AGENT};
use http::{Method, Request, Response, StatusCode};
use hyper_util::client::legacy::Client as HttpClient;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::{Body, ConfigExt};
use serde_json::Value;
use tower::{BoxError, ServiceBuilder};

use super::wire::{Listing, gist};
use super::{install_crypto_provider, with_causes};

const JSON: &str = "application/json";
const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";
const TIMEOUT: Duration = Duration::from_secs(30);
/// Below the 32 s after which the API server closes a connection that was never used, so that no
/// request meets one just as it closes.
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
const MANAGER: (&str, &str) = ("fieldManager", crate::history::OWN_MANAGER);

/// Why a call to the API failed.
#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    #[error("the API server answered {code} {reason}: {message}")]
    Status {
        code: u16,
        reason: String,
        message: String,
    },
    #[error("could not set up a client for the API server: {}", with_causes(.0))]
    Setup(#[source] Box<kube::Error>),
    #[error("`{path}` is not a valid API path: {source}")]
    Path { path: String, source: http::Error },
    #[error("the connection to the API server failed: {}", with_causes(.0))]
    Transport(#[source] Box<kube::Error>),
    #[error("the API server did not answer {method} {path} within {} s; the machine may be overloaded", TIMEOUT.as_secs())]
    Timeout { method: Method, path: String },
    #[error("the API server's answer for {path} is not JSON: {source}")]
    NotJson {
        path: String,
        source: serde_json::Error,
    },
    #[error("the API server's answer for {0} is not a list")]
    NotList(String),
}

impl ApiError {
    /// The HTTP status, if the API server refused the request.
    pub fn code(&self) -> Option<u16> {
        match self {
            Self::Status { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub fn transport(error: kube::Error) -> Self {
        Self::Transport(Box::new(error))
    }

    /// Reads a `Status` object, or makes do with plain text.
    pub fn refusal(status: StatusCode, body: &[u8]) -> Self {
        let object = gist(body);
        let text = String::from_utf8_lossy(body);
        let reason = object["reason"].as_str().or(status.canonical_reason());
        Self::Status {
            code: status.as_u16(),
            reason: reason.unwrap_or_default().to_owned(),
            message: object["message"].as_str().unwrap_or(text.trim()).to_owned(),
        }
    }
}

/// The format of a patch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatchKind {
    Merge,
    Json,
    Strategic,
    /// Server-side apply, which takes over any field that another manager owns.
    Apply,
}

impl PatchKind {
    fn content_type(self) -> &'static str {
        match self {
            Self::Merge => "application/merge-patch+json",
            Self::Json => "application/json-patch+json",
            Self::Strategic => "application/strategic-merge-patch+json",
            Self::Apply => "application/apply-patch+yaml",
        }
    }
}

/// A cheap handle on a pool of HTTP/1.1 connections to one API server.
#[derive(Clone)]
pub struct Api {
    client: kube::Client,
    /// For upgrades: the API server hangs up after one that fails, without saying that it will.
    unpooled: kube::Client,
    config: Arc<kube::Config>,
    is_terse: bool,
}

impl Api {
    /// Takes the address and credentials of `config`, and none of its retries or read timeouts.
    pub fn new(config: &kube::Config) -> Result<Self, ApiError> {
        install_crypto_provider();
        let setup = |error| ApiError::Setup(Box::new(error));
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_connect_timeout(config.connect_timeout);
        let tls = config
            .rustls_https_connector_with_connector(tcp)
            .map_err(setup)?;
        let authentication = config.auth_layer().map_err(setup)?;
        let client = |most_idle: usize| {
            let http = HttpClient::builder(TokioExecutor::new())
                .pool_timer(TokioTimer::new())
                .pool_idle_timeout(IDLE_TIMEOUT)
                .pool_max_idle_per_host(most_idle)
                .build::<_, Body>(tls.clone());
            let service = ServiceBuilder::new()
                .layer(config.base_uri_layer())
                .option_layer(authentication.as_ref())
                .layer(config.extra_headers_layer().map_err(setup)?)
                .map_err(BoxError::from)
                .service(http);
            Ok(kube::Client::new(service, config.default_namespace.clone()))
        };
        Ok(Self {
            client: client(usize::MAX)?,
            unpooled: client(0)?,
            config: Arc::new(config.clone()),
            is_terse: false,
        })
    }

    /// Its replies hold only an object's name, UID and version, and cost both sides less.
    pub fn terse(&self) -> Self {
        Self {
            is_terse: true,
            ..self.clone()
        }
    }

    /// The same server, as someone else.
    pub fn with_token(&self, token: &str) -> Result<Self, ApiError> {
        let mut config = kube::Config::clone(&self.config);
        config.auth_info = kube::config::AuthInfo {
            token: Some(token.to_owned().into()),
            ..Default::default()
        };
        Self::new(&config)
    }

    /// Sends a request whose URI is only a path and query. Any status is `Ok`, and there is no
    /// timeout.
    pub async fn send(&self, request: Request<Body>) -> Result<Response<Body>, ApiError> {
        let is_upgrade = request.headers().contains_key(UPGRADE);
        let client = if is_upgrade {
            &self.unpooled
        } else {
            &self.client
        };
        client.send(request).await.map_err(ApiError::transport)
    }

    pub async fn get(&self, path: &str) -> Result<Value, ApiError> {
        self.call(Method::GET, path, JSON, &Value::Null).await
    }

    /// In pages, so that a long list is never in memory at once. A `limit` in `path` sets their size.
    pub async fn list(&self, path: &str) -> Result<Listing, ApiError> {
        let (api, first) = (self.terse(), with_default(path, ("limit", "500")));
        let (mut listing, mut page) = (Listing::default(), first.clone());
        loop {
            let body = api.exchange(Method::GET, &page, JSON, &Value::Null).await?;
            let next = listing.add_page(&body);
            let next = next.ok_or_else(|| ApiError::NotList(path.to_owned()))?;
            if next.is_empty() {
                return Ok(listing);
            }
            let token: String = form_urlencoded::byte_serialize(next.as_bytes()).collect();
            page = format!("{first}&continue={token}");
        }
    }

    pub async fn create(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.call(Method::POST, &with_default(path, MANAGER), JSON, body)
            .await
    }

    pub async fn replace(&self, path: &str, body: &Value) -> Result<Value, ApiError> {
        self.call(Method::PUT, &with_default(path, MANAGER), JSON, body)
            .await
    }

    pub async fn patch(
        &self,
        path: &str,
        kind: PatchKind,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let mut path = with_default(path, MANAGER);
        if kind == PatchKind::Apply {
            path = with_default(&path, ("force", "true"));
        }
        self.call(Method::PATCH, &path, kind.content_type(), body)
            .await
    }

    /// `options` is a `DeleteOptions` object, or null.
    pub async fn delete(&self, path: &str, options: &Value) -> Result<Value, ApiError> {
        self.call(Method::DELETE, path, JSON, options).await
    }

    async fn call(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Value, ApiError> {
        let reply = self.exchange(method, path, content_type, body).await?;
        if self.is_terse {
            return Ok(gist(&reply));
        }
        serde_json::from_slice(&reply).map_err(|source| ApiError::NotJson {
            path: path.to_owned(),
            source,
        })
    }

    async fn exchange(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: &Value,
    ) -> Result<Bytes, ApiError> {
        let body = if body.is_null() {
            Body::empty()
        } else {
            let text = serde_json::to_vec(body).expect("a tree of JSON can be written");
            text.into()
        };
        let request = Request::builder()
            .method(&method)
            .uri(path)
            .header(
                ACCEPT,
                if self.is_terse {
                    PROTOBUF_OR_JSON
                } else {
                    JSON
                },
            )
            .header(CONTENT_TYPE, content_type)
            .header(USER_AGENT, concat!("rollcheck/", env!("CARGO_PKG_VERSION")))
            .body(body)
            .map_err(|source| ApiError::Path {
                path: path.to_owned(),
                source,
            })?;
        let exchange = async {
            let (head, body) = self.send(request).await?.into_parts();
            let body = body.collect_bytes().await.map_err(ApiError::transport)?;
            if head.status.is_success() {
                Ok(body)
            } else {
                Err(ApiError::refusal(head.status, &body))
            }
        };
        tokio::time::timeout(TIMEOUT, exchange)
            .await
            .map_err(|_| ApiError::Timeout {
                method,
                path: path.to_owned(),
            })?
    }
}

/// Adds a query parameter, unless `path` sets it already.
fn with_default(path: &str, (name, value): (&str, &str)) -> String {
    match path.split_once('?') {
        None => format!("{path}?{name}={value}"),
        Some((_, query))
            if form_urlencoded::parse(query.as_bytes()).any(|(key, _)| key == name) =>
        {
            path.to_owned()
        }
        Some(_) => format!("{path}&{name}={value}"),
    }
}

#[cfg(test)]
mod tests {
    use hyper_util::rt::TokioIo;
    use rstest::rstest;
    use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
    use tokio::net::TcpListener;

    use super::*;

    /// A server that answers one request with `answer`, and then echoes what it gets.
    async fn answering(answer: &'static str) -> Api {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(async move {
            let (read, mut write) = listener.accept().await.unwrap().0.into_split();
            drop(listener);
            let mut head = BufReader::new(read).lines();
            while !head.next_line().await.unwrap().unwrap().is_empty() {}
            write.write_all(answer.as_bytes()).await.unwrap();
            let _ = tokio::io::copy(&mut head.into_inner(), &mut write).await;
        });
        let mut config = kube::Config::new(url.parse().unwrap());
        config.root_cert = Some(Vec::new());
        Api::new(&config).unwrap()
    }

    #[rstest]
    #[case("/a", "/a?fieldManager=rollcheck")]
    #[case("/a?dryRun=All", "/a?dryRun=All&fieldManager=rollcheck")]
    #[case("/a?fieldManager=kubelet", "/a?fieldManager=kubelet")]
    fn names_the_field_manager(#[case] path: &str, #[case] expected: &str) {
        assert_eq!(with_default(path, MANAGER), expected);
    }

    #[tokio::test]
    async fn a_plain_refusal_is_reported_and_not_retried() {
        let api =
            answering("HTTP/1.1 429 x\r\nRetry-After: 1\r\nContent-Length: 5\r\n\r\nbusy\n").await;
        let error = api.get("/api").await.unwrap_err();
        assert_eq!(error.code(), Some(429));
        assert_eq!(
            error.to_string(),
            "the API server answered 429 Too Many Requests: busy"
        );
    }

    #[tokio::test]
    async fn a_connection_is_not_used_again_after_a_failed_upgrade() {
        let api = answering("HTTP/1.1 400 x\r\nContent-Length: 0\r\n\r\n").await;
        let request = Request::get("/exec").header("upgrade", "echo");
        let response = api.send(request.body(Body::empty()).unwrap()).await;
        assert_eq!(response.unwrap().status(), 400);
        tokio::time::sleep(Duration::from_millis(50)).await;
        // The server takes one connection only, so a second is turned away before anything is sent.
        let error = api.get("/api").await.unwrap_err().to_string();
        assert!(error.contains("(Connect)"), "{error}");
    }

    #[tokio::test]
    async fn a_connection_can_be_upgraded() {
        let api = answering("HTTP/1.1 101 x\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n").await;
        let request = Request::get("/exec")
            .header("connection", "Upgrade")
            .header("upgrade", "echo");
        let response = api
            .send(request.body(Body::empty()).unwrap())
            .await
            .unwrap();
        let mut stream = TokioIo::new(hyper::upgrade::on(response).await.unwrap());
        stream.write_u8(7).await.unwrap();
        assert_eq!(stream.read_u8().await.unwrap(), 7);
    }
}
