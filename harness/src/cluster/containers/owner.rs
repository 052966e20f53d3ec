//! Marks a run's containers, so that they go however it ends.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use testcontainers::bollard::Docker;
use testcontainers::bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};

use crate::process::{Guard, ScratchDir, namespace_id};

pub const LABEL: &str = "rollcheck.test/owner";
/// Where neither command is installed, they wait for the next run that uses the engine.
const REMOVE: &str = r#"for engine in docker podman; do
    for id in $("$engine" ps --all --quiet --filter "label=$1"); do
        "$engine" kill "$id"; "$engine" rm --force --volumes "$id"
    done
done"#;

pub struct Owner {
    /// `HOST@NAMESPACE:FOLDER`, and that folder exists for as long as the run does.
    pub name: String,
    guard: Option<Guard>,
    _lifeline: ScratchDir,
}

impl Owner {
    pub fn new() -> io::Result<Self> {
        let lifeline = ScratchDir::new()?;
        let name = format!("{}:{}", here(), lifeline.path().display());
        let guard = Guard::with_environment(REMOVE, &[format!("{LABEL}={name}").as_ref()])?;
        Ok(Self {
            name,
            guard: Some(guard),
            _lifeline: lifeline,
        })
    }

    pub async fn remove_own(&self, docker: &Docker) {
        remove(docker, |owner| owner == self.name).await;
    }
}

impl Drop for Owner {
    /// A run that gets this far has removed them itself.
    fn drop(&mut self) {
        if let Some(guard) = self.guard.take() {
            guard.dismiss();
        }
    }
}

/// Removes the containers of this machine's killed runs.
pub async fn remove_orphans(docker: &Docker) {
    let here = here();
    remove(docker, |owner| is_dead(owner, &here)).await;
}

/// Runs that agree on this see the same folders.
fn here() -> String {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    match namespace_id() {
        Some(namespace) => format!("{host}@{namespace}"),
        None => host.into_owned(),
    }
}

/// A label that names no namespace goes by its host alone.
fn is_dead(owner: &str, here: &str) -> bool {
    let host = here.rsplit_once('@').map_or(here, |(host, _)| host);
    [here, host]
        .into_iter()
        .filter_map(|place| owner.strip_prefix(place)?.strip_prefix(':'))
        .any(|folder| matches!(Path::new(folder).try_exists(), Ok(false)))
}

async fn remove(docker: &Docker, is_doomed: impl Fn(&str) -> bool) {
    let labelled = ListContainersOptions {
        all: true,
        filters: Some(HashMap::from([(
            "label".to_owned(),
            vec![LABEL.to_owned()],
        )])),
        ..ListContainersOptions::default()
    };
    let containers = docker.list_containers(Some(labelled)).await;
    for container in containers.unwrap_or_default() {
        let owner = container.labels.as_ref().and_then(|all| all.get(LABEL));
        if let Some(id) = &container.id
            && owner.is_some_and(|owner| is_doomed(owner))
        {
            let forced = RemoveContainerOptions {
                force: true,
                v: true,
                ..RemoveContainerOptions::default()
            };
            let _ = docker.remove_container(id, Some(forced)).await;
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::{Owner, here, is_dead};

    #[rstest]
    #[case::killed("ci@1:/no/such/folder", true)]
    #[case::running("ci@1:/", false)]
    #[case::in_another_namespace("ci@12:/no/such/folder", false)]
    #[case::on_another_host("ci2@1:/no/such/folder", false)]
    #[case::killed_with_no_namespace("ci:/no/such/folder", true)]
    #[case::running_with_no_namespace("ci:/", false)]
    fn only_a_run_whose_folder_would_show_here_is_dead(
        #[case] owner: &str,
        #[case] expected: bool,
    ) {
        assert_eq!(is_dead(owner, "ci@1"), expected);
    }

    #[test]
    fn an_owner_is_dead_once_it_has_ended() {
        let owner = Owner::new().unwrap();
        let name = owner.name.clone();
        assert!(!is_dead(&name, &here()));
        drop(owner);
        assert!(is_dead(&name, &here()));
    }
}
