//! Actions and a status that are commands, for a manager that lives outside Kubernetes.

use std::num::NonZeroU8;

use schemars::JsonSchema;
use serde::Deserialize;

use super::expression::scope;
use super::template::Template;
use super::values::Span;
use super::writes::{ObjectWrite, Write};

type Text = Template<scope::Lane>;

/// One part of a profile's action.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(from = "Spelling")]
#[schemars(with = "Spelling")]
pub enum Deed {
    Write(Write),
    Run(Command),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Deed")]
enum Spelling {
    Create(ObjectWrite),
    Apply(ObjectWrite),
    Patch(ObjectWrite),
    Remove(ObjectWrite),
    Run(Command),
}

impl From<Spelling> for Deed {
    fn from(spelling: Spelling) -> Self {
        match spelling {
            Spelling::Create(write) => Self::Write(Write::Create(write)),
            Spelling::Apply(write) => Self::Write(Write::Apply(write)),
            Spelling::Patch(write) => Self::Write(Write::Patch(write)),
            Spelling::Remove(write) => Self::Write(Write::Remove(write)),
            Spelling::Run(command) => Self::Run(command),
        }
    }
}

impl Deed {
    pub fn write(&self) -> Option<&Write> {
        match self {
            Self::Write(write) => Some(write),
            Self::Run(_) => None,
        }
    }

    pub(super) fn templates(&self) -> Vec<&Text> {
        match self {
            Self::Write(write) => write.details().templates().collect(),
            Self::Run(command) => command_templates(&command.program, &command.args),
        }
    }
}

/// It is run with no shell.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Command {
    pub program: Text,
    /// One that gives null is left out.
    #[serde(default)]
    pub args: Vec<Text>,
    /// The exit code by which it refuses a request. Any other failure gives no verdict.
    pub refusal_code: Option<NonZeroU8>,
}

/// Prints the workload as a JSON object.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StatusCommand {
    pub program: Text,
    #[serde(default)]
    pub args: Vec<Text>,
    /// How long to wait between two runs.
    pub every: Option<Span>,
}

impl StatusCommand {
    pub(super) fn templates(&self) -> Vec<&Text> {
        command_templates(&self.program, &self.args)
    }
}

fn command_templates<'a>(program: &'a Text, args: &'a [Text]) -> Vec<&'a Text> {
    args.iter().chain([program]).collect()
}
