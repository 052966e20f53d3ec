//! Runs waves of lanes, and disrupts the controller once for all the lanes of a wave.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::lane::{self, Arrival, Ending, Finished, Link};
use super::stage::{Limits, Stage};
use super::waves::{Try, Wave, waves};
use crate::check::{Verdict, check};
use crate::controller::{ControllerError, Exit, Log, Subject};
use crate::history::Actor;
use crate::proxy::{self, Impairment};
use crate::spec::{Disruption, Signal};

pub struct Scheduler<'a> {
    stage: Arc<Stage>,
    controller: Subject,
    /// The scheduler of a second cluster has the same.
    director: &'a RefCell<dyn Director + 'a>,
    /// Each lane that still waits for a job holds a copy.
    queued: Arc<()>,
    lanes: JoinSet<(Try, Ending)>,
    lanes_begun: usize,
    arrivals: (
        mpsc::UnboundedSender<Arrival>,
        mpsc::UnboundedReceiver<Arrival>,
    ),
    waiting: Vec<Arrival>,
    /// Cancelled when the controller exits unasked.
    halt: CancellationToken,
    /// Clients back off further each time that a watch ends, until they are restarted.
    has_lost_watches: bool,
}

pub trait Director {
    /// `log` is that of the controller which the lanes ran against.
    fn take(&mut self, progress: Progress, log: &Log);
    /// Further tries, if there are any just now.
    fn more(&mut self) -> Vec<Try>;
}

pub enum Progress {
    Finished(Try, Box<Finished>),
    /// The controller exited unasked, which fails the run whether or not a lane is to blame,
    /// unless it is a known failure.
    Exited {
        exit: Exit,
        is_known: bool,
        /// The tries that it cut short, each as far as it had got. They will run again.
        in_flight: Vec<(Try, Finished)>,
    },
}

enum Break {
    Exited(Exit),
    Fatal(ControllerError),
}

impl<'a> Scheduler<'a> {
    pub fn new(
        stage: Arc<Stage>,
        controller: Subject,
        director: &'a RefCell<dyn Director + 'a>,
    ) -> Self {
        Self {
            stage,
            controller,
            director,
            queued: Arc::default(),
            lanes: JoinSet::new(),
            lanes_begun: 0,
            arrivals: mpsc::unbounded_channel(),
            waiting: Vec::new(),
            halt: CancellationToken::new(),
            has_lost_watches: false,
        }
    }

    /// With `has_sequel`, it goes on for as long as the director has more.
    pub async fn run(
        &mut self,
        tries: Vec<Try>,
        limits: Limits,
        has_sequel: bool,
    ) -> Result<(), ControllerError> {
        let mut queue = VecDeque::from(waves(tries, limits));
        loop {
            let (mut is_last, mut is_alone, mut unstarted) = (false, false, Vec::new());
            let outcome = if let Some(wave) = queue.pop_front() {
                is_alone = wave.is_alone;
                self.wave(wave, &mut unstarted).await
            } else {
                let more = if has_sequel {
                    self.more(limits).await
                } else {
                    Ok(Vec::new())
                };
                match more {
                    Ok(more) if more.is_empty() => {
                        is_last = true;
                        self.finish().await
                    }
                    more => more.map(|more| queue.extend(waves(more, limits))),
                }
            };
            match outcome {
                Ok(()) if is_last => return Ok(()),
                Ok(()) => {}
                Err(Break::Fatal(error)) => return Err(error),
                Err(Break::Exited(exit))
                    if exit.lost_by.is_some() || exit.actor == Actor::Child =>
                {
                    return Err(ControllerError::Exited(exit));
                }
                Err(Break::Exited(exit)) if self.stage.pace.has_had_outage() => {
                    return Err(ControllerError::Stranded(exit));
                }
                Err(Break::Exited(exit)) => {
                    let is_conclusive = is_alone && unstarted.is_empty();
                    let suspects = self.halt(exit, is_conclusive, &mut unstarted).await;
                    self.stop(Signal::Kill).await?;
                    let again = suspects
                        .into_iter()
                        .map(Wave::alone)
                        .chain(waves(unstarted, limits));
                    queue = again.chain(queue).collect();
                }
            }
        }
    }

    /// Asks for more whenever there is room, until there is none and no lane could give rise to any.
    async fn more(&mut self, limits: Limits) -> Result<Vec<Try>, Break> {
        self.until(|scheduler| scheduler.lanes.len() <= limits.jobs)
            .await?;
        loop {
            let (more, running) = (self.director.borrow_mut().more(), self.lanes.len());
            if !more.is_empty() || running == 0 {
                return Ok(more);
            }
            self.until(|scheduler| scheduler.lanes.len() < running)
                .await?;
        }
    }

    fn tell(&self, progress: Progress) {
        let log = self.controller.log();
        self.director.borrow_mut().take(progress, &log);
    }

    /// Ends the lanes where they stand, and leaves the controller as it is.
    pub async fn give_up(mut self) -> Subject {
        self.lanes.shutdown().await;
        self.controller
    }

    /// Returns once its lanes are past their disruptions. Its tries are in `unstarted` until they start.
    async fn wave(&mut self, wave: Wave, unstarted: &mut Vec<Try>) -> Result<(), Break> {
        let spoils = wave.tries.iter().any(Try::spoils);
        *unstarted = wave.tries;
        let ends_watches = wave
            .disruptions
            .iter()
            .any(|d| matches!(d, Disruption::Drop(_) | Disruption::Expire(_)));
        let needs_restart = ends_watches && self.has_lost_watches;
        if wave.is_alone || needs_restart {
            self.drain().await?;
        }
        // Lanes that wait for all the others must not take the jobs that those still need.
        if !wave.disruptions.is_empty() {
            self.until(|scheduler| Arc::strong_count(&scheduler.queued) == 1)
                .await?;
        }
        if needs_restart {
            self.stop(Signal::Kill).await.map_err(Break::Fatal)?;
        }
        self.restore().await?;
        for one in unstarted.drain(..) {
            self.lanes_begun += 1;
            let link = Link {
                arrivals: self.arrivals.0.clone(),
                halt: self.halt.clone(),
                queued: Some(Arc::clone(&self.queued)),
            };
            let (stage, number) = (Arc::clone(&self.stage), self.lanes_begun);
            self.lanes.spawn(async move {
                let ending = Box::pin(lane::run(&stage, &one, number, link)).await;
                (one, ending)
            });
        }
        for disruption in &wave.disruptions {
            self.until(|scheduler| scheduler.waiting.len() == scheduler.lanes.len())
                .await?;
            let Some(target) = self.waiting.first().map(|arrival| arrival.target.clone()) else {
                break;
            };
            let took_effect = self.disrupt(disruption, target).await?;
            self.stage.pace.note_progress();
            for arrival in self.waiting.drain(..) {
                let _ = arrival.reply.send(took_effect);
            }
        }
        if wave.is_alone {
            self.drain().await?;
        }
        if spoils {
            self.stop(Signal::Kill).await.map_err(Break::Fatal)?;
        }
        Ok(())
    }

    /// Undoes what a wave left behind because all its lanes ended early.
    async fn restore(&mut self) -> Result<(), Break> {
        self.stage.proxy.watches().heal();
        self.controller.start(None).await.map_err(Break::Fatal)
    }

    async fn stop(&mut self, signal: Signal) -> Result<(), ControllerError> {
        self.has_lost_watches = false;
        self.controller.stop(signal).await
    }

    async fn disrupt(
        &mut self,
        disruption: &Disruption,
        target: proxy::WatchTarget,
    ) -> Result<bool, Break> {
        let watches = self.stage.proxy.watches();
        match disruption {
            Disruption::Stop(signal) => {
                self.controller.last_look().await.map_err(Break::Exited)?;
                self.stop(*signal).await.map_err(Break::Fatal)?;
            }
            Disruption::Start(mode) => match self.controller.start(mode.as_deref()).await {
                // It started once, so what it finds in the cluster now has killed it.
                Err(ControllerError::Exited(exit)) => return Err(Break::Exited(exit)),
                started => started.map_err(Break::Fatal)?,
            },
            Disruption::Lag(_, lag) => watches.impair(target, Impairment::Lag(*lag)),
            Disruption::Freeze(_) => watches.impair(target, Impairment::Frozen),
            Disruption::HealWatches => watches.heal(),
            Disruption::Drop(_) | Disruption::Expire(_) => {
                let is_drop = matches!(disruption, Disruption::Drop(_));
                let ending = if is_drop {
                    proxy::Ending::Dropped
                } else {
                    proxy::Ending::Expired
                };
                self.has_lost_watches = true;
                let Some(session) = self.controller.session() else {
                    return Ok(false);
                };
                return tokio::select! {
                    ended = watches.end(session, target, ending, self.stage.pace.timing.start.0) => Ok(ended),
                    exit = self.controller.exited() => Err(Break::Exited(exit)),
                };
            }
        }
        Ok(true)
    }

    async fn finish(&mut self) -> Result<(), Break> {
        self.drain().await?;
        self.controller.last_look().await.map_err(Break::Exited)
    }

    async fn drain(&mut self) -> Result<(), Break> {
        self.until(|scheduler| scheduler.lanes.is_empty()).await
    }

    async fn until(&mut self, is_met: impl Fn(&Self) -> bool) -> Result<(), Break> {
        while !is_met(self) {
            tokio::select! {
                biased;
                exit = self.controller.exited() => return Err(Break::Exited(exit)),
                Some(arrival) = self.arrivals.1.recv() => self.waiting.push(arrival),
                Some(joined) = self.lanes.join_next() => {
                    if let (one, Ending::Finished(finished)) = resume(joined) {
                        self.tell(Progress::Finished(one, finished));
                    }
                }
            }
        }
        Ok(())
    }

    /// Ends the lanes after an unasked exit, and returns those that were in flight, to be run
    /// singly. One that already ran singly is to blame, and has its verdict.
    async fn halt(
        &mut self,
        exit: Exit,
        is_conclusive: bool,
        unstarted: &mut Vec<Try>,
    ) -> Vec<Try> {
        std::mem::take(&mut self.halt).cancel();
        let (mut in_flight, mut is_known) = (Vec::new(), false);
        while let Some(joined) = self.lanes.join_next().await {
            match resume(joined) {
                (one, Ending::Finished(finished)) => {
                    self.tell(Progress::Finished(one, finished));
                }
                (one, Ending::Halted(finished)) if is_conclusive => {
                    is_known = one.may_exit();
                    self.tell(Progress::Finished(
                        one,
                        Box::new(finished.blamed_for(&exit)),
                    ));
                }
                // What a lane had broken by then stands, and no second try may undo it.
                (one, Ending::Halted(finished))
                    if matches!(check(&finished.history), Verdict::Failed(_)) =>
                {
                    self.tell(Progress::Finished(one, finished));
                }
                (one, Ending::Halted(finished)) => in_flight.push((one, finished.cut_short())),
                (one, Ending::NotStarted) => unstarted.push(one),
            }
        }
        self.waiting.clear();
        while self.arrivals.1.try_recv().is_ok() {}
        let suspects = in_flight.iter().map(|(one, _)| one.clone()).collect();
        self.tell(Progress::Exited {
            exit,
            is_known,
            in_flight,
        });
        suspects
    }
}

/// A lane's panic is a bug of ours, and must not pass for a verdict.
fn resume<T>(joined: Result<T, tokio::task::JoinError>) -> T {
    joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
