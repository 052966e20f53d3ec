//! What a scenario's steps do to the whole controller.

use std::collections::BTreeSet;
use std::time::Duration;

use super::step::{Signal, Step};

/// Something done to the whole controller, and so to every lane that is running.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Disruption {
    Stop(Signal),
    /// In one of the profile's modes, if it names one.
    Start(Option<String>),
    Lag(String, Duration),
    Freeze(String),
    Drop(String),
    Expire(String),
    HealWatches,
}

impl Disruption {
    pub fn watch(&self) -> Option<&str> {
        match self {
            Self::Lag(of, _) | Self::Freeze(of) | Self::Drop(of) | Self::Expire(of) => Some(of),
            Self::Stop(_) | Self::Start(_) | Self::HealWatches => None,
        }
    }
}

/// Each disruption with the index of the step that it ends. Those that put things right after
/// the last step have the index after it.
pub fn disruptions(steps: &[Step]) -> Vec<(usize, Disruption)> {
    let (mut found, mut crashing, mut down) = (Vec::new(), false, false);
    let (mut faulty, mut in_mode) = (BTreeSet::new(), false);
    for (index, step) in steps.iter().enumerate() {
        let caused = match step {
            Step::Crash(_) => {
                crashing = true;
                continue;
            }
            _ if crashing && step.awaits_crash() => {
                crashing = false;
                vec![Disruption::Stop(Signal::Kill)]
            }
            Step::Stop(signal) => vec![Disruption::Stop(*signal)],
            Step::Restart(mode) if down => vec![Disruption::Start(mode.clone())],
            Step::Restart(mode) => vec![
                Disruption::Stop(Signal::Kill),
                Disruption::Start(mode.clone()),
            ],
            Step::LagWatch(lag) => vec![Disruption::Lag(lag.of.clone(), lag.by.0)],
            Step::FreezeWatch(watch) => vec![Disruption::Freeze(watch.of.clone())],
            Step::DropWatch(watch) => vec![Disruption::Drop(watch.of.clone())],
            Step::ExpireWatch(watch) => vec![Disruption::Expire(watch.of.clone())],
            Step::HealWatches => vec![Disruption::HealWatches],
            _ => continue,
        };
        for disruption in caused {
            match &disruption {
                Disruption::Stop(_) => down = true,
                Disruption::Start(mode) => (down, in_mode) = (false, mode.is_some()),
                Disruption::HealWatches => faulty.clear(),
                Disruption::Lag(of, _) | Disruption::Freeze(of) => drop(faulty.insert(of.clone())),
                Disruption::Drop(of) | Disruption::Expire(of) => drop(faulty.remove(of)),
            }
            found.push((index, disruption));
        }
    }
    found.extend((!faulty.is_empty()).then_some((steps.len(), Disruption::HealWatches)));
    found.extend((in_mode && !down).then_some((steps.len(), Disruption::Stop(Signal::Kill))));
    found.extend((in_mode || down).then_some((steps.len(), Disruption::Start(None))));
    found
}
