//! Marks a run's containers, so that they go however it ends.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use testcontainers::bollard::Docker;
use testcontainers::bollard::query_parameters::{ListContainersOptions, RemoveContainerOptions};

use crate::process::{Guard, ScratchDir};

pub const LABEL: &str = "rollcheck.test/owner";
/// Where neither command is installed, they wait for the next run that uses the engine.
const REMOVE: &str = r#"for engine in docker podman; do
    for id in $("$engine" ps --all --quiet --filter "label=$1"); do
        "$engine" kill "$id"; "$engine" rm --force --volumes "$id"
    done
done"#;

pub struct Owner {
    /// `HOST:FOLDER`, and that folder exists for as long as the run does.
    pub name: String,
    guard: Option<Guard>,
    _lifeline: ScratchDir,
}

impl Owner {
    pub fn new() -> io::Result<Self> {
        let lifeline = ScratchDir::new()?;
        let name = format!("{}{}", host_prefix(), lifeline.path().display());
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
    let prefix = host_prefix();
    let is_dead = |owner: &str| {
        let folder = owner.strip_prefix(&prefix);
        folder.is_some_and(|folder| matches!(Path::new(folder).try_exists(), Ok(false)))
    };
    remove(docker, is_dead).await;
}

fn host_prefix() -> String {
    format!("{}:", rustix::system::uname().nodename().to_string_lossy())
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
