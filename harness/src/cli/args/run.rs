//! The flags of `run` and `explore`, parts of which other commands share.

use std::net::Ipv4Addr;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, ValueEnum};

use super::values::{deadline, positive, scale, setting};
use crate::cli::explore::NOT_FOR_EXPLORING;
use crate::cluster::Version;
use crate::report::exploration::TryKind;
use crate::report::shard::Part;
use crate::run::Selection;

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
    /// How long a scenario may go without progress [default: the profile's, or 5m for a controller started by hand]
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
#[command(
    mut_arg("suites", |flag| flag.help("A built-in suite, a folder of scenarios or one file; repeatable [default: those tagged `plain`]")),
    mut_arg("repeat", |flag| flag.help("How many clean runs of each scenario to take points from; with 1, as many as fill the jobs, and at least 2")),
    mut_arg("seed", |flag| flag.help("Seed for the order of the tries, and for the kubelet's random order")),
    mut_arg("fail_fast", |flag| flag.help("Try nothing more once a new finding is confirmed")),
    mut_args(|flag| {
        let is_unfit = NOT_FOR_EXPLORING.iter().any(|(name, _)| flag.get_long() == Some(name));
        flag.hide(is_unfit)
    }),
)]
pub struct Explore {
    /// End after this long, such as 5m [default: when all is tried]
    #[arg(long, value_name = "TIME", value_parser = deadline)]
    pub budget: Option<Duration>,
    /// Only this kind of try; repeatable
    #[arg(long = "try", value_name = "KIND", value_enum)]
    pub kinds: Vec<TryKind>,
    #[command(flatten)]
    pub run: Run,
}
