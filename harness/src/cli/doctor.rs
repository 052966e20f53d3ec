//! `rollcheck doctor`.

use super::args::Doctor;
use super::prepare::settings;
use super::runtime::{block_on, interruption};
use super::{UsageError, say};
use crate::doctor;
use crate::process::ScratchDir;
use crate::run::catalog::{self, InputError};
use crate::run::output::Output;
use crate::run::{Plan, Selection};

pub fn doctor(arguments: &Doctor) -> Result<u8, UsageError> {
    let profile = catalog::profile(&arguments.profile, &arguments.settings)?;
    if profile.rolls_nodes() {
        let problem = "the doctor tries only profiles whose units are pods; run the suite `node-rollout` instead";
        return Err(UsageError::Other(problem.to_owned()));
    }
    if profile.is_outside() {
        let problem =
            "the doctor tries only workloads that are in the cluster; run the suites instead";
        return Err(UsageError::Other(problem.to_owned()));
    }
    let settings = settings(&profile, &arguments.bench)?;
    let manifests = &settings.installation.manifests;
    let suites = Plan::new(profile, manifests, &Selection::default())?;
    let recipes = doctor::recipes();
    let doctor = doctor::Doctor::new(&suites, &settings, &recipes).map_err(InputError::from)?;

    let scratch = ScratchDir::new().map_err(|error| {
        UsageError::Other(format!("could not make a temporary folder: {error}"))
    })?;
    let folder = arguments.out.as_deref().unwrap_or(scratch.path());
    let output = Output::claim(folder)?;
    let summary = block_on(doctor.examine((&output, folder), &say, interruption()));
    say(&format!("\n{summary}"));
    Ok(summary.exit_code)
}
