//! The command lines of etcd, the API server and the system controllers, for Kubernetes 1.22 and
//! later.

use std::path::Path;

use tokio::process::Command;

use super::files::{KUBECONFIG, SERVING_CERT, SERVING_KEY, SIGNING_KEY, TOKENS, VERIFYING_KEY};
use crate::cluster::Version;

/// etcd wants `host:port` even for a socket, and uses that as the file's name.
pub const ETCD_SOCKET: &str = "etcd.sock:0";
const PEER_URL: &str = "unix://peer.sock:0";

/// Paths are relative to `folder`, which keeps sockets within their length limit.
fn in_folder(program: &Path, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .env_clear()
        .env("HOME", folder)
        .env("TMPDIR", folder);
    // For a wrapper script in place of a binary.
    command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    // Trade memory for CPU, which the controller under test competes for.
    command.env("GOGC", "200");
    command
}

pub fn etcd(program: &Path, folder: &Path) -> Command {
    let mut command = in_folder(program, folder);
    command.args([
        "--data-dir=etcd",
        &format!("--listen-client-urls=unix://{ETCD_SOCKET}"),
        &format!("--advertise-client-urls=unix://{ETCD_SOCKET}"),
        &format!("--listen-peer-urls={PEER_URL}"),
        &format!("--initial-advertise-peer-urls={PEER_URL}"),
        &format!("--initial-cluster=default={PEER_URL}"),
        // A lone member still waits for an election.
        "--heartbeat-interval=10",
        "--election-timeout=50",
    ]);
    // Not every etcd has these. An unknown flag is fatal, and an unknown variable only a warning.
    command.envs([
        ("ETCD_UNSAFE_NO_FSYNC", "true"),
        ("ETCD_ENABLE_GRPC_GATEWAY", "false"),
        // On an old etcd, nothing else brings the API server's cache of a quiet resource up to
        // date, and a watch from "now" fails with 504 after waiting 3 s for that.
        ("ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL", "1s"),
    ]);
    if cfg!(target_arch = "aarch64") {
        // etcd 3.4 refuses to start without it.
        command.env("ETCD_UNSUPPORTED_ARCH", "arm64");
    }
    command
}

pub fn api_server(program: &Path, folder: &Path, port: u16) -> Command {
    let mut command = in_folder(program, folder);
    command.args([
        &format!("--etcd-servers=unix://{ETCD_SOCKET}"),
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        &format!("--secure-port={port}"),
        "--permit-port-sharing",
        // Endpoints may not hold a loopback address.
        "--endpoint-reconciler-type=none",
        // So that nothing can dial another machine through a Service.
        "--service-cluster-ip-range=127.96.0.0/16",
        "--cert-dir=.",
        &format!("--tls-cert-file={SERVING_CERT}"),
        &format!("--tls-private-key-file={SERVING_KEY}"),
        &format!("--token-auth-file={TOKENS}"),
        // Any local user can connect to the port.
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        &format!("--service-account-key-file={VERIFYING_KEY}"),
        &format!("--service-account-signing-key-file={SIGNING_KEY}"),
        // Both wait for controllers that don't run here.
        "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        "--allow-privileged",
        // The only throttling that a controller meets should be a scenario's.
        "--enable-priority-and-fairness=false",
        "--max-requests-inflight=10000",
        "--max-mutating-requests-inflight=10000",
        "--profiling=false",
    ]);
    command
}

pub fn system_controllers(program: &Path, folder: &Path, version: Version) -> Command {
    let mut command = in_folder(program, folder);
    command.args(system_arguments(Path::new(KUBECONFIG), version));
    command
}

pub fn system_arguments(kubeconfig: &Path, version: Version) -> Vec<String> {
    // Later releases have longer names for these, and keep the short ones as aliases.
    let controllers = "garbagecollector,namespace,resourcequota,disruption,pvc-protection";
    let mut arguments = manager_arguments(kubeconfig, controllers);
    arguments.extend((version.minor() < 24).then(|| "--port=0".to_owned()));
    arguments
}

/// For a kube-controller-manager that runs only these controllers, and listens nowhere.
pub fn manager_arguments(kubeconfig: &Path, controllers: &str) -> Vec<String> {
    let own = [
        format!("--kubeconfig={}", kubeconfig.display()),
        format!("--controllers={controllers}"),
    ];
    let common = [
        "--leader-elect=false",
        "--bind-address=127.0.0.1",
        "--secure-port=0",
        "--kube-api-qps=1000",
        "--kube-api-burst=2000",
    ];
    own.into_iter().chain(common.map(str::to_owned)).collect()
}
