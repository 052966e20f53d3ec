//! An entry of `controller.install`: where objects come from, and what to change in them.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::document::Document;
use super::error::Origin;

const CHECKOUT: &str = "${vars.source}";

/// A source of objects that must exist before the controller starts.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(try_from = "Written")]
#[schemars(with = "Written")]
pub struct Install {
    pub source: Source,
    /// Each a `Kind` or a `Kind/name`.
    pub omit: Vec<String>,
    pub name_prefix: Option<String>,
    /// For the objects that name none.
    pub namespace: Option<String>,
    /// Its path starts in the controller's checkout, and so in the working directory.
    pub is_in_checkout: bool,
    origin: Option<Origin>,
}

#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    Folder(PathBuf),
    Kustomize(PathBuf),
    Helm(Chart),
    Object(Value),
}

#[derive(Debug, Clone)]
pub struct Chart {
    pub path: PathBuf,
    pub release: String,
    pub values: Map<String, Value>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Written {
    file: Option<PathBuf>,
    folder: Option<PathBuf>,
    kustomize: Option<PathBuf>,
    helm: Option<PathBuf>,
    object: Option<Map<String, Value>>,
    release: Option<String>,
    values: Option<Map<String, Value>>,
    #[serde(default)]
    omit: Vec<String>,
    name_prefix: Option<String>,
    namespace: Option<String>,
}

impl TryFrom<Written> for Install {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        if written.helm.is_none() && (written.values.is_some() || written.release.is_some()) {
            return Err("`values` and `release` belong to a `helm` entry; remove them here");
        }
        let chart = |path| Chart {
            path,
            release: written.release.unwrap_or_else(|| "rollcheck".to_owned()),
            values: written.values.unwrap_or_default(),
        };
        let sources = [
            written.file.map(Source::File),
            written.folder.map(Source::Folder),
            written.kustomize.map(Source::Kustomize),
            written.helm.map(chart).map(Source::Helm),
            written.object.map(Value::Object).map(Source::Object),
        ];
        let mut sources = sources.into_iter().flatten();
        let (Some(source), None) = (sources.next(), sources.next()) else {
            return Err(
                "an entry has exactly one of `file`, `folder`, `kustomize`, `helm` and `object`",
            );
        };
        Ok(Self {
            source,
            omit: written.omit,
            name_prefix: written.name_prefix,
            namespace: written.namespace,
            is_in_checkout: false,
            origin: None,
        })
    }
}

impl Install {
    /// Makes its path start in the right folder, given the entry with its `${vars…}` still in it.
    pub(super) fn locate(&mut self, written: &Document) {
        let entry = written.to_json();
        self.is_in_checkout = ["file", "folder", "kustomize", "helm"]
            .iter()
            .any(|key| entry[key].as_str().is_some_and(|p| p.starts_with(CHECKOUT)));
        if let Source::File(path)
        | Source::Folder(path)
        | Source::Kustomize(path)
        | Source::Helm(Chart { path, .. }) = &mut self.source
            && !self.is_in_checkout
        {
            let profile = Path::new(&written.origin.source.name);
            *path = profile.parent().unwrap_or(profile).join(&*path);
        }
        self.origin = Some(written.origin.clone());
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.source {
            Source::File(path)
            | Source::Folder(path)
            | Source::Kustomize(path)
            | Source::Helm(Chart { path, .. }) => Some(path),
            Source::Object(_) => None,
        }
    }

    /// The name of the profile that lists it.
    pub fn listed_in(&self) -> &str {
        self.origin.as_ref().map_or("", |at| &at.source.name)
    }

    /// A message that points at this entry.
    pub fn complaint(&self, message: String) -> String {
        match &self.origin {
            Some(origin) => origin.error(message).to_string(),
            None => message,
        }
    }
}
