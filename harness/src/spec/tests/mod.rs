//! Scenarios and profiles, read from short texts.

mod ignored_keys;
mod pairs;
mod profiles;
mod scenarios;

use super::{Document, Profile, Scenario, SpecError, Variant};

const START: &str = "version: 1\ntitle: t\nsteps:\n  - create: {replicas: 1}\n  - until: done\n";

const BASE: &str = "version: 1
name: base
vars: {level: 2}
controller: {program: run, args: [--a, --b, '--v=${vars.level}'], env: {A: a, B: b}}
workload: {apiVersion: test/v1, kind: Set, metadata: {name: app}}
status: {observed: true, done: true}
features: [pause, partition]
strategies: {only: {}}
knownFailures:
  - {scenario: a/one, rule: until, step: 2, why: w, link: l}
  - {scenario: a/two, rule: until, step: 2, why: w, link: l}
";

fn variants(text: &str) -> Result<Vec<Variant>, SpecError> {
    Scenario::variants(Document::parse("s.yaml", text)?)
}

fn profile(text: &str, settings: &[(&str, &str)]) -> Result<Profile, SpecError> {
    let settings: Vec<_> = settings
        .iter()
        .map(|(k, v)| ((*k).to_owned(), (*v).to_owned()))
        .collect();
    let loader = |name: &str, _: &str| {
        Ok(Document::parse(
            name,
            if name == "base" { BASE } else { text },
        ))
    };
    Profile::load(Document::parse("p.yaml", text)?, &settings, &loader)
}

#[track_caller]
fn assert_says(error: &SpecError, place: &str, message: &str) {
    let text = error.to_string();
    assert!(text.starts_with(place) && text.contains(message), "{text}");
}
