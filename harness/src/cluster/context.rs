//! A cluster that the user's kubeconfig names.

use kube::config::{KubeConfigOptions, Kubeconfig};

use super::{Api, with_causes};
use crate::spec::{suggest, text};

/// One context, never the current one unless that is named.
#[derive(Clone)]
pub struct Context {
    pub name: String,
    kubeconfig: Box<Kubeconfig>,
}

impl Context {
    /// Reads the files in `KUBECONFIG`, else `~/.kube/config`, and contacts nothing.
    pub fn named(name: &str) -> Result<Self, String> {
        let kubeconfig = Kubeconfig::read().map_err(|error| {
            let problem = with_causes(&error);
            format!("could not read the kubeconfig: {problem}; name it in KUBECONFIG")
        })?;
        let names = || kubeconfig.contexts.iter().map(|context| &context.name);
        if !names().any(|known| known == name) {
            let hint = suggest(name, names());
            return Err(format!("the kubeconfig has no context `{name}`; {hint}"));
        }
        Ok(Self {
            name: name.to_owned(),
            kubeconfig: kubeconfig.into(),
        })
    }

    pub(super) fn parse(name: String, kubeconfig: &str) -> Result<Self, String> {
        let kubeconfig = Kubeconfig::from_yaml(kubeconfig).map_err(|error| with_causes(&error))?;
        Ok(Self {
            name,
            kubeconfig: kubeconfig.into(),
        })
    }

    /// A client that the cluster has answered, and the cluster's version.
    pub async fn connect(&self) -> Result<(Api, String), String> {
        let failed = |error: &(dyn std::error::Error + 'static)| {
            let (name, problem) = (&self.name, with_causes(error));
            format!(
                "could not use the context `{name}`: {problem}; try `kubectl --context {name} version`"
            )
        };
        let options = KubeConfigOptions {
            context: Some(self.name.clone()),
            ..KubeConfigOptions::default()
        };
        let config = kube::Config::from_custom_kubeconfig(*self.kubeconfig.clone(), &options).await;
        let api = Api::new(&config.map_err(|error| failed(&error))?);
        let api = api.map_err(|error| failed(&error))?;
        let about = api.get("/version").await.map_err(|error| failed(&error))?;
        let version = text(&about["gitVersion"]);
        // A vendor's suffix, as in `v1.33.4-acme.2`.
        let plain = version.trim_start_matches('v').split(['-', '+']).next();
        Ok((api, plain.unwrap_or_default().to_owned()))
    }
}
