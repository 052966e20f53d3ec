//! Feeds a run with tries, and keeps count of what comes of them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use tokio::time::Instant;

use super::Exploration;
use super::agenda::Agenda;
use super::base::Base;
use super::findings::Writer;
use super::inquiries::Inquiries;
use super::inquiry::{Exhibit, Failure, Purpose};
use super::recipe::{Made, Recipe};
use crate::check::{Finding, Verdict};
use crate::history::History;
use crate::report::Report;
use crate::report::exploration::{Explored, Tally, TryKind};
use crate::run::{Evidence, Extra, Observer, OnFailure, Sequel, Settings, had_no_unit};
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
    inquiries: Inquiries<'a>,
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
            inquiries: Inquiries::new(&exploration.listed),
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
        let rule = inquiry.map(|(index, _)| self.inquiries.all[index].best.cause.rule.as_str());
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
        let tally = self.tally(&made.recipe);
        tally.left_over -= 1;
        match verdict {
            Verdict::Passed | Verdict::Failed(_) => tally.tried += 1,
            Verdict::Error(error) if is_not_reached(&made, error) => {
                tally.not_reached += 1;
                return;
            }
            Verdict::Error(_) => tally.no_verdict += 1,
        }
        match (verdict, evidence) {
            (Verdict::Error(_), Some(evidence)) if self.unjudged.len() < MOST_UNJUDGED => {
                self.unjudged.push((made, evidence));
            }
            (Verdict::Failed(findings), Some(evidence)) => {
                let before = self.inquiries.all.len();
                self.inquiries.add(Exhibit::of_each_breach(
                    &made,
                    findings,
                    &Arc::new(evidence),
                ));
                self.opened_since(before);
            }
            _ => {}
        }
    }

    fn opened_since(&mut self, before: usize) {
        for inquiry in &self.inquiries.all[before..] {
            let (recipe, rule) = (&inquiry.best.made.recipe, &inquiry.best.cause.rule);
            if let Some(agenda) = &mut self.agenda {
                agenda.postpone(|other| other.is_like(recipe));
            }
            self.observer.note(&format!("Broke `{rule}`: {recipe}"));
        }
    }

    fn settled(&mut self, index: usize) {
        let before = self.inquiries.all.len();
        self.inquiries.settle(index);
        let inquiry = &self.inquiries.all[index];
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
        self.opened_since(before);
    }

    pub fn conclude(self, mut writer: Writer<'_>, report: &mut Report) {
        let (cases, findings): (Vec<_>, _) =
            writer.findings(self.inquiries.close()).into_iter().unzip();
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

/// Whether the write never came, or the action found no unit to break. Other trouble at the action
/// is the harness's or the cluster's.
pub fn is_not_reached(made: &Made, error: &Finding) -> bool {
    error.is_empty_pass() || (Some(error.step) == made.action_step && had_no_unit(&error.message))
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
        let open = self.inquiries.all.iter_mut().enumerate();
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
                let (inquiry, findings) = (&mut self.inquiries.all[index], verdict.findings());
                let sought = inquiry.sought(&made, findings).zip(evidence);
                let failure = sought.map(|(finding, evidence)| Failure {
                    evidence: Arc::new(evidence),
                    finding: finding.clone(),
                    findings: findings.to_vec(),
                });
                inquiry.ran(purpose, made, failure);
                if inquiry.is_over {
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
