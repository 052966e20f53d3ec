//! Turns inquiries into the cases of a report, one for each cause, and writes their files.

use std::collections::HashSet;

use serde_json::json;

use super::cause::{Cause, Listed};
use super::inquiry::{Exhibit, Failure, Inquiry};
use super::recipe::Made;
use crate::check::Finding;
use crate::report::exploration::{FINDINGS, Found};
use crate::report::{Attempt, Case};
use crate::run::Evidence;
use crate::run::output::{Output, SCENARIOS};
use crate::spec::KnownFailure;

const MOST_NAMED: usize = 3;

pub struct Writer<'a> {
    pub output: &'a Output,
    pub listed: &'a [Listed],
    pub strict: bool,
    /// The command that runs a case, from its file and its `suite/name`.
    pub rerun: &'a dyn Fn(&str, &str) -> String,
    pub stems: HashSet<String>,
}

impl Writer<'_> {
    pub fn findings(&mut self, mut inquiries: Vec<Inquiry>) -> Vec<(Case, Found)> {
        inquiries.retain(|one| !one.alike.is_empty());
        inquiries.sort_by_key(|one| (usize::MAX - one.best.recurred, one.best.made.size()));
        let excuses: Vec<Vec<KnownFailure>> = inquiries
            .iter()
            .map(|one| excused(one, &inquiries, self.listed))
            .collect();
        let mut groups: Vec<(Inquiry, Vec<KnownFailure>)> = Vec::new();
        for (inquiry, listed) in inquiries.into_iter().zip(excuses) {
            let why = |one: &Inquiry| one.known(self.listed).map(|known| known.why.clone());
            let is_same = |group: &&mut Inquiry| {
                group.best.cause == inquiry.best.cause && why(group) == why(&inquiry)
            };
            match groups.iter_mut().map(|(group, _)| group).find(is_same) {
                Some(group) => group.alike.extend(inquiry.alike),
                None => groups.push((inquiry, listed)),
            }
        }
        groups
            .into_iter()
            .map(|(one, listed)| self.finding(one, listed))
            .collect()
    }

    fn finding(&mut self, inquiry: Inquiry, mut listed: Vec<KnownFailure>) -> (Case, Found) {
        let standing = inquiry.standing();
        let Inquiry { best, alike, .. } = inquiry;
        let Exhibit { made, cause, .. } = &best;
        let mut case = self.case(made, &cause.name());
        let named = alike[..alike.len().min(MOST_NAMED)].join("; ");
        let more = if alike.len() > MOST_NAMED {
            "; and more"
        } else {
            ""
        };
        case.why = format!(
            "{standing} {} of the tries failed so: {named}{more}.",
            alike.len()
        );
        // They are listed under its new name in its histories too, so that `check` agrees.
        for known in &mut listed {
            known.scenario = format!("{FINDINGS}/{}", case.scenario);
        }
        let evidence = best.failures.into_iter().map(Failure::into_evidence);
        self.conclude(&mut case, &best.made, evidence, &listed);
        let found = Found {
            case: case.id(),
            file: format!("{FINDINGS}/{}.yaml", case.scenario),
            repeats: best.repeats,
            recurred: best.recurred,
            tries: alike,
        };
        (case, found)
    }

    /// For a try that had no verdict.
    pub fn unjudged(&mut self, made: &Made, evidence: Evidence) -> Case {
        let mut case = self.case(made, "no-verdict");
        case.why = format!("This was the try: {}.", made.recipe);
        self.conclude(&mut case, made, [evidence].into_iter(), &[]);
        case
    }

    fn case(&mut self, made: &Made, name: &str) -> Case {
        let numbered = (2..self.stems.len() + 3).map(|number| format!("{name}-{number}"));
        let mut names = [name.to_owned()].into_iter().chain(numbered);
        let stem = names.find(|stem| self.stems.insert(stem.clone()));
        let (stem, strategy) = (stem.unwrap_or_default(), &made.recipe.base.rollout.strategy);
        let mut case = Case {
            suite: FINDINGS.to_owned(),
            name: format!("{stem}[strategy={strategy}]"),
            matrix: [("strategy".to_owned(), strategy.clone())].into(),
            file: self.output.finding(&stem).display().to_string(),
            scenario: stem,
            title: made.scenario.title.clone(),
            ..Case::default()
        };
        case.rerun = (self.rerun)(&case.file, &case.id());
        case
    }

    fn conclude(
        &self,
        case: &mut Case,
        made: &Made,
        evidence: impl Iterator<Item = Evidence>,
        listed: &[KnownFailure],
    ) {
        let folder = format!("{SCENARIOS}/{FINDINGS}/{}", case.scenario);
        let file = self.output.write_finding(&case.scenario, &made.text);
        for (number, Evidence { mut history, log }) in (0..).zip(evidence) {
            history.header.case = case.id();
            history.header.profile["knownFailures"] = json!(listed);
            let written = self.output.write_try(&folder, number, &history, &log);
            let trouble = written.as_ref().err().or(file.as_ref().err());
            let trouble = trouble.map(|error| Finding::no_verdict(error.to_string()));
            let mut attempt = Attempt::new(&history, written.unwrap_or_default(), &log);
            attempt.findings.extend(trouble);
            case.tries.push(attempt);
        }
        case.conclude(listed, self.strict);
        case.point_at(&made.lines);
    }
}

/// The known failures in an inquiry's histories, each at the step where it came. Every breach
/// answers for its own cause, so one that is known neither hides another nor fails it.
pub fn excused(inquiry: &Inquiry, all: &[Inquiry], listed: &[Listed]) -> Vec<KnownFailure> {
    let (made, failures) = (&inquiry.best.made, &inquiry.best.failures);
    let (rollout, own) = (&made.recipe.base.rollout, inquiry.known(listed));
    let mut excuses = Vec::new();
    for failure in failures {
        let mut earlier: Vec<(Cause, &KnownFailure)> = Vec::new();
        for breach in failure
            .findings
            .iter()
            .filter(|one| one.blames_controller())
        {
            let cause = made.cause_of(breach);
            let known = if *breach == failure.finding {
                own
            } else {
                let repeated = earlier.iter().find(|(one, _)| cause.is_within(one));
                let shrunk = all
                    .iter()
                    .filter(|one| one.spans(&cause, &rollout.strategy))
                    .find_map(|one| one.known(listed));
                repeated
                    .map(|(_, known)| *known)
                    .or(cause.among(listed, rollout))
                    .or(shrunk)
            };
            if let Some(known) = known {
                excuses.push(KnownFailure {
                    matrix: serde_json::Map::new(),
                    step: breach.step,
                    ..known.clone()
                });
                earlier.push((cause, known));
            }
        }
    }
    // Its histories share one list, and what is known in one may be the new breach in another.
    excuses.retain(|known| {
        let known = std::slice::from_ref(known);
        own.is_some() || !failures.iter().any(|one| one.finding.is_among(known))
    });
    excuses
}
