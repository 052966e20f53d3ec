//! What the cluster, and the way in which the controller runs on it, let a scenario do.

use serde::{Deserialize, Serialize};

use super::disruption::Disruption;
use super::rollout::Rollout;
use super::scenario::{Admission, Scenario};
use super::step::{Break, Breakage, PREVIOUS, Step};

/// The default is envtest: simulated nodes, and every fault.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Site {
    /// Where pods really run, the repository that their images are named for.
    pub pod_images: Option<String>,
    pub hosting: Hosting,
    /// The children are the cluster's own controllers, which don't go through the proxy.
    pub has_own_children: bool,
    /// The user has named the controller's previous release.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_previous: bool,
    /// The name of the workload, where it is somebody else's and is only looked at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watched: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Hosting {
    /// On this machine, behind the proxy.
    #[default]
    Proxied,
    /// The same, but the user starts it.
    ByHand,
    /// In a pod, from its own manifests.
    Deployed,
    /// It was there before the run.
    Installed,
}

impl Site {
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    pub fn has_real_nodes(&self) -> bool {
        self.pod_images.is_some() || self.watched.is_some()
    }

    pub fn is_proxied(&self) -> bool {
        matches!(self.hosting, Hosting::Proxied | Hosting::ByHand)
    }

    /// Why a scenario can't run here, if it can't.
    pub(super) fn lacks(&self, scenario: &Scenario, rollout: &Rollout) -> Option<String> {
        let is_previous =
            |step: &Step| matches!(step, Step::Restart(Some(mode)) if mode == PREVIOUS);
        if !self.has_previous && scenario.steps.iter().any(is_previous) {
            return Some("needs the previous release, which --upgrade-from names".to_owned());
        }
        let machines = rollout
            .profile
            .rolls_nodes()
            .then_some("to stop and start them");
        if let Some(need) = machines
            .or(needs_simulation(scenario))
            .filter(|_| self.has_real_nodes())
        {
            return Some(format!("needs simulated nodes, {need}"));
        }
        if let Some(need) = needs_proxy(scenario, rollout).filter(|_| !self.is_proxied()) {
            return Some(format!("needs the controller behind the proxy, {need}"));
        }
        if self.has_own_children && faults_children(scenario, rollout) {
            return Some("needs the child controllers behind the proxy, to refuse them".to_owned());
        }
        let need = match self.hosting {
            Hosting::Installed => needs_stopping(scenario).or(needs_installing(scenario)),
            Hosting::ByHand => needs_stopping(scenario),
            Hosting::Proxied | Hosting::Deployed => None,
        }?;
        Some(format!(
            "needs a controller that rollcheck has started, {need}"
        ))
    }
}

fn needs_simulation(scenario: &Scenario) -> Option<&'static str> {
    let by_step = scenario.steps.iter().find_map(|step| match step {
        Step::Break(Break {
            how: Breakage::Failed | Breakage::Succeeded,
            ..
        }) => Some("to force a pod's phase"),
        Step::Kubelet(kubelet) if kubelet.omits_times => Some("to leave times out of a status"),
        _ => None,
    });
    let uses_nodes = scenario.kinds().any(|kind| kind.kind == "Node")
        || scenario
            .expressions()
            .any(|e| e.kinds().any(|k| k == "Node"));
    by_step.or(uses_nodes.then_some("since real ones are shared between scenarios"))
}

fn needs_proxy(scenario: &Scenario, rollout: &Rollout) -> Option<&'static str> {
    let disruptions = scenario.disruptions();
    if scenario.steps.iter().any(|step| step.aim().is_some()) {
        Some("to aim a fault at a write")
    } else if disruptions.iter().any(|(_, one)| one.watch().is_some()) {
        Some("to disturb a watch")
    } else if scenario.expressions().any(|e| e.reads("refused")) {
        Some("to count refused writes")
    } else if (0..disruptions.len()).any(|at| rollout.must_fence(scenario, &disruptions[at..])) {
        Some("to stop it while its webhooks go on answering")
    } else {
        None
    }
}

fn faults_children(scenario: &Scenario, rollout: &Rollout) -> bool {
    let controller = rollout.profile.controller.as_ref();
    let aims = scenario.steps.iter().filter_map(Step::aim);
    let mut matchers = aims
        .filter_map(|name| {
            scenario
                .writes
                .get(name)
                .or(rollout.profile.writes.get(name))
        })
        .flatten();
    controller.is_some_and(|controller| !controller.kubernetes_children().is_empty())
        && matchers.any(|matcher| matcher.children)
}

fn needs_stopping(scenario: &Scenario) -> Option<&'static str> {
    let stops = |(_, one): &(usize, Disruption)| matches!(one, Disruption::Stop(_));
    scenario
        .disruptions()
        .iter()
        .any(stops)
        .then_some("to stop it")
}

fn needs_installing(scenario: &Scenario) -> Option<&'static str> {
    if scenario.admission == Admission::Twice {
        Some("to call its webhooks twice")
    } else if scenario.steps.iter().any(|s| matches!(s, Step::Scrape)) {
        Some("to read its metrics")
    } else {
        None
    }
}
