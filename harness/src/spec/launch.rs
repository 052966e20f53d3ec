//! The parts of a profile that say how to install and start its controller.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::Deserialize;

use super::child::{Child, ChildProfile};
use super::document::Document;
use super::expression::scope;
use super::install::Install;
use super::template::Template;
use super::values::Kind;

type Text = Template<scope::Launch>;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Controller {
    pub program: Text,
    #[serde(default)]
    pub args: Vec<Text>,
    #[serde(default)]
    pub env: BTreeMap<String, Text>,
    /// How many workloads it reconciles at once.
    #[serde(default = "one")]
    pub workers: NonZeroUsize,
    /// The most scenarios that it can keep up with at once.
    pub jobs: Option<NonZeroUsize>,
    /// Workloads at rest cost it so much that those of finished scenarios are deleted too.
    #[serde(default)]
    pub remove_finished: bool,
    /// It has no fixed port or file, so a long run may start a second copy on a second cluster.
    #[serde(default)]
    pub coexists: bool,
    #[serde(default)]
    pub children: Vec<Child>,
    /// The controllers of kube-controller-manager whose work it does.
    #[serde(default)]
    pub replaces: Vec<String>,
    #[serde(default)]
    pub install: Vec<Install>,
    /// What is installed as well when it runs in the cluster.
    #[serde(default)]
    pub deploy: Vec<Install>,
    /// Without one, it is an administrator.
    pub service_account: Option<ServiceAccount>,
    pub webhooks: Option<Webhooks>,
    pub metrics_port: Option<Text>,
    /// More arguments, which a scenario can restart it with.
    #[serde(default)]
    pub modes: BTreeMap<String, Vec<Text>>,
    /// The kinds that can be read only while it runs, since its webhook converts them.
    #[serde(skip)]
    pub converts: BTreeSet<Kind>,
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}

impl Controller {
    /// Finds where its `install` entries and children are, given the profile with its `${vars…}` still in it.
    pub(super) fn locate(&mut self, written: &Document) {
        for (key, entries) in [("install", &mut self.install), ("deploy", &mut self.deploy)] {
            for (index, entry) in entries.iter_mut().enumerate() {
                entry.locate(written.nearest(["controller", key, &index.to_string()]));
            }
        }
        for (index, child) in self.children.iter_mut().enumerate() {
            if let Child::Profile(child) = child {
                child.locate(written.nearest(["controller", "children", &index.to_string()]));
            }
        }
    }

    /// The controllers of kube-controller-manager that it relies on.
    pub fn kubernetes_children(&self) -> Vec<&str> {
        let names = self.children.iter().filter_map(|child| match child {
            Child::Kubernetes(name) => Some(name.as_str()),
            Child::Profile(_) => None,
        });
        names.collect()
    }

    pub fn child_profiles(&self) -> impl Iterator<Item = &ChildProfile> {
        self.children.iter().filter_map(|child| match child {
            Child::Kubernetes(_) => None,
            Child::Profile(child) => Some(child),
        })
    }

    pub fn runs_controller_manager(&self) -> bool {
        self.mentions("binaries").contains("controllerManager")
    }

    /// Each `ports.NAME` that it mentions.
    pub fn port_names(&self) -> BTreeSet<&str> {
        self.mentions("ports")
    }

    fn mentions<'a>(&'a self, variable: &'a str) -> BTreeSet<&'a str> {
        let ports = self
            .webhooks
            .iter()
            .map(|webhooks| &webhooks.port)
            .chain(&self.metrics_port);
        let texts = self
            .args
            .iter()
            .chain(self.env.values())
            .chain(self.modes.values().flatten())
            .chain(ports)
            .chain([&self.program]);
        texts
            .flat_map(Template::expressions)
            .flat_map(|expression| expression.fields_of(variable))
            .collect()
    }
}

/// Written as `namespace/name`.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct ServiceAccount {
    pub namespace: String,
    pub name: String,
}

impl TryFrom<String> for ServiceAccount {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Self {
                namespace: namespace.to_owned(),
                name: name.to_owned(),
            }),
            _ => Err(format!(
                "write `{text}` as NAMESPACE/NAME, such as `acme-system/manager`"
            )),
        }
    }
}

impl fmt::Display for ServiceAccount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Webhooks {
    pub port: Text,
    #[serde(default)]
    pub host: Loopback,
    #[serde(default)]
    pub certificates: Certificates,
}

#[derive(Debug, Clone, Copy, Default, Deserialize, JsonSchema)]
pub enum Loopback {
    #[default]
    #[serde(rename = "127.0.0.1")]
    Address,
    #[serde(rename = "localhost")]
    Name,
}

impl Loopback {
    pub fn name(self) -> &'static str {
        match self {
            Self::Address => "127.0.0.1",
            Self::Name => "localhost",
        }
    }
}

/// Who makes the webhook's certificate, and fills in `caBundle`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Certificates {
    #[default]
    Rollcheck,
    Controller,
}
