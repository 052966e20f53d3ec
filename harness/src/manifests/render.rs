//! Has kustomize and helm render manifests. Neither is given a cluster to talk to.

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::{Surroundings, parse};
use crate::cluster::{Renderer, Version, find_renderer};
use crate::process::blocking_output;
use crate::spec::Chart;

const LAST_LINES: usize = 30;

pub fn kustomization(path: &Path, around: &Surroundings<'_>) -> Result<Vec<Value>, String> {
    let names = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
    if !names.iter().any(|name| path.join(name).is_file()) {
        return Err(format!(
            "there is no kustomization.yaml in {}; name the folder that has one",
            path.display()
        ));
    }
    render(
        Renderer::Kustomize,
        vec![local(path)],
        Stdio::null(),
        around,
    )
}

pub fn chart(
    chart: &Chart,
    namespace: Option<&str>,
    around: &Surroundings<'_>,
) -> Result<Vec<Value>, String> {
    if !chart.path.is_file() && !chart.path.join("Chart.yaml").is_file() {
        return Err(format!(
            "there is no Chart.yaml in {}; name a chart's folder or archive",
            chart.path.display()
        ));
    }
    // Values may be credentials, so they go neither on the command line nor into a named file.
    let values = tempfile::tempfile().and_then(|mut file| {
        file.write_all(json!(chart.values).to_string().as_bytes())?;
        file.rewind().map(|()| file)
    });
    let values = values.map_err(|error| format!("could not write the chart's values: {error}"))?;
    let version = around.kubernetes.unwrap_or(Version::DEFAULT);
    let arguments = vec![
        "--include-crds".into(),
        "--values=-".into(),
        format!("--namespace={}", namespace.unwrap_or("default")).into(),
        format!("--kube-version={version}").into(),
        "--".into(),
        chart.release.as_str().into(),
        local(&chart.path),
    ];
    let mut objects = render(Renderer::Helm, arguments, values.into(), around)?;
    // Hooks for tests, upgrades and deletion are no part of an install.
    objects.retain(|object| {
        let hooks = object["metadata"]["annotations"]["helm.sh/hook"].as_str();
        hooks.is_none_or(|hooks| hooks.contains("install"))
    });
    Ok(objects)
}

/// Both programs would take some relative paths for a repository's address, or for a flag.
fn local(path: &Path) -> OsString {
    let is_plain = path.is_absolute() || path.starts_with(".");
    let start = if is_plain { "" } else { "." };
    Path::new(start).join(path).into()
}

fn render(
    renderer: Renderer,
    arguments: Vec<OsString>,
    input: Stdio,
    around: &Surroundings<'_>,
) -> Result<Vec<Value>, String> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let (program, word) = runtime
        .map_err(|error| error.to_string())?
        .block_on(find_renderer(renderer, around.progress))
        .map_err(|error| error.to_string())?;
    let what = format!(
        "`{} {word} {}`",
        program.display(),
        arguments.last().cloned().unwrap_or_default().display()
    );
    let mut command = Command::new(&program);
    command
        .arg(word)
        .args(arguments)
        .env("KUBECONFIG", "/dev/null")
        .stdin(input);
    let output =
        blocking_output(&mut command).map_err(|error| format!("could not run {what}: {error}"))?;
    if !output.status.success() {
        let complaint = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<&str> = complaint.lines().filter(|line| !line.is_empty()).collect();
        return Err(format!(
            "{what} failed ({}):\n    {}",
            output.status,
            lines[lines.len().saturating_sub(LAST_LINES)..].join("\n    ")
        ));
    }
    parse(
        &format!("the output of {what}"),
        &String::from_utf8_lossy(&output.stdout),
        around.progress,
    )
}
