//! The manual's examples work, and its generated pages and schemas are up to date.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use boon::{Compiler, Schemas};
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use rstest::rstest;
use serde_json::{Value, json};

use crate::support::{Project, assert_generated, repository_file};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn entries(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(Path::new(ROOT).join(folder))
        .into_iter()
        .flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let paths = entries("docs")
        .into_iter()
        .chain([Path::new(ROOT).join("README.md")]);
    paths.map(|path| (path.clone(), std::fs::read_to_string(path).unwrap()))
}

fn blocks(language: &str) -> Vec<String> {
    let mut found = Vec::new();
    for (_, page) in pages() {
        let mut events = Parser::new(&page);
        while let Some(event) = events.next() {
            if event == Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language.into()))) {
                let texts = events.by_ref().map_while(|event| match event {
                    Event::Text(text) => Some(text.into_string()),
                    _ => None,
                });
                found.push(texts.collect());
            }
        }
    }
    found
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// Gives the complaints of the schema, which is also checked to be the stored one.
fn validator(kind: &str) -> impl Fn(&Value) -> Option<String> + use<> {
    let text = Project::new().run(&format!("schema {kind}")).text;
    assert_generated(&format!("schemas/{kind}.json"), &text);
    let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
    compiler
        .add_resource("urn:schema", serde_json::from_str(&text).unwrap())
        .unwrap();
    let index = compiler.compile("urn:schema", &mut schemas).unwrap();
    move |value| {
        schemas
            .validate(value, index)
            .err()
            .map(|error| error.to_string())
    }
}

#[rstest]
#[case("scenario", "steps", &["suites"], json!({"steps": [{"untl": "done"}]}))]
#[case("profile", "name", &["fixtures"], json!({"timing": {"quite": "1s"}}))]
#[case("project", "flags", &[], json!({"flags": {"profil": "a"}}))]
fn a_schema_allows_our_files_and_refuses_a_typo(
    #[case] kind: &str,
    #[case] telling_key: &str,
    #[case] folders: &[&str],
    #[case] typo: Value,
) {
    let complaint = validator(kind);
    let files = folders.iter().flat_map(entries).flat_map(entries);
    let files = files.filter(|path| kind == "scenario" || path.ends_with("profile.yaml"));
    let texts = files.map(|path| std::fs::read_to_string(path).unwrap());
    let whole = blocks("yaml")
        .into_iter()
        .filter(|text| text.starts_with("version:"));
    let mut values: Vec<Value> = texts.chain(whole).map(|text| yaml(&text)).collect();
    values.retain(|value| value.get(telling_key).is_some());
    for value in &values {
        assert_eq!(complaint(value), None, "{value}");
    }
    let mut wrong = values.swap_remove(0);
    wrong
        .as_object_mut()
        .unwrap()
        .extend(typo.as_object().unwrap().clone());
    assert!(complaint(&wrong).is_some());
}

#[test]
fn whole_files_in_the_manual_are_valid() {
    let project = Project::new();
    let whole: Vec<_> = blocks("yaml")
        .into_iter()
        .filter(|text| text.starts_with("version:"))
        .collect();
    assert!(whole.len() >= 4);
    for text in whole {
        project.write("example.yaml", &text);
        project.run("validate example.yaml").exits(0);
    }
}

pub fn scenario_of_the_readme() -> String {
    let readme = repository_file("README.md");
    let mut examples = blocks("yaml").into_iter();
    examples.find(|text| readme.contains(text)).unwrap()
}

#[test]
fn commands_in_the_manual_and_the_examples_have_only_flags_that_exist() {
    let project = Project::new();
    let examples = entries("examples")
        .into_iter()
        .chain(entries(".github/workflows"));
    let examples = examples.map(|path| std::fs::read_to_string(path).unwrap());
    let all = blocks("sh")
        .into_iter()
        .chain(examples)
        .collect::<String>()
        .replace("\\\n", " ");
    let mut checked = 0;
    for command in all
        .lines()
        .flat_map(|line| line.split(" #").next().unwrap().split("&&"))
    {
        let words = command.split_whitespace().take_while(|word| *word != "#");
        let mut words = words
            .skip_while(|word| !word.ends_with("rollcheck"))
            .skip(1);
        let Some(name) = words
            .next()
            .filter(|name| name.chars().all(char::is_alphabetic) && !command.contains("kind "))
        else {
            continue;
        };
        let help = project.run(&format!("{name} -h"));
        for flag in words.filter(|word| word.starts_with("--")) {
            let mut known = help.exits(0).text.split_whitespace();
            assert!(known.any(|word| word == flag), "{command}");
            checked += 1;
        }
    }
    assert!(checked > 50, "{checked}");
}

fn anchors(page: &str) -> Vec<String> {
    let (mut found, mut title) = (Vec::new(), String::new());
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::Heading { .. }) => title.clear(),
            Event::Text(text) | Event::Code(text) => title.push_str(&text),
            Event::End(TagEnd::Heading(_)) => {
                title.retain(|c| c.is_alphanumeric() || " -_".contains(c));
                found.push(title.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    found
}

#[test]
fn links_within_the_manual_lead_somewhere() {
    let mut broken = Vec::new();
    for (path, page) in pages() {
        for event in Parser::new(&page) {
            let Event::Start(Tag::Link { dest_url: link, .. }) = event else {
                continue;
            };
            let (file, anchor) = link.split_once('#').unwrap_or((&link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let has_anchor =
                || anchors(&std::fs::read_to_string(&target).unwrap()).contains(&anchor.to_owned());
            if !(link.contains("://") || target.exists() && (anchor.is_empty() || has_anchor())) {
                broken.push(format!("{}: {link}", path.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_catalogue_lists_every_scenario_and_flag() {
    let project = Project::new();
    let mut page = "# Catalogue\n\nEvery command with its flags, and every built-in scenario. The tests write this page \
        from `rollcheck help` and\n`rollcheck list`.\n\n## Commands\n".to_owned();
    let help = |line: &str| {
        let output = project
            .command(line)
            .env("COLUMNS", "120")
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let overview = help("-h");
    let commands = overview
        .split("\n\n")
        .find(|part| part.starts_with("Commands:"))
        .unwrap();
    let names = commands
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for name in names.filter(|name| !["", "help"].contains(name)) {
        let text = help(&format!("{name} -h"));
        let lines: Vec<_> = text.lines().map(str::trim_end).collect();
        write!(
            page,
            "\n### `{name}`\n\n```text\n{}\n```\n",
            lines.join("\n")
        )
        .unwrap();
    }
    page += "\n## Scenarios\n";
    let mut suite = "";
    let listed = project.run("list").text;
    for line in listed.lines().skip(1).filter(|line| !line.is_empty()) {
        if let Some((stem, about)) = line
            .strip_prefix("  ")
            .and_then(|line| line.split_once(' '))
        {
            let (title, tags) = about.trim().split_once("  [").unwrap_or((about.trim(), ""));
            let tags = tags.trim_end_matches(']');
            writeln!(
                page,
                "| [`{stem}`](../suites/{suite}/{stem}.yaml) | {title} | {tags} |"
            )
            .unwrap();
        } else {
            suite = line;
            write!(
                page,
                "\n### `{suite}`\n\n| Scenario | What must hold | Tags |\n| --- | --- | --- |\n"
            )
            .unwrap();
        }
    }
    assert_generated("docs/catalogue.md", &page);
}
