//! Crosses scenarios with a profile's strategies, and says which of the cases will run.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::catalog::{self, InputError, ScenarioFile};
use crate::report::{Case, Outcome};
use crate::spec::{Definition, Detect, Profile, Rollout, Scenario, Variant, pod_images};

/// What the user chose to run.
#[derive(Debug, Default)]
pub struct Selection {
    pub suites: Vec<String>,
    /// A case runs if its `suite/name` holds any of these.
    pub filters: Vec<String>,
    /// With `--failed`, the `suite/name` of each case that did not pass last time.
    pub only: Option<BTreeSet<String>>,
}

pub struct Planned {
    /// Its outcome is `Pending` if it is to run.
    pub case: Case,
    pub scenario: Arc<Scenario>,
    pub rollout: Arc<Rollout>,
    pub suite_argument: String,
    /// Where its histories go, within the output folder.
    pub folder: String,
}

pub struct Plan {
    pub profile: Profile,
    pub cases: Vec<Planned>,
}

impl Plan {
    /// Where `manifests` lack the workload's CRD, every feature in `detect` is taken to be on.
    pub fn new(
        mut profile: Profile,
        manifests: &[Value],
        selection: &Selection,
    ) -> Result<Self, InputError> {
        catalog::check_known_failures(&profile)?;
        if let Some(controller) = &mut profile.controller {
            let converted = Definition::all(manifests).flat_map(Definition::converted);
            controller.converts = converted.collect();
        }
        let kind = profile.workload.0.kind();
        let absent = kind
            .and_then(|kind| Definition::serving(manifests, &kind))
            .map(|definition| profile.detect.absent_from(definition, &profile))
            .unwrap_or_default();
        let at_best: Vec<Rollout> = profile
            .with_detected(&Detect::default())
            .rollouts()
            .collect();
        let profile = profile.with_detected(&absent);
        let rollouts: Vec<Arc<Rollout>> = profile.rollouts().map(Arc::new).collect();
        let (mut cases, mut folders) = (Vec::new(), HashSet::new());
        for file in catalog::scenarios(&selection.suites)? {
            for variant in Scenario::variants(file.document.clone())? {
                let scenario = Arc::new(variant.scenario.clone());
                let undetected = absent.needed_by(&scenario).map(|(feature, field)| {
                    format!("needs the feature `{feature}`, which is off since the workload's CRD has no `{field}`")
                });
                for (rollout, at_best) in rollouts.iter().zip(&at_best) {
                    let mut case = case(&file, &variant, rollout);
                    if let Some(reason) = at_best.lacks(&scenario).or_else(|| undetected.clone()) {
                        case.set_aside(Outcome::Unsupported, reason);
                    } else {
                        rollout.check_names(&variant)?;
                        selection.apply(&mut case);
                    }
                    cases.push(Planned {
                        folder: folder(&case, &mut folders),
                        case,
                        scenario: Arc::clone(&scenario),
                        rollout: Arc::clone(rollout),
                        suite_argument: file.argument.clone(),
                    });
                }
            }
        }
        Ok(Self { profile, cases })
    }

    pub fn unmatched_filters<'a>(
        &'a self,
        selection: &'a Selection,
    ) -> impl Iterator<Item = &'a String> {
        selection.filters.iter().filter(|filter| {
            !self
                .cases
                .iter()
                .any(|planned| planned.case.id().contains(*filter))
        })
    }

    /// The images that its pods can come to use, each as `name:tag`.
    pub fn pod_images(&self) -> BTreeSet<String> {
        let of = |(_, planned): (usize, &Planned)| pod_images(&planned.scenario, &self.profile);
        self.pending().flat_map(of).collect()
    }

    /// The cases that are to run, with their indices.
    pub fn pending(&self) -> impl Iterator<Item = (usize, &Planned)> {
        self.cases
            .iter()
            .enumerate()
            .filter(|(_, planned)| planned.case.outcome == Outcome::Pending)
    }
}

impl Selection {
    pub fn matches(&self, id: &str) -> bool {
        self.filters.is_empty() || self.filters.iter().any(|filter| id.contains(filter))
    }

    fn apply(&self, case: &mut Case) {
        let id = case.id();
        if !self.matches(&id) {
            case.set_aside(Outcome::Skipped, "left out by --filter".to_owned());
        } else if self.only.as_ref().is_some_and(|only| !only.contains(&id)) {
            case.set_aside(Outcome::Skipped, "left out by --failed".to_owned());
        }
    }
}

fn case(file: &ScenarioFile, variant: &Variant, rollout: &Rollout) -> Case {
    let mut matrix = vec![("strategy".to_owned(), rollout.strategy.clone())];
    matrix.extend(variant.matrix.iter().cloned());
    let values: Vec<String> = matrix
        .iter()
        .map(|(key, value)| format!("{key}={value}"))
        .collect();
    Case {
        suite: file.suite.clone(),
        scenario: file.stem.clone(),
        name: format!("{}[{}]", file.stem, values.join(",")),
        matrix: matrix.into_iter().collect(),
        file: file.path.clone(),
        title: variant.scenario.title.clone(),
        why: variant.scenario.why.trim().to_owned(),
        ..Case::default()
    }
}

/// A name that is safe on every file system and in CI artifacts, and not yet `taken`.
fn folder(case: &Case, taken: &mut HashSet<String>) -> String {
    const LONGEST: usize = 120;
    let safe = |text: &str| -> String {
        let text = text
            .replace("[strategy=", ".")
            .replace(',', ".")
            .replace(']', "");
        let safe = text.chars().map(|c| {
            if c.is_ascii_alphanumeric() || c == '.' {
                c
            } else {
                '-'
            }
        });
        safe.take(LONGEST).collect()
    };
    let plain = format!(
        "{}/{}/{}",
        super::output::SCENARIOS,
        safe(&case.suite),
        safe(&case.name)
    );
    let numbered = (2..=taken.len() + 2).map(|number| format!("{plain}-{number}"));
    std::iter::once(plain.clone())
        .chain(numbered)
        .find(|name| taken.insert(name.to_lowercase()))
        .unwrap_or(plain)
}
