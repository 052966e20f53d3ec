//! One try of one scenario, in a namespace and on nodes of its own. A lane drives and records;
//! it never judges.

mod actions;
mod age;
mod backoff;
mod breaks;
mod clear;
mod commands;
mod deadline;
mod faults;
mod foreign;
mod journal;
mod steps;
mod wait;
mod writes;

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::{SemaphorePermit, mpsc, oneshot};
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

pub use self::actions::sample_workload;
pub use self::breaks::had_no_unit;
use self::journal::Journal;
use super::jobs::Job;
use super::recorder::RecorderError;
use super::stage::Stage;
use super::waves::Try;
use crate::check::check;
use crate::cluster::ApiError;
use crate::controller::Exit;
use crate::history::{Actor, Entry, Event, Header, History};
use crate::nodes::real::Real;
use crate::nodes::{Machines, Simulated};
use crate::proxy::{Gate, Sink, WatchTarget};
use crate::spec::{Admission, EvalError, Intent, Kind, LANE_LABEL, Rollout, Scenario, TWICE_LABEL};

/// How long after its webhooks and its API have gone a controller's exit may become known.
const EXIT_LAG: Duration = Duration::from_secs(2);

/// A lane's connection to the scheduler.
pub struct Link {
    pub arrivals: mpsc::UnboundedSender<Arrival>,
    pub halt: CancellationToken,
    /// Dropped once the lane has its job.
    pub queued: Option<Arc<()>>,
}

/// A lane has come to its wave's next disruption. The reply says whether that took effect.
pub struct Arrival {
    pub target: WatchTarget,
    pub reply: oneshot::Sender<bool>,
}

pub enum Ending {
    Finished(Box<Finished>),
    /// The controller exited while it ran.
    Halted(Box<Finished>),
    NotStarted,
}

pub struct Finished {
    pub history: History,
    pub started: Instant,
}

impl Finished {
    pub fn blamed_for(self, exit: &Exit) -> Self {
        self.ending_in([Event::ControllerExited(exit.status.clone()), Event::End])
    }

    /// For one of several that may have made the controller exit.
    pub fn cut_short(self) -> Self {
        let why = "the controller exited unasked, perhaps because of another scenario";
        self.ending_in([Event::Aborted(why.to_owned())])
    }

    fn ending_in(mut self, events: impl IntoIterator<Item = Event>) -> Self {
        let ms = journal::millis(self.started.elapsed());
        let rv = self
            .history
            .entries
            .iter()
            .map(|entry| entry.rv)
            .max()
            .unwrap_or(0);
        self.history
            .entries
            .extend(events.into_iter().map(|event| Entry { ms, rv, event }));
        self
    }
}

/// Why a lane stops short of its last step.
#[derive(Debug, thiserror::Error)]
enum Stop {
    /// The history shows why, and the checker will say.
    #[error("the scenario can't go on")]
    Recorded,
    #[error(transparent)]
    Eval(#[from] EvalError),
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error(transparent)]
    Recorder(#[from] RecorderError),
    /// A write or a command of the scenario's, which the controller may have had to answer.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Other(String),
}

struct Lane<'a> {
    stage: &'a Stage,
    link: &'a Link,
    scenario: &'a Arc<Scenario>,
    rollout: &'a Arc<Rollout>,
    one: &'a Try,
    /// Its refusals can't be counted, since the proxy does not see them all.
    has_unseen_refusals: bool,
    name: String,
    kinds: Vec<Kind>,
    gate: Arc<Gate>,
    journal: Journal<'a>,
    step: usize,
    /// What is asked for, for faults that judge writes while the lane is busy elsewhere.
    intent: Arc<Mutex<Intent>>,
    /// `None` while it is left standing.
    job: Option<Job<'a>>,
    hold: Option<SemaphorePermit<'a>>,
    /// Held while a step's writes are under way.
    writing: Arc<tokio::sync::Mutex<()>>,
    is_down: bool,
    /// The watches that are frozen, as the scenario names them.
    frozen: Vec<String>,
    last_poll: Instant,
}

pub async fn run(stage: &Stage, one: &Try, number: usize, mut link: Link) -> Ending {
    // Lanes that wait for each other can't also wait for each other's turns.
    let admission = stage.admit(one.causes_retries() && one.scenario.disruptions().is_empty());
    let Some((job, _turn)) = link.halt.run_until_cancelled(admission).await else {
        return Ending::NotStarted;
    };
    link.queued = None;
    let mut lane = Lane::open(stage, one, stage.tenant.lane(number), &link, job);
    let outcome = lane.play_until_halted().await;
    let last = match &outcome {
        None => None,
        Some(Ok(()) | Err(Stop::Recorded)) => Some(Event::End),
        Some(Err(error)) => Some(Event::Aborted(error.to_string())),
    };
    let finished = Box::new(lane.close(last).await);
    if outcome.is_some() {
        Ending::Finished(finished)
    } else {
        Ending::Halted(finished)
    }
}

impl<'a> Lane<'a> {
    fn open(stage: &'a Stage, one: &'a Try, name: String, link: &'a Link, job: Job<'a>) -> Self {
        let (sender, inbox) = mpsc::unbounded_channel();
        let mut kinds = one.rollout.kinds();
        kinds.extend(one.scenario.kinds());
        // The recorder also follows the kinds that only other scenarios ask for.
        let names: Vec<String> = kinds.iter().map(|kind| kind.kind.clone()).collect();
        let needs_managers = one.rollout.needs_managers(&one.scenario);
        let sink: Sink = Arc::new(move |mut event| {
            match &mut event {
                Event::Change(change) if !names.contains(&change.kind) => return,
                // What a command reads changes nothing for the controller.
                Event::Request(request)
                    if request.actor == Actor::Scenario && !request.verb.is_write() =>
                {
                    return;
                }
                Event::Change(change) if !needs_managers => change.managers = None,
                Event::Request(request) if !needs_managers => request.manager = None,
                _ => {}
            }
            let _ = sender.send((Instant::now(), event));
        });
        stage.recorder.open_lane(&name, Arc::clone(&sink));
        let header = Header {
            version: Header::VERSION,
            case: one.id.clone(),
            lane: name.clone(),
            started: Timestamp::now(),
            seed: stage.seed.wrapping_add(one.number.into()),
            strategy: one.rollout.strategy.clone(),
            scenario: one.scenario.source.clone(),
            profile: one.rollout.profile.source.clone(),
            site: one.rollout.profile.site.clone(),
        };
        let machines: Box<dyn Machines> = match stage.tenant.run() {
            None => Box::new(Simulated::new(&name)),
            Some(run) if one.rollout.profile.nodes.is_none() => {
                Box::new(Real::new(&name, run, Arc::default()))
            }
            Some(run) => Box::new(Real::new(&name, run, Arc::clone(&stage.nodes))),
        };
        Self {
            stage,
            link,
            scenario: &one.scenario,
            rollout: &one.rollout,
            one,
            has_unseen_refusals: one.causes_retries() && one.rollout.profile.site.has_own_children,
            gate: stage.proxy.open_lane(&name, sink),
            journal: Journal::new(&one.rollout, header, machines, inbox),
            name,
            kinds: kinds.into_iter().collect(),
            step: 0,
            intent: Arc::default(),
            job: Some(job),
            hold: None,
            writing: Arc::default(),
            is_down: false,
            frozen: Vec::new(),
            last_poll: Instant::now(),
        }
    }

    async fn prepare(&self) -> Result<(), Stop> {
        if self.scenario.needs_system_controllers() {
            self.stage
                .await_system_controllers(&self.rollout.kind_in_cluster())
                .await
                .map_err(Stop::Other)?;
        }
        let labels = json!({LANE_LABEL: self.name, TWICE_LABEL: (self.scenario.admission == Admission::Twice).to_string()});
        let made = self.stage.tenant.make_namespace(&self.name, labels);
        Ok(self.stage.pace.timed(made).await?)
    }

    /// `None` if it was halted. It then knows all that it and the controller have made, since what
    /// it fails to clear may crash the controller again, in another scenario's turn.
    async fn play_until_halted(&mut self) -> Option<Result<(), Stop>> {
        let (halt, writing) = (&self.link.halt, Arc::clone(&self.writing));
        let halted = async {
            halt.cancelled().await;
            writing.lock().await
        };
        tokio::select! {
            biased;
            outcome = self.play() => {
                if let Err(Stop::Failed(_)) = outcome {
                    let _ = timeout(EXIT_LAG, halt.cancelled()).await;
                }
                if !halt.is_cancelled() {
                    return Some(outcome);
                }
            }
            _ = halted => {}
        }
        let _turn = self.stage.last_looks.acquire().await;
        let _ = self.catch_up(&self.kinds.clone()).await;
        None
    }

    async fn close(mut self, last: Option<Event>) -> Finished {
        self.stage.proxy.close_lane(&self.name);
        self.stage.recorder.close_lane(&self.name);
        // What is still in the inbox may be the very cause of an early end.
        let _ = self.journal.drain();
        if let Some(event) = last {
            self.journal.append(event);
        }
        let is_exhibit = self.stage.keeps_failures
            && self
                .one
                .is_failed_by(check(&self.journal.history).findings());
        if !is_exhibit {
            self.clear().await;
        }
        self.journal.finish()
    }
}
