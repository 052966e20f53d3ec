//! The commands and their flags.

use std::net::Ipv4Addr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::cluster::Version;
use crate::report::shard::Part;
use crate::run::Selection;
use crate::spec::{IMAGES, Span};

const EXIT_CODES: &str = "\
Exit codes:
  0         something ran, and all that ran passed or is a known failure
  1         the controller broke a rule
  2         bad usage or a bad file; nothing was started
  3         no verdict: the cluster, the controller's start or the harness failed
  4         nothing ran, in all or in a suite named with --suite
  130, 143  interrupted; what had finished is reported";

const DOCTOR_EXIT_CODES: &str = "\
Exit codes:
  0         nothing that was tried is wrong
  1         something is wrong
  2         bad usage or a bad file; nothing was started
  3         no verdict: the cluster, the controller's start or the harness failed
  130, 143  interrupted";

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
    /// Show what would run, and what is unsupported
    List(List),
    /// Check scenarios and profiles for mistakes, with no cluster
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
    #[command(after_help = EXIT_CODES)]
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

// `project.rs` acts on these, before the rest is parsed.
#[derive(Debug, Clone, Args)]
pub struct Defaults {
    /// Take default flags from this project file [default: ./.rollcheck.yaml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Read no project file
    #[arg(long, conflicts_with = "config")]
    pub no_config: bool,
}

#[derive(Debug, Clone, Args)]
pub struct Choice {
    /// A built-in suite, a folder of scenarios or one file; repeatable [default: all built-in]
    #[arg(long = "suite", value_name = "NAME|PATH")]
    pub suites: Vec<String>,
    /// Only scenarios whose `suite/name` contains this; repeatable
    #[arg(long = "filter", value_name = "TEXT")]
    pub filters: Vec<String>,
    /// Leave out scenarios whose `suite/name` contains this; repeatable
    #[arg(long = "skip", value_name = "TEXT")]
    pub skips: Vec<String>,
    /// Only scenarios with this tag, such as smoke, restart, refusal, hold or watch; repeatable
    #[arg(long = "tag", value_name = "TAG")]
    pub tags: Vec<String>,
    /// Leave out scenarios with this tag; repeatable
    #[arg(long = "skip-tag", value_name = "TAG")]
    pub skipped_tags: Vec<String>,
    /// Only part I of N even parts, counted from 1; `merge` joins their results
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Part>,
    /// Set one of the profile's `vars`; repeatable
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = setting)]
    pub settings: Vec<(String, String)>,
}

impl Choice {
    pub fn selection(&self) -> Selection {
        Selection {
            suites: self.suites.clone(),
            filters: self.filters.clone(),
            skips: self.skips.clone(),
            tags: self.tags.clone(),
            skipped_tags: self.skipped_tags.clone(),
            shard: self.shard,
            only: None,
        }
    }
}

// What the controller is tried on.
#[derive(Debug, Clone, Args)]
pub struct Bench {
    /// The control plane's version [default: what envtest's variables name, else 1.34.3]
    #[arg(long, value_name = "X.Y.Z")]
    pub kubernetes_version: Option<Version>,
    /// Run this program with the profile's arguments
    #[arg(long, value_name = "PATH")]
    pub controller_bin: Option<PathBuf>,
    /// How many scenarios run at once [default: 12 for each core, 6 on real nodes, up to 48 or the profile's `jobs`]
    #[arg(long, value_name = "N", value_parser = positive::<NonZeroUsize>)]
    pub jobs: Option<NonZeroUsize>,
    /// Multiply the profile's deadlines and quiet window, for a slow machine
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = scale)]
    pub timeout_scale: f64,
    /// How long a scenario may go without progress [default: the profile's, or 5m with --by-hand]
    #[arg(long, value_name = "TIME", value_parser = deadline)]
    pub deadline: Option<Duration>,
}

#[derive(Debug, Clone, Args)]
#[command(mut_arg("controller_bin", |bin| bin.conflicts_with_all(["controller_image", "installed"])))]
pub struct Run {
    /// A built-in profile (see `rollcheck list`) or a file
    #[arg(long, value_name = "NAME|PATH")]
    pub profile: String,
    #[command(flatten)]
    pub choice: Choice,
    /// Where reports go [default: $ARTIFACTS, else ./rollcheck-results]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub siting: Siting,
    #[command(flatten)]
    pub bench: Bench,
    /// Try each scenario this often; it fails if any try does
    #[arg(long, value_name = "N", default_value = "1", value_parser = positive::<NonZeroU32>)]
    pub repeat: NonZeroU32,
    /// Seed for the kubelet's random order; each repeat adds one
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Fail on known failures too, and on those that now pass
    #[arg(long)]
    pub strict: bool,
    /// Run only what failed or had no verdict in the last run in the output folder
    #[arg(long)]
    pub failed: bool,
    #[command(flatten)]
    pub early_end: EarlyEnd,
    #[command(flatten)]
    pub defaults: Defaults,
    #[command(flatten)]
    pub base: Base,
    #[command(flatten)]
    pub kind: OnKind,
    #[command(flatten)]
    pub existing: OnExisting,
}

#[derive(Debug, Clone, Args)]
pub struct EarlyEnd {
    /// End the run at the first failure, and report the rest as skipped
    #[arg(long)]
    pub fail_fast: bool,
    /// The same, but first print a kubeconfig to look around with, and wait for Enter
    #[arg(long)]
    pub pause_on_failure: bool,
}

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "To compare with a base")]
pub struct Base {
    /// Run the same scenarios on this program first, and exit as `compare` does
    #[arg(long, value_name = "PATH", conflicts_with_all = NOT_WITH_A_BASE)]
    pub base_bin: Option<PathBuf>,
    /// Give the base another value for one of the profile's `vars`, such as its own checkout; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, conflicts_with_all = NOT_WITH_A_BASE)]
    pub base_set: Vec<(String, String)>,
}

const NOT_WITH_A_BASE: [&str; 5] = [
    "fail_fast",
    "pause_on_failure",
    "controller_image",
    "installed",
    "by_hand",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Cluster {
    /// etcd and an API server, with simulated nodes
    Envtest,
    /// Real nodes, in Docker or podman
    Kind,
    /// The one that --context names
    Existing,
}

impl Cluster {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

// What decides which scenarios can run.
#[derive(Debug, Clone, Args)]
pub struct Siting {
    /// The cluster to test on
    #[arg(long, value_enum, default_value_t = Cluster::Envtest)]
    pub cluster: Cluster,
    /// Run the controller from this image: in a container behind the proxy on envtest, else in a pod
    #[arg(long, value_name = "IMAGE")]
    pub controller_image: Option<String>,
    /// Test the controller that the existing cluster already runs
    #[arg(long, conflicts_with = "controller_image")]
    pub installed: bool,
    /// Print how to start the controller, such as under a debugger, and wait for it
    #[arg(long, conflicts_with_all = ["controller_image", "installed"])]
    pub by_hand: bool,
    /// Add the scenarios of an upgrade from this build of the previous release, and back
    #[arg(long, value_name = "PATH", conflicts_with_all = ["controller_image", "installed", "by_hand"])]
    pub upgrade_from: Option<PathBuf>,
    /// Give that release another value for one of the profile's `vars`, such as its own checkout; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = setting, requires = "upgrade_from")]
    pub upgrade_set: Vec<(String, String)>,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "With --cluster kind")]
pub struct OnKind {
    /// Use the cluster `rollcheck`, make it if need be, and leave it
    #[arg(long)]
    pub keep: bool,
    /// kind's config for a new cluster [default: one node, or several for a profile that has `nodes`]
    #[arg(long, value_name = "FILE")]
    pub kind_config: Option<PathBuf>,
    #[arg(
        long,
        value_name = "IMAGE",
        help = "A new cluster's node image [default: $ROLLCHECK_NODE_IMAGE, else kind's own]"
    )]
    pub node_image: Option<String>,
}

#[derive(Debug, Clone, Args)]
#[command(next_help_heading = "With --cluster existing")]
pub struct OnExisting {
    /// The kubeconfig's context; it is never implied
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// An address of this machine at which the cluster can call the controller's webhooks
    #[arg(long, value_name = "IPV4")]
    pub host_address: Option<Ipv4Addr>,
    /// Where the nodes find what `rollcheck images` writes [default: rollcheck.test, loaded on each]
    #[arg(long, value_name = "REPOSITORY")]
    pub pod_images: Option<String>,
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
    /// Scenarios, profiles, or folders of them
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

fn deadline(text: &str) -> Result<Duration, &'static str> {
    let span = serde_json::from_value::<Span>(text.into()).ok();
    let deadline = span
        .map(|span| span.0)
        .filter(|deadline| deadline.as_secs() >= 1);
    deadline.ok_or("expected a time from 1s to 24h, such as 90s or 5m")
}

fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as source=../controller")?;
    Ok((key.to_owned(), value.to_owned()))
}

fn positive<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    let is_sane = text.parse::<u32>().is_ok_and(|number| number <= 100_000);
    text.parse()
        .ok()
        .filter(|_| is_sane)
        .ok_or("expected a whole number from 1 to 100000")
}

fn scale(text: &str) -> Result<f64, &'static str> {
    let factor = text
        .parse()
        .ok()
        .filter(|factor| (0.01..=1000.0).contains(factor));
    factor.ok_or("expected a number from 0.01 to 1000, such as 2.5")
}
