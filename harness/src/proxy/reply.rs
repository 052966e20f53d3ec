//! The replies that the proxy makes itself, shaped as the API server's would be.

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderValue};
use http::{Response, StatusCode};
use serde_json::{Value, json};

pub const TOO_OLD: &str = "too old resource version";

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

/// A watch that has opened, and whose only event says that it is too old.
pub fn expired_watch() -> Response<Bytes> {
    let event = json!({"type": "ERROR", "object": status(410, TOO_OLD)});
    json_response(200, format!("{event}\n"))
}

fn json_response(code: u16, body: String) -> Response<Bytes> {
    let mut response = Response::new(body.into());
    *response.status_mut() =
        StatusCode::from_u16(code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
