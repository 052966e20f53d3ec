//! The images that a scenario's pods can come to use.

use std::collections::BTreeSet;

use serde_json::Value;

use super::intent::{Action, Intent};
use super::pod::{HELD_IMAGES, IMAGES};
use super::profile::Profile;
use super::scenario::Scenario;
use super::step::Step;

/// Each as `name:tag`, within the repository. An action may put any version on any image that the
/// profile or the scenario names, so these are all their combinations.
pub fn pod_images(
    scenario: &Scenario,
    profile: &Profile,
    more_versions: &BTreeSet<String>,
) -> BTreeSet<String> {
    let mut names = BTreeSet::from(HELD_IMAGES.map(str::to_owned));
    let mut tags = BTreeSet::from([Intent::FIRST_VERSION.to_owned()]);
    tags.extend(more_versions.iter().cloned());
    let mut edits = 0;
    for step in &scenario.steps {
        match step {
            Step::Act(action, change) => {
                tags.extend(change.version.iter().map(|version| version.0.clone()));
                edits += u32::from(matches!(action, Action::Edit | Action::Mode));
            }
            Step::Do(step) => tags.extend(step.args["version"].as_str().map(str::to_owned)),
            _ => {}
        }
    }
    tags.extend((0..=edits).map(|edit| edit.to_string()));
    for (name, tag) in [&scenario.source, &profile.source]
        .into_iter()
        .flat_map(named_in)
    {
        names.insert(name);
        tags.extend(tag);
    }
    let tagged =
        |name: &String| -> Vec<String> { tags.iter().map(|tag| format!("{name}:{tag}")).collect() };
    names.iter().flat_map(tagged).collect()
}

/// The images of ours that a file spells out, with their tags unless an expression gives those.
fn named_in(source: &Value) -> Vec<(String, Option<String>)> {
    let is_word = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let word = |text: &str| -> String { text.chars().take_while(|c| is_word(*c)).collect() };
    let image = |rest: &str| {
        let name = word(rest);
        let tag = word(rest[name.len()..].strip_prefix(':')?);
        Some((name, Some(tag).filter(|tag| !tag.is_empty())))
    };
    let text = source.to_string();
    let start = format!("\"{IMAGES}/");
    text.split(&start).skip(1).filter_map(image).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn finds_images_and_no_labels() {
        let source = json!({
            "image": "rollcheck.test/decoration:${args.version}",
            "other": "rollcheck.test/tool:1.2",
            "labels": {"rollcheck.test/held": "true", "acme.rollcheck.test/a": "b:c"},
        });
        let expected = [
            ("decoration".into(), None),
            ("tool".into(), Some("1.2".into())),
        ];
        assert_eq!(named_in(&source), expected);
    }
}
