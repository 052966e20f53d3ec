//! The replies that the proxy makes itself, shaped as the API server's would be.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Response, StatusCode};
use serde_json::{Value, json};

use crate::cluster::wire::Framing;

fn status(code: u16, message: &str) -> Value {
    let reason = match code {
        401 => "Unauthorized",
        403 => "Forbidden",
        409 => "Conflict",
        410 => "Expired",
        422 => "Invalid",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        _ => "InternalError",
    };
    json!({
        "kind": "Status",
        "apiVersion": "v1",
        "metadata": {},
        "status": "Failure",
        "message": message,
        "reason": reason,
        "code": code,
    })
}

/// With no `Retry-After`: a client would then retry by itself, and its controller see no error.
pub fn refusal(code: u16, message: &str) -> Response<Bytes> {
    json_response(code, status(code, message).to_string())
}

/// The event that ends a watch for being too old.
pub fn expiry(framing: Framing) -> Bytes {
    framing.error(&status(410, "too old resource version"))
}

/// A watch that has opened, and whose only event is that.
pub fn expired_watch() -> Response<Bytes> {
    json_response(200, expiry(Framing::Json))
}

fn json_response(code: u16, body: impl Into<Bytes>) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
