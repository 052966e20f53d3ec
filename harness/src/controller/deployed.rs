//! A controller that runs in the cluster, from its image and its own Deployment's pod template.
//!
//! rollcheck stands in for that Deployment, so that nothing else ever starts the controller again.

use std::future::pending;
use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncBufReadExt, TryStreamExt};
use http_body_util::BodyExt;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::ending::Ending;
use super::install::until;
use super::{ControllerError, Exit, Launch, Log, Metrics, Readiness, admission};
use crate::cluster::Api;
use crate::history::Actor;
use crate::manifests::Deployment;
use crate::nodes::holds;
use crate::spec::{Signal, items};

const POLL: Duration = Duration::from_millis(200);
/// Beside the profile's `timing.start`: the time that a scheduler and a kubelet may take.
const NODE_TIME: Duration = Duration::from_mins(2);

pub struct Deployed {
    deployment: Deployment,
    launch: Launch,
    readiness: Readiness,
    log: Arc<Log>,
    mode: Option<String>,
    running: Option<Running>,
}

struct Running {
    started: Instant,
    logs: AbortOnDropHandle<Option<()>>,
}

impl Deployed {
    pub fn new(deployment: Deployment, launch: Launch, readiness: Readiness) -> Self {
        Self {
            deployment,
            launch,
            readiness,
            log: Arc::default(),
            mode: None,
            running: None,
        }
    }

    pub fn log(&self) -> Arc<Log> {
        Arc::clone(&self.log)
    }

    pub fn metrics(&self) -> Option<Metrics> {
        let (path, port) = (self.path(), self.deployment.metrics_port()?);
        Some(Metrics::InPod(format!("{path}:{port}/proxy/metrics")))
    }

    fn api(&self) -> &Api {
        &self.readiness.tenant.api
    }

    fn pods(&self) -> String {
        format!("/api/v1/namespaces/{}/pods", self.deployment.namespace)
    }

    fn path(&self) -> String {
        format!(
            "{}/{}",
            self.pods(),
            self.readiness.tenant.unique(&self.deployment.name)
        )
    }

    pub async fn start(&mut self, mode: Option<&str>) -> Result<(), ControllerError> {
        if self.mode.as_deref() != mode {
            self.stop(Signal::Kill).await?;
            self.mode = mode.map(str::to_owned);
        }
        if self.running.is_some() {
            return Ok(());
        }
        let tenant = Arc::clone(&self.readiness.tenant);
        let name = tenant.unique(&self.deployment.name);
        let pod = self
            .deployment
            .pod(&name, &self.launch.mode_arguments(mode)?);
        let created = tenant.api.create(&self.pods(), &tenant.marked(pod)).await;
        created.map_err(|error| ControllerError::Pod(error.to_string()))?;
        let (api, path, log) = (tenant.api.clone(), self.path(), self.log());
        let container = self.deployment.container_name().to_owned();
        let logs = tokio::spawn(async move { follow(&api, &path, &container, &log).await });
        self.running = Some(Running {
            started: Instant::now(),
            logs: AbortOnDropHandle::new(logs),
        });
        tokio::select! {
            exit = self.exited() => Err(ControllerError::Exited(exit)),
            ready = self.until_ready() => ready,
        }
    }

    async fn until_ready(&self) -> Result<(), ControllerError> {
        let patience = self.readiness.patience;
        let deadline = Instant::now() + patience + NODE_TIME;
        loop {
            let pod = self.api().get(&self.path()).await;
            let pod = pod.map_err(|error| ControllerError::Pod(error.to_string()))?;
            let Some(why) = unreadiness(&pod) else { break };
            let lacks_image =
                why.contains("ErrImage") || why.contains("ImagePull") || why.contains("ImageName");
            if lacks_image {
                return Err(ControllerError::Pod(format!(
                    "{why}; push the image to where the nodes can pull it"
                )));
            } else if Instant::now() >= deadline {
                return Err(ControllerError::Pod(format!(
                    "{why}. {}",
                    self.last_output()
                )));
            }
            sleep(POLL).await;
        }
        let (longer, output) = (patience + NODE_TIME / 4, || self.last_output());
        admission::until_working(&self.readiness, &self.launch, None, longer, output).await?;
        // One that ignores an empty workload is left for the scenarios to judge.
        let _ = self.readiness.is_answered(patience).await;
        Ok(())
    }

    /// The kubelet sends SIGTERM even to a pod with no grace, and SIGKILL two seconds later.
    pub async fn stop(&mut self, signal: Signal) -> Result<(), ControllerError> {
        let Some(running) = self.running.take() else {
            return Ok(());
        };
        let (api, path, patience) = (self.api(), self.path(), self.readiness.patience);
        let grace = if signal == Signal::Term {
            patience.as_secs().max(1)
        } else {
            1
        };
        let _ = api
            .delete(&path, &json!({"gracePeriodSeconds": grace}))
            .await;
        let is_gone = async || match api.get(&path).await {
            Err(error) if error.code() == Some(404) => Ok(()),
            _ => Err("it does not go; look at its node".to_owned()),
        };
        until(patience + NODE_TIME, is_gone)
            .await
            .map_err(ControllerError::Pod)?;
        drop(running.logs);
        let namespace = &self.deployment.namespace;
        if self.readiness.tenant.owns("", "namespaces", namespace) {
            // Its successor would otherwise wait for these to run out.
            let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
            let _ = api.delete(&leases, &Value::Null).await;
        }
        Ok(())
    }

    /// Cancel-safe.
    pub async fn exited(&self) -> Exit {
        if self.running.is_none() {
            return pending().await;
        }
        let ending = loop {
            match self.api().get(&self.path()).await {
                Err(error) if error.code() == Some(404) => break Ending::deleted(),
                Ok(pod) if let Some(ending) = Ending::of(&pod) => break ending,
                _ => sleep(POLL).await,
            }
        };
        // Its last lines are on their way.
        sleep(POLL).await;
        let (status, lost_by) = match ending {
            Ending::Own(status) => (status, None),
            Ending::Imposed(status) => (status, Some("the cluster")),
        };
        Exit {
            actor: Actor::Controller,
            status,
            lost_by,
            output: self.last_output(),
        }
    }

    fn last_output(&self) -> String {
        let started = self.running.as_ref().map(|running| running.started);
        self.log.last_output(started.unwrap_or_else(Instant::now))
    }
}

fn unreadiness(pod: &Value) -> Option<String> {
    if holds(pod, "Ready") {
        return None;
    }
    let waiting =
        items(&pod["status"]["containerStatuses"]).map(|status| &status["state"]["waiting"]);
    let unmet =
        items(&pod["status"]["conditions"]).filter(|condition| condition["status"] == "False");
    let why = waiting.chain(unmet).find_map(|state| {
        Some(format!(
            "{}: {}",
            state["reason"].as_str()?,
            state["message"].as_str()?
        ))
    });
    Some(why.unwrap_or_else(|| "it is not ready".to_owned()))
}

/// Copies a container's output to `log`, once there is any.
async fn follow(api: &Api, pod: &str, container: &str, log: &Log) -> Option<()> {
    let body = loop {
        let request = http::Request::get(format!("{pod}/log?follow=true&container={container}"));
        match api.send(request.body(Body::empty()).ok()?).await {
            Ok(response) if response.status() == http::StatusCode::OK => {
                break response.into_body();
            }
            _ => sleep(POLL).await,
        }
    };
    let mut reader = body
        .into_data_stream()
        .map_err(std::io::Error::other)
        .into_async_read();
    let mut line = Vec::new();
    while reader.read_until(b'\n', &mut line).await.ok()? > 0 {
        log.push(String::from_utf8_lossy(&line).trim_end().to_owned());
        line.clear();
    }
    Some(())
}
