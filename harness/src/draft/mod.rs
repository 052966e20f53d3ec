//! Drafts a profile from a CRD and a sample object. Nothing here touches the world.

mod schema;
mod status;
#[cfg(test)]
mod tests;
mod workload;
pub mod yaml;

use std::path::Path;

use serde_json::Value;

use self::schema::Schema;
use self::workload::Workload;
use crate::spec::{Definition, FORMAT_VERSION, Kind, items, suggest};

/// Marks what the CRD and the sample don't settle.
pub const TO_DO: &str = "TODO";

/// `path` is where the definitions were read from: a file, or a folder.
pub fn profile(
    definitions: &[Value],
    samples: &[Value],
    path: &Path,
    is_folder: bool,
) -> Result<String, String> {
    let schema = choose(definitions, samples)?;
    let workload = Workload::draft(&schema);
    // Reports show it, where the kind alone might pass for a built-in profile.
    let name = format!("my-{}", schema.kind.kind.to_lowercase());
    let mut lines = vec![
        format!(
            "# A rollcheck profile for {}. Each key is explained in rollcheck's docs/profiles.md.",
            schema.kind.kind
        ),
        format!("version: {FORMAT_VERSION}"),
        format!("name: {}", yaml::scalar(&name)),
        String::new(),
    ];
    lines.extend(controller(&schema, path, is_folder));
    lines.push(String::new());
    lines.extend(workload.lines());
    lines.push(String::new());
    let (status, features) = status::draft(&schema, &workload);
    lines.extend(status);
    lines.push(String::new());
    lines.extend(promises(&schema, &workload, &features));
    Ok(lines.join("\n") + "\n")
}

/// The first sample that one of the definitions serves.
fn choose<'a>(definitions: &'a [Value], samples: &'a [Value]) -> Result<Schema<'a>, String> {
    let found = samples.iter().find_map(|sample| {
        let kind = Kind::of(sample);
        Definition::serving(definitions, &kind).map(|definition| Schema {
            definition,
            kind,
            sample,
        })
    });
    let served: Vec<String> = Definition::all(definitions)
        .flat_map(Definition::served)
        .map(|kind| kind.to_string())
        .collect();
    found.ok_or_else(|| match samples.first() {
        _ if served.is_empty() => "--crd holds no CustomResourceDefinition of \
            apiextensions.k8s.io/v1; name the file or folder that has it"
            .to_owned(),
        None => "--sample holds no object; name a file with a workload in it".to_owned(),
        Some(sample) => {
            let kind = Kind::of(sample).to_string();
            format!(
                "the sample is a {kind}, which no CRD in --crd serves; {}",
                suggest(&kind, served)
            )
        }
    })
}

fn controller(schema: &Schema<'_>, path: &Path, is_folder: bool) -> Vec<String> {
    let place = match path.strip_prefix(".").unwrap_or(path) {
        path if path.is_absolute() => path.display().to_string(),
        path => format!("${{vars.source}}/{}", path.display()),
    };
    let key = if is_folder { "folder" } else { "file" };
    let mut lines = vec![
        "controller:".to_owned(),
        format!("  program: ${{vars.source}}/bin/manager  # {TO_DO}: where the build puts it"),
        format!("  args: []  # {TO_DO}: it gets KUBECONFIG; give each port as ${{ports.NAME}}"),
        format!("  install:  # {TO_DO}: add its webhooks and roles, or use `kustomize` or `helm`"),
        format!("    - {key}: {}", yaml::scalar(&place)),
    ];
    lines.push(if schema.definition.converter().is_some() {
        format!("  webhooks: {{port: 9443}}  # {TO_DO}: the CRD has one; certificates are in ${{certDir}}")
    } else {
        "  # webhooks: {port: 9443}  # If it has any. Their certificates are in ${certDir}.".to_owned()
    });
    lines.push(
        "  # children: [replicaset]  # If Kubernetes' own controllers make its pods.".to_owned(),
    );
    lines
}

fn promises(schema: &Schema<'_>, workload: &Workload, of_status: &[&str]) -> Vec<String> {
    let features: Vec<&str> = ["rolling-update", "gradual"]
        .into_iter()
        .chain(workload.features.iter().copied())
        .chain(of_status.iter().copied())
        .collect();
    let has = |feature| workload.features.contains(&feature);
    let mut lines = vec![
        format!(
            "# {TO_DO}: add `new-units` or `in-place`, and `stable-names` if a unit returns with its name."
        ),
        format!("features: [{}]", features.join(", ")),
    ];
    let rules = [
        (
            schema.in_status(&["readyReplicas"]).is_some(),
            "honest-status",
        ),
        (has("partition"), "within-partition"),
    ];
    let rules: Vec<&str> = rules.iter().filter(|r| r.0).map(|r| r.1).collect();
    lines.extend((!rules.is_empty()).then(|| format!("always: [{}]", rules.join(", "))));
    lines.push(format!(
        "budget:  # {TO_DO}: what it promises, and which way it rounds"
    ));
    let (unavailable, surge, defaults) = match (has("max-unavailable"), has("max-surge")) {
        (true, true) => (
            "max(roundDown(spec.maxUnavailable, spec.replicas), roundUp(spec.maxSurge, spec.replicas) == 0 ? 1 : 0)",
            "roundUp(spec.maxSurge, spec.replicas)",
            "{maxUnavailable: 1, maxSurge: 0}",
        ),
        (true, false) => (
            "max(roundDown(spec.maxUnavailable, spec.replicas), 1)",
            "0",
            "{maxUnavailable: 1}",
        ),
        (false, true) => (
            "0",
            "roundUp(spec.maxSurge, spec.replicas)",
            "{maxSurge: 1}",
        ),
        (false, false) => ("1", "0", "{}"),
    };
    for (key, expression) in [("maxUnavailable", unavailable), ("maxSurge", surge)] {
        let quote = if expression.contains(": ") { "\"" } else { "" };
        lines.push(format!("  {key}: {quote}{expression}{quote}"));
    }
    lines.push(String::new());
    lines.push("# Every scenario runs once for each. One may have its own `workload`, `features` and `budget`.".to_owned());
    for path in schema.paths("spec") {
        let choices = schema
            .field(&path)
            .into_iter()
            .flat_map(|f| items(&f["enum"]));
        let choices: Vec<&str> = choices.filter_map(Value::as_str).collect();
        if path.to_lowercase().contains("strategy") && choices.len() > 1 {
            lines.push(format!(
                "# {path} is one of: {}",
                choices.join(", ").escape_debug()
            ));
        }
    }
    lines.extend(["strategies:", "  default:"].map(str::to_owned));
    lines.push(format!("    defaults: {defaults}"));
    lines
}
