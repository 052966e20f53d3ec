//! `rollcheck validate`.

use std::path::Path;

use super::args::Validate;
use super::{UsageError, complain, project, say, say_once};
use crate::files::{LARGEST_MANIFEST, read_text};
use crate::report::exit;
use crate::run::catalog::{self, InputError};
use crate::run::installation;
use crate::spec::{Rollout, Scenario};

pub fn validate(
    Validate {
        files,
        profile,
        settings,
    }: &Validate,
) -> Result<u8, UsageError> {
    let names = profile
        .as_deref()
        .map_or_else(|| catalog::built_in_profiles(), |name| vec![name]);
    let mut rollouts = Vec::new();
    for name in names {
        rollouts.extend(catalog::profile(name, &[])?.rollouts().next());
    }
    let mut code = exit::PASSED;
    for argument in files {
        let mut paths = catalog::yaml_files(argument)?;
        // A folder may hold what its profile installs.
        paths.retain(|path| {
            path == argument
                || !read_text(path, LARGEST_MANIFEST)
                    .is_ok_and(|text| text.lines().any(|line| line.starts_with("apiVersion:")))
        });
        if paths.is_empty() {
            return Err(UsageError::Other(format!(
                "there are no .yaml files in {}; name the folder that holds them",
                argument.display()
            )));
        }
        for path in paths {
            match file(&path, &rollouts, settings) {
                Ok(what) => say(&format!("ok  {}: {what}", path.display())),
                Err(error) => {
                    complain(&error);
                    code = exit::BAD_INPUT;
                }
            }
        }
    }
    Ok(code)
}

fn file(
    path: &Path,
    rollouts: &[Rollout],
    settings: &[(String, String)],
) -> Result<String, InputError> {
    let document = catalog::read(path)?;
    let has_any = |keys: &[&str]| keys.iter().any(|key| document.get(key).is_some());
    if has_any(&["flags"]) || path.ends_with(project::FILE) {
        return Ok(format!(
            "project file, with {} flags",
            project::read(&document)?.len()
        ));
    } else if has_any(&["extends", "controller", "workload", "strategies"]) && !has_any(&["steps"])
    {
        let profile = catalog::load_profile(document, settings)?;
        let unchecked = match installation(&profile, None, &say_once) {
            Ok(_) => String::new(),
            Err(error) if error.is_excused(settings) => {
                format!("\nwarning: what it installs was not checked: {error}")
            }
            Err(error) => return Err(error),
        };
        catalog::check_known_failures(&profile)?;
        let strategies: Vec<&str> = profile.strategies.keys().map(String::as_str).collect();
        return Ok(format!(
            "profile `{}`, with strategies {}{unchecked}",
            profile.name,
            strategies.join(", ")
        ));
    }
    let variants = Scenario::variants(document)?;
    for variant in &variants {
        // Its names must make sense for at least one of the profiles.
        let outcomes = rollouts.iter().map(|rollout| rollout.check_names(variant));
        outcomes
            .reduce(|first, next| first.or_else(|error| next.map_err(|_| error)))
            .transpose()?;
    }
    let steps = variants
        .first()
        .map_or(0, |first| first.scenario.steps.len());
    Ok(match variants.len() {
        1 => format!("scenario of {steps} steps"),
        count => format!("scenario of {steps} steps, in {count} variants"),
    })
}
