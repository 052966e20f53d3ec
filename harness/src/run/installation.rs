//! Gathers what a profile and its children need in the cluster.

use serde_json::Value;

use super::catalog::{InputError, embedded_file, load_profile, profile_document};
use crate::cluster::Version;
use crate::manifests::{self, Deployment, ManifestError, Surroundings};
use crate::spec::{Controller, Hosting, Profile};

/// What a profile needs in the cluster, beside its own controller.
#[derive(Default)]
pub struct Installation {
    pub manifests: Vec<Value>,
    /// Taken from among those, if the controller is to run in the cluster.
    pub deployment: Option<Deployment>,
    /// The other profiles whose controllers it relies on, each with its own manifests.
    pub children: Vec<(Profile, Vec<Value>)>,
}

impl Installation {
    pub fn all_manifests(&self) -> impl Iterator<Item = &[Value]> {
        let children = self.children.iter().map(|(_, manifests)| &manifests[..]);
        children.chain([&self.manifests[..]])
    }
}

pub fn installation(
    profile: &Profile,
    kubernetes: Option<Version>,
    progress: &(dyn Fn(&str) + Sync),
) -> Result<Installation, InputError> {
    let gather = |profile: &Profile, checkout_variable: Option<&str>| {
        let surroundings = Surroundings {
            embedded: &embedded_file,
            checkout_variable: checkout_variable.unwrap_or("source"),
            kubernetes,
            progress,
        };
        manifests::gather(profile, &surroundings)
    };
    let mut children = Vec::new();
    let mut manifests = match gather(profile, None) {
        // Nothing is installed then, and without `detect` nothing is read from the CRD.
        Err(ManifestError::NoCheckout { .. })
            if profile.site.hosting == Hosting::Installed && profile.detect.0.is_empty() =>
        {
            Vec::new()
        }
        gathered => gathered?,
    };
    let deployed = profile
        .controller
        .as_ref()
        .filter(|_| profile.site.hosting == Hosting::Deployed);
    let deployment = deployed.map(|controller| Deployment::take(&mut manifests, controller));
    let deployment = deployment
        .transpose()
        .map_err(|problem| ManifestError::Misfit {
            profile: profile.name.clone(),
            problem,
        })?;
    for listed in profile
        .controller
        .iter()
        .flat_map(Controller::child_profiles)
        .filter(|_| profile.site.hosting != Hosting::Installed)
    {
        let document = profile_document(&listed.profile, &listed.listed_in)?;
        let child = load_profile(document, &listed.settings())?;
        let mut nested = child.controller.iter().flat_map(Controller::child_profiles);
        if nested.next().is_some() {
            return Err(InputError::Grandchild(listed.profile.clone()));
        }
        let manifests = gather(&child, listed.checkout_variable.as_deref())?;
        children.push((child.clone(), manifests));
    }
    Ok(Installation {
        manifests,
        deployment,
        children,
    })
}
