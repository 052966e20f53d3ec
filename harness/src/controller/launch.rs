//! The command that starts a controller, cut off from the user's own cluster.

use std::borrow::Cow;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::json;
use tokio::process::Command;

use crate::spec::{self, EvalError, Evaluator, Fact};

#[derive(Debug, Clone)]
pub struct Launch {
    pub spec: spec::Controller,
    /// Replaces the profile's program.
    pub program: Option<PathBuf>,
    pub controller_manager: Option<PathBuf>,
}

pub const NO_CONTROLLER_MANAGER: &str = "kube-controller-manager is not published for this platform; \
    build it, and name it in TEST_ASSET_KUBE_CONTROLLER_MANAGER";

impl Launch {
    pub(super) fn controller(&self, home: &Path, kubeconfig: &Path) -> Result<Command, EvalError> {
        let facts = |fact: Fact<'_>| match (fact, &self.controller_manager) {
            (Fact::Variable("binaries"), Some(path)) => {
                Ok(Cow::Owned(json!({"controllerManager": path})))
            }
            (Fact::Variable("binaries"), None) => Err(NO_CONTROLLER_MANAGER.to_owned()),
            _ => Ok(Cow::Owned(json!(kubeconfig))),
        };
        let mut cel = Evaluator::new(&facts);
        let program = match &self.program {
            Some(program) => program.clone(),
            None => self.spec.program.text(&mut cel)?.into(),
        };
        let mut command = isolated(&program, home, kubeconfig);
        for argument in &self.spec.args {
            command.arg(argument.text(&mut cel)?);
        }
        for (name, value) in &self.spec.env {
            command.env(name, value.text(&mut cel)?);
        }
        Ok(command)
    }

    /// `None` if there is no kube-controller-manager.
    pub(super) fn children(&self, home: &Path, kubeconfig: &Path) -> Option<Command> {
        let mut command = isolated(self.controller_manager.as_ref()?, home, kubeconfig);
        command.arg("--kubeconfig").arg(kubeconfig);
        command.arg(format!("--controllers={}", self.spec.children.join(",")));
        command.args([
            "--leader-elect=false",
            "--bind-address=127.0.0.1",
            "--secure-port=0",
        ]);
        command.args(["--kube-api-qps=1000", "--kube-api-burst=2000"]);
        Some(command)
    }
}

fn isolated(program: &Path, home: &Path, kubeconfig: &Path) -> Command {
    let mut command = Command::new(program);
    command
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| !leads_elsewhere(name)));
    command.env("HOME", home).env("KUBECONFIG", kubeconfig);
    command
}

/// Variables by which a client could find another cluster, or a route around loopback.
fn leads_elsewhere(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_uppercase();
    name.starts_with("KUBERNETES_") || name.starts_with("XDG_") || name.ends_with("_PROXY")
}
