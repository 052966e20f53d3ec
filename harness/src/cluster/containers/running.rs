//! A container that has started, and how it ends.

use std::time::Duration;

use futures::StreamExt;
use testcontainers::bollard::Docker;
use testcontainers::bollard::errors::Error as EngineError;
use testcontainers::{ContainerAsync, GenericImage};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::cluster::{Relay, with_causes};

/// The time that its last lines take to arrive, once it has exited.
pub const LAST_WORDS: Duration = Duration::from_millis(200);

/// Its exit status, or else why the engine can't tell what has become of it.
type Ending = Result<String, String>;

/// Dropping it removes it.
pub struct Container {
    running: ContainerAsync<GenericImage>,
    ending: watch::Receiver<Option<Ending>>,
    _follower: AbortOnDropHandle<()>,
    _relay: Option<Relay>,
}

impl Container {
    pub(super) fn follow(
        running: ContainerAsync<GenericImage>,
        docker: Docker,
        relay: Option<Relay>,
    ) -> Self {
        let ((sender, receiver), id) = (watch::channel(None), running.id().to_owned());
        let follow = async move {
            let ending = ending(&docker, &id).await;
            sleep(LAST_WORDS).await;
            sender.send_replace(Some(ending));
        };
        Self {
            running,
            ending: receiver,
            _follower: AbortOnDropHandle::new(tokio::spawn(follow)),
            _relay: relay,
        }
    }

    /// Waits until it has exited and its output has been handed on. Cancel-safe.
    pub async fn exited(&self) -> Ending {
        let mut ending = self.ending.clone();
        let known = ending.wait_for(Option::is_some).await;
        let known = known.ok().and_then(|ending| ending.clone());
        known.unwrap_or_else(|| Err("it is no longer followed".to_owned()))
    }

    /// It is killed after `grace`, and then removed, so that its ports are free.
    pub async fn stop(self, grace: Duration) {
        let seconds = i32::try_from(grace.as_secs()).unwrap_or(i32::MAX);
        let _ = self.running.stop_with_timeout(Some(seconds)).await;
        let _ = self.running.rm().await;
    }
}

async fn ending(docker: &Docker, id: &str) -> Ending {
    loop {
        return match docker.wait_container(id, None).next().await {
            Some(Ok(_)) => Ok("exit status: 0".to_owned()),
            Some(Err(EngineError::DockerContainerWaitError { code, .. })) => {
                Ok(format!("exit status: {code}"))
            }
            Some(Err(EngineError::RequestTimeoutError)) => continue,
            Some(Err(error)) => Err(with_causes(&error)),
            None => Err("the engine hung up".to_owned()),
        };
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;
    use testcontainers::bollard::API_DEFAULT_VERSION;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::UnixListener;

    use super::*;

    #[rstest]
    #[case("200 OK", r#"{"StatusCode":2}"#, Some("exit status: 2"))]
    #[case("200 OK", r#"{"StatusCode":0}"#, Some("exit status: 0"))]
    #[case("200 OK", "", None)]
    #[case("500 Internal Server Error", r#"{"message":"down"}"#, None)]
    #[tokio::test]
    async fn only_an_exit_that_the_engine_reports_is_one(
        #[case] status: &str,
        #[case] body: &str,
        #[case] expected: Option<&str>,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("engine");
        let listener = UnixListener::bind(&path).unwrap();
        let docker =
            Docker::connect_with_unix(path.to_str().unwrap(), 5, API_DEFAULT_VERSION).unwrap();
        let engine = async {
            let (mut stream, _) = listener.accept().await.unwrap();
            assert_ne!(stream.read(&mut [0; 4096]).await.unwrap(), 0);
            let reply = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}",
                body.len()
            );
            stream.write_all(reply.as_bytes()).await.unwrap();
        };
        let ((), ending) = tokio::join!(engine, ending(&docker, "one"));
        assert_eq!(ending.as_deref().ok(), expected, "{ending:?}");
    }
}
