//! Installing what is missing, with a fake conda client or from the mock server.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use rstest::rstest;

use super::mock::Mock;
use super::{CACHED, Machine};
use crate::cluster::Binaries;
use crate::cluster::fakes::write_script;

const ARCHIVE: &str = "/envtest-v1.30.3-linux-amd64.tar.gz";
const MANAGER: &str = "/v1.30.3/bin/linux/amd64/kube-controller-manager";
const FAKE_CREATE: &str = r#"echo "$@" >> "$0.calls"; mkdir -p "$5/bin"
for name in etcd kube-apiserver kube-controller-manager; do printf conda > "$5/bin/$name"; done"#;

async fn online(os: &'static str) -> (Machine, Mock) {
    let (mut machine, mock) = (Machine::new(os), Mock::start().await);
    machine.host.downloads = Some(mock.downloads());
    (machine, mock)
}

fn add_conda(machine: &mut Machine, name: &str, script: &str) {
    write_script(&machine.path("path").join(name), script);
    machine.point("PATH", "path");
}

fn contents(binaries: Binaries) -> [String; 3] {
    [
        binaries.etcd,
        binaries.api_server,
        binaries.controller_manager.unwrap(),
    ]
    .map(|path| {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o755);
        fs::read_to_string(path).unwrap()
    })
}

#[rstest]
#[tokio::test]
async fn simultaneous_runs_share_one_conda_install(
    #[values("micromamba", "mamba", "conda")] name: &str,
) {
    let (mut machine, mock) = online("linux").await;
    add_conda(&mut machine, name, FAKE_CREATE);
    let (first, second) = tokio::join!(machine.find(Some("1.30.3")), machine.find(Some("1.30.3")));
    assert_eq!(
        first,
        Ok(machine.all_in(&format!("{CACHED}/bin"), "1.30.3"))
    );
    assert_eq!(first, second);
    assert_eq!(contents(first.unwrap()), ["conda"; 3]);

    let staging = machine.path(CACHED).join("partial");
    assert_eq!(
        fs::read_to_string(machine.path(&format!("path/{name}.calls"))).unwrap(),
        format!(
            "create -y -q -p {}/conda --override-channels -c conda-forge kubernetes-server=1.30.3 etcd\n",
            staging.display()
        )
    );
    assert!(!staging.exists());
    assert!(mock.requests.lock().is_empty());
}

#[tokio::test]
async fn nothing_of_a_failed_or_killed_install_is_used() {
    let mut machine = Machine::new("linux");
    machine.put(&format!("{CACHED}/partial/conda/bin"), "1.30.3");
    add_conda(&mut machine, "conda", "true");
    machine.find(Some("1.30.3")).await.unwrap_err();

    add_conda(
        &mut machine,
        "conda",
        &format!("{FAKE_CREATE}; echo disk full; exit 1"),
    );
    let error = machine.find(Some("1.30.3")).await.unwrap_err();
    assert!(
        error.contains("- ~/path/conda failed: exit status: 1\n    disk full\n"),
        "{error}"
    );
    assert_eq!(
        fs::read_dir(machine.path(CACHED).join("bin"))
            .unwrap()
            .count(),
        0
    );
}

#[tokio::test]
async fn downloads_follow_a_failed_conda_and_are_kept() {
    let (mut machine, mock) = online("linux").await;
    add_conda(&mut machine, "conda", "exit 1");
    let found = machine.find(Some("1.30.3")).await.unwrap();
    assert_eq!(machine.find(Some("1.30.3")).await.as_ref(), Ok(&found));
    assert_eq!(
        contents(found),
        [
            "etcd of archive 1.30.3",
            "kube-apiserver of archive 1.30.3",
            "kube-controller-manager of release 1.30.3"
        ]
    );
    assert_eq!(
        *mock.requests.lock(),
        ["/index", ARCHIVE, &format!("{MANAGER}.sha256"), MANAGER]
    );
    assert_eq!(
        machine.progress.lock().last().unwrap(),
        "Downloading kube-controller-manager: 100% of 1 MB"
    );
}

#[tokio::test]
async fn a_release_that_envtest_skipped_borrows_only_etcd() {
    let (machine, _mock) = online("linux").await;
    assert_eq!(
        contents(machine.find(Some("1.30.9")).await.unwrap()),
        [
            "etcd of archive 1.30.3",
            "kube-apiserver of release 1.30.9",
            "kube-controller-manager of release 1.30.9"
        ]
    );
}

#[rstest]
#[case(ARCHIVE, "kube-apiserver")]
#[case(MANAGER, "kube-controller-manager")]
#[tokio::test]
async fn a_damaged_download_is_thrown_away(#[case] path: &str, #[case] program: &str) {
    let (machine, mock) = online("linux").await;
    mock.files.lock().get_mut(path).unwrap().push(0);
    let error = machine.find(Some("1.30.3")).await.unwrap_err();
    assert!(
        error.contains(&format!("{path} does not match its published checksum")),
        "{error}"
    );
    assert!(!machine.path(CACHED).join("bin").join(program).exists());

    // The next run fetches only what is still missing.
    mock.files.lock().get_mut(path).unwrap().pop();
    mock.requests.lock().clear();
    machine.find(Some("1.30.3")).await.unwrap();
    assert_eq!(
        mock.requests
            .lock()
            .iter()
            .any(|request| request == ARCHIVE),
        path == ARCHIVE
    );
}

#[rstest]
#[case(
    "linux",
    "/v1.30.99/bin/linux/amd64/kube-apiserver.sha256: HTTP status client error (404"
)]
#[case(
    "darwin",
    "no release of 1.30.99 for darwin-amd64; the nearest are: 1.30.3, 1.30.0, 1.29.0\n"
)]
#[tokio::test]
async fn an_unpublished_version_is_explained(#[case] os: &'static str, #[case] expected: &str) {
    let (machine, _mock) = online(os).await;
    let error = machine.find(Some("1.30.99")).await.unwrap_err();
    assert!(error.contains(expected), "{error}");
}

#[tokio::test]
async fn offline_installs_nothing() {
    let (mut machine, mock) = online("linux").await;
    add_conda(&mut machine, "conda", FAKE_CREATE);
    machine.set("ROLLCHECK_OFFLINE", "1");
    let error = machine.find(Some("1.30.3")).await.unwrap_err();
    assert!(
        error.contains("skipped, because ROLLCHECK_OFFLINE is set"),
        "{error}"
    );
    assert!(mock.requests.lock().is_empty());
}
