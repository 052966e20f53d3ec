//! Crosses scenarios with a profile's strategies, and says which of the cases will run.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::catalog::{self, InputError, ScenarioFile};
use super::selection::Selection;
use crate::report::shard::Shard;
use crate::report::{Case, Outcome};
use crate::spec::{Definition, Detect, Profile, Rollout, Scenario, Variant, nearest, pod_images};

pub struct Planned {
    /// Its outcome is `Pending` if it is to run.
    pub case: Case,
    pub scenario: Arc<Scenario>,
    pub rollout: Arc<Rollout>,
    pub suite_argument: String,
    /// Where its histories go, within the output folder.
    pub folder: String,
    /// The line of each step in the scenario's file.
    pub lines: Vec<usize>,
}

impl Planned {
    pub fn is_pending(&self) -> bool {
        self.case.outcome == Outcome::Pending
    }
}

pub struct Plan {
    pub profile: Profile,
    pub cases: Vec<Planned>,
    /// Each with the digest of its scenarios.
    pub suites: BTreeMap<String, String>,
    pub shard: Option<Shard>,
    pub warnings: Vec<String>,
    /// Those that a sequel's tries may ask for.
    pub more_versions: BTreeSet<String>,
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
        let (mut cases, mut folders, mut slips) = (Vec::new(), HashSet::new(), BTreeSet::new());
        let obstacles = rollouts.iter().filter_map(|rollout| rollout.obstacle());
        slips.extend(obstacles.map(|obstacle| format!("warning: {obstacle}")));
        let files = catalog::scenarios(&selection.suites)?;
        for file in &files {
            for variant in Scenario::variants(file.document.clone())? {
                let scenario = Arc::new(variant.scenario.clone());
                slips.extend(misspelt_strategies(file, &scenario, &profile));
                let undetected = absent.needed_by(&scenario).map(|(feature, field)| {
                    format!("needs the feature `{feature}`, which is off since the workload's CRD has no `{field}`")
                });
                for (rollout, at_best) in rollouts.iter().zip(&at_best) {
                    let mut case = case(file, &variant, rollout);
                    if let Some(reason) = at_best.lacks(&scenario).or_else(|| undetected.clone()) {
                        case.set_aside(Outcome::Unsupported, reason);
                    } else {
                        rollout.check_names(&variant)?;
                    }
                    cases.push(Planned {
                        folder: folder(&case, &mut folders),
                        case,
                        scenario: Arc::clone(&scenario),
                        rollout: Arc::clone(rollout),
                        suite_argument: file.argument.clone(),
                        lines: variant.lines(),
                    });
                }
            }
        }
        let suite = |files: &[ScenarioFile]| {
            let texts = files
                .iter()
                .map(|file| format!("{} {}", file.stem, file.document.to_json()));
            (files[0].suite.clone(), digest(texts))
        };
        Ok(Self {
            suites: files
                .chunk_by(|a, b| a.suite == b.suite)
                .map(suite)
                .collect(),
            warnings: selection
                .warnings(&cases)
                .into_iter()
                .chain(slips)
                .collect(),
            shard: selection.apply(&mut cases),
            more_versions: BTreeSet::new(),
            profile,
            cases,
        })
    }

    /// The images that its pods can come to use, each as `name:tag`.
    pub fn pod_images(&self) -> BTreeSet<String> {
        let of = |(_, planned): (usize, &Planned)| {
            pod_images(&planned.scenario, &self.profile, &self.more_versions)
        };
        self.pending().flat_map(of).collect()
    }

    /// The cases that are to run, with their indices.
    pub fn pending(&self) -> impl Iterator<Item = (usize, &Planned)> {
        self.cases
            .iter()
            .enumerate()
            .filter(|(_, planned)| planned.is_pending())
    }
}

/// A scenario may name another profile's strategies, so only a near miss is worth a warning.
fn misspelt_strategies(file: &ScenarioFile, scenario: &Scenario, profile: &Profile) -> Vec<String> {
    let known = &profile.strategies;
    let unknown = scenario
        .strategies
        .iter()
        .filter(|name| !known.contains_key(*name));
    let warning = |name: &String| {
        let meant = nearest(name, known.keys())?;
        Some(format!(
            "warning: {}: the profile has no strategy `{name}`; did you mean `{meant}`?",
            file.path
        ))
    };
    unknown.filter_map(warning).collect()
}

/// Short, since it only has to tell honest versions apart.
pub fn digest(texts: impl IntoIterator<Item = String>) -> String {
    let add = |hasher: Sha256, text: String| hasher.chain_update(text + "\n");
    hex::encode(&texts.into_iter().fold(Sha256::new(), add).finalize()[..4])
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
        tags: variant
            .scenario
            .all_tags()
            .into_iter()
            .map(str::to_owned)
            .collect(),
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
