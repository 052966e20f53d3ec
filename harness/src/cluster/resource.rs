//! Where the API server keeps a kind.

use super::{Api, ApiError};
use crate::spec::{Kind, items, suggest};

#[derive(Debug, thiserror::Error)]
pub enum ResourceError {
    #[error("the cluster does not serve {kind}; {hint}")]
    Unknown { kind: Kind, hint: String },
    #[error(transparent)]
    Api(#[from] ApiError),
}

#[derive(Debug, Clone)]
pub struct Resource {
    root: String,
    pub plural: String,
    pub namespaced: bool,
}

impl Resource {
    pub async fn discover(api: &Api, kind: &Kind) -> Result<Self, ResourceError> {
        let family = if kind.api_version.contains('/') {
            "apis"
        } else {
            "api"
        };
        let root = format!("/{family}/{}", kind.api_version);
        let unknown = |hint: String| ResourceError::Unknown {
            kind: kind.clone(),
            hint,
        };
        let group = match api.get(&root).await {
            Err(error) if error.code() == Some(404) => {
                return Err(unknown("check its `apiVersion`".into()));
            }
            other => other?,
        };
        let served = items(&group["resources"]).filter_map(|r| {
            Some((
                r["kind"].as_str()?,
                r["name"].as_str()?,
                r["namespaced"] == true,
            ))
        });
        let mut whole = served.filter(|(_, name, _)| !name.contains('/'));
        let hint = suggest(&kind.kind, whole.clone().map(|(kind, ..)| kind));
        let (_, plural, namespaced) = whole
            .find(|(name, ..)| *name == kind.kind)
            .ok_or_else(|| unknown(hint))?;
        Ok(Self {
            root,
            plural: plural.to_owned(),
            namespaced,
        })
    }

    /// Every kind that can be listed and deleted, in the first version that serves it. A group that
    /// does not answer is left out.
    pub async fn all(api: &Api) -> Result<Vec<Self>, ApiError> {
        let groups = api.get("/apis").await?;
        let roots = items(&groups["groups"])
            .flat_map(|group| items(&group["versions"]))
            .filter_map(|version| version["groupVersion"].as_str())
            .map(|version| format!("/apis/{version}"));
        let mut all = Vec::new();
        for root in std::iter::once("/api/v1".to_owned()).chain(roots) {
            let group = match api.get(&root).await {
                Err(error) if error.code().is_some() => continue,
                answer => answer?,
            };
            for resource in items(&group["resources"]) {
                let can = |verb: &str| items(&resource["verbs"]).any(|own| own == verb);
                if let Some(plural) = resource["name"]
                    .as_str()
                    .filter(|_| can("list") && can("delete"))
                {
                    all.push(Self {
                        root: root.clone(),
                        plural: plural.to_owned(),
                        namespaced: resource["namespaced"] == true,
                    });
                }
            }
        }
        let mut seen = std::collections::HashSet::new();
        all.retain(|resource| seen.insert(resource.full_name()));
        Ok(all)
    }

    /// As in `deployments.apps`, which is also how a CRD is named.
    pub fn full_name(&self) -> String {
        match self.root.split('/').collect::<Vec<_>>()[..] {
            ["", "apis", group, _] => format!("{}.{group}", self.plural),
            _ => self.plural.clone(),
        }
    }

    /// The path of all objects of this kind.
    pub fn everywhere(&self) -> String {
        format!("{}/{}", self.root, self.plural)
    }

    /// The path of the collection that an object in `namespace` belongs to.
    pub fn within(&self, namespace: &str) -> String {
        if self.namespaced {
            format!("{}/namespaces/{namespace}/{}", self.root, self.plural)
        } else {
            self.everywhere()
        }
    }
}
