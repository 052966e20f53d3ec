//! Confirms a failed try by running it again, and shrinks it.
//!
//! Each round repeats the smallest scenario so far, and runs smaller ones beside it. One of those
//! takes its place only if, repeated in turn, it fails as often.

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
    pub evidence: Evidence,
    /// The breach that its inquiry is about.
    pub finding: Finding,
}

/// A scenario that has failed, and what came of running it again.
pub struct Exhibit {
    pub made: Made,
    pub cause: Cause,
    pub failures: Vec<Failure>,
    pub repeats: usize,
    pub recurred: usize,
}

pub struct Inquiry {
    /// What its first try showed.
    first_cause: Cause,
    pub best: Exhibit,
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

impl Exhibit {
    pub fn new(made: Made, failure: Failure) -> Self {
        let Finding { rule, step, .. } = &failure.finding;
        Self {
            cause: Cause::new(&made.scenario, &made.recipe.base.rollout, rule, *step),
            made,
            failures: vec![failure],
            repeats: 0,
            recurred: 0,
        }
    }

    /// The same without the steps after its failure, and with no runs yet.
    fn cut(&self) -> Self {
        let step = self.failures.first().map_or(0, |one| one.finding.step);
        Self {
            made: self.made.cut_after(step),
            cause: self.cause.clone(),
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
        let is_new_and_sure = || self.best.recurred > 0 && self.known(listed).is_none();
        !self.alike.is_empty()
            && strategy(&self.best) == strategy(other)
            && ([&self.first_cause, &self.best.cause].contains(&&other.cause)
                || (self.best.cause.is_within(&other.cause) && is_new_and_sure()))
    }

    /// Takes over the tries of one that has not begun, if it covers that.
    pub fn absorb(&mut self, other: &mut Self, listed: &[Listed]) {
        if other.rounds == 0 && self.covers(&other.best, listed) {
            self.alike.append(&mut other.alike);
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
