//! `rollcheck list`.

use std::collections::BTreeSet;

use super::args::{Choice, List};
use super::{UsageError, place, say, say_once};
use crate::report::{Outcome, exit};
use crate::run::catalog::{self, InputError};
use crate::run::installation;
use crate::run::{Plan, Planned};
use crate::spec::{Scenario, Site};

pub fn list(
    List {
        profile,
        choice,
        siting,
        ..
    }: &List,
) -> Result<u8, UsageError> {
    let lines = match profile {
        Some(profile) => cases(profile, choice, place::site(siting, None)?)?,
        None => scenarios(choice)?,
    };
    say(&lines.join("\n"));
    Ok(exit::PASSED)
}

fn cases(profile: &str, choice: &Choice, site: Site) -> Result<Vec<String>, InputError> {
    let selection = choice.selection();
    let mut profile = catalog::profile(profile, &choice.settings)?;
    profile.site = site;
    let manifests = if profile.detect.0.is_empty() {
        Some(Vec::new())
    } else {
        match installation(&profile, None, &say_once) {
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
        plan.cases.iter().filter(|planned| {
            selection
                .excuse(&planned.case.id(), &planned.case.tags)
                .is_none()
        })
    };
    let mut lines = plan.warnings.clone();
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
    let (selection, mut chosen) = (choice.selection(), Vec::new());
    for file in catalog::scenarios(&choice.suites)? {
        let variants = Scenario::variants(file.document.clone())?;
        let tags = variants
            .iter()
            .flat_map(|variant| variant.scenario.all_tags());
        let tags = Vec::from_iter(tags.map(str::to_owned).collect::<BTreeSet<_>>());
        if selection
            .excuse(&format!("{}/{}", file.suite, file.stem), &tags)
            .is_none()
        {
            let title = variants.first().map(|first| first.scenario.title.as_str());
            let tagged = (!tags.is_empty()).then(|| format!("  [{}]", tags.join(", ")));
            let about = title.unwrap_or_default().to_owned() + &tagged.unwrap_or_default();
            chosen.push((file, about));
        }
    }
    let mut lines = vec![format!(
        "Profiles: {}",
        catalog::built_in_profiles().join(", ")
    )];
    let width = chosen
        .iter()
        .map(|(file, _)| file.stem.len())
        .max()
        .unwrap_or(0);
    for suite in chosen.chunk_by(|a, b| a.0.suite == b.0.suite) {
        lines.push(format!("\n{}", suite[0].0.suite));
        lines.extend(
            suite
                .iter()
                .map(|(file, about)| format!("  {:width$}  {about}", file.stem)),
        );
    }
    Ok(lines)
}
