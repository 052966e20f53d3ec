//! Runs a client of the API server in a container, through testcontainers.

mod network;
mod owner;
mod running;

use std::net::Ipv4Addr;

use testcontainers::bollard::Docker;
use testcontainers::core::client::docker_client_instance;
use testcontainers::core::logs::LogFrame;
use testcontainers::core::{IntoContainerPort, Mount};
use testcontainers::runners::AsyncRunner;
use testcontainers::{GenericImage, ImageExt};
use tokio::time::sleep;

use self::network::{HOST_ALIAS, publish_on_loopback, rerouted};
use self::owner::Owner;
pub use self::running::Container;
use self::running::LAST_WORDS;
use super::{Relay, with_causes};

pub const KUBECONFIG_IN_CONTAINER: &str = "/rollcheck/kubeconfig";

#[derive(Debug, thiserror::Error)]
pub enum ContainerError {
    #[error(
        "no container engine answers: {0}. Start Docker, or `podman system service`, and name its \
         socket in DOCKER_HOST"
    )]
    NoEngine(String),
    #[error("the engine has no image `{0}`; build it or pull it first")]
    NoImage(String),
    #[error(
        "a container of a rootless engine can't reach this machine; use --cluster kind, or an engine that runs as root"
    )]
    Rootless,
    #[error("a container exited as soon as it had started")]
    ExitedAtOnce,
    #[error("could not run a container of `{image}`: {problem}")]
    Start { image: String, problem: String },
}

pub struct Containers {
    docker: Docker,
    /// `None` where the engine is in a virtual machine, whose gateway is not this one.
    gateway: Option<Ipv4Addr>,
    owner: Owner,
}

#[derive(Debug, Clone)]
pub struct Image {
    pub name: String,
    pub entrypoint: Option<&'static str>,
}

#[derive(Debug, Default)]
pub struct Job {
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// Paths and their contents.
    pub files: Vec<(String, String)>,
    /// A folder that it may write to.
    pub writable: Option<&'static str>,
    /// Each is published on loopback, under the same number.
    pub ports: Vec<u16>,
}

impl Containers {
    /// Also removes the containers of this machine's killed runs.
    pub async fn connect() -> Result<Self, ContainerError> {
        let silent = |error: &(dyn std::error::Error + 'static)| {
            ContainerError::NoEngine(with_causes(error))
        };
        let docker = docker_client_instance()
            .await
            .map_err(|error| silent(&error))?;
        let gateway = network::gateway(&docker).await?;
        let owner = Owner::new().map_err(|error| silent(&error))?;
        owner::remove_orphans(&docker).await;
        Ok(Self {
            docker,
            gateway,
            owner,
        })
    }

    /// Those whose start was cut short have nothing else to remove them.
    pub async fn remove_own(&self) {
        self.owner.remove_own(&self.docker).await;
    }

    /// Returns its ID.
    pub async fn require(&self, image: &Image) -> Result<Option<String>, ContainerError> {
        let found = self.docker.inspect_image(&image.name).await;
        found
            .map(|found| found.id)
            .map_err(|_| ContainerError::NoImage(image.name.clone()))
    }

    pub async fn pull_unless_present(&self, image: &Image) -> Result<(), ContainerError> {
        if self.require(image).await.is_err() {
            let pulled = generic(image).pull_image().await;
            drop(pulled.map_err(|_| ContainerError::NoImage(image.name.clone()))?);
        }
        Ok(())
    }

    /// `kubeconfig` is one of ours, for a server on loopback.
    pub async fn start(
        &self,
        image: &Image,
        job: Job,
        kubeconfig: &str,
        on_line: impl Fn(String) + Send + Sync + 'static,
    ) -> Result<Container, ContainerError> {
        let failed = |error: &(dyn std::error::Error + 'static)| ContainerError::Start {
            image: image.name.clone(),
            problem: with_causes(error),
        };
        let mut relay = None;
        let kubeconfig = rerouted(kubeconfig, |port| match self.gateway {
            Some(gateway) => Ok(relay
                .insert(Relay::start_early(gateway, port)?)
                .address
                .to_string()),
            None => Ok(format!("{HOST_ALIAS}:{port}")),
        });
        let kubeconfig = kubeconfig.map_err(|error| failed(&error))?;
        let mut exposed = generic(image);
        for port in &job.ports {
            exposed = exposed.with_exposed_port(port.tcp());
        }
        let ports = job.ports;
        let mut request = exposed
            .with_label(owner::LABEL, &self.owner.name)
            .with_cmd(job.arguments)
            .with_env_var("KUBECONFIG", KUBECONFIG_IN_CONTAINER)
            .with_copy_to(KUBECONFIG_IN_CONTAINER, kubeconfig.into_bytes())
            .with_host_config_modifier(move |config| publish_on_loopback(config, &ports));
        for (name, value) in job.environment {
            request = request.with_env_var(name, value);
        }
        for (path, contents) in job.files {
            request = request.with_copy_to(path, contents.into_bytes());
        }
        if let Some(folder) = job.writable {
            request = request.with_mount(Mount::tmpfs_mount(folder).with_mode(0o1777));
        }
        let copy = move |frame: &LogFrame| {
            let text = String::from_utf8_lossy(frame.bytes());
            text.lines().for_each(|line| on_line(line.to_owned()));
        };
        let running = match request.with_log_consumer(copy).start().await {
            // podman has a state for that, which testcontainers can't read.
            Err(error) if with_causes(&error).contains("`stopped`") => {
                sleep(LAST_WORDS).await;
                return Err(ContainerError::ExitedAtOnce);
            }
            started => started.map_err(|error| failed(&error))?,
        };
        Ok(Container::follow(running, self.docker.clone(), relay))
    }
}

fn generic(image: &Image) -> GenericImage {
    // A digest passes as a tag here, since the two are only joined again.
    let tagged = image
        .name
        .rsplit_once(':')
        .filter(|(_, tag)| !tag.contains('/'));
    let (name, tag) = tagged.unwrap_or((&image.name, "latest"));
    let generic = GenericImage::new(name, tag);
    match image.entrypoint {
        Some(entrypoint) => generic.with_entrypoint(entrypoint),
        None => generic,
    }
}
