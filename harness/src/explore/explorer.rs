//! Feeds a run with tries, and keeps count of what comes of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tokio::time::Instant;

use super::Exploration;
use super::agenda::Agenda;
use super::base::Base;
use super::findings::Writer;
use super::inquiry::{Exhibit, Failure, Inquiry, Purpose};
use super::recipe::{Made, Recipe};
use crate::check::{Finding, Verdict};
use crate::history::History;
use crate::report::Report;
use crate::report::exploration::{Explored, Tally, TryKind};
use crate::run::{Evidence, Extra, Observer, OnFailure, Sequel, Settings};
use crate::spec::KEEPS_RUNNING;

/// More tries than this with no verdict are only counted.
const MOST_UNJUDGED: usize = 5;

pub struct Explorer<'a> {
    exploration: &'a Exploration,
    settings: &'a Settings,
    observer: &'a dyn Observer,
    started: Instant,
    /// By their indices in the plan.
    learning: BTreeMap<usize, Base>,
    /// `None` until the clean runs are over.
    agenda: Option<Agenda>,
    points: BTreeSet<String>,
    /// By ticket, each with the inquiry that it is for.
    running: HashMap<usize, (Made, Option<(usize, Purpose)>)>,
    tickets: usize,
    tallies: BTreeMap<TryKind, Tally>,
    inquiries: Vec<Inquiry>,
    unjudged: Vec<(Made, Evidence)>,
    /// A new failure has ended the search, as `--fail-fast` asks.
    is_cut_short: bool,
}

impl<'a> Explorer<'a> {
    pub fn new(
        bases: Vec<(usize, Base)>,
        exploration: &'a Exploration,
        settings: &'a Settings,
        observer: &'a dyn Observer,
    ) -> Self {
        Self {
            exploration,
            settings,
            observer,
            started: Instant::now(),
            learning: bases.into_iter().collect(),
            agenda: None,
            points: BTreeSet::new(),
            running: HashMap::new(),
            tickets: 0,
            tallies: BTreeMap::new(),
            inquiries: Vec::new(),
            unjudged: Vec::new(),
            is_cut_short: false,
        }
    }

    fn plan(&mut self) -> Agenda {
        let learnt = std::mem::take(&mut self.learning).into_values();
        // The tries of one that often fails as it is would say nothing new.
        let clean = learnt.filter(|base| base.runs * 2 > self.settings.repeat.get());
        let bases: Vec<Arc<Base>> = clean.map(Arc::new).collect();
        let agenda = Agenda::new(&bases, &self.exploration.options);
        for base in &bases {
            for stretch in &base.stretches {
                let name =
                    |point| format!("{}, step {}: {point}", base.case.id(), stretch.wait + 1);
                self.points.extend(stretch.points.iter().map(name));
            }
        }
        for recipe in agenda.left() {
            self.tally(recipe).left_over += 1;
        }
        let (points, tries) = (self.points.len(), agenda.left().count());
        self.observer
            .tell(&format!("Exploring {points} points, in {tries} tries"));
        agenda
    }

    fn tally(&mut self, recipe: &Recipe) -> &mut Tally {
        self.tallies.entry(recipe.upset.kind()).or_default()
    }

    fn ticket(&mut self, made: Made, inquiry: Option<(usize, Purpose)>) -> Extra {
        self.tickets += 1;
        let rule = inquiry.map(|(index, _)| self.inquiries[index].best.cause.rule.as_str());
        let extra = Extra {
            ticket: self.tickets,
            name: made.recipe.to_string(),
            scenario: Arc::clone(&made.scenario),
            rollout: Arc::clone(&made.recipe.base.rollout),
            may_exit: rule == Some(KEEPS_RUNNING),
        };
        self.running.insert(self.tickets, (made, inquiry));
        extra
    }

    fn tried(&mut self, made: Made, verdict: &Verdict, evidence: Option<Evidence>) {
        let action_step = made.action_step;
        let tally = self.tally(&made.recipe);
        tally.left_over -= 1;
        match verdict {
            Verdict::Passed | Verdict::Failed(_) => tally.tried += 1,
            // Such as the deletion of a unit when there is none yet.
            Verdict::Error(error) if error.is_empty_pass() || Some(error.step) == action_step => {
                tally.not_reached += 1;
                return;
            }
            Verdict::Error(_) => tally.no_verdict += 1,
        }
        match (verdict, evidence) {
            (Verdict::Error(_), Some(evidence)) if self.unjudged.len() < MOST_UNJUDGED => {
                self.unjudged.push((made, evidence));
            }
            (_, evidence) => {
                // A known failure that comes first must not hide this one.
                let known = &made.recipe.base.rollout.profile.known_failures;
                let is_new = |rule: &str| known.iter().all(|known| known.rule != rule);
                if let Some(failure) = failure(verdict, evidence, is_new) {
                    self.failed(Exhibit::new(made, failure));
                }
            }
        }
    }

    fn failed(&mut self, exhibit: Exhibit) {
        let (recipe, listed) = (&exhibit.made.recipe, &self.exploration.listed);
        let mut inquiries = self.inquiries.iter_mut();
        if let Some(inquiry) = inquiries.find(|one| one.covers(&exhibit, listed)) {
            return inquiry.alike.push(recipe.to_string());
        }
        if let Some(agenda) = &mut self.agenda {
            agenda.postpone(|other| other.is_like(recipe));
        }
        self.observer
            .note(&format!("Broke `{}`: {recipe}", exhibit.cause.rule));
        self.inquiries.push(Inquiry::new(exhibit));
    }

    fn settled(&mut self, index: usize) {
        for other in 0..self.inquiries.len() {
            if let Ok([settled, waiting]) = self.inquiries.get_disjoint_mut([index, other]) {
                settled.absorb(waiting, &self.exploration.listed);
            }
        }
        let inquiry = &self.inquiries[index];
        let is_known = inquiry.known(&self.exploration.listed).is_some();
        self.is_cut_short |=
            self.settings.on_failure != OnFailure::GoOn && (!is_known || self.settings.strict);
        self.observer.tell(&format!(
            "{} {:>5.1}s  {}: {}",
            if is_known { "KNOWN" } else { "FOUND" },
            self.started.elapsed().as_secs_f64(),
            inquiry.best.cause.name(),
            inquiry.standing()
        ));
    }

    pub fn conclude(self, mut writer: Writer<'_>, report: &mut Report) {
        let (cases, findings): (Vec<_>, _) = writer.findings(self.inquiries).into_iter().unzip();
        report.cases.extend(cases);
        for (made, evidence) in self.unjudged {
            report.cases.push(writer.unjudged(&made, evidence));
        }
        report.explored = Some(Explored {
            points: self.points,
            tries: self.tallies,
            findings,
        });
    }
}

fn failure(
    verdict: &Verdict,
    evidence: Option<Evidence>,
    is_preferred: impl Fn(&str) -> bool,
) -> Option<Failure> {
    Some(Failure {
        finding: telling(verdict.findings(), is_preferred)?.clone(),
        evidence: evidence?,
    })
}

/// The first breach of a preferred rule, or else of any.
fn telling(findings: &[Finding], is_preferred: impl Fn(&str) -> bool) -> Option<&Finding> {
    let breaches = findings.iter().filter(|one| one.blames_controller());
    breaches.min_by_key(|one| !is_preferred(&one.rule))
}

impl Sequel for Explorer<'_> {
    fn planned(&mut self, case: usize, history: &History, has_passed: bool) {
        if let Some(base) = self.learning.get_mut(&case).filter(|_| has_passed) {
            base.learn(history);
        }
    }

    fn more(&mut self) -> Vec<Extra> {
        if self.agenda.is_none() {
            self.agenda = Some(self.plan());
        }
        if self.is_cut_short {
            return Vec::new();
        }
        // One at a time of those that may well have one cause, and before anything new.
        let (mut runs, mut topics) = (Vec::new(), BTreeSet::new());
        let open = self.inquiries.iter_mut().enumerate();
        for (index, inquiry) in open.filter(|(_, inquiry)| !inquiry.is_over) {
            let strategy = inquiry.best.made.recipe.base.rollout.strategy.clone();
            if topics.insert((strategy, inquiry.best.cause.rule.clone())) {
                let round = inquiry.next_round().into_iter();
                runs.extend(round.map(|(purpose, made)| (made, Some((index, purpose)))));
            }
        }
        if let Some(agenda) = self.agenda.as_mut().filter(|_| topics.is_empty()) {
            let batch = agenda.next(self.settings.jobs.get()).into_iter();
            runs.extend(batch.filter_map(|recipe| Some((recipe.make()?, None))));
        }
        let ticket = |(made, inquiry)| self.ticket(made, inquiry);
        runs.into_iter().map(ticket).collect()
    }

    fn ended(&mut self, ticket: usize, verdict: &Verdict, evidence: Option<Evidence>) {
        match self.running.remove(&ticket) {
            Some((made, Some((index, purpose)))) => {
                let sought = &self.inquiries[index].best.cause.rule;
                let failure = failure(verdict, evidence, |rule| rule == sought);
                self.inquiries[index].ran(purpose, made, failure);
                if self.inquiries[index].is_over {
                    self.settled(index);
                }
            }
            Some((made, None)) => self.tried(made, verdict, evidence),
            None => {}
        }
        let all: Tally = self.tallies.values().sum();
        self.observer
            .advanced(all.planned() - all.left_over, all.planned());
    }

    fn last_moment(&self) -> Option<Instant> {
        let budget = self.exploration.options.budget;
        budget.map(|budget| self.started + budget)
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("until", "until")]
    #[case("stays", "within-budget")]
    #[case("no-verdict", "within-budget")]
    fn an_earlier_breach_hides_none_that_is_sought(#[case] sought: &str, #[case] expected: &str) {
        let findings = ["within-budget", "until", "no-verdict"].map(|rule| Finding {
            rule: rule.to_owned(),
            ..Finding::no_verdict(String::new())
        });
        assert_eq!(
            telling(&findings, |rule| rule == sought).unwrap().rule,
            expected
        );
    }
}
