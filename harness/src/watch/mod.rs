//! Follows a rollout that is somebody else's, only ever reading, and makes a history of it.

mod clock;
mod subject;
mod transcript;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures::future::try_join_all;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use self::clock::Clock;
use self::subject::Subject;
use self::transcript::{PAUSE_MS, Sighting, Transcript};
use crate::check::World;
use crate::cluster::Api;
use crate::history::{Event, Header, History};
use crate::run::command::interval;
use crate::run::recorder::{Recorder, RecorderError, SELECTED};
use crate::spec::{FORMAT_VERSION, Live, Profile};

pub const TITLE: &str = "A live rollout keeps its controller's promises, and ends";
const TICK: Duration = Duration::from_millis(100);

pub struct Request {
    /// Its site names the workload.
    pub profile: Profile,
    pub live: Live,
    pub namespace: String,
    pub selector: Option<String>,
    pub deadline: Duration,
}

struct Watcher<'a> {
    request: &'a Request,
    subject: &'a Subject,
    recorder: Recorder,
    inbox: mpsc::UnboundedReceiver<(Instant, Event)>,
    failures: mpsc::UnboundedReceiver<RecorderError>,
    started: Instant,
    /// In the order of arrival.
    seen: Vec<Sighting>,
    newest: u64,
}

/// `stop` ends the watch early, with what it has seen. An error means that it never began.
pub async fn watch(
    api: &Api,
    request: &Request,
    note: &dyn Fn(&str),
    stop: impl Future<Output = ()>,
) -> Result<History, String> {
    let (subject, name) = (
        Subject::find(api, request).await?,
        request.profile.workload_name(),
    );
    let header = Header {
        version: Header::VERSION,
        case: format!("watch/{name}"),
        lane: request.namespace.clone(),
        started: jiff::Timestamp::now(),
        seed: 0,
        strategy: subject.rollout.strategy.clone(),
        scenario: json!({"version": FORMAT_VERSION, "title": TITLE, "steps": [{"until": "done"}]}),
        profile: request.profile.source.clone(),
        site: request.profile.site.clone(),
    };
    let mut watcher = Watcher::open(api, request, &subject).await?;
    let baseline = watcher.newest;
    // A change to one kind may have arrived while another was being listed.
    watcher.catch_up().await?;
    watcher.seen.sort_by_key(|one| one.rv);
    let mut first: Vec<_> = watcher
        .seen
        .extract_if(.., |one| one.rv <= baseline)
        .collect();
    first.extend(watcher.poll(None).await?);
    let begin = || Transcript::new(&subject.rollout, &request.live, &header, &first);
    let mut so_far = begin()?;
    let World { status, units, .. } = &so_far.world;
    let claims_units =
        status.ready > Some(0) || (status.claims_done() && so_far.world.intent().replicas > 0);
    if claims_units && units.sorted().is_empty() {
        return Err(format!(
            "{name} says that it has units, but the selector finds none; give the right one with --selector"
        ));
    }
    note(&format!(
        "Watching {} {name}, with {} units",
        subject.rollout.workload_kind.kind,
        so_far.world.units.sorted().len()
    ));
    let ending = tokio::select! {
        ending = watcher.follow(&mut so_far) => ending,
        () = stop => Err("the watch was interrupted before the rollout had ended".to_owned()),
    };
    // Kinds arrive in any order, so the history is written again in the order of events.
    watcher
        .seen
        .sort_by_key(|one| (one.rv, one.change.is_polled()));
    let mut transcript = begin()?;
    let written = watcher
        .seen
        .iter()
        .try_for_each(|one| transcript.add(one.clone()));
    let ending = written
        .and(ending)
        .unwrap_or_else(|why| vec![Event::Aborted(why)]);
    let entries = transcript.end(watcher.ms(Instant::now()), ending);
    Ok(History { header, entries })
}

impl<'a> Watcher<'a> {
    async fn open(api: &Api, request: &'a Request, subject: &'a Subject) -> Result<Self, String> {
        let (started, (sender, inbox), (fail, failures)) = (
            Instant::now(),
            mpsc::unbounded_channel(),
            mpsc::unbounded_channel(),
        );
        let sink = Arc::new(move |event| drop(sender.send((Instant::now(), event))));
        let selection = (request.namespace.as_str(), subject.queries.clone());
        let opened = Recorder::of_selection(api, selection, sink, &fail).await;
        let (recorder, newest) = opened.map_err(|error| error.to_string())?;
        Ok(Self {
            request,
            subject,
            recorder,
            inbox,
            failures,
            started,
            seen: Vec::new(),
            newest,
        })
    }

    fn ms(&self, at: Instant) -> u64 {
        u64::try_from((at - self.started).as_millis()).unwrap_or(u64::MAX)
    }

    fn take_in(&mut self) -> Result<(), String> {
        while let Ok((at, Event::Change(mut change))) = self.inbox.try_recv() {
            let (ms, rv) = (self.ms(at), change.object.version().unwrap_or(self.newest));
            (self.newest, change.managers) = (self.newest.max(rv), None);
            self.seen.push(Sighting { ms, rv, change });
        }
        self.failures
            .try_recv()
            .map_or(Ok(()), |error| Err(error.to_string()))
    }

    async fn catch_up(&mut self) -> Result<(), String> {
        let each = self
            .subject
            .queries
            .iter()
            .map(|(kind, _)| self.recorder.catch_up(SELECTED, kind));
        try_join_all(each)
            .await
            .map_err(|error| error.to_string())?;
        self.take_in()
    }

    /// A workload that lives outside the cluster, if it differs from the one `known`.
    async fn poll(
        &mut self,
        known: Option<&serde_json::Value>,
    ) -> Result<Option<Sighting>, String> {
        let change = subject::poll(&self.subject.rollout, self.request).await?;
        let Some(change) = change.filter(|change| known != Some(&change.object.tree())) else {
            return Ok(None);
        };
        // All that the manager had seen must come before what it says of that.
        self.catch_up().await?;
        let (ms, rv) = (self.ms(Instant::now()), self.newest);
        Ok(Some(Sighting { ms, rv, change }))
    }

    /// Returns the events that end the history.
    async fn follow(&mut self, so_far: &mut Transcript<'_>) -> Result<Vec<Event>, String> {
        let tick = self
            .request
            .profile
            .status
            .command
            .as_ref()
            .map_or(TICK, interval);
        let deadline = self.request.deadline;
        let (mut told, mut states) = (0, HashSet::new());
        let mut clock = Clock::new(deadline, Instant::now());
        loop {
            let polled = self.poll(so_far.world.workload()).await?;
            self.seen.extend(polled);
            self.take_in()?;
            for one in &self.seen[std::mem::replace(&mut told, self.seen.len())..] {
                so_far.add(one.clone())?;
            }
            let now = Instant::now();
            so_far.world.advance(self.ms(now));
            if states.insert(so_far.world.fingerprint()) {
                clock.note_progress(now);
            }
            let idle = clock.idle(now);
            let is_done = so_far.world.shortfalls().is_empty();
            let is_over = is_done && so_far.has_moved && self.ms(now) >= so_far.last_ms + PAUSE_MS;
            if is_over || idle >= deadline {
                self.catch_up().await?;
                if told < self.seen.len() && (is_over || idle < deadline * 2) {
                    continue;
                }
                return match (is_done, so_far.has_moved) {
                    (true, true) => Ok(vec![Event::Reached, Event::Step(1), Event::End]),
                    (true, false) => Err(
                        "no rollout began, so nothing was tested; start one while it watches"
                            .to_owned(),
                    ),
                    (false, _) => Ok(vec![
                        Event::Expired {
                            ms: self.ms(now) - self.ms(now - idle),
                        },
                        Event::End,
                    ]),
                };
            }
            self.rest(tick, &mut clock).await?;
        }
    }

    /// The sleep is timed too, in case it is we who stall.
    async fn rest(&self, tick: Duration, clock: &mut Clock) -> Result<(), String> {
        let start = Instant::now();
        sleep(tick).await;
        let is_answered = !clock.take_probe(Instant::now()) || self.recorder.is_answered().await;
        let delay = is_answered.then(|| start.elapsed().saturating_sub(tick));
        clock.note_delay(delay, Instant::now())
    }
}
