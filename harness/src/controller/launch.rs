//! The command that starts a controller, cut off from the user's own cluster.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use tokio::process::Command;

use super::ControllerError;
use crate::cluster::{ReservedPort, self_signed_for_loopback};
use crate::process::ScratchDir;
use crate::spec::{self, Certificates, EvalError, Evaluator, Fact, Template, scope};

pub const NO_CONTROLLER_MANAGER: &str = "kube-controller-manager is not published for this platform; \
    build it, and name it in TEST_ASSET_KUBE_CONTROLLER_MANAGER";

/// What stays the same from one start of the controller to the next.
pub struct Launch {
    pub spec: spec::Controller,
    /// Replaces the profile's program.
    program: Option<PathBuf>,
    controller_manager: Option<PathBuf>,
    ports: BTreeMap<String, ReservedPort>,
    certificates: ScratchDir,
    /// The authority behind the webhook's certificate, if that is ours.
    pub(super) ca_pem: Option<String>,
}

impl Launch {
    pub fn new(
        spec: spec::Controller,
        program: Option<PathBuf>,
        controller_manager: Option<PathBuf>,
    ) -> Result<Self, ControllerError> {
        let certificates = ScratchDir::new()?;
        let mut ca_pem = None;
        if spec
            .webhooks
            .as_ref()
            .is_some_and(|webhooks| webhooks.certificates == Certificates::Rollcheck)
        {
            let identity = self_signed_for_loopback()?;
            for (name, pem) in [
                ("tls.crt", &identity.cert_pem),
                ("tls.key", &identity.key_pem),
                ("ca.crt", &identity.ca_pem),
            ] {
                std::fs::write(certificates.path().join(name), pem)?;
            }
            ca_pem = Some(identity.ca_pem);
        }
        let mut ports = BTreeMap::new();
        for name in spec.port_names() {
            ports.insert(name.to_owned(), ReservedPort::new()?);
        }
        Ok(Self {
            spec,
            program,
            controller_manager,
            ports,
            certificates,
            ca_pem,
        })
    }

    fn render(
        &self,
        template: &Template<scope::Launch>,
        kubeconfig: &Path,
    ) -> Result<String, EvalError> {
        let binaries = || {
            let own = std::env::current_exe().map_err(|error| error.to_string())?;
            let mut binaries = json!({"beside": own.parent()});
            match &self.controller_manager {
                Some(path) => binaries["controllerManager"] = json!(path),
                None if template
                    .expressions()
                    .iter()
                    .any(|e| e.fields_of("binaries").any(|f| f == "controllerManager")) =>
                {
                    return Err(NO_CONTROLLER_MANAGER.to_owned());
                }
                None => {}
            }
            Ok(binaries)
        };
        let ports = || {
            self.ports
                .iter()
                .map(|(name, port)| (name.clone(), port.number.into()))
                .collect::<Map<_, _>>()
        };
        let facts = |fact: Fact<'_>| match fact {
            Fact::Variable("binaries") => binaries().map(Cow::Owned),
            Fact::Variable("ports") => Ok(Cow::Owned(Value::Object(ports()))),
            Fact::Variable("certDir") => Ok(Cow::Owned(json!(self.certificates.path()))),
            _ => Ok(Cow::Owned(json!(kubeconfig))),
        };
        template.text(&mut Evaluator::new(&facts))
    }

    fn port(&self, template: &Template<scope::Launch>) -> Result<u16, ControllerError> {
        let text = self.render(template, Path::new(""))?;
        text.parse().map_err(|_| ControllerError::Port(text))
    }

    /// Where its webhooks listen.
    pub(super) fn webhook_address(&self) -> Result<Option<(&'static str, u16)>, ControllerError> {
        self.spec
            .webhooks
            .as_ref()
            .map(|webhooks| Ok((webhooks.host.name(), self.port(&webhooks.port)?)))
            .transpose()
    }

    pub fn metrics_url(&self) -> Result<Option<String>, ControllerError> {
        self.spec
            .metrics_port
            .as_ref()
            .map(|port| Ok(format!("http://127.0.0.1:{}/metrics", self.port(port)?)))
            .transpose()
    }

    pub(super) fn controller(
        &self,
        mode: Option<&str>,
        home: &Path,
        kubeconfig: &Path,
    ) -> Result<Command, EvalError> {
        let program = match &self.program {
            Some(program) => program.clone(),
            None => self.render(&self.spec.program, kubeconfig)?.into(),
        };
        let mut command = isolated(&program, home, kubeconfig);
        let further = mode.and_then(|mode| self.spec.modes.get(mode));
        for argument in self.spec.args.iter().chain(further.into_iter().flatten()) {
            command.arg(self.render(argument, kubeconfig)?);
        }
        for (name, value) in &self.spec.env {
            command.env(name, self.render(value, kubeconfig)?);
        }
        Ok(command)
    }

    /// `None` if there is no kube-controller-manager.
    pub(super) fn children(&self, home: &Path, kubeconfig: &Path) -> Option<Command> {
        let mut command = isolated(self.controller_manager.as_ref()?, home, kubeconfig);
        command.arg("--kubeconfig").arg(kubeconfig);
        command.arg(format!(
            "--controllers={}",
            self.spec.kubernetes_children().join(",")
        ));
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
