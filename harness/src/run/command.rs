//! Runs a profile's commands.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::history::Change;
use crate::process::{self, shell_line};
use crate::spec::{EvalError, Evaluator, Rollout, StatusCommand, Template, scope, text_of};

const EVERY: Duration = Duration::from_millis(250);
const LONGEST_REASON: usize = 2000;

/// A command with its expressions filled in.
pub struct Invocation {
    pub program: String,
    arguments: Vec<String>,
    refusal_code: Option<u8>,
}

pub enum Answer {
    Printed(Vec<u8>),
    Refused(String),
}

impl Invocation {
    pub fn new(
        (program, arguments): (&Template<scope::Lane>, &[Template<scope::Lane>]),
        refusal_code: Option<u8>,
        cel: &mut Evaluator<'_>,
    ) -> Result<Self, EvalError> {
        let values = arguments.iter().map(|argument| argument.render(cel));
        let values = values.collect::<Result<Vec<_>, _>>()?;
        let given = values.iter().filter(|value| !value.is_null());
        Ok(Self {
            program: program.text(cel)?,
            arguments: given.map(text_of).collect(),
            refusal_code,
        })
    }

    /// It keeps the user's environment, for its credentials. An error means that there is no verdict.
    pub async fn run(
        &self,
        kubeconfig: Option<&Path>,
        patience: Duration,
    ) -> Result<Answer, String> {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments);
        if let Some(path) = kubeconfig {
            // It leads to loopback, which not every client exempts from `HTTPS_PROXY`.
            let names = ["NO_PROXY", "no_proxy"];
            let exempt = names.iter().filter_map(|name| std::env::var(name).ok());
            let mut exempt: Vec<String> =
                exempt.filter(|hosts| !hosts.is_empty()).take(1).collect();
            if exempt != ["*"] {
                exempt.push("127.0.0.1".to_owned());
            }
            command.env("KUBECONFIG", path);
            command.envs(names.map(|name| (name, exempt.join(","))));
        }
        let output = process::output(command, patience).await;
        let output = output.map_err(|error| format!("could not run `{self}`: {error}"))?;
        if output.status.success() {
            return Ok(Answer::Printed(output.stdout));
        }
        let said = [output.stdout, output.stderr].join(&b'\n');
        let said = String::from_utf8_lossy(&said);
        let reason: String = said.trim().chars().take(LONGEST_REASON).collect();
        let is_refusal = self
            .refusal_code
            .is_some_and(|code| output.status.code() == Some(code.into()));
        if is_refusal && !reason.is_empty() {
            Ok(Answer::Refused(reason))
        } else {
            Err(format!("`{self}` failed ({}): {reason}", output.status))
        }
    }

    /// The workload that a status command prints, as a change with no `resourceVersion`.
    pub async fn read_workload(
        &self,
        rollout: &Rollout,
        kubeconfig: Option<&Path>,
        patience: Duration,
    ) -> Result<Change, String> {
        let printed = match self.run(kubeconfig, patience).await? {
            Answer::Printed(bytes) => serde_json::from_slice(&bytes),
            Answer::Refused(reason) => return Err(reason),
        };
        let fields =
            printed.map_err(|error| format!("`{self}` printed no JSON object: {error}"))?;
        let (mut workload, name) = (Value::Object(fields), rollout.profile.workload_name());
        let mut metadata = workload["metadata"]
            .as_object()
            .cloned()
            .unwrap_or_default();
        metadata.shift_remove("resourceVersion");
        metadata.extend(["name", "uid"].map(|key| (key.to_owned(), json!(name))));
        workload["metadata"] = metadata.into();
        Ok(Change {
            kind: rollout.workload_kind.kind.clone(),
            deleted: false,
            object: workload.into(),
            managers: None,
        })
    }
}

impl std::fmt::Display for Invocation {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let words = [&self.program].into_iter().chain(&self.arguments);
        f.write_str(&shell_line(words.cloned()))
    }
}

pub fn interval(command: &StatusCommand) -> Duration {
    command.every.map_or(EVERY, |every| every.0)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::no_shell_reads_an_argument("printf %s \"$0\"", "printed $(false); *")]
    #[case("echo busy >&2; exit 3", "refused busy")]
    #[case::a_refusal_needs_a_reason("exit 3", "failed (exit status: 3)")]
    #[case("echo down; exit 1", "failed (exit status: 1): down")]
    #[case("kill -9 $$", "failed (signal: 9")]
    #[tokio::test]
    async fn only_the_named_code_is_a_refusal(#[case] script: &str, #[case] expected: &str) {
        let invocation = Invocation {
            program: "sh".into(),
            arguments: ["-c", script, "$(false); *"].map(str::to_owned).into(),
            refusal_code: Some(3),
        };
        let outcome = match invocation.run(None, Duration::from_mins(1)).await {
            Ok(Answer::Printed(bytes)) => format!("printed {}", String::from_utf8_lossy(&bytes)),
            Ok(Answer::Refused(reason)) => format!("refused {reason}"),
            Err(error) => error,
        };
        assert!(outcome.contains(expected), "{outcome}");
    }
}
