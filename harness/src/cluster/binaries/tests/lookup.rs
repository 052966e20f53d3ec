//! Finding what is on the machine already.

use std::fs;

use rstest::rstest;

use super::{CACHED, Machine};
use crate::cluster::fakes::write_script;

const STORE: &str = ".local/share/kubebuilder-envtest/k8s/1.30.3-linux-amd64";

#[tokio::test]
async fn each_source_comes_before_the_next() {
    let mut machine = Machine::new("linux");
    machine.point("KUBEBUILDER_ASSETS", "assets");
    for folder in [&format!("{CACHED}/bin"), STORE, "assets"] {
        machine.put(folder, "1.30.3");
        assert_eq!(
            machine.find(Some("1.30.3")).await,
            Ok(machine.all_in(folder, "1.30.3"))
        );
    }
    machine.put("named", "1.30.3+vendor");
    machine.point("TEST_ASSET_ETCD", "named/etcd");
    machine.point("TEST_ASSET_KUBE_APISERVER", "named/kube-apiserver");
    machine.point(
        "TEST_ASSET_KUBE_CONTROLLER_MANAGER",
        "named/kube-controller-manager",
    );
    assert_eq!(
        machine.find(Some("1.30.3")).await,
        Ok(machine.all_in("named", "1.30.3"))
    );
}

#[rstest]
#[case("ROLLCHECK_CACHE_DIR", "x/1.34.3-linux-amd64/bin")]
#[case("XDG_CACHE_HOME", "x/rollcheck/1.34.3-linux-amd64/bin")]
#[case("XDG_DATA_HOME", "x/kubebuilder-envtest/k8s/1.34.3-linux-amd64")]
#[tokio::test]
async fn variables_move_the_folders(#[case] variable: &str, #[case] folder: &str) {
    let mut machine = Machine::new("linux");
    machine.point(variable, "x");
    machine.put(folder, "1.34.3");
    assert_eq!(
        machine.find(None).await,
        Ok(machine.all_in(folder, "1.34.3"))
    );
}

#[rstest]
#[case("KUBEBUILDER_ASSETS", "assets")]
#[case("TEST_ASSET_KUBE_APISERVER", "assets/kube-apiserver")]
#[tokio::test]
async fn variables_decide_the_version_if_none_is_asked(
    #[case] variable: &str,
    #[case] value: &str,
) {
    let mut machine = Machine::new("linux");
    machine.put("assets", "1.30.3");
    fs::remove_file(machine.path("assets/kube-controller-manager")).unwrap();
    machine.put(&format!("{CACHED}/bin"), "1.30.3");
    machine.point(variable, value);
    let found = machine.find(None).await.unwrap();
    assert_eq!(found.version.to_string(), "1.30.3");
    assert_eq!(found.api_server, machine.path("assets/kube-apiserver"));
    assert!(
        found
            .controller_manager
            .unwrap()
            .starts_with(machine.path(CACHED))
    );
}

#[tokio::test]
async fn macos_does_without_a_controller_manager() {
    let machine = Machine::new("darwin");
    let store = "Library/Application Support/io.kubebuilder.envtest/k8s/1.30.3-darwin-amd64";
    machine.put(store, "1.30.3");
    fs::remove_file(machine.path(store).join("kube-controller-manager")).unwrap();
    assert_eq!(
        machine
            .find(Some("1.30.3"))
            .await
            .unwrap()
            .controller_manager,
        None
    );
}

#[rstest]
#[case::missing(
    None,
    "TEST_ASSET_KUBE_APISERVER names ~/named, which is not a file: correct it or unset it"
)]
#[case::other_version(
    Some("echo Kubernetes v1.29.4"),
    "TEST_ASSET_KUBE_APISERVER names ~/named, which is Kubernetes 1.29.4 and not 1.30.3: \
     unset it, or ask for that version"
)]
#[case::other_program(
    Some("echo what >&2; exit 2"),
    "`~/named --version` did not give a Kubernetes version: it said `what` (exit status: 2)"
)]
#[tokio::test]
async fn a_wrong_named_file_is_an_error(#[case] script: Option<&str>, #[case] expected: &str) {
    let mut machine = Machine::new("linux");
    machine.put(STORE, "1.30.3");
    machine.point("TEST_ASSET_KUBE_APISERVER", "named");
    if let Some(script) = script {
        write_script(&machine.path("named"), script);
    }
    assert_eq!(machine.find(Some("1.30.3")).await.unwrap_err(), expected);
}

#[tokio::test]
async fn other_versions_are_passed_over_and_listed() {
    let mut machine = Machine::new("linux");
    machine.put("assets", "1.29.4");
    machine.put(STORE, "1.30.3-rc.1");
    machine.point("KUBEBUILDER_ASSETS", "assets");
    assert_eq!(
        machine.find(Some("1.30.3")).await.unwrap_err(),
        format!(
            "could not get kube-apiserver, kube-controller-manager, etcd for Kubernetes 1.30.3. Tried:
  - KUBEBUILDER_ASSETS: ~/assets/kube-apiserver is 1.29.4
  - setup-envtest's store: ~/{STORE}/kube-apiserver is 1.30.3-rc.1
  - rollcheck's cache: not in ~/{CACHED}/bin
  - conda: none of micromamba, mamba and conda is on PATH
With micromamba, mamba or conda on PATH, and ROLLCHECK_OFFLINE unset, rollcheck will install them from conda-forge, \
or you can put them in a folder and name it in KUBEBUILDER_ASSETS."
        )
    );
}
