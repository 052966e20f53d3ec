//! How a container and this machine reach each other, and nobody else.

use std::net::Ipv4Addr;

use serde_json::Value;
use testcontainers::bollard::Docker;
use testcontainers::bollard::models::{HostConfig, PortBinding};

use super::ContainerError;
use crate::cluster::with_causes;

pub const HOST_ALIAS: &str = "host.docker.internal";

/// This machine's address on the engine's bridge, unless the engine is in a virtual machine.
pub async fn gateway(docker: &Docker) -> Result<Option<Ipv4Addr>, ContainerError> {
    let silent = |error| ContainerError::NoEngine(with_causes(&error));
    let about = docker.info().await.map_err(silent)?;
    let system = about.operating_system.unwrap_or_default();
    if is_in_virtual_machine(std::env::consts::OS, &system) {
        return Ok(None);
    }
    let mut options = about.security_options.iter().flatten();
    if options.any(|option| option.contains("rootless")) {
        return Err(ContainerError::Rootless);
    }
    let bridge = docker
        .inspect_network("bridge", None)
        .await
        .map_err(silent)?;
    let ranges = bridge.ipam.and_then(|ipam| ipam.config).unwrap_or_default();
    Ok(ranges
        .into_iter()
        .find_map(|range| range.gateway?.parse().ok()))
}

fn is_in_virtual_machine(our_system: &str, engines_system: &str) -> bool {
    our_system != "linux" || engines_system.contains("Docker Desktop")
}

/// testcontainers would open every port to the whole network.
pub fn publish_on_loopback(config: &mut HostConfig, ports: &[u16]) {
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
pub fn rerouted(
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
