//! One cluster's recorder, proxy and controller, and the tries that they are to play.

use std::cell::RefCell;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::time::timeout_at;
use tokio_util::task::AbortOnDropHandle;

use super::cast::Cast;
use super::error::RunError;
use super::pace::Pace;
use super::recorder::{Recorder, RecorderError};
use super::results::Results;
use super::scheduler::Scheduler;
use super::stage::{Limits, Stage};
use super::venue::{Place, Venue};
use super::waves::Try;
use crate::controller::Subject;
use crate::proxy::{Account, Proxy};
use crate::spec::Span;

pub struct Company {
    stage: Arc<Stage>,
    subject: Subject,
    tries: Vec<Try>,
    limits: Limits,
    lost_watches: mpsc::UnboundedReceiver<RecorderError>,
    watchdog: AbortOnDropHandle<String>,
}

impl Company {
    /// Returns once the controller is at work.
    pub async fn start(
        results: &Results<'_>,
        venue: &Venue,
        (cast, account): (Cast<'_>, Option<Arc<Account>>),
        tries: Vec<Try>,
        limits: Limits,
    ) -> Result<Self, RunError> {
        let (profile, settings, api) = (&results.plan.profile, results.settings, &venue.tenant.api);
        let kinds = tries.iter().flat_map(|one| one.scenario.kinds());
        let kinds = kinds.chain(tries.iter().take(1).flat_map(|one| one.rollout.kinds()));
        let (failures, lost_watches) = mpsc::unbounded_channel();
        let recorder = Recorder::start(api, kinds.collect(), &results.redactor, &failures).await?;
        let confinement =
            matches!(settings.place, Place::Existing(_)).then(|| Arc::clone(&venue.tenant));
        let proxy = Arc::new(Proxy::start(api.clone(), account, confinement).await?);
        let mut timing = profile.timing.scaled(settings.timeout_scale);
        timing.deadline = settings.deadline.map_or(timing.deadline, Span);
        let pace = Arc::new(Pace::new(timing));
        let watchdog =
            AbortOnDropHandle::new(tokio::spawn(Arc::clone(&pace).keep_watch(api.clone())));
        let ports = cast.own_launch().ports();
        let (subject, metrics) = cast.start(results, venue, &proxy).await?;
        let stage = Stage::new(
            venue,
            proxy,
            recorder,
            pace,
            settings,
            (metrics, ports),
            limits,
        );
        Ok(Self {
            stage: Arc::new(stage),
            subject,
            tries,
            limits,
            lost_watches,
            watchdog,
        })
    }

    /// Leaves the controller running for as long as what it returns is kept.
    pub async fn play(
        mut self,
        results: &RefCell<&mut Results<'_>>,
    ) -> Result<(Arc<Stage>, Subject), RunError> {
        let stop = results.borrow().stop.clone();
        let sequel = results.borrow().sequel.as_ref().map(|s| s.last_moment());
        let mut scheduler = Scheduler::new(Arc::clone(&self.stage), self.subject, results);
        let playing = async {
            scheduler.run(self.tries, self.limits, false).await?;
            let more = scheduler.run(Vec::new(), self.limits, true);
            match sequel {
                None => Ok(()),
                Some(Some(last_moment)) => timeout_at(last_moment, more).await.unwrap_or(Ok(())),
                Some(None) => more.await,
            }
        };
        tokio::select! {
            Some(error) = self.lost_watches.recv() => return Err(error.into()),
            Ok(silence) = &mut self.watchdog => return Err(RunError::Other(silence)),
            outcome = stop.run_until_cancelled(playing) => outcome.unwrap_or(Ok(()))?,
        }
        Ok((self.stage, scheduler.give_up().await))
    }
}
