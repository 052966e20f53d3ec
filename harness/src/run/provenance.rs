//! Gathers what a report says about the run itself.

use std::path::PathBuf;

use tokio::task::JoinHandle;

use super::{Plan, Settings};
use crate::controller::{Executable, Launch, identify};
use crate::report::provenance::{Build, Gap, Provenance};
use crate::spec::Hosting;

/// All that is known before anything starts.
pub fn planned(plan: &Plan, settings: &Settings) -> Provenance {
    let profile = &plan.profile;
    Provenance {
        settings: profile.settings.iter().cloned().collect(),
        profile_digest: Some(super::plan::digest([profile.source.to_string()])),
        suites: plan.suites.clone(),
        repeat: Some(settings.repeat.get()),
        timeout_scale: Some(settings.timeout_scale),
        deadline: settings
            .deadline
            .map(|deadline| humantime::format_duration(deadline).to_string()),
        unasked_restarts: matches!(profile.site.hosting, Hosting::Proxied | Hosting::Deployed)
            .then_some(0),
        not_covered: limits(plan).into_iter().map(Gap::limit).collect(),
        controller: None,
        previous: None,
    }
}

fn limits(plan: &Plan) -> Vec<String> {
    let (site, controller) = (&plan.profile.site, plan.profile.controller.as_ref());
    let is_administrator = controller.is_some_and(|own| own.service_account.is_none());
    let others =
        super::catalog::built_in_suites().filter(|suite| !plan.suites.contains_key(*suite));
    let others = others
        .map(|suite| format!("`{suite}`"))
        .collect::<Vec<_>>()
        .join(", ");
    let limits = [
        (!others.is_empty(), format!("These built-in suites were not chosen: {others}.")),
        (!site.has_real_nodes(), "Nodes were simulated, so no container ran.".to_owned()),
        (site.is_proxied() && is_administrator, "The controller ran as an administrator, so its RBAC rules were not tested.".to_owned()),
        (!site.is_proxied(), "The controller was not behind the proxy, so its requests were neither seen nor counted.".to_owned()),
        (
            matches!(site.hosting, Hosting::Installed | Hosting::ByHand),
            "rollcheck did not start the controller, so its build, its exits and its log are unknown.".to_owned(),
        ),
    ];
    limits
        .into_iter()
        .filter_map(|(applies, limit)| applies.then_some(limit))
        .collect()
}

/// Reading a large binary takes a while, so it goes on beside the run.
pub fn identify_controller(
    plan: &Plan,
    settings: &Settings,
    launch: &Launch,
    out: PathBuf,
) -> Option<JoinHandle<Build>> {
    let executable = launch.executable().ok();
    let Some(Executable::File(program)) =
        executable.filter(|_| plan.profile.site.hosting == Hosting::Proxied)
    else {
        return None;
    };
    let is_cached = settings.controller_bin.is_none() && launch.spec.runs_controller_manager();
    Some(tokio::task::spawn_blocking(move || {
        let program = which::which(&program).unwrap_or(program);
        let checkout = program.parent().filter(|_| !is_cached);
        identify(&program, checkout, &[&out, &program])
    }))
}

pub fn image(name: &str, id: Option<&str>) -> Build {
    Build {
        program: name.to_owned(),
        sha256: id.map(|id| id.trim().trim_start_matches("sha256:").to_owned()),
        ..Build::default()
    }
}
