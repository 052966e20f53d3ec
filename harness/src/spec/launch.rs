//! The parts of a profile that say how to install and start its controller.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroUsize;

use serde::Deserialize;

use super::expression::scope;
use super::template::Template;

type Text = Template<scope::Launch>;

#[derive(Debug, Clone, Deserialize)]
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
    /// Controllers of kube-controller-manager that it relies on.
    #[serde(default)]
    pub children: Vec<String>,
    #[serde(default)]
    pub install: Vec<Install>,
    pub webhooks: Option<Webhooks>,
    pub metrics_port: Option<Text>,
    /// More arguments, which a scenario can restart it with.
    #[serde(default)]
    pub modes: BTreeMap<String, Vec<Text>>,
}

fn one() -> NonZeroUsize {
    NonZeroUsize::MIN
}

impl Controller {
    /// Each `ports.NAME` that it mentions.
    pub fn port_names(&self) -> BTreeSet<&str> {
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
            .chain(ports);
        texts
            .flat_map(Template::expressions)
            .flat_map(|expression| expression.fields_of("ports"))
            .collect()
    }
}

/// A source of objects that must exist before the controller starts.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Install {
    pub file: String,
    /// The name of the profile that lists it, from whose folder `file` is found.
    #[serde(skip)]
    pub listed_in: String,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Webhooks {
    pub port: Text,
    #[serde(default)]
    pub host: Loopback,
    #[serde(default)]
    pub certificates: Certificates,
}

#[derive(Debug, Clone, Copy, Default, Deserialize)]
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
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Certificates {
    #[default]
    Rollcheck,
    Controller,
}
