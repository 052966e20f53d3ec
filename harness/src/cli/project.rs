//! The project file, which holds default flags.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches, Command, CommandFactory};
use serde_json::{Map, Value, json};

use super::args::Arguments;
use super::explore::NOT_FOR_EXPLORING;
use super::{UsageError, warn};
use crate::files::{LARGEST_DOCUMENT, read_text};
use crate::run::catalog::{self, InputError};
use crate::spec::{Document, FORMAT_VERSION, SpecError, suggest, text_of};

pub const FILE: &str = ".rollcheck.yaml";
const NOT_IN_A_FILE: [&str; 3] = ["config", "no-config", "help"];
/// These describe the controller of the file's own profile, and would mislead another.
const OF_THE_PROFILE: [&str; 7] = [
    "controller-bin",
    "controller-image",
    "set",
    "base-bin",
    "base-set",
    "upgrade-from",
    "upgrade-set",
];

/// A flag of `run`, and the words that give it its values.
pub struct Flag {
    name: String,
    values: Vec<Option<String>>,
}

impl Flag {
    fn words(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|value| match value {
            Some(value) => format!("--{}={value}", self.name),
            None => format!("--{}", self.name),
        })
    }
}

/// With nothing required, so that part of a command line parses.
fn subcommand(name: &str) -> Option<Command> {
    let command = Arguments::command().find_subcommand(name)?.clone();
    let mut command = command.mut_args(|flag| flag.required(false));
    command.build();
    Some(command)
}

fn find<'a>(command: &'a Command, name: &str) -> Option<&'a Arg> {
    command
        .get_arguments()
        .find(|flag| flag.get_long() == Some(name))
}

fn allowed(run: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let named = run
        .get_arguments()
        .filter_map(|flag| Some((flag.get_long()?, flag)));
    named.filter(|(name, _)| !NOT_IN_A_FILE.contains(name))
}

fn takes_pairs(flag: &Arg) -> bool {
    flag.get_value_names()
        .is_some_and(|names| names == ["KEY=VALUE"])
}

/// The command that was typed, its flags, and the project file, if it is to read one.
fn locate(typed: &[OsString]) -> Option<(Command, ArgMatches, PathBuf)> {
    let command = subcommand(typed.get(1)?.to_str()?)?;
    find(&command, "config")?;
    // Mistakes are left for the real parse to report.
    let lenient = command.clone().ignore_errors(true);
    let given = lenient.try_get_matches_from(&typed[1..]).ok()?;
    let path = match given.get_one::<PathBuf>("config") {
        _ if is_given(&command, &given, "no-config") => return None,
        Some(path) => path.clone(),
        None if Path::new(FILE).exists() => PathBuf::from(FILE),
        None => return None,
    };
    Some((command, given, path))
}

/// The `--out` of a project file that is refused, if that is YAML at least.
pub fn out_flag(typed: &[OsString]) -> Option<OsString> {
    let (_, _, path) = locate(typed)?;
    let text = read_text(&path, LARGEST_DOCUMENT).ok()?;
    // Not as a `Document`, whose checks may be what refused the file.
    let documents = serde_saphyr::from_multiple::<Value>(&text).ok()?;
    let file = documents.first()?;
    Some(format!("--out={}", file["flags"]["out"].as_str()?).into())
}

/// The words to add to a command line. What that says itself wins.
pub fn flags_for(typed: &[OsString]) -> Result<Vec<OsString>, UsageError> {
    let Some((command, given, path)) = locate(typed) else {
        return Ok(Vec::new());
    };
    let name = command.get_name();
    let mut flags = read(&catalog::read(&path)?).map_err(InputError::from)?;
    let profile = given.get_one::<String>("profile").cloned();
    if profile.is_some()
        && flags
            .iter()
            .any(|flag| flag.name == "profile" && flag.values != [profile.clone()])
    {
        flags.retain(|flag| !OF_THE_PROFILE.contains(&flag.name.as_str()));
    }
    // The doctor's folder would take the place of the last run's.
    flags.retain(|flag| name != "doctor" || flag.name != "out");
    flags.retain(|flag| {
        name != "explore" || NOT_FOR_EXPLORING.iter().all(|(not, _)| flag.name != *not)
    });
    flags.retain_mut(|flag| still_applies(flag, &command, &given));
    let words: Vec<String> = flags.iter().flat_map(Flag::words).collect();
    if !words.is_empty() {
        warn(&format!("From {}: {}", path.display(), words.join(" ")));
    }
    Ok(words.into_iter().map(OsString::from).collect())
}

fn is_given(command: &Command, given: &ArgMatches, name: &str) -> bool {
    let source = find(command, name).and_then(|flag| given.value_source(flag.get_id().as_str()));
    source == Some(ValueSource::CommandLine)
}

fn still_applies(flag: &mut Flag, command: &Command, given: &ArgMatches) -> bool {
    let Some(own) = find(command, &flag.name) else {
        return false;
    };
    let clashes = |one: &Arg, other: &Arg| command.get_arg_conflicts_with(one).contains(&other);
    let is_overruled = allowed(command).any(|(name, other)| {
        (clashes(own, other) || clashes(other, own)) && is_given(command, given, name)
    });
    if is_overruled || !takes_pairs(own) {
        return !is_overruled && !is_given(command, given, &flag.name);
    }
    let pairs = given.get_many::<(String, String)>(own.get_id().as_str());
    for (key, _) in pairs.into_iter().flatten() {
        flag.values.retain(|pair| {
            pair.as_ref()
                .is_some_and(|pair| !pair.starts_with(&format!("{key}=")))
        });
    }
    true
}

pub fn read(document: &Document) -> Result<Vec<Flag>, SpecError> {
    const KEYS: [&str; 2] = ["version", "flags"];
    let run = subcommand("run").expect("there is such a command");
    if let Some((key, place)) = document
        .entries()
        .into_iter()
        .flatten()
        .find(|(key, _)| !KEYS.contains(&key.as_str()))
    {
        let hint = match find(&run, key) {
            Some(_) => "put it under `flags`".to_owned(),
            None => suggest(key, KEYS),
        };
        return Err(place.error(format!("unknown key `{key}`; {hint}")));
    }
    let Some(listed) = document
        .get("flags")
        .filter(|flags| !flags.to_json().is_null())
    else {
        return Ok(Vec::new());
    };
    let entries = listed
        .entries()
        .ok_or_else(|| listed.error("expected a map, as in `profile: deployment`"))?;
    let (mut flags, mut words) = (Vec::new(), vec!["run".to_owned()]);
    let mut unmet = None;
    for (name, place) in entries {
        let Some((_, known)) = allowed(&run).find(|(known, _)| known == name) else {
            let hint = suggest(name, allowed(&run).map(|(name, _)| name));
            return Err(place.error(format!("`run` has no flag `{name}`; {hint}")));
        };
        let values = values(known, place.to_json()).map_err(|message| place.error(message))?;
        let flag = Flag {
            name: name.clone(),
            values,
        };
        words.extend(flag.words());
        flags.push(flag);
        let Err(error) = run.clone().try_get_matches_from(&words) else {
            unmet = None;
            continue;
        };
        let message = error.to_string();
        let first = message.split("\n\n").next().unwrap_or_default();
        let said: Vec<&str> = first
            .trim_start_matches("error: ")
            .lines()
            .map(str::trim)
            .collect();
        // What it requires may come further down.
        if error.kind() != ErrorKind::MissingRequiredArgument {
            return Err(place.error(said.first().copied().unwrap_or_default()));
        }
        unmet.get_or_insert(place.error(said.join(" ")));
    }
    unmet.map_or(Ok(flags), Err)
}

fn values(flag: &Arg, written: Value) -> Result<Vec<Option<String>>, &'static str> {
    let is_repeatable = matches!(flag.get_action(), ArgAction::Append);
    let scalar = |value: &Value| match value {
        Value::Null | Value::Array(_) | Value::Object(_) => Err("expected one value"),
        value => Ok(text_of(value)),
    };
    match written {
        Value::Bool(is_on) if !flag.get_action().takes_values() => Ok(vec![None; is_on.into()]),
        _ if !flag.get_action().takes_values() => Err("expected true or false"),
        Value::Object(pairs) if takes_pairs(flag) => pairs
            .iter()
            .map(|(key, value)| Ok(Some(format!("{key}={}", scalar(value)?))))
            .collect(),
        Value::Array(items) if is_repeatable => {
            items.iter().map(|item| scalar(item).map(Some)).collect()
        }
        value => Ok(vec![Some(scalar(&value)?)]),
    }
}

pub fn schema() -> Value {
    let run = subcommand("run").expect("there is such a command");
    let described = |(name, flag): (&str, &Arg)| {
        let choices: Vec<_> = flag
            .get_possible_values()
            .iter()
            .map(|choice| choice.get_name().to_owned())
            .collect();
        let mut schema = match flag.get_action() {
            ArgAction::SetTrue => json!({"type": "boolean"}),
            ArgAction::Append if takes_pairs(flag) => {
                json!({"type": ["object", "array", "string"]})
            }
            ArgAction::Append => json!({"type": ["array", "string", "integer"]}),
            _ if choices.is_empty() => json!({"type": ["string", "number"]}),
            _ => json!({"enum": choices}),
        };
        schema["description"] = json!(flag.get_help().map(ToString::to_string));
        (name.to_owned(), schema)
    };
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Project",
        "type": "object",
        "properties": {
            "version": {"const": FORMAT_VERSION},
            "flags": {
                "description": "Defaults for the flags of `rollcheck run`, without their dashes.",
                "type": ["object", "null"],
                "properties": allowed(&run).map(described).collect::<Map<_, _>>(),
                "additionalProperties": false,
            },
        },
        "required": ["version"],
        "additionalProperties": false,
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prop_assert, proptest};

    use super::{Document, FILE, Flag, SpecError, read};
    use crate::testing::damaged;

    const PROJECTS: [&str; 2] = [
        "version: 1\nflags:\n  profile: cloneset\n  controller-bin: bin/manager\n  skip-tag: [watch]\n  set: {source: ., tag: 1.30}\n",
        "version: 1\nflags: {jobs: 2, strict: true, timeout-scale: 0.5, deadline: 30s, shard: 1/3, kubernetes-version: 1.30.3}\n",
    ];

    fn flags(text: &str) -> Result<Vec<Flag>, SpecError> {
        read(&Document::parse(FILE, text)?)
    }

    #[test]
    fn every_flag_of_a_sound_file_is_read() {
        assert_eq!(PROJECTS.map(|text| flags(text).unwrap().len()), [4, 6]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_damaged_file_is_read_or_refused_by_name(text in damaged(&PROJECTS)) {
            if let Err(error) = flags(&text) {
                prop_assert!(error.to_string().starts_with(FILE), "{error}");
            }
        }
    }
}
