//! The commands and their flags.

mod run;
mod values;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

pub use self::run::{Base, Bench, Choice, Cluster, Defaults, Explore, Run, Siting};
use self::values::{deadline, setting};
use crate::spec::IMAGES;

const EXIT_CODES: &str = "\
Exit codes:
  0         something ran, and all that ran passed or is a known failure
  1         the controller broke a rule
  2         bad usage or a bad file; nothing was started
  3         no verdict: the cluster, the controller's start or the harness failed
  4         nothing ran, in all or in a suite named with --suite
  128+N     interrupted by signal N; what had finished is reported";

const WATCH_EXIT_CODES: &str = "\
Exit codes:
  0         a unit moved, the rollout ended, and it kept the rules
  1         it broke a rule, or made no progress for --deadline
  2         bad usage or a bad file; nothing was watched
  3         no verdict, as when no rollout began or the cluster could not be read
  128+N     interrupted by signal N";

const DOCTOR_EXIT_CODES: &str = "\
Exit codes:
  0         nothing that was tried is wrong
  1         something is wrong
  2         bad usage or a bad file; nothing was started
  3         no verdict: the cluster, the controller's start or the harness failed
  128+N     interrupted by signal N";

const COMPARE_EXIT_CODES: &str = "\
Exit codes:
  0  no regression
  1  head has regressed, or a scenario that ran on base has gone missing
  2  bad usage, or a folder with no report
  3  a scenario, or one of the runs, has no verdict
  4  nothing ran on both";

/// A test harness and conformance suite for Kubernetes rollout controllers
#[derive(Debug, Parser)]
#[command(name = "rollcheck", version, after_help = EXIT_CODES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a cluster and a controller, run the suites, and write reports
    #[command(after_help = EXIT_CODES)]
    Run(Box<Run>),
    /// Try faults and a user's actions at every write of a scenario, to find bugs that none looks for
    #[command(after_help = EXIT_CODES)]
    Explore(Box<Explore>),
    /// Show what would run, and what is unsupported
    List(List),
    /// Check scenarios, profiles and project files for mistakes, with no cluster
    Validate(Validate),
    /// Judge a recorded run again, with no cluster
    Check(Check),
    /// Sort the scenarios of two runs into regressed, fixed, failing on both, flaky, new and missing
    #[command(after_help = COMPARE_EXIT_CODES)]
    Compare(Compare),
    /// Join the results of all the shards of a run
    #[command(after_help = EXIT_CODES)]
    Merge(Merge),
    /// Judge a live rollout on an existing cluster, with read access alone
    #[command(after_help = WATCH_EXIT_CODES)]
    Watch(Watch),
    /// Write a first profile for your own controller, from its CRD and a sample object
    Init(Init),
    /// Try each action and observation of a profile once, and say which is wrong
    #[command(after_help = DOCTOR_EXIT_CODES)]
    Doctor(Doctor),
    /// Write the images of the scenarios' pods, for an existing cluster
    Images(Images),
    /// Remove what a killed run has left in an existing cluster
    Clean(Clean),
    /// Print a JSON Schema, for completion in an editor
    Schema {
        /// The kind of file
        #[arg(value_enum)]
        of: FileKind,
    },
    /// Print a script that completes these commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum FileKind {
    Scenario,
    Profile,
    Project,
}

#[derive(Debug, Args)]
pub struct Watch {
    /// The workload's name
    pub name: String,
    /// A built-in profile or a file
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: String,
    /// The kubeconfig's context; it is never implied
    #[arg(long, value_name = "NAME")]
    pub context: String,
    /// The workload's namespace
    #[arg(long, value_name = "NAME", default_value = "default")]
    pub namespace: String,
    /// The labels of its units, as for kubectl [default: what the profile reads from the workload]
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<String>,
    /// How long the rollout may take to begin, and may go without progress
    #[arg(long, value_name = "TIME", value_parser = deadline, default_value = "10m")]
    pub deadline: Duration,
    /// Set one of the profile's `vars`; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    /// Where reports go [default: $ARTIFACTS, else ./rollcheck-results]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Images {
    /// A built-in profile or a file
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: String,
    #[command(flatten)]
    pub choice: Choice,
    /// What the images' names start with
    #[arg(long, value_name = "REPOSITORY", default_value = IMAGES)]
    pub repository: String,
    /// The nodes' processor
    #[arg(long, value_parser = ["amd64", "arm64"], default_value = "amd64")]
    pub arch: String,
    /// The file to write, in the format of `docker save`; it must not exist
    #[arg(long, value_name = "FILE", default_value = "pod-images.tar")]
    pub out: PathBuf,
}

#[derive(Debug, Args)]
pub struct Clean {
    /// The kubeconfig's context; it is never implied
    #[arg(long, value_name = "NAME")]
    pub context: String,
}

#[derive(Debug, Args)]
pub struct List {
    /// A built-in profile or a file [default: list the profiles and the scenarios]
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: Option<String>,
    #[command(flatten)]
    pub choice: Choice,
    #[command(flatten)]
    pub siting: Siting,
    #[command(flatten)]
    pub defaults: Defaults,
}

#[derive(Debug, Args)]
pub struct Compare {
    /// The output folder of the run without the change
    #[arg(value_name = "BASE_DIR")]
    pub base: PathBuf,
    /// The output folder of the run with it
    #[arg(value_name = "HEAD_DIR")]
    pub head: PathBuf,
    /// Write summary.md and comparison.json here [default: write nothing]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The output folder of each shard
    #[arg(value_name = "DIR", required = true)]
    pub folders: Vec<PathBuf>,
    /// Where the joined reports go [default: $ARTIFACTS, else ./rollcheck-results]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Validate {
    /// Scenarios, profiles, project files, or folders of them
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// Check the scenarios' names for writes and kinds against this profile [default: a built-in one]
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: Option<String>,
    /// Set one of the `vars` of the profiles among the files; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
}

#[derive(Debug, Args)]
pub struct Check {
    /// The output folder of an earlier run
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
}

#[derive(Debug, Args)]
pub struct Init {
    /// The file or folder with the workload's CRD
    #[arg(long, value_name = "PATH")]
    pub crd: PathBuf,
    /// A file with a workload, as a user would write it
    #[arg(long, value_name = "FILE")]
    pub sample: PathBuf,
    /// The file to write, which must not exist
    #[arg(long, value_name = "FILE", default_value = "profile.yaml")]
    pub out: PathBuf,
}

#[derive(Debug, Args)]
pub struct Doctor {
    /// A built-in profile or a file
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: String,
    /// Set one of the profile's `vars`; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
    /// Keep the histories and the controller's logs here [default: keep nothing]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub bench: Bench,
    #[command(flatten)]
    pub defaults: Defaults,
}
