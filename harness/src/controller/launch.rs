//! What a controller is started with: its program, arguments, ports and certificates.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{ControllerError, Executable, Metrics};
use crate::cluster::{Job, Relay, ReservedPort, manager_arguments, self_signed};
use crate::process::ScratchDir;
use crate::spec::{
    self, Answer, Certificates, EvalError, Evaluator, Fact, PREVIOUS, Template, scope,
};

pub const NO_CONTROLLER_MANAGER: &str = "kube-controller-manager is not published for this platform; \
    start Docker, or build it and name it in TEST_ASSET_KUBE_CONTROLLER_MANAGER";

/// How the API server gets to the controller's webhooks.
#[derive(Debug, Clone)]
pub enum Reach {
    Loopback,
    /// By this address of the machine.
    Address(Ipv4Addr),
    /// By the Services in its manifests, which have these names.
    Services(Vec<String>),
}

/// Where the API server calls a controller that runs on this machine.
#[derive(Debug, Clone)]
pub struct Address {
    /// As in `https://127.0.0.1:9443/`.
    pub origin: String,
    /// Where the controller itself listens.
    pub host: &'static str,
    pub port: u16,
}

/// What stays the same from one start of the controller to the next.
pub struct Launch {
    pub spec: spec::Controller,
    /// Replaces the profile's program.
    program: Option<Executable>,
    /// The previous release's program, and the profile as its own variables leave it.
    pub previous: Option<(PathBuf, spec::Controller)>,
    pub(super) controller_manager: Option<Executable>,
    ports: BTreeMap<String, ReservedPort>,
    certificates: ScratchDir,
    /// The authority behind the webhook's certificate, if that is ours.
    pub(super) ca_pem: Option<String>,
    pub(super) is_in_cluster: bool,
    relay: Option<Relay>,
}

const CERTIFICATES_IN_CONTAINER: &str = "/rollcheck/certificates";
pub(super) const CERTIFICATE_FILES: [&str; 3] = ["tls.crt", "tls.key", "ca.crt"];

impl Launch {
    pub fn new(
        spec: spec::Controller,
        program: Option<Executable>,
        controller_manager: Option<Executable>,
        reach: &Reach,
    ) -> Result<Self, ControllerError> {
        let certificates = ScratchDir::new()?;
        let mut ca_pem = None;
        if spec
            .webhooks
            .as_ref()
            .is_some_and(|webhooks| webhooks.certificates == Certificates::Rollcheck)
        {
            let identity = self_signed(&match reach {
                Reach::Loopback => Vec::new(),
                Reach::Address(address) => vec![address.to_string()],
                Reach::Services(names) => names.clone(),
            })?;
            let contents = [&identity.cert_pem, &identity.key_pem, &identity.ca_pem];
            for (name, pem) in CERTIFICATE_FILES.iter().zip(contents) {
                std::fs::write(certificates.path().join(name), pem)?;
            }
            ca_pem = Some(identity.ca_pem);
        }
        let mut ports = BTreeMap::new();
        for name in spec.port_names() {
            ports.insert(name.to_owned(), ReservedPort::new()?);
        }
        let mut launch = Self {
            spec,
            program,
            previous: None,
            controller_manager,
            ports,
            certificates,
            ca_pem,
            is_in_cluster: matches!(reach, Reach::Services(_)),
            relay: None,
        };
        if let (Reach::Address(host), Some(Address { port, .. })) =
            (reach, launch.webhook_address()?)
        {
            let relay = Relay::start(*host, port);
            launch.relay = Some(relay.map_err(|error| ControllerError::HostAddress(*host, error))?);
        }
        Ok(launch)
    }

    pub(super) fn certificate_file(&self, name: &str) -> std::io::Result<String> {
        std::fs::read_to_string(self.certificates.path().join(name))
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
                Some(Executable::File(path)) => binaries["controllerManager"] = json!(path),
                _ if mentions_manager(template) => return Err(NO_CONTROLLER_MANAGER.to_owned()),
                _ => {}
            }
            Ok(binaries)
        };
        let facts = |fact: Fact<'_>| match fact {
            Fact::Variable("binaries") => binaries().map(Answer::Owned),
            Fact::Variable("ports") => Ok(Answer::Owned(self.ports())),
            Fact::Variable("address") if self.is_in_container() => {
                Ok(Answer::Owned(json!("0.0.0.0")))
            }
            Fact::Variable("address") => Ok(Answer::Owned(json!("127.0.0.1"))),
            Fact::Variable("certDir") if self.is_in_container() => {
                Ok(Answer::Owned(json!(CERTIFICATES_IN_CONTAINER)))
            }
            Fact::Variable("certDir") => Ok(Answer::Owned(json!(self.certificates.path()))),
            _ => Ok(Answer::Owned(json!(kubeconfig))),
        };
        template.text(&mut Evaluator::new(&facts))
    }

    /// By their names in the profile.
    pub fn ports(&self) -> Value {
        let ports = self.ports.iter();
        ports.map(|(name, port)| (name, port.number)).collect()
    }

    pub(super) fn previous(&self, mode: Option<&str>) -> Option<&(PathBuf, spec::Controller)> {
        self.previous.as_ref().filter(|_| mode == Some(PREVIOUS))
    }

    fn port(&self, template: &Template<scope::Launch>) -> Result<u16, ControllerError> {
        let text = self.render(template, Path::new(""))?;
        text.parse().map_err(|_| ControllerError::Port(text))
    }

    /// `None` if it serves no webhooks on this machine.
    pub fn webhook_address(&self) -> Result<Option<Address>, ControllerError> {
        let Some(webhooks) = self.spec.webhooks.as_ref().filter(|_| !self.is_in_cluster) else {
            return Ok(None);
        };
        let (host, port) = (webhooks.host.name(), self.port(&webhooks.port)?);
        let origin = match &self.relay {
            Some(relay) => format!("https://{}/", relay.address),
            None => format!("https://{host}:{port}/"),
        };
        Ok(Some(Address { origin, host, port }))
    }

    pub fn metrics(&self) -> Result<Option<Metrics>, ControllerError> {
        let port = self.spec.metrics_port.as_ref().map(|port| self.port(port));
        let url = |port| Metrics::Local(format!("http://127.0.0.1:{port}/metrics"));
        Ok(port.transpose()?.map(url))
    }

    pub(super) fn mode_arguments(&self, mode: Option<&str>) -> Result<Vec<String>, EvalError> {
        let further = mode.and_then(|mode| self.spec.modes.get(mode));
        let rendered = further
            .into_iter()
            .flatten()
            .map(|text| self.render(text, Path::new("")));
        rendered.collect()
    }

    pub fn executable(&self) -> Result<Executable, EvalError> {
        let is_manager = mentions_manager(&self.spec.program);
        match (&self.program, &self.controller_manager) {
            (Some(named), _) => Ok(named.clone()),
            (None, Some(manager)) if is_manager && manager.is_image() => Ok(manager.clone()),
            _ => Ok(Executable::File(
                self.render(&self.spec.program, Path::new(""))?.into(),
            )),
        }
    }

    pub(super) fn is_in_container(&self) -> bool {
        let manager = self.controller_manager.as_ref();
        let manager = manager.filter(|_| mentions_manager(&self.spec.program));
        self.program
            .as_ref()
            .or(manager)
            .is_some_and(Executable::is_image)
    }

    pub(super) fn job(
        &self,
        mode: Option<&str>,
        kubeconfig: &Path,
    ) -> Result<Job, ControllerError> {
        let mut job = Job::default();
        let further = mode.and_then(|mode| self.spec.modes.get(mode));
        let spec = self.previous(mode).map_or(&self.spec, |(_, spec)| spec);
        for argument in spec.args.iter().chain(further.into_iter().flatten()) {
            job.arguments.push(self.render(argument, kubeconfig)?);
        }
        for (name, value) in &spec.env {
            job.environment
                .push((name.clone(), self.render(value, kubeconfig)?));
        }
        let webhook_port = self.spec.webhooks.iter().map(|webhooks| &webhooks.port);
        for port in webhook_port.chain(&self.spec.metrics_port) {
            job.ports.push(self.port(port)?);
        }
        if self.ca_pem.is_none() {
            job.writable = Some(CERTIFICATES_IN_CONTAINER);
            return Ok(job);
        }
        for name in CERTIFICATE_FILES {
            let path = format!("{CERTIFICATES_IN_CONTAINER}/{name}");
            job.files.push((path, self.certificate_file(name)?));
        }
        Ok(job)
    }

    pub(super) fn childrens_job(&self, kubeconfig: &Path) -> Job {
        let controllers = self.spec.kubernetes_children().join(",");
        Job {
            arguments: manager_arguments(kubeconfig, &controllers),
            ..Job::default()
        }
    }
}

fn mentions_manager(template: &Template<scope::Launch>) -> bool {
    let expressions = template.expressions();
    let mut fields = expressions.iter().flat_map(|e| e.fields_of("binaries"));
    fields.any(|field| field == "controllerManager")
}
