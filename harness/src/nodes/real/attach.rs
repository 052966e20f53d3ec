//! Ends one of our containers by writing a byte to its input, as `kubectl attach -i` would.

use std::time::Duration;

use http::{Request, StatusCode};
use hyper_util::rt::TokioIo;
use kube::client::Body;
use tokio::io::{AsyncWriteExt, copy, sink};
use tokio::time::timeout;

use crate::cluster::{Api, ApiError};

/// One binary WebSocket frame with a mask of zeroes: channel 0, which is the input, and a newline.
const FRAME: [u8; 8] = [0x82, 0x82, 0, 0, 0, 0, 0, b'\n'];
const PATIENCE: Duration = Duration::from_secs(20);

/// `path` is that of the pod's `attach`.
pub async fn tell_to_exit(api: &Api, path: &str, container: &str) -> Result<(), ApiError> {
    let failed = |status: StatusCode, problem: &dyn std::fmt::Display| {
        ApiError::refusal(status, problem.to_string().as_bytes())
    };
    let broken = |problem: &dyn std::fmt::Display| failed(StatusCode::BAD_GATEWAY, problem);
    let request = Request::get(format!(
        "{path}?container={container}&stdin=true&stdout=true"
    ))
    .header("connection", "Upgrade")
    .header("upgrade", "websocket")
    .header("sec-websocket-version", "13")
    .header("sec-websocket-key", "cm9sbGNoZWNrLWF0dGFjaA==")
    .header("sec-websocket-protocol", "v4.channel.k8s.io")
    .body(Body::empty())
    .map_err(|error| broken(&error))?;
    let exchange = async {
        let response = api.send(request).await?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let (head, body) = response.into_parts();
            let body = body.collect_bytes().await.map_err(ApiError::transport)?;
            return Err(ApiError::refusal(head.status, &body));
        }
        let upgraded = hyper::upgrade::on(response).await;
        let mut stream = TokioIo::new(upgraded.map_err(|error| broken(&error))?);
        let sent = async {
            stream.write_all(&FRAME).await?;
            stream.flush().await
        };
        sent.await.map_err(|error| broken(&error))?;
        // The other end hangs up when the container has exited, not always politely.
        let _ = copy(&mut stream, &mut sink()).await;
        Ok(())
    };
    let late = |_| {
        Err(failed(
            StatusCode::GATEWAY_TIMEOUT,
            &"the container did not exit",
        ))
    };
    timeout(PATIENCE, exchange).await.unwrap_or_else(late)
}
