//! Turns the flags that say where a run takes place into a plan for that, or into their cure.

use super::UsageError;
use super::args::{Cluster, Run, Siting};
use crate::cluster::{Context, KindOptions};
use crate::files::{LARGEST_DOCUMENT, read_text};
use crate::run::Place;
use crate::spec::{Certificates, Hosting, IMAGES, Profile, Site};

fn refuse<T>(message: impl Into<String>) -> Result<T, UsageError> {
    Err(UsageError::Other(message.into()))
}

pub fn site(siting: &Siting, pod_images: Option<&str>) -> Result<Site, UsageError> {
    let hosting = match (siting.cluster, siting.installed, &siting.controller_image) {
        (Cluster::Existing, true, _) => Hosting::Installed,
        (_, true, _) => return refuse("--installed needs --cluster existing"),
        _ if siting.by_hand => Hosting::ByHand,
        (Cluster::Envtest, ..) | (_, _, None) => Hosting::Proxied,
        (_, _, Some(_)) => Hosting::Deployed,
    };
    Ok(Site {
        pod_images: (siting.cluster != Cluster::Envtest)
            .then(|| pod_images.unwrap_or(IMAGES).to_owned()),
        hosting,
        has_own_children: siting.cluster == Cluster::Existing || hosting == Hosting::Deployed,
        has_previous: siting.upgrade_from.is_some(),
        watched: None,
    })
}

pub fn place(arguments: &Run, profile: &Profile) -> Result<Place, UsageError> {
    let (kind, existing, cluster) = (
        &arguments.kind,
        &arguments.existing,
        arguments.siting.cluster,
    );
    for (flag, is_given, owner) in [
        ("--keep", kind.keep, Cluster::Kind),
        ("--kind-config", kind.kind_config.is_some(), Cluster::Kind),
        ("--node-image", kind.node_image.is_some(), Cluster::Kind),
        ("--context", existing.context.is_some(), Cluster::Existing),
        (
            "--host-address",
            existing.host_address.is_some(),
            Cluster::Existing,
        ),
        (
            "--pod-images",
            existing.pod_images.is_some(),
            Cluster::Existing,
        ),
    ] {
        if is_given && cluster != owner {
            return refuse(format!("{flag} needs --cluster {}", owner.name()));
        }
    }
    match (cluster, &existing.context) {
        (Cluster::Envtest, _) => Ok(Place::Envtest),
        (Cluster::Kind, _) => {
            let default_image = std::env::var("ROLLCHECK_NODE_IMAGE").ok();
            Ok(Place::Kind(KindOptions {
                config: kind.kind_config.as_deref().map(kind_config).transpose()?,
                node_image: kind
                    .node_image
                    .clone()
                    .or(default_image.filter(|image| !image.is_empty())),
                keep: kind.keep,
            }))
        }
        (Cluster::Existing, None) => {
            refuse("--cluster existing needs --context NAME; the current context is never implied")
        }
        (Cluster::Existing, Some(name)) => {
            if profile.site.is_proxied() {
                check_local_controller(arguments, profile)?;
            }
            Context::named(name)
                .map(Place::Existing)
                .map_err(UsageError::Other)
        }
    }
}

fn kind_config(path: &std::path::Path) -> Result<String, UsageError> {
    let name = path.display();
    let text = read_text(path, LARGEST_DOCUMENT)
        .or_else(|error| refuse(format!("could not read {name}: {error}")))?;
    let config = serde_saphyr::from_str::<serde_json::Value>(&text);
    let config = config.or_else(|error| {
        refuse(format!(
            "{name} is not valid YAML: {}",
            error.without_snippet()
        ))
    })?;
    if config["kind"] == "Cluster" {
        Ok(text)
    } else {
        refuse(format!(
            "{name} is not a config of kind's: it lacks `kind: Cluster`"
        ))
    }
}

/// Whether the controller can run on this machine, for a cluster that we can't change.
fn check_local_controller(arguments: &Run, profile: &Profile) -> Result<(), UsageError> {
    let (Some(controller), name) = (&profile.controller, &profile.name) else {
        return Ok(());
    };
    if !controller.replaces.is_empty() || controller.runs_controller_manager() {
        return refuse(format!(
            "the cluster's own controller would compete with that of `{name}`; test the cluster's \
             with --installed, or use --cluster kind"
        ));
    }
    match (&controller.webhooks, arguments.existing.host_address) {
        (Some(webhooks), _) if webhooks.certificates == Certificates::Controller => {
            refuse(format!(
                "the controller of `{name}` makes a certificate for loopback, where this cluster can't \
             call it; use --controller-image or --installed"
            ))
        }
        (Some(_), None) => refuse(
            "the cluster must call the controller's webhooks; give this machine's address with \
             --host-address, or use --controller-image or --installed",
        ),
        _ => Ok(()),
    }
}

/// The flags that have a value, for a command that runs in the same place.
pub fn flags(
    Run {
        siting,
        kind,
        existing,
        ..
    }: &Run,
) -> [(&'static str, Option<String>); 7] {
    [
        (
            "--cluster",
            (siting.cluster != Cluster::Envtest).then(|| siting.cluster.name()),
        ),
        ("--controller-image", siting.controller_image.clone()),
        (
            "--kind-config",
            kind.kind_config
                .as_ref()
                .map(|path| path.display().to_string()),
        ),
        ("--node-image", kind.node_image.clone()),
        ("--context", existing.context.clone()),
        (
            "--host-address",
            existing.host_address.map(|address| address.to_string()),
        ),
        ("--pod-images", existing.pod_images.clone()),
    ]
}
