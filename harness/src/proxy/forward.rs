//! Takes one request from a controller to the API server and back.

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Request, Response, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::rt::TokioIo;

use super::exchange::Exchange;
use super::reply::{expired_watch, refusal};
use super::target::Target;
use super::{Session, Shared, watch};
use crate::cluster::ApiError;
use crate::cluster::wire::Framing;
use crate::spec::Verb;
use crate::tenant::Tenant;

pub type Body = UnsyncBoxBody<Bytes, kube::Error>;

pub async fn handle(
    shared: Arc<Shared>,
    mut request: Request<Incoming>,
) -> Result<Response<Body>, Infallible> {
    let authorization = request.headers().get(header::AUTHORIZATION);
    let token = authorization.and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let Some(session) = token.and_then(|token| shared.sessions.lock().get(token).cloned()) else {
        return Ok(whole(refusal(401, "Unauthorized")));
    };
    session.note_call();
    let upgrade = request
        .headers()
        .contains_key(header::UPGRADE)
        .then(|| hyper::upgrade::on(&mut request));
    let (mut head, body) = request.into_parts();
    let Ok(body) = body
        .collect()
        .await
        .map(http_body_util::Collected::to_bytes)
    else {
        return Ok(whole(refusal(500, "the request was cut short")));
    };
    let target = Target::of(&head.method, &head.uri).map(|target| target.with_body(&body));
    prepare(&mut head, target.is_some(), upgrade.is_some());
    if let Some(target) = &target {
        if shared
            .confinement
            .as_ref()
            .is_some_and(|tenant| trespasses(target, tenant))
        {
            let message = "rollcheck lets the controller change only what this run has made";
            return Ok(whole(refusal(403, message)));
        }
        if target.fills_cache {
            session.note_filling(&target.resource);
        }
        let mut expired = session.expired.lock();
        match target.verb {
            Verb::Watch if target.resumes && expired.contains(&target.resource) => {
                return Ok(whole(expired_watch()));
            }
            Verb::Watch | Verb::List => drop(expired.remove(&target.resource)),
            _ => {}
        }
    }
    let response = match target.filter(|target| upgrade.is_none() && !target.is_stream()) {
        Some(target) if target.verb == Verb::Watch => watching(shared, session, target, head).await,
        Some(target) if target.verb.is_write() || shared.gate(target.lane()).is_some() => {
            // In a task of its own, since a write that has been sent lands even if its sender dies.
            let exchange = Exchange {
                shared,
                session,
                target,
                head,
                body,
            };
            let finished = tokio::spawn(exchange.run()).await;
            Ok(whole(
                finished.unwrap_or_else(|error| refusal(500, &error.to_string())),
            ))
        }
        _ => {
            streaming(
                &shared,
                &session,
                Request::from_parts(head, body.into()),
                upgrade,
            )
            .await
        }
    };
    Ok(response.unwrap_or_else(|error| whole(refusal(503, &error.to_string()))))
}

fn trespasses(target: &Target, tenant: &Tenant) -> bool {
    let plural = target.resource.split('/').next().unwrap_or_default();
    let is_harmless = match plural {
        "events" | "leases" => matches!(target.verb, Verb::Create | Verb::Update | Verb::Patch),
        // These are questions, and store nothing.
        _ => {
            target.namespace.is_empty()
                && (plural == "tokenreviews" || plural.ends_with("accessreviews"))
        }
    };
    (target.verb.is_write() || target.is_stream())
        && !is_harmless
        && !tenant.owns(&target.namespace, plural, &target.name)
}

/// Swaps the client's credentials for ours, and asks for no CBOR, which we can't read.
fn prepare(head: &mut Parts, is_resource: bool, is_upgrade: bool) {
    let headers = &mut head.headers;
    for name in [
        header::AUTHORIZATION,
        header::HOST,
        header::TRANSFER_ENCODING,
        header::ACCEPT_ENCODING,
    ] {
        headers.remove(name);
    }
    if !is_upgrade {
        headers.remove(header::CONNECTION);
    }
    if is_resource
        && let Some(accept) = headers
            .get(header::ACCEPT)
            .and_then(|value| value.to_str().ok())
        && accept.contains("cbor")
    {
        let json = accept.replace("application/cbor", "application/json");
        if let Ok(json) = HeaderValue::from_str(&json) {
            headers.insert(header::ACCEPT, json);
        }
    }
}

async fn watching(
    shared: Arc<Shared>,
    session: Arc<Session>,
    target: Target,
    head: Parts,
) -> Result<Response<Body>, ApiError> {
    let response = shared
        .send(
            &session,
            Request::from_parts(head, kube::client::Body::empty()),
        )
        .await?;
    if !response.status().is_success() {
        return Ok(response.map(BodyExt::boxed_unsync));
    }
    let framing = Framing::of(response.headers());
    Ok(response.map(|events| watch::relay(shared, session, target, framing, events)))
}

async fn streaming(
    shared: &Shared,
    session: &Session,
    request: Request<kube::client::Body>,
    upgrade: Option<hyper::upgrade::OnUpgrade>,
) -> Result<Response<Body>, ApiError> {
    let mut response = shared.send(session, request).await?;
    if let Some(client) = upgrade.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
        let server = hyper::upgrade::on(&mut response);
        tokio::spawn(async move {
            let (client, server) = tokio::try_join!(client, server).ok()?;
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(server))
                .await
                .ok()
        });
    }
    Ok(response.map(BodyExt::boxed_unsync))
}

fn whole(mut response: Response<Bytes>) -> Response<Body> {
    response.headers_mut().remove(header::TRANSFER_ENCODING);
    response.map(|bytes| {
        Full::new(bytes)
            .map_err(|never| match never {})
            .boxed_unsync()
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::cluster::Api;

    #[rstest]
    #[case("POST /api/v1/namespaces/lane-abc-000001/pods", false)]
    #[case("POST /api/v1/namespaces/lane-xyz-000001/pods", true)]
    #[case("GET /api/v1/namespaces/shop/pods", false)]
    #[case("DELETE /api/v1/namespaces/shop/pods/a", true)]
    #[case("GET /api/v1/namespaces/shop/pods/a/exec", true)]
    #[case("PATCH /api/v1/nodes/a", true)]
    #[case("DELETE /api/v1/persistentvolumes", true)]
    #[case("PUT /apis/coordination.k8s.io/v1/namespaces/shop/leases/a", false)]
    #[case("DELETE /apis/coordination.k8s.io/v1/namespaces/shop/leases/a", true)]
    #[case("POST /apis/authorization.k8s.io/v1/subjectaccessreviews", false)]
    #[tokio::test]
    async fn only_what_the_run_has_made_may_be_changed(#[case] line: &str, #[case] expected: bool) {
        let mut config = kube::Config::new("http://127.0.0.1:1".parse().unwrap());
        config.root_cert = Some(Vec::new());
        let tenant = Tenant::new(Api::new(&config).unwrap(), Some("abc".into()));
        let (method, uri) = line.split_once(' ').unwrap();
        let target = Target::of(&method.parse().unwrap(), &uri.parse().unwrap()).unwrap();
        assert_eq!(trespasses(&target, &tenant), expected);
    }
}
