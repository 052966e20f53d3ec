//! `rollcheck list`.

use super::args::{Choice, List};
use super::{UsageError, place, say};
use crate::report::{Outcome, exit, text::printable};
use crate::run::catalog::{self, InputError};
use crate::run::{Plan, Planned, Selection};
use crate::spec::{Scenario, Site};

pub fn list(
    List {
        profile,
        choice,
        siting,
    }: &List,
) -> Result<u8, UsageError> {
    let lines = match profile {
        Some(profile) => cases(profile, choice, place::site(siting, None)?)?,
        None => scenarios(choice)?,
    };
    say(&printable(&lines.join("\n")));
    Ok(exit::PASSED)
}

fn cases(profile: &str, choice: &Choice, site: Site) -> Result<Vec<String>, InputError> {
    let selection = Selection {
        suites: choice.suites.clone(),
        filters: choice.filters.clone(),
        only: None,
    };
    let mut profile = catalog::profile(profile, &choice.settings)?;
    profile.site = site;
    let manifests = if profile.detect.0.is_empty() {
        Some(Vec::new())
    } else {
        match catalog::installation(&profile, None, &say) {
            Err(error) if error.is_excused(&choice.settings) => None,
            read => Some(read?.manifests),
        }
    };
    let plan = Plan::new(
        profile,
        manifests.as_deref().unwrap_or_default(),
        &selection,
    )?;
    let cases = || {
        plan.cases
            .iter()
            .filter(|planned| selection.matches(&planned.case.id()))
    };
    let mut lines: Vec<String> = plan
        .unmatched_filters(&selection)
        .map(|filter| format!("warning: --filter {filter} matches no scenario"))
        .collect();
    for Planned { case, scenario, .. } in cases() {
        let proviso = match plan.profile.detect.needed_by(scenario) {
            Some((_, field)) if manifests.is_none() => format!(", if the CRD has `{field}`"),
            _ => String::new(),
        };
        let known = case.known_failures(&plan.profile.known_failures).next();
        lines.push(match (&case.reason, known) {
            (Some(reason), _) => format!("unsupported  {}: {reason}", case.id()),
            (None, Some(known)) => {
                format!("known        {}{proviso}: {}", case.id(), known.why.trim())
            }
            (None, None) => format!("run          {}{proviso}", case.id()),
        });
    }
    let unsupported = cases()
        .filter(|planned| planned.case.outcome == Outcome::Unsupported)
        .count();
    lines.push(format!(
        "\n{}: {} would run, {unsupported} unsupported",
        plan.profile.name,
        plan.pending().count()
    ));
    if manifests.is_none() {
        lines.push(
            "Some features depend on its CRD. To see which are on, add --set source=CHECKOUT"
                .into(),
        );
    }
    Ok(lines)
}

fn scenarios(choice: &Choice) -> Result<Vec<String>, InputError> {
    let selection = Selection {
        filters: choice.filters.clone(),
        ..Selection::default()
    };
    let mut lines = vec![format!(
        "Profiles: {}",
        catalog::built_in_profiles().join(", ")
    )];
    let mut files = catalog::scenarios(&choice.suites)?;
    files.retain(|file| selection.matches(&format!("{}/{}", file.suite, file.stem)));
    let width = files.iter().map(|file| file.stem.len()).max().unwrap_or(0);
    for suite in files.chunk_by(|a, b| a.suite == b.suite) {
        lines.push(format!("\n{}", suite[0].suite));
        for file in suite {
            let variants = Scenario::variants(file.document.clone())?;
            lines.extend(
                variants
                    .first()
                    .map(|first| format!("  {:width$}  {}", file.stem, first.scenario.title)),
            );
        }
    }
    Ok(lines)
}
