//! Runs a client of the API server in a container, through testcontainers.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::path::Path;
use std::time::Duration;

use futures::StreamExt;
use serde_json::Value;
use testcontainers::bollard::Docker;
use testcontainers::bollard::errors::Error as EngineError;
use testcontainers::bollard::models::{HostConfig, PortBinding};
use testcontainers::bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};
use testcontainers::core::client::docker_client_instance;
use testcontainers::core::logs::LogFrame;
use testcontainers::core::{IntoContainerPort, Mount};
use testcontainers::runners::AsyncRunner;
use testcontainers::{ContainerAsync, GenericImage, ImageExt};
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use super::{Relay, with_causes};
use crate::process::ScratchDir;

/// Its value is `HOST:FOLDER`, and that folder exists for as long as the run does.
const OWNER: &str = "rollcheck.test/owner";
const HOST_ALIAS: &str = "host.docker.internal";
/// The time that its last lines take to arrive, once it has exited.
const LAST_WORDS: Duration = Duration::from_millis(200);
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
    owner: String,
    _lifeline: ScratchDir,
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

fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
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
        let about = docker.info().await.map_err(|error| silent(&error))?;
        let system = about.operating_system.unwrap_or_default();
        let mut gateway = None;
        if !is_in_virtual_machine(std::env::consts::OS, &system) {
            if about
                .security_options
                .iter()
                .flatten()
                .any(|option| option.contains("rootless"))
            {
                return Err(ContainerError::Rootless);
            }
            let bridge = docker
                .inspect_network("bridge", None)
                .await
                .map_err(|error| silent(&error))?;
            let ranges = bridge.ipam.and_then(|ipam| ipam.config).unwrap_or_default();
            gateway = ranges
                .into_iter()
                .find_map(|range| range.gateway?.parse().ok());
        }
        let lifeline = ScratchDir::new().map_err(|error| silent(&error))?;
        let containers = Self {
            docker,
            gateway,
            owner: format!("{}:{}", host_name(), lifeline.path().display()),
            _lifeline: lifeline,
        };
        let prefix = format!("{}:", host_name());
        let is_dead = |owner: &str| {
            owner
                .strip_prefix(&prefix)
                .is_some_and(|folder| matches!(Path::new(folder).try_exists(), Ok(false)))
        };
        containers.remove(is_dead).await;
        Ok(containers)
    }

    /// Those whose start was cut short have nothing else to remove them.
    pub async fn remove_own(&self) {
        self.remove(|owner| owner == self.owner).await;
    }

    async fn remove(&self, is_doomed: impl Fn(&str) -> bool) {
        let labelled = ListContainersOptions {
            all: true,
            filters: Some(HashMap::from([(
                "label".to_owned(),
                vec![OWNER.to_owned()],
            )])),
            ..ListContainersOptions::default()
        };
        for container in self
            .docker
            .list_containers(Some(labelled))
            .await
            .unwrap_or_default()
        {
            let owner = container
                .labels
                .as_ref()
                .and_then(|labels| labels.get(OWNER));
            if let Some(id) = container
                .id
                .as_ref()
                .filter(|_| owner.is_some_and(|owner| is_doomed(owner)))
            {
                let forced = RemoveContainerOptions {
                    force: true,
                    v: true,
                    ..RemoveContainerOptions::default()
                };
                let _ = self.docker.remove_container(id, Some(forced)).await;
            }
        }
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
            .with_label(OWNER, &self.owner)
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
        let (sender, status) = watch::channel(None);
        let (docker, id) = (self.docker.clone(), running.id().to_owned());
        let follow = async move {
            let status = exit_status(&docker, &id).await;
            sleep(LAST_WORDS).await;
            sender.send_replace(Some(status));
        };
        Ok(Container {
            running,
            status,
            _follower: AbortOnDropHandle::new(tokio::spawn(follow)),
            _relay: relay,
        })
    }
}

/// Dropping it removes it.
pub struct Container {
    running: ContainerAsync<GenericImage>,
    status: watch::Receiver<Option<String>>,
    _follower: AbortOnDropHandle<()>,
    _relay: Option<Relay>,
}

impl Container {
    /// Waits until it has exited and its output has been handed on. Cancel-safe.
    pub async fn exited(&self) -> String {
        let mut status = self.status.clone();
        let known = status.wait_for(Option::is_some).await;
        known
            .ok()
            .and_then(|status| status.clone())
            .unwrap_or_default()
    }

    /// It is killed after `grace`, and then removed, so that its ports are free.
    pub async fn stop(self, grace: Duration) {
        let seconds = i32::try_from(grace.as_secs()).unwrap_or(i32::MAX);
        let _ = self.running.stop_with_timeout(Some(seconds)).await;
        let _ = self.running.rm().await;
    }
}

fn is_in_virtual_machine(our_system: &str, engines_system: &str) -> bool {
    our_system != "linux" || engines_system.contains("Docker Desktop")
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

/// testcontainers would open every port to the whole network.
fn publish_on_loopback(config: &mut HostConfig, ports: &[u16]) {
    let binding = |port: &u16| {
        let binding = PortBinding {
            host_ip: Some(Ipv4Addr::LOCALHOST.to_string()),
            host_port: Some(port.to_string()),
        };
        (format!("{port}/tcp"), Some(vec![binding]))
    };
    config.publish_all_ports = Some(false);
    config.port_bindings = Some(ports.iter().map(binding).collect());
}

/// `route` gives the `host:port` under which a container finds a port of our loopback.
fn rerouted(
    kubeconfig: &str,
    route: impl FnOnce(u16) -> std::io::Result<String>,
) -> std::io::Result<String> {
    let mut config: Value = serde_json::from_str(kubeconfig)?;
    let cluster = &mut config["clusters"][0]["cluster"];
    let port = cluster["server"]
        .as_str()
        .and_then(|url| url.rsplit(':').next()?.parse().ok());
    let port = port.ok_or_else(|| std::io::Error::other("the kubeconfig names no port"))?;
    cluster["server"] = format!("https://{}", route(port)?).into();
    cluster["tls-server-name"] = "localhost".into();
    Ok(config.to_string())
}

async fn exit_status(docker: &Docker, id: &str) -> String {
    loop {
        return match docker.wait_container(id, None).next().await {
            Some(Err(EngineError::RequestTimeoutError)) => continue,
            Some(Err(EngineError::DockerContainerWaitError { code, .. })) => {
                format!("exit status: {code}")
            }
            Some(Err(error)) => format!("its container is gone: {error}"),
            _ => "exit status: 0".to_owned(),
        };
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("linux", "Debian GNU/Linux 12", false)]
    #[case("linux", "Docker Desktop", true)]
    #[case("macos", "fedora", true)]
    fn the_gateway_is_the_host_only_beside_the_engine(
        #[case] ours: &str,
        #[case] engines: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_in_virtual_machine(ours, engines), expected);
    }

    #[test]
    fn a_rerouted_server_is_still_checked_by_its_own_name() {
        let own = crate::cluster::kubeconfig("https://127.0.0.1:7", "", "");
        let moved = rerouted(&own, |port| Ok(format!("{HOST_ALIAS}:{port}"))).unwrap();
        assert!(
            moved.contains(r#""server":"https://host.docker.internal:7""#),
            "{moved}"
        );
        assert!(
            moved.contains(r#""tls-server-name":"localhost""#),
            "{moved}"
        );
    }
}
