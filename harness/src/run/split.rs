//! Shares a long run between two control planes.
//!
//! No lane may run beside another's crash or watch fault, and the cores would idle through those.

use super::plan::Plan;
use super::venue::Place;
use super::waves::Try;
use super::{OnFailure, Settings};
use crate::controller::is_script;
use crate::spec::{Hosting, Scenario};

/// How many control planes the plan is played on.
pub fn clusters(plan: &Plan, settings: &Settings) -> usize {
    let profile = &plan.profile;
    let is_possible = matches!(settings.place, Place::Envtest)
        && profile.site.hosting == Hosting::Proxied
        && profile.controller.as_ref().is_some_and(|one| one.coexists)
        && !may_be_wrapped(settings)
        && settings.on_failure != OnFailure::Pause;
    let (disrupted, calm): (Vec<_>, Vec<_>) = plan
        .pending()
        .partition(|(_, planned)| is_disrupted(&planned.scenario));
    let tries = [disrupted, calm].map(|cases| cases.len() * settings.repeat.get() as usize);
    1 + usize::from(is_possible && pays(tries, settings.jobs.get()))
}

/// A wrapper may use a fixed name or file that the profile knows nothing of.
fn may_be_wrapped(settings: &Settings) -> bool {
    let previous = settings.previous.iter().map(|old| &old.program);
    let mut programs = settings.controller_bin.iter().chain(previous);
    settings.controller_image.is_some() || programs.any(|path| is_script(path))
}

/// Each gets half of the jobs, and must have the work to make up for a second start.
fn pays(tries: [usize; 2], jobs: usize) -> bool {
    /// Fewer would leave the cores with room for both kinds of work anyway.
    const FEWEST: usize = 32;
    let (least, most) = (tries[0].min(tries[1]), tries[0].max(tries[1]));
    jobs > 1 && least >= FEWEST && least * 4 >= most
}

/// The tries of each of so many `clusters`.
pub fn shares(tries: Vec<Try>, clusters: usize) -> Vec<Vec<Try>> {
    if clusters == 1 {
        return vec![tries];
    }
    let (disrupted, calm) = tries
        .into_iter()
        .partition(|one| is_disrupted(&one.scenario));
    vec![disrupted, calm]
}

fn is_disrupted(scenario: &Scenario) -> bool {
    !scenario.disruptions().is_empty()
}

#[cfg(test)]
mod tests {
    use std::num::{NonZeroU32, NonZeroUsize};

    use rstest::rstest;

    use super::*;
    use crate::run::Installation;

    #[rstest]
    #[case::a_file(None, false)]
    #[case::an_image(Some("controller:1"), true)]
    fn an_image_may_hold_a_wrapper(#[case] image: Option<&str>, #[case] expected: bool) {
        let settings = Settings {
            kubernetes: None,
            place: Place::Envtest,
            controller_bin: std::env::current_exe().ok().filter(|_| image.is_none()),
            controller_image: image.map(str::to_owned),
            previous: None,
            host_address: None,
            installation: Installation::default(),
            jobs: NonZeroUsize::MAX,
            repeat: NonZeroU32::MIN,
            seed: 1,
            strict: false,
            timeout_scale: 1.0,
            deadline: None,
            on_failure: OnFailure::GoOn,
        };
        assert_eq!(may_be_wrapped(&settings), expected);
    }

    #[rstest]
    #[case::a_whole_run([78, 139], 24, true)]
    #[case::one_at_a_time([78, 139], 1, false)]
    #[case::a_short_run([20, 20], 24, false)]
    #[case::little_to_wait_for([40, 400], 24, false)]
    #[case::little_to_do_meanwhile([400, 40], 24, false)]
    fn a_second_cluster_needs_work_for_both(
        #[case] tries: [usize; 2],
        #[case] jobs: usize,
        #[case] expected: bool,
    ) {
        assert_eq!(pays(tries, jobs), expected);
    }
}
