//! Confirms a failed try by running it again, and shrinks it.
//!
//! Each round repeats the smallest scenario so far, and runs smaller ones beside it. One of those
//! takes its place only if, repeated in turn, it fails as often.

use std::collections::VecDeque;
use std::sync::Arc;

use super::cause::{Cause, Listed};
use super::recipe::{Made, Recipe};
use crate::check::Finding;
use crate::report::strings::counted;
use crate::run::Evidence;
use crate::spec::KnownFailure;

const REPEATS: usize = 3;
const MOST_ROUNDS: usize = 4;
/// With the repeats, these fit in one wave on two cores.
const MOST_CANDIDATES: usize = 12;

pub struct Failure {
    /// Shared by the breaches of one run, since a history can be long.
    pub evidence: Arc<Evidence>,
    /// The breach that its inquiry is about.
    pub finding: Finding,
    /// All that the checker found in that run, the earliest first.
    pub findings: Vec<Finding>,
}

/// A scenario that has failed, and what came of running it again.
pub struct Exhibit {
    pub made: Made,
    pub cause: Cause,
    /// Of the breaches that came before it in its try.
    earlier: Vec<Cause>,
    pub failures: Vec<Failure>,
    pub repeats: usize,
    pub recurred: usize,
}

pub struct Inquiry {
    /// What its first try showed.
    first_cause: Cause,
    /// Of the known breaches that came before it in that try.
    earlier: Vec<Cause>,
    pub best: Exhibit,
    /// The later breaches of each of its tries, which wait to see whether this one is known.
    pub behind: Vec<VecDeque<Exhibit>>,
    /// The tries that are taken to have failed for this cause. Empty once another has taken them over.
    pub alike: Vec<String>,
    /// What is being repeated, if that is not `best`.
    challenger: Option<Exhibit>,
    smaller: Vec<Exhibit>,
    rounds: usize,
    running: usize,
    pub is_over: bool,
}

/// What a run is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Repeat,
    Candidate,
}

impl Failure {
    /// Copies it only if another breach still has it.
    pub fn into_evidence(self) -> Evidence {
        Arc::try_unwrap(self.evidence).unwrap_or_else(|shared| Evidence {
            history: shared.history.clone(),
            log: shared.log.clone(),
        })
    }
}

impl Exhibit {
    pub fn new(made: Made, failure: Failure) -> Self {
        Self {
            cause: made.cause_of(&failure.finding),
            earlier: Vec::new(),
            made,
            failures: vec![failure],
            repeats: 0,
            recurred: 0,
        }
    }

    /// One for each breach in a try, except where a rule breaks again with nothing new in its cause.
    pub fn of_each_breach(
        made: &Made,
        findings: &[Finding],
        evidence: &Arc<Evidence>,
    ) -> VecDeque<Self> {
        let (mut exhibits, mut earlier) = (VecDeque::new(), Vec::new());
        for breach in findings.iter().filter(|one| one.blames_controller()) {
            let cause = made.cause_of(breach);
            if cause.repeats_any(&earlier) {
                continue;
            }
            let failure = Failure {
                evidence: Arc::clone(evidence),
                finding: breach.clone(),
                findings: findings.to_vec(),
            };
            exhibits.push_back(Self {
                earlier: earlier.clone(),
                ..Self::new(made.clone(), failure)
            });
            earlier.push(cause);
        }
        exhibits
    }

    /// The same without the steps after its failure, and with no runs yet.
    fn cut(&self) -> Self {
        let step = self.failures.first().map_or(0, |one| one.finding.step);
        Self {
            made: self.made.cut_after(step),
            cause: self.cause.clone(),
            earlier: Vec::new(),
            failures: Vec::new(),
            repeats: 0,
            recurred: 0,
        }
    }
}

impl Inquiry {
    pub fn new(first: Exhibit) -> Self {
        Self {
            first_cause: first.cause.clone(),
            earlier: first.earlier.clone(),
            behind: Vec::new(),
            alike: vec![first.made.recipe.to_string()],
            challenger: Some(first.cut()),
            best: first,
            smaller: Vec::new(),
            rounds: 0,
            running: 0,
            is_over: false,
        }
    }

    pub fn known<'a>(&'a self, listed: &'a [Listed]) -> Option<&'a KnownFailure> {
        self.best
            .cause
            .among(listed, &self.best.made.recipe.base.rollout)
    }

    /// Whether this cause lies on the way from its first try to its smallest.
    pub fn spans(&self, cause: &Cause, strategy: &str) -> bool {
        let (smallest, first) = (&self.best.cause, &self.first_cause);
        self.best.made.recipe.base.rollout.strategy == strategy
            && (cause == first || (smallest.is_within(cause) && cause.is_within(first)))
    }

    /// The breach that it is about, in one of its runs. That is never one that came before it in
    /// its try, or it would shrink to that and pass for known.
    pub fn sought<'a>(&self, made: &Made, findings: &'a [Finding]) -> Option<&'a Finding> {
        findings.iter().find(|one| {
            one.rule == self.best.cause.rule && !made.cause_of(one).repeats_any(&self.earlier)
        })
    }

    /// How sure it is.
    pub fn standing(&self) -> String {
        match (self.best.recurred, self.best.repeats) {
            (_, 0) => "The run ended before it could be confirmed.".to_owned(),
            (0, repeats) => format!("It did not recur in {}.", counted(repeats, "more run")),
            (times, repeats) => format!("It recurred in {times} of {}.", counted(repeats, "run")),
        }
    }

    /// Whether another failure needs no inquiry of its own. A known failure covers only its very
    /// like, or it could hide a new one.
    pub fn covers(&self, other: &Exhibit, listed: &[Listed]) -> bool {
        let strategy = |exhibit: &Exhibit| exhibit.made.recipe.base.rollout.strategy.clone();
        // Until it is over, it may yet shrink to a known one.
        let is_new_and_sure =
            || self.is_over && self.best.recurred > 0 && self.known(listed).is_none();
        // Nor may it be free to shrink to a breach that came before the other in its try.
        let mut before = other
            .earlier
            .iter()
            .filter(|one| one.rule == other.cause.rule);
        !self.alike.is_empty()
            && before.all(|one| self.earlier.contains(one))
            && strategy(&self.best) == strategy(other)
            && ([&self.first_cause, &self.best.cause].contains(&&other.cause)
                || (self.best.cause.is_within(&other.cause) && is_new_and_sure()))
    }

    /// Takes over the tries of one that has not begun, if it covers that.
    pub fn absorb(&mut self, other: &mut Self, listed: &[Listed]) {
        if other.rounds == 0 && self.covers(&other.best, listed) {
            self.alike.append(&mut other.alike);
            self.behind.append(&mut other.behind);
            other.is_over = true;
        }
    }

    /// The runs of its next round, unless one is under way.
    pub fn next_round(&mut self) -> Vec<(Purpose, Made)> {
        let Some(repeated) = self.challenger.as_ref().filter(|_| self.running == 0) else {
            return Vec::new();
        };
        self.rounds += 1;
        let mut runs = vec![(Purpose::Repeat, repeated.made.clone()); REPEATS];
        if self.rounds < MOST_ROUNDS {
            let uncut = Recipe {
                length: None,
                ..repeated.made.recipe.clone()
            };
            let size = uncut.make().map(|made| made.size());
            let recipes = uncut.smaller();
            let made = recipes.iter().filter_map(Recipe::make);
            let smaller = made.filter(|made| Some(made.size()) < size);
            runs.extend(
                smaller
                    .take(MOST_CANDIDATES)
                    .map(|made| (Purpose::Candidate, made)),
            );
        }
        self.running = runs.len();
        runs
    }

    pub fn ran(&mut self, purpose: Purpose, made: Made, failure: Option<Failure>) {
        let failure = failure.filter(|one| one.finding.rule == self.best.cause.rule);
        match (purpose, &mut self.challenger) {
            (Purpose::Repeat, Some(repeated)) => {
                repeated.repeats += 1;
                repeated.recurred += usize::from(failure.is_some());
                repeated.failures.extend(failure);
            }
            _ => self
                .smaller
                .extend(failure.map(|one| Exhibit::new(made, one))),
        }
        self.running -= 1;
        if self.running == 0 {
            self.end_round();
        }
    }

    fn end_round(&mut self) {
        let mut smaller = std::mem::take(&mut self.smaller);
        match self.challenger.take() {
            Some(repeated) if repeated.recurred >= self.best.recurred.max(1) => {
                self.best = repeated;
            }
            Some(repeated) if self.rounds == 1 => self.best.repeats = repeated.repeats,
            _ => smaller.clear(),
        }
        let smallest = smaller.iter().min_by_key(|exhibit| exhibit.made.size());
        self.challenger = smallest.map(Exhibit::cut);
        self.is_over = self.challenger.is_none();
    }
}
