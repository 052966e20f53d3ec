//! Finds the programs that run on this machine beside the cluster, as files or else as images.

use std::sync::Arc;

use super::Observer;
use super::error::RunError;
use crate::cluster::{Binaries, ContainerError, Containers, Image};
use crate::controller::Executable;

const VARIABLE: &str = "ROLLCHECK_CONTROLLER_MANAGER_IMAGE";

#[derive(Default)]
pub struct Executables {
    /// Only a run that needs an engine looks for one.
    containers: Option<Arc<Containers>>,
}

impl Executables {
    async fn containers(&mut self) -> Result<Arc<Containers>, ContainerError> {
        let containers = match self.containers.take() {
            Some(containers) => containers,
            None => Containers::connect().await?.into(),
        };
        Ok(Arc::clone(self.containers.insert(containers)))
    }

    /// With the image's ID.
    pub async fn image(&mut self, name: &str) -> Result<(Executable, Option<String>), RunError> {
        let image = Image {
            name: name.to_owned(),
            entrypoint: None,
        };
        let containers = self.containers().await?;
        let id = containers.require(&image).await?;
        Ok((Executable::Image(containers, image), id))
    }

    /// With neither a file nor an engine, the run does what it can without.
    pub async fn controller_manager(
        &mut self,
        binaries: &Binaries,
        observer: &dyn Observer,
    ) -> Result<Option<Executable>, RunError> {
        let named = std::env::var(VARIABLE).ok().filter(|name| !name.is_empty());
        match (named, &binaries.controller_manager) {
            (Some(name), _) => Ok(Some(self.manager_from(name).await?)),
            (None, Some(path)) => Ok(Some(Executable::File(path.clone()))),
            (None, None) => {
                let official = format!(
                    "registry.k8s.io/kube-controller-manager:v{}",
                    binaries.version
                );
                let found = self.manager_from(official).await;
                let warn = |error: &ContainerError| {
                    observer.note(&format!("warning: no kube-controller-manager: {error}"));
                };
                Ok(found.inspect_err(warn).ok())
            }
        }
    }

    async fn manager_from(&mut self, name: String) -> Result<Executable, ContainerError> {
        let image = Image {
            name,
            entrypoint: Some("kube-controller-manager"),
        };
        let containers = self.containers().await?;
        containers.pull_unless_present(&image).await?;
        Ok(Executable::Image(containers, image))
    }

    pub async fn remove_containers(&self) {
        if let Some(containers) = &self.containers {
            containers.remove_own().await;
        }
    }
}
