//! Finds profiles and suites: those embedded in the binary, and the user's own files.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use crate::files::{LARGEST_DOCUMENT, read_text};
use crate::manifests::ManifestError;
use crate::spec::{Document, Profile, SpecError, items, suggest};

static SUITES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/suites");
static PROFILES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/fixtures");
const PROFILE_FILE: &str = "profile.yaml";
/// How messages name the folder of the embedded profiles.
const BUILT_IN: &str = "(built in)";

/// Something wrong with what the user named or wrote. Nothing has been started.
#[derive(Debug, thiserror::Error)]
pub enum InputError {
    #[error(transparent)]
    Spec(#[from] SpecError),
    #[error("there is no built-in {what} or file `{name}`; {hint}")]
    Unknown {
        what: &'static str,
        name: String,
        hint: String,
    },
    #[error("could not read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Manifest(#[from] ManifestError),
    #[error("the child `{0}` has a profile among its own `children`; list that beside it instead")]
    Grandchild(String),
    #[error("profile `{profile}` has a known failure in `{scenario}`, but {problem}")]
    KnownFailure {
        profile: String,
        scenario: String,
        problem: String,
    },
    #[error("{first} and {second} would have the same name in reports; rename one")]
    Clash { first: String, second: String },
}

impl InputError {
    /// Whether a command that starts nothing may do without: the user has named no checkout.
    pub fn is_excused(&self, settings: &[(String, String)]) -> bool {
        matches!(self, Self::Manifest(ManifestError::NoCheckout { variable, .. })
            if settings.iter().all(|(key, _)| key != variable))
    }
}

pub struct ScenarioFile {
    pub suite: String,
    /// What `--suite` takes to find it again.
    pub argument: String,
    pub stem: String,
    pub path: String,
    pub document: Document,
}

pub fn built_in_profiles() -> Vec<&'static str> {
    names(&PROFILES)
        .filter(|name| PROFILES.contains(Path::new(name).join(PROFILE_FILE)))
        .collect()
}

pub fn built_in_suites() -> impl Iterator<Item = &'static str> {
    names(&SUITES)
}

fn names(folder: &'static Dir<'static>) -> impl Iterator<Item = &'static str> {
    folder.dirs().filter_map(|folder| folder.path().to_str())
}

pub fn read(path: &Path) -> Result<Document, InputError> {
    let name = path.display().to_string();
    let text = read_text(path, LARGEST_DOCUMENT).map_err(|source| InputError::Read {
        path: path.to_owned(),
        source,
    })?;
    Ok(Document::parse(&name, &text)?)
}

/// A built-in name wins over a file of that name, which `./name` still reaches.
pub(super) fn profile_document(name: &str, relative_to: &Path) -> Result<Document, InputError> {
    let built_in = PROFILES
        .get_file(format!("{name}/{PROFILE_FILE}"))
        .filter(|_| !name.contains('/'));
    if let Some(text) = built_in.and_then(|file| file.contents_utf8()) {
        return Ok(Document::parse(
            &format!("{BUILT_IN}/{name}/{PROFILE_FILE}"),
            text,
        )?);
    }
    match relative_to.join(name) {
        path if path.is_dir() => read(&path.join(PROFILE_FILE)),
        path if path.exists() => read(&path),
        _ => Err(InputError::Unknown {
            what: "profile",
            name: name.to_owned(),
            hint: suggest(name, built_in_profiles()),
        }),
    }
}

/// A file that a built-in profile installs.
pub(super) fn embedded_file(path: &Path) -> Option<&'static str> {
    let file = PROFILES.get_file(path.strip_prefix(BUILT_IN).ok()?)?;
    file.contents_utf8()
}

pub fn profile(name: &str, settings: &[(String, String)]) -> Result<Profile, InputError> {
    load_profile(profile_document(name, Path::new(""))?, settings)
}

pub fn load_profile(
    document: Document,
    settings: &[(String, String)],
) -> Result<Profile, InputError> {
    let loader = |name: &str, from: &str| match profile_document(
        name,
        Path::new(from).parent().unwrap_or(Path::new("")),
    ) {
        Ok(document) => Ok(Ok(document)),
        Err(InputError::Spec(error)) => Ok(Err(error)),
        Err(error) => Err(error.to_string()),
    };
    Ok(Profile::load(document, settings, &loader)?)
}

/// A known failure that names no case would silently cover nothing. Only built-in suites can be checked.
pub fn check_known_failures(profile: &Profile) -> Result<(), InputError> {
    for known in &profile.known_failures {
        let (suite, name) = known.scenario.split_once('/').unwrap_or_default();
        let Some(folder) = SUITES.get_dir(suite) else {
            continue;
        };
        let wrong = |problem: String| InputError::KnownFailure {
            profile: profile.name.clone(),
            scenario: known.scenario.clone(),
            problem,
        };
        let file = folder.files().find(|file| stem(file.path()) == name);
        let file = file.ok_or_else(|| {
            let hint = suggest(name, folder.files().map(|file| stem(file.path())));
            wrong(format!("there is no such scenario; {hint}"))
        })?;
        let source = Document::parse(name, file.contents_utf8().unwrap_or_default())?.to_json();
        let keys = || {
            source["matrix"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(key, _)| key.as_str())
                .chain(["strategy"])
        };
        if let Some(key) = known
            .matrix
            .keys()
            .find(|key| !keys().any(|known| known == *key))
        {
            return Err(wrong(format!(
                "its matrix has no `{key}`; {}",
                suggest(key, keys())
            )));
        } else if !(1..=items(&source["steps"]).count() + 1).contains(&known.step) {
            return Err(wrong(format!(
                "it has no step {}; take the number from the failure",
                known.step
            )));
        }
    }
    Ok(())
}

/// The scenarios of the suites named, or of all built-in suites, sorted and each just once.
pub fn scenarios(arguments: &[String]) -> Result<Vec<ScenarioFile>, InputError> {
    let all: Vec<String> = built_in_suites().map(str::to_owned).collect();
    let mut found: BTreeMap<(String, String), ScenarioFile> = BTreeMap::new();
    for argument in if arguments.is_empty() {
        &all
    } else {
        arguments
    } {
        let files = match SUITES.get_dir(argument).filter(|_| all.contains(argument)) {
            Some(folder) => embedded(argument, folder)?,
            None if Path::new(argument).exists() => on_disk(argument)?,
            None => {
                return Err(InputError::Unknown {
                    what: "suite",
                    name: argument.clone(),
                    hint: suggest(argument, &all),
                });
            }
        };
        for file in files {
            let key = (file.suite.clone(), file.stem.clone());
            let real = |file: &ScenarioFile| {
                std::fs::canonicalize(&file.path).unwrap_or_else(|_| file.path.clone().into())
            };
            match found.get(&key) {
                Some(first) if real(first) == real(&file) => {}
                Some(first) => {
                    return Err(InputError::Clash {
                        first: first.path.clone(),
                        second: file.path,
                    });
                }
                None => drop(found.insert(key, file)),
            }
        }
    }
    Ok(found.into_values().collect())
}

/// The suite that a `--suite` argument puts its scenarios in: the name of their folder.
pub fn suite_name(argument: &str) -> String {
    if built_in_suites().any(|name| name == argument) {
        return argument.to_owned();
    }
    let path = std::fs::canonicalize(argument).unwrap_or_else(|_| argument.into());
    let folder = if path.is_dir() {
        Some(path.as_path())
    } else {
        path.parent()
    };
    let name = folder
        .and_then(Path::file_name)
        .map_or("suite".into(), |name| name.to_string_lossy());
    // Jenkins splits a class name at its last dot.
    name.trim_start_matches('.').replace('.', "-")
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn is_yaml(path: &Path) -> bool {
    let is_hidden = stem(path).starts_with('.');
    !is_hidden
        && path
            .extension()
            .is_some_and(|e| e.eq_ignore_ascii_case("yaml") || e.eq_ignore_ascii_case("yml"))
}

fn embedded(suite: &str, folder: &Dir<'_>) -> Result<Vec<ScenarioFile>, InputError> {
    let file = |file: &include_dir::File<'_>| {
        let path = format!("suites/{}", file.path().display());
        let document = Document::parse(&path, file.contents_utf8().unwrap_or_default())?;
        Ok(ScenarioFile {
            suite: suite.to_owned(),
            argument: suite.to_owned(),
            stem: stem(file.path()),
            path,
            document,
        })
    };
    folder
        .files()
        .filter(|file| is_yaml(file.path()))
        .map(file)
        .collect()
}

/// A file, or the YAML files in a folder and in those below it.
pub fn yaml_files(path: &Path) -> Result<Vec<PathBuf>, InputError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let (mut paths, unreadable) = (Vec::new(), |source| InputError::Read {
        path: path.to_owned(),
        source,
    });
    for entry in std::fs::read_dir(path).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let is_folder = entry.file_type().map_err(unreadable)?.is_dir();
        if (is_folder && !stem(&entry.path()).starts_with('.')) || is_yaml(&entry.path()) {
            paths.extend(yaml_files(&entry.path())?);
        }
    }
    paths.sort();
    Ok(paths)
}

fn on_disk(argument: &str) -> Result<Vec<ScenarioFile>, InputError> {
    let suite = suite_name(argument);
    let file = |path: PathBuf| {
        Ok(ScenarioFile {
            suite: suite.clone(),
            argument: argument.to_owned(),
            stem: stem(&path),
            document: read(&path)?,
            path: path.display().to_string(),
        })
    };
    // A suite may keep its own profile beside its scenarios.
    yaml_files(Path::new(argument))?
        .into_iter()
        .filter(|path| !path.ends_with(PROFILE_FILE))
        .map(file)
        .collect()
}

#[cfg(test)]
mod tests {

    use rstest::rstest;
    use serde_json::json;

    use super::*;
    use crate::spec::{Answer, Evaluator, Fact};

    /// Or a write that was decided before a scaling would be judged by the new size.
    #[rstest]
    #[case::the_old_size(3, false)]
    #[case::a_size_that_it_has_yet_to_verify(-1, true)]
    #[case::the_new_size(4, true)]
    fn a_status_with_no_generation_has_not_observed_a_size_that_it_does_not_show(
        #[values("kubevela", "kubevela-cloneset")] name: &str,
        #[case] shown: i32,
        #[case] expected: bool,
    ) {
        let workload = json!({
            "spec": {"targetRevisionName": "v2", "rolloutPlan": {"targetSize": 4}},
            "status": {"lastTargetRevision": "v2", "rolloutTargetSize": shown},
        });
        let facts = |_: Fact<'_>| Ok(Answer::Borrowed(&workload));
        let observed = &profile(name, &[]).unwrap().status.observed;
        assert_eq!(Evaluator::new(&facts).holds(observed).unwrap(), expected);
    }

    /// Or a later release would be excused for bringing the defect back.
    #[test]
    fn what_a_pull_request_has_fixed_is_known_only_of_releases_before_it() {
        for known in profile("collaset", &[]).unwrap().known_failures {
            let expected = known.link.is_some().then_some("persistent-names");
            assert_eq!(known.without.as_deref(), expected, "{}", known.scenario);
        }
    }
}
