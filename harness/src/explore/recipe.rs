//! One try: a base, an upset in one of its stretches, and the ordinary scenario that they make.

use std::fmt;
use std::sync::Arc;

use serde_json::{Value, json};

use super::base::Base;
use super::cause::Cause;
use super::file;
use super::script::{self, Form};
use super::upset::Upset;
use crate::check::Finding;
use crate::spec::{Action, Document, Invariant, Scenario, Step};

#[derive(Clone)]
pub struct Recipe {
    pub base: Arc<Base>,
    pub stretch: usize,
    pub upset: Upset,
    pub form: Form,
    /// How many steps to keep, where those after a failure are cut off.
    pub length: Option<usize>,
}

/// A recipe as a file, and as `run` would read that.
#[derive(Clone)]
pub struct Made {
    pub recipe: Recipe,
    pub text: String,
    pub scenario: Arc<Scenario>,
    pub lines: Vec<usize>,
    /// The user's action that was put in, counted from 1.
    pub action_step: Option<usize>,
}

impl Recipe {
    pub fn new(base: &Arc<Base>, stretch: usize, upset: Upset) -> Self {
        Self {
            base: Arc::clone(base),
            stretch,
            upset,
            form: Form::Whole,
            length: None,
        }
    }

    /// `None` if it makes no sense here, or the profile does not support it.
    pub fn make(&self) -> Option<Made> {
        let mut script = script::write(&self.base, self.stretch, &self.upset, &self.form)?;
        script.steps.truncate(self.length.unwrap_or(usize::MAX));
        let (base, source) = (&self.base, &self.base.scenario.source);
        let mut writes = source["writes"].clone();
        if let Some(point) = self.upset.point()
            && let Some(definition) = point.aim.definition()
        {
            writes[point.aim.name()] = definition;
        }
        let always = base.scenario.always.iter().enumerate();
        let always: Vec<&Value> = always
            .filter(|(_, one)| script.keeps_conditions || matches!(one, Invariant::Rule(_)))
            .map(|(index, _)| &source["always"][index])
            .collect();
        let mut requires: Vec<Value> = crate::spec::items(&source["requires"]).cloned().collect();
        let lacking = script
            .requires
            .filter(|name| !requires.contains(&json!(name)));
        requires.extend(lacking.map(Value::from));
        let text = file::text(&json!({
            "version": source["version"],
            "title": format!("The rollout outlasts {}", self.upset),
            "why": format!("Derived from {}/{}.", base.case.suite, base.case.scenario),
            "strategies": [base.rollout.strategy],
            "requires": requires,
            "observe": source["observe"],
            "admission": source["admission"],
            "writes": writes,
            "always": always,
            "steps": script.steps,
        }));
        let document = Document::parse(&base.case.file, &text).ok()?;
        let variant = Scenario::variants(document).ok()?.pop()?;
        let is_sound = base.rollout.lacks(&variant.scenario).is_none()
            && base.rollout.check_names(&variant).is_ok();
        is_sound.then(|| Made {
            recipe: self.clone(),
            text,
            lines: variant.lines(),
            scenario: Arc::new(variant.scenario),
            action_step: script.action_step,
        })
    }

    /// Whether it does the same in the same stretch, at whatever point and moment.
    pub fn is_like(&self, other: &Self) -> bool {
        let action = |upset: &Upset| match upset {
            Upset::At { action, .. } => *action,
            Upset::Lag(_) | Upset::Miss(_) => None,
        };
        Arc::ptr_eq(&self.base, &other.base)
            && self.stretch == other.stretch
            && self.upset.kind() == other.upset.kind()
            && action(&self.upset) == action(&other.upset)
    }

    /// Those that may fail for the same cause, with less in them.
    pub fn smaller(&self) -> Vec<Self> {
        let (fewer, omitted) = match &self.form {
            Form::Whole => (0, Vec::new()),
            Form::Bare { fewer, omitted } => (*fewer, omitted.clone()),
        };
        let bare = |fewer, omitted| Form::Bare { fewer, omitted };
        let sizes = (fewer..self.base.intent(self.stretch).replicas).rev();
        let mut forms: Vec<Form> = sizes.map(|less| bare(less, omitted.clone())).collect();
        let spare = (1..self.stretch).filter(|stretch| !omitted.contains(stretch));
        forms.extend(spare.map(|stretch| bare(fewer, [&omitted[..], &[stretch]].concat())));
        let with = |upset: &Upset, form: &Form| Self {
            upset: upset.clone(),
            form: form.clone(),
            length: None,
            ..self.clone()
        };
        let simpler = self.upset.simpler();
        let mut all: Vec<Self> = simpler.iter().map(|one| with(one, &self.form)).collect();
        // With fewer replicas there are fewer writes, so the same moment has a lower number.
        for upset in [self.upset.clone()].into_iter().chain(self.upset.earlier()) {
            let changed = forms.iter().filter(|form| **form != self.form);
            all.extend(changed.map(|form| with(&upset, form)));
        }
        if let Some(smallest) = forms.first().filter(|form| **form != self.form) {
            let points = self.base.stretches[self.stretch].points.iter();
            let firsts = points.filter(|point| point.skip == 0);
            let moved = firsts.filter_map(|point| self.upset.moved_to(point));
            all.extend(moved.map(|upset| with(&upset, smallest)));
        }
        all
    }
}

impl Made {
    pub fn cause_of(&self, breach: &Finding) -> Cause {
        let rollout = &self.recipe.base.rollout;
        Cause::new(&self.scenario, rollout, &breach.rule, breach.step)
    }

    /// Orders tries by how much a reader has to take in.
    pub fn size(&self) -> (usize, u32, usize, u32) {
        let steps = &self.scenario.steps;
        let intents = super::base::intents(steps, &self.recipe.base.rollout);
        let is_event = |step: &&Step| {
            matches!(step, Step::Act(action, _) if *action != Action::Create)
                || matches!(step, Step::Break(_) | Step::Crash(_))
        };
        (
            steps.iter().filter(is_event).count(),
            intents.iter().map(|one| one.replicas).max().unwrap_or(0),
            steps.len(),
            self.recipe.upset.point().map_or(0, |point| point.skip),
        )
    }

    /// Without the steps that follow this one, counted from 1, if the rest is still a scenario.
    pub fn cut_after(&self, step: usize) -> Self {
        let cut = |length| {
            let recipe = Recipe {
                length: Some(length),
                ..self.recipe.clone()
            };
            recipe.make()
        };
        // A fault that is not waited for has the whole scenario to fire in.
        let last = self.scenario.steps.len();
        (step..last).find_map(cut).unwrap_or_else(|| self.clone())
    }
}

impl fmt::Display for Recipe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = self.base.stretches[self.stretch].wait + 1;
        write!(f, "{}, step {step}: {}", self.base.case.id(), self.upset)
    }
}
