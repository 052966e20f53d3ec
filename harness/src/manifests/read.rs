//! Reads manifests as kubectl does: YAML or JSON, several to a file, and lists.

use std::path::{Path, PathBuf};

use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Error, Options, from_multiple_with_options};

use crate::files::{LARGEST_MANIFEST, read_text};
use crate::spec::{cure_for_pasting, name_of, text};

pub fn read_file(path: &Path, warn: &dyn Fn(&str)) -> Result<Vec<Value>, String> {
    let name = path.display().to_string();
    if path.is_dir() {
        return Err(format!("{name} is a folder; name a file, or use `folder`"));
    }
    let text = read_text(path, LARGEST_MANIFEST);
    parse(
        &name,
        &text.map_err(|error| format!("could not read {name}: {error}"))?,
        warn,
    )
}

/// The files of one folder, in the order of their names.
pub fn read_folder(path: &Path, warn: &dyn Fn(&str)) -> Result<Vec<Value>, String> {
    let list = || -> std::io::Result<Vec<PathBuf>> {
        let entries = std::fs::read_dir(path)?;
        entries.map(|entry| Ok(entry?.path())).collect()
    };
    let mut files =
        list().map_err(|error| format!("could not read the folder {}: {error}", path.display()))?;
    files.retain(|file| is_manifest(file));
    files.sort();
    let each: Result<Vec<_>, _> = files.iter().map(|file| read_file(file, warn)).collect();
    Ok(each?.into_iter().flatten().collect())
}

fn is_manifest(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    let name = name.to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or_default();
    matches!(extension, "yaml" | "yml" | "json")
        && !matches!(stem, "kustomization" | "kustomizeconfig")
        && !name.starts_with('.')
        && file.is_file()
}

fn options(policy: DuplicateKeyPolicy) -> Options {
    serde_saphyr::options! {
        // A bundle of CRDs that embed pod templates is far beyond the default.
        budget: serde_saphyr::budget! {
            max_events: 100_000_000,
            max_nodes: 50_000_000,
            max_documents: 100_000,
            max_depth: 128,
        },
        duplicate_keys: policy,
        legacy_octal_numbers: true,
    }
}

/// `name` says in messages where the text is from. `warn` is told of its first duplicate key.
pub fn parse(name: &str, text: &str, warn: &dyn Fn(&str)) -> Result<Vec<Value>, String> {
    let text = text.trim_start_matches('\u{feff}');
    // The parser tells of a duplicate only by refusing it.
    let mut documents =
        from_multiple_with_options::<Value>(text, options(DuplicateKeyPolicy::Error));
    let warning = documents
        .as_ref()
        .err()
        .and_then(|error| duplicate_warning(name, error));
    if documents.is_err() {
        documents = from_multiple_with_options(text, options(DuplicateKeyPolicy::LastWins));
    }
    let documents = documents.map_err(|error| {
        let chart = text
            .contains("{{")
            .then_some("if it is a chart's template, use `helm`");
        let cure = cure_for_pasting(text).or(chart);
        let cure = cure.map(|cure| format!("; {cure}")).unwrap_or_default();
        format!(
            "{name} is not valid YAML: {}{cure}",
            error.without_snippet()
        )
    })?;
    if let Some(warning) = warning {
        warn(&warning);
    }
    unpack(name, documents)
}

fn duplicate_warning(name: &str, error: &Error) -> Option<String> {
    let Error::DuplicateMappingKey { key, location } = error.original_error() else {
        return None;
    };
    let key = key.as_ref().map(|key| format!(" `{key}`"));
    Some(format!(
        "warning: duplicate key{} at line {} of {name}; the last one wins, as with kubectl",
        key.unwrap_or_default(),
        location.line()
    ))
}

/// Takes the objects out of lists, and checks that each can be addressed.
pub fn unpack(name: &str, documents: Vec<Value>) -> Result<Vec<Value>, String> {
    let mut objects = Vec::new();
    for mut document in documents.into_iter().filter(|document| !document.is_null()) {
        let kind = text(&document["kind"]);
        if kind.ends_with("List") && document.get("items").is_some() {
            if let Value::Array(items) = document["items"].take() {
                objects.extend(unpack(name, items)?);
            }
            continue;
        }
        if kind == "Kustomization" && document.get("spec").is_none() {
            return Err(format!(
                "{name} is a kustomization; name its folder with `kustomize`"
            ));
        }
        let needed = [
            ("apiVersion", text(&document["apiVersion"])),
            ("kind", kind),
            ("metadata.name", name_of(&document)),
        ];
        if let Some((key, _)) = needed.into_iter().find(|(_, value)| value.is_empty()) {
            return Err(format!(
                "object {} of {name} has no `{key}`; each needs `apiVersion`, `kind` and `metadata.name`",
                objects.len() + 1
            ));
        }
        objects.push(document);
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use proptest::{prop_assert, proptest};
    use rstest::rstest;

    use super::*;
    use crate::testing::damaged;

    const MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    const HEAD: &str = "apiVersion: v1\nkind: A\nmetadata: {name: a}\n";

    fn read(text: &str) -> Result<Vec<Value>, String> {
        parse("a.yaml", text, &|_| ())
    }

    fn read_with_warnings(text: &str) -> (Vec<Value>, Vec<String>) {
        let warnings = RefCell::new(Vec::new());
        let warn = |warning: &str| warnings.borrow_mut().push(warning.to_owned());
        let objects = parse("a.yaml", text, &warn).unwrap();
        (objects, warnings.into_inner())
    }

    #[rstest]
    #[case::plain(format!("{HEAD}spec:\n  a: 1\n  a: 2\n"), 6)]
    #[case::quoted(format!("{HEAD}spec:\n  a: 1\n  'a': 2\n"), 6)]
    #[case::first_of_two(format!("{HEAD}spec: {{a: 1, a: 2}}\nkind: B\n"), 4)]
    #[case::later_document(format!("{MAP}\n---\n{HEAD}spec: {{a: 1, a: 2}}\n"), 6)]
    #[case::anchored(format!("{HEAD}base: &b {{a: 1, a: 2}}\nspec: *b\n"), 4)]
    #[case::windows(format!("\u{feff}{HEAD}spec:\n  a: 1\n  a: 2\n").replace('\n', "\r\n"), 6)]
    fn warns_of_a_duplicate_key_and_takes_the_last(#[case] text: String, #[case] line: usize) {
        let (objects, warnings) = read_with_warnings(&text);
        assert_eq!(objects.last().unwrap()["spec"]["a"], 2);
        let expected = format!(
            "warning: duplicate key `a` at line {line} of a.yaml; the last one wins, as with kubectl"
        );
        assert_eq!(warnings, [expected]);
    }

    #[rstest]
    #[case("spec: {<<: *one, a: 2}")]
    #[case("spec: {a: 2, <<: *one}")]
    #[case("two: &two {a: 2}\nspec: {<<: [*two, *one]}")]
    #[case("two: &two {<<: *one, a: 2}\nspec: {<<: *two}")]
    fn an_overridden_merge_is_no_duplicate(#[case] more: &str) {
        let (objects, warnings) = read_with_warnings(&format!("{HEAD}one: &one {{a: 1}}\n{more}"));
        assert_eq!(objects[0]["spec"]["a"], 2);
        assert!(warnings.is_empty(), "{warnings:?}");
    }

    #[test]
    fn a_duplicate_does_not_hide_a_later_mistake() {
        let error = read(&format!("{HEAD}kind: B\nspec: [")).unwrap_err();
        assert!(error.contains("not valid YAML"), "{error}");
        assert!(!error.contains("duplicate"), "{error}");
    }

    #[rstest]
    #[case(format!("---\n# nothing\n---\n{MAP}\n---\n{MAP}\n---\n"), 2)]
    #[case(format!("\u{feff}{MAP}\r\n"), 1)]
    #[case(format!("{{apiVersion: v1, kind: List, items: [{MAP}, {MAP}]}}"), 2)]
    #[case("{apiVersion: v1, kind: List, items: null}".to_owned(), 0)]
    fn finds_every_object(#[case] text: String, #[case] count: usize) {
        assert_eq!(read(&text).unwrap().len(), count);
    }

    #[test]
    fn reads_values_as_kubectl_does() {
        let text =
            "{apiVersion: v1, kind: A, metadata: {name: a}, mode: 0644, up: yes, n: 1, n: 2}";
        let object = &read(text).unwrap()[0];
        assert_eq!(object["mode"], 420);
        assert_eq!(object["up"], true);
        assert_eq!(object["n"], 2);
    }

    #[rstest]
    #[case(
        "{apiVersion: v1, kind: A}",
        "object 1 of a.yaml has no `metadata.name`"
    )]
    #[case("just words", "has no `apiVersion`")]
    #[case("kind: Kustomization", "name its folder with `kustomize`")]
    #[case("{{- if .Values.on }}\na: b", "use `helm`")]
    #[case("a:\u{a0}b\nc: d", "no-break spaces")]
    #[case("```yaml\na: b\n```", "Markdown fence")]
    fn says_what_is_wrong(#[case] text: &str, #[case] message: &str) {
        let error = read(text).unwrap_err();
        assert!(error.contains(message), "{error}");
    }

    /// The object itself is the first level.
    fn nested(depth: usize) -> String {
        let lists = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
        format!("{{apiVersion: v1, kind: A, metadata: {{name: a}}, spec: {lists}}}")
    }

    #[test]
    fn refuses_what_is_nested_too_deep() {
        assert_eq!(read(&nested(128)).unwrap().len(), 1);
        for (depth, message) in [(129, "Depth"), (100_000, "recursion limit")] {
            let error = read(&nested(depth)).unwrap_err();
            assert!(error.contains(message), "{error}");
        }
    }

    #[test]
    fn refuses_an_alias_bomb() {
        let start = "apiVersion: v1\nkind: A\nmetadata: {name: a}\nl0: &l0 [x]";
        let mut lines = vec![start.to_owned()];
        for level in 1..10 {
            let aliases = format!("*l{}, ", level - 1).repeat(10);
            lines.push(format!("l{level}: &l{level} [{aliases}]"));
        }
        assert_eq!(read(&lines[..3].join("\n")).unwrap().len(), 1);
        let error = read(&lines.join("\n")).unwrap_err();
        assert!(error.contains("budget breached"), "{error}");
    }

    const MANIFESTS: [&str; 3] = [
        include_str!("../../../fixtures/reference/webhooks.yaml"),
        "apiVersion: v1\nkind: List\nitems:\n  - &a {apiVersion: v1, kind: A, metadata: {name: a}}\n  - {<<: *a, mode: 0644}\n---\n",
        r#"{"apiVersion": "v1", "kind": "A", "metadata": {"name": "a"}, "data": [1, null]}"#,
    ];

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_damaged_manifest_is_refused_by_name_or_can_be_addressed(yaml in damaged(&MANIFESTS)) {
            match read(&yaml) {
                Ok(objects) => for object in &objects {
                    let address = [text(&object["apiVersion"]), text(&object["kind"]), name_of(object)];
                    prop_assert!(!address.contains(&""), "{object}");
                },
                Err(error) => prop_assert!(error.contains("a.yaml"), "{error}"),
            }
        }
    }
}
