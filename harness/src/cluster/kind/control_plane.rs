//! Changes on kind's control-plane nodes that let a controller on the host take part.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddrV4};

use super::{Kind, KindError};
use crate::cluster::Relay;

const MANIFEST: &str = "/etc/kubernetes/manifests/kube-controller-manager.yaml";
const FLAG: &str = "--controllers=";

/// Gives the manifest `$1` the list `$2`, and waits until the process runs with it.
const SET_CONTROLLERS: &str = r#"set -e
sed "s/--controllers=.*/--controllers=$2/" "$1" >/etc/kubernetes/next
mv /etc/kubernetes/next "$1"
for _ in $(seq 600); do
    if grep -qszxF -- "--controllers=$2" /proc/[0-9]*/cmdline; then exit; fi
    sleep 0.2
done
echo "kube-controller-manager has not restarted in two minutes" >&2
exit 1"#;

/// Sends the node's own port `$1` on loopback to `$2`. The first rule that matches wins, so a kept
/// cluster's old ones do no harm.
const REDIRECT: &str = r#"set -e
echo 1 >/proc/sys/net/ipv4/conf/all/route_localnet
iptables -t nat -I OUTPUT -p tcp -d 127.0.0.1 --dport "$1" -j DNAT --to-destination "$2"
iptables -t nat -I POSTROUTING -p tcp -s 127.0.0.1 -d "${2%:*}" -j MASQUERADE"#;

const GATEWAY: &str = r"ip -4 route | sed -n 's/^default via \([^ ]*\).*/\1/p'";
/// The names under which an engine in a virtual machine, or without root, offers the host's loopback.
const HOST_ALIAS: &str =
    "getent ahostsv4 host.docker.internal || getent ahostsv4 host.containers.internal";

impl Kind {
    async fn control_planes(&self) -> Result<Vec<String>, KindError> {
        let (mut nodes, prefix) = (self.nodes().await?, format!("{}-control-plane", self.name));
        nodes.retain(|node| node.starts_with(&prefix));
        Ok(nodes)
    }

    async fn shell(
        &self,
        node: &str,
        script: &str,
        arguments: &[&str],
    ) -> Result<String, KindError> {
        let words = [&["exec", node, "sh", "-c", script, "sh"], arguments].concat();
        Ok(self.engine.run(&words).await?)
    }

    /// Has kube-controller-manager run all its controllers but these.
    pub async fn switch_off(&self, controllers: &[&str]) -> Result<(), KindError> {
        for node in self.control_planes().await? {
            let manifest = self.engine.run(&["exec", &node, "cat", MANIFEST]).await?;
            let listed = manifest.lines().find_map(|line| line.split_once(FLAG));
            let Some((_, listed)) = listed else {
                let problem = format!("{MANIFEST} on {node} has no {FLAG}; check --kind-config");
                return Err(KindError::Other(problem));
            };
            let wanted = without(listed, controllers);
            if wanted != listed {
                self.shell(&node, SET_CONTROLLERS, &[MANIFEST, &wanted])
                    .await?;
            }
        }
        Ok(())
    }

    /// Makes a port of the host's loopback that of the API server too. So a webhook keeps the URL
    /// that its certificate is for, whoever made that.
    pub async fn share_port(&mut self, port: u16) -> Result<(), KindError> {
        for node in self.control_planes().await? {
            let target = self.way_to(&node, port).await?;
            self.shell(&node, REDIRECT, &[&port.to_string(), &target.to_string()])
                .await?;
        }
        Ok(())
    }

    async fn way_to(&mut self, node: &str, port: u16) -> Result<SocketAddrV4, KindError> {
        if let Some(gateway) = first_address(&self.shell(node, GATEWAY, &[]).await?) {
            match Relay::start(gateway, port) {
                Ok(relay) => {
                    let address = relay.address;
                    self.relays.push(relay);
                    return Ok(address);
                }
                Err(error) if error.kind() == ErrorKind::AddrNotAvailable => {}
                Err(error) => return Err(error.into()),
            }
        }
        let alias = self.shell(node, HOST_ALIAS, &[]).await.unwrap_or_default();
        let host = first_address(&alias).ok_or_else(|| {
            KindError::Other(format!(
                "{node} has no way to this machine, so it can't call the controller's webhooks; \
                 run the controller in the cluster with --controller-image"
            ))
        })?;
        Ok(SocketAddrV4::new(host, port))
    }
}

fn first_address(text: &str) -> Option<Ipv4Addr> {
    text.split_whitespace().next()?.parse().ok()
}

/// In that flag, `-name` switches a controller off. Ours come first and stand twice, which tells
/// them from those of the user's config even after a run was killed.
fn without(listed: &str, controllers: &[&str]) -> String {
    let listed: Vec<&str> = listed.split(',').collect();
    let is_ours = |pair: &&[&str]| matches!(pair, [a, b] if a == b && a.starts_with('-'));
    let earlier = listed.chunks(2).take_while(is_ours).count();
    let off = controllers.iter().map(|name| format!("-{name},-{name}"));
    let all: Vec<String> = off.chain([listed[earlier * 2..].join(",")]).collect();
    all.join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_runs_choice_is_undone() {
        let first = without("*,a,-ttl", &["deployment", "ttl"]);
        assert_eq!(without(&first, &["job"]), "-job,-job,*,a,-ttl");
        assert_eq!(without(&first, &[]), "*,a,-ttl");
    }
}
