//! How a controller can fail to start, or end unasked.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::NO_CONTROLLER_MANAGER;
use crate::cluster::ContainerError;
use crate::history::Actor;
use crate::proxy::ProxyError;
use crate::spec::EvalError;

#[derive(Debug, thiserror::Error)]
pub enum ControllerError {
    #[error("could not prepare the controller's folder and ports: {0}")]
    Folder(#[from] io::Error),
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    #[error(transparent)]
    Container(#[from] ContainerError),
    #[error("the profile's `controller` is wrong: {0}")]
    Profile(#[from] EvalError),
    #[error("the profile's `children` can't run: {NO_CONTROLLER_MANAGER}")]
    NoChildren,
    #[error(
        "could not run {}: {source}; build the controller{}",
        program.display(),
        if *actor == Actor::Controller { ", or name it with --controller-bin" } else { "" }
    )]
    Spawn {
        actor: Actor,
        program: PathBuf,
        source: io::Error,
    },
    #[error("could not make the webhook's certificate: {0}")]
    Certificate(#[from] rcgen::Error),
    #[error("`{0}` in the profile's `controller` is no port; give a number, or `${{ports.NAME}}`")]
    Port(String),
    #[error(
        "the profile installs webhooks, but does not say where they listen; add `controller.webhooks.port`"
    )]
    NoWebhookPort,
    #[error("could not install {what}: {problem}")]
    Install { what: String, problem: String },
    #[error("the controller's webhooks do not answer: {problem}. {output}")]
    Admission { problem: String, output: String },
    #[error("could not listen on --host-address {0}: {1}; give an address of this machine")]
    HostAddress(std::net::Ipv4Addr, io::Error),
    #[error("the controller's pod: {0}")]
    Pod(String),
    #[error("the child `{name}` did not start: {source}")]
    Child { name: String, source: Box<Self> },
    #[error("{0}")]
    Exited(Exit),
    #[error("the control plane had stopped answering, which may be why {0}")]
    Stranded(Exit),
    #[error(
        "the controller did not call the API within {}. It must use the kubeconfig that KUBECONFIG \
         names; if it is just slow, raise --timeout-scale. {output}",
        humantime::format_duration(*waited)
    )]
    Silent { waited: Duration, output: String },
}

/// The end of a process that nobody had asked to end.
#[derive(Debug, Clone)]
pub struct Exit {
    pub actor: Actor,
    pub status: String,
    /// What has failed or taken the process away, if it is not itself to blame.
    pub lost_by: Option<&'static str>,
    pub output: String,
}

impl std::fmt::Display for Exit {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(host) = self.lost_by {
            return write!(f, "{host} lost {}: {}", self.actor, self.status);
        }
        write!(
            f,
            "{} exited ({}). {}",
            self.actor, self.status, self.output
        )
    }
}
