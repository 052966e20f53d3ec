//! Gathers the objects that a profile installs, before any cluster is started.

mod deployment;
mod edit;
mod read;
mod render;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::deployment::{Deployment, service_names};
pub use self::read::{parse, read_file, read_folder};
use crate::cluster::Version;
use crate::spec::{
    Controller, Definition, Hosting, Install, Kind, Profile, Source, name_of, suggest, text,
};

#[derive(Debug, thiserror::Error)]
pub enum ManifestError {
    #[error(
        "profile `{profile}` installs {} from the controller's checkout, and it is not there; \
         {}name the checkout with --set {variable}=DIR",
        path.display(),
        if variable == "source" { "run rollcheck there, or " } else { "" }
    )]
    NoCheckout {
        profile: String,
        path: PathBuf,
        variable: String,
    },
    #[error("{0}")]
    Entry(String),
    #[error("profile `{profile}` {problem}")]
    Misfit { profile: String, problem: String },
}

pub struct Surroundings<'a> {
    /// The text of a file that is built into rollcheck.
    pub embedded: &'a dyn Fn(&Path) -> Option<&'static str>,
    /// The variable by which the user names the checkout.
    pub checkout_variable: &'a str,
    /// The version that charts are rendered for.
    pub kubernetes: Option<Version>,
    /// Is told of downloads, and of duplicate keys each time that a file is read.
    pub progress: &'a (dyn Fn(&str) + Sync),
}

pub fn gather(profile: &Profile, around: &Surroundings<'_>) -> Result<Vec<Value>, ManifestError> {
    let Some(controller) = &profile.controller else {
        return Ok(Vec::new());
    };
    let mut objects: Vec<Value> = Vec::new();
    for entry in &entries(controller, profile.site.hosting) {
        if let Some(path) = entry.path().filter(|p| entry.is_in_checkout && !p.exists()) {
            return Err(ManifestError::NoCheckout {
                profile: profile.name.clone(),
                path: path.to_owned(),
                variable: around.checkout_variable.to_owned(),
            });
        }
        // A built-in profile serves many releases, and can't be corrected by its user.
        let is_built_in = (around.embedded)(Path::new(entry.listed_in())).is_some();
        let found = objects_of(entry, around)
            .and_then(|found| edit::apply(entry, found, is_built_in))
            .map_err(|problem| ManifestError::Entry(entry.complaint(problem)))?;
        for object in found {
            objects.retain(|earlier| !is_same(earlier, &object));
            objects.push(object);
        }
    }
    check(profile, controller, &objects).map_err(|problem| ManifestError::Misfit {
        profile: profile.name.clone(),
        problem,
    })?;
    Ok(objects)
}

fn entries(controller: &Controller, hosting: Hosting) -> Vec<Install> {
    let mut entries = controller.install.clone();
    if hosting == Hosting::Deployed {
        for entry in &mut entries {
            entry.omit.retain(|omit| omit != "Deployment");
        }
        entries.extend(controller.deploy.iter().cloned());
    }
    entries
}

fn objects_of(entry: &Install, around: &Surroundings<'_>) -> Result<Vec<Value>, String> {
    let objects = match &entry.source {
        Source::File(path) => match (around.embedded)(path) {
            Some(text) => parse(&path.display().to_string(), text, around.progress),
            None => read_file(path, around.progress),
        },
        Source::Folder(path) => read_folder(path, around.progress),
        Source::Kustomize(path) => render::kustomization(path, around),
        Source::Helm(chart) => render::chart(chart, entry.namespace.as_deref(), around),
        Source::Object(object) => read::unpack("`object`", vec![object.clone()]),
    }?;
    match entry.path() {
        // Only a file may be empty.
        Some(path) if objects.is_empty() && !matches!(entry.source, Source::File(_)) => Err(
            format!("{} yields no objects; correct the path", path.display()),
        ),
        _ => Ok(objects),
    }
}

fn namespace_of(object: &Value) -> &str {
    match text(&object["metadata"]["namespace"]) {
        "" => "default",
        named => named,
    }
}

/// Whether the API server would take them for one object, in whichever version.
fn is_same(one: &Value, other: &Value) -> bool {
    let is_global = Definition::of(one).is_some() || one["kind"] == "Namespace";
    name_of(one) == name_of(other)
        && one["kind"] == other["kind"]
        && (is_global || namespace_of(one) == namespace_of(other))
        && Kind::of(one).group() == Kind::of(other).group()
}

/// Finds what the profile relies on and does not install.
fn check(profile: &Profile, controller: &Controller, objects: &[Value]) -> Result<(), String> {
    if let Some(wanted) = controller.service_account.as_ref().map(ToString::to_string) {
        let accounts = objects.iter().filter(|o| o["kind"] == "ServiceAccount");
        let mut accounts = accounts.map(|o| format!("{}/{}", namespace_of(o), name_of(o)));
        let hint = suggest(&wanted, accounts.clone());
        if !accounts.any(|account| account == wanted) {
            return Err(format!(
                "runs as the ServiceAccount `{wanted}`, which is not among those that it installs; {hint}"
            ));
        }
    }
    let Some(kind) = profile.workload.0.kind() else {
        return Ok(());
    };
    match Definition::serving(objects, &kind) {
        None if !profile.detect.0.is_empty() => Err(format!(
            "has `detect`, but installs no CRD that serves {kind}; add it to `controller.install`"
        )),
        Some(definition)
            if controller.webhooks.is_none() && definition.converted().any(|k| k == kind) =>
        {
            Err(format!(
                "has a workload, {kind}, that a webhook must convert; add `controller.webhooks.port`, \
                 or write the workload in the version that is stored"
            ))
        }
        _ => Ok(()),
    }
}
