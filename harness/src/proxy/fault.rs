//! What a fault is, and how it counts the requests that it matches.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;

use super::target::Target;
use crate::spec::{Moment, Verb};

/// Judges a write by the object as it would be afterwards and as it was before, either of which
/// may be null.
pub type BodyTest = Arc<dyn Fn(&Value, &Value) -> Result<bool, String> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Pattern {
    /// Every write, when empty.
    pub verbs: Vec<Verb>,
    pub resource: Option<String>,
    pub test: Option<BodyTest>,
    /// A refusal hits child controllers too.
    pub children: bool,
}

impl Pattern {
    fn fits(&self, target: &Target) -> bool {
        let verb_fits = if self.verbs.is_empty() {
            target.verb.is_write()
        } else {
            self.verbs.contains(&target.verb)
        };
        verb_fits
            && self
                .resource
                .as_ref()
                .is_none_or(|resource| *resource == target.resource)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FaultEffect {
    Refuse(u16),
    /// Applies the write, and times out after this long.
    LoseReply(Duration),
    Hold(Moment),
    Crash(Moment),
}

pub struct Fault {
    pub step: usize,
    pub patterns: Vec<Pattern>,
    pub effect: FaultEffect,
    /// How many matching requests to let through first.
    pub skip: u32,
    /// How many to hit after that; all, when `None`.
    pub times: Option<u32>,
}

impl Fault {
    fn is_live(&self) -> bool {
        self.times != Some(0)
    }

    fn is_crash(&self) -> bool {
        matches!(self.effect, FaultEffect::Crash(_))
    }

    fn matches(&self, target: &Target, body: Option<&(Value, Value)>) -> Result<bool, String> {
        let mut matches = false;
        for pattern in self.patterns.iter().filter(|pattern| pattern.fits(target)) {
            matches |= match (&pattern.test, body) {
                (Some(test), Some((object, old))) => test(object, old)?,
                // The fault was armed while this request was on its way.
                (Some(_), None) => false,
                (None, _) => true,
            };
        }
        Ok(matches)
    }

    fn refuses_child(&self, target: &Target) -> bool {
        let fits = |p: &Pattern| p.children && p.test.is_none() && p.fits(target);
        matches!(self.effect, FaultEffect::Refuse(_)) && self.patterns.iter().any(fits)
    }
}

/// What the faults make of one request.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Decision {
    /// With the steps of the faults that have counted it towards their `skip`.
    Pass { skipped: Vec<usize> },
    Hit {
        step: usize,
        effect: FaultEffect,
        /// Cancelled when the fault that hit is healed.
        healed: CancellationToken,
    },
}

/// The faults of one lane, in the order of their arming.
#[derive(Default)]
pub(super) struct Armed {
    faults: Vec<Fault>,
    healed: CancellationToken,
}

impl Armed {
    pub fn arm(&mut self, fault: Fault) {
        self.faults.push(fault);
    }

    pub fn disarm(&mut self, step: usize) {
        self.faults.retain(|fault| fault.step != step);
    }

    pub fn heal(&mut self) {
        self.faults.retain(Fault::is_crash);
        std::mem::take(&mut self.healed).cancel();
    }

    pub fn has_crash(&self) -> bool {
        self.faults.iter().any(Fault::is_crash)
    }

    pub fn is_counted(&self, step: usize) -> bool {
        self.faults
            .iter()
            .any(|fault| fault.step == step && fault.times.is_some())
    }

    pub fn needs_body(&self, target: &Target) -> bool {
        let live = self.faults.iter().filter(|fault| fault.is_live());
        live.flat_map(|fault| &fault.patterns)
            .any(|pattern| pattern.test.is_some() && pattern.fits(target))
    }

    pub fn decide(
        &mut self,
        target: &Target,
        body: Option<&(Value, Value)>,
    ) -> Result<Decision, String> {
        self.count(|fault| fault.matches(target, body))
    }

    pub fn refusal_for_child(&mut self, target: &Target) -> Option<(usize, u16)> {
        let Ok(decision) = self.count::<Infallible>(|fault| Ok(fault.refuses_child(target)));
        match decision {
            Decision::Hit {
                step,
                effect: FaultEffect::Refuse(code),
                ..
            } => Some((step, code)),
            _ => None,
        }
    }

    /// The first fault that matches with nothing left to skip hits, and then no other counts the
    /// request.
    fn count<E>(&mut self, is_match: impl Fn(&Fault) -> Result<bool, E>) -> Result<Decision, E> {
        let mut skipping = Vec::new();
        for fault in &mut self.faults {
            if !fault.is_live() || !is_match(fault)? {
                continue;
            }
            if fault.skip == 0 {
                fault.times = fault.times.map(|times| times - 1);
                return Ok(Decision::Hit {
                    step: fault.step,
                    effect: fault.effect,
                    healed: self.healed.clone(),
                });
            }
            skipping.push(fault);
        }
        let skip = |fault: &mut Fault| {
            fault.skip -= 1;
            fault.step
        };
        let skipped = skipping.into_iter().map(skip).collect();
        Ok(Decision::Pass { skipped })
    }

    pub fn undo(&mut self, decision: &Decision) {
        for fault in &mut self.faults {
            match decision {
                Decision::Pass { skipped } if skipped.contains(&fault.step) => fault.skip += 1,
                Decision::Hit { step, .. } if *step == fault.step => {
                    fault.times = fault.times.map(|times| times + 1);
                }
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REFUSAL: FaultEffect = FaultEffect::Refuse(500);

    fn once(step: usize, effect: FaultEffect, skip: u32, children: bool) -> Fault {
        Fault {
            step,
            patterns: vec![Pattern {
                children,
                ..Pattern::default()
            }],
            effect,
            skip,
            times: Some(1),
        }
    }

    fn creation() -> Target {
        let uri = "/api/v1/namespaces/a/pods".parse().unwrap();
        Target::of(&http::Method::POST, &uri).unwrap()
    }

    #[test]
    fn a_write_that_one_fault_skips_is_still_seen_by_the_next() {
        let (mut armed, target) = (Armed::default(), creation());
        armed.arm(once(0, FaultEffect::Crash(Moment::After), 2, false));
        armed.arm(once(1, REFUSAL, 1, false));
        let turned_down = armed.decide(&target, None).unwrap();
        armed.undo(&turned_down);
        let mut decide = || armed.decide(&target, None).unwrap();
        assert_eq!(
            decide(),
            Decision::Pass {
                skipped: vec![0, 1]
            }
        );
        assert!(matches!(
            decide(),
            Decision::Hit {
                step: 1,
                effect: REFUSAL,
                ..
            }
        ));
        assert_eq!(decide(), Decision::Pass { skipped: vec![0] });
        assert!(matches!(decide(), Decision::Hit { step: 0, .. }));
    }

    #[test]
    fn only_the_refusals_that_name_children_count_their_writes() {
        let (mut armed, target) = (Armed::default(), creation());
        armed.arm(once(0, REFUSAL, 0, false));
        armed.arm(once(1, FaultEffect::Hold(Moment::Before), 0, true));
        armed.arm(once(2, REFUSAL, 1, true));
        armed.arm(once(3, REFUSAL, 0, true));
        for expected in [Some((3, 500)), None, Some((2, 500)), None] {
            assert_eq!(armed.refusal_for_child(&target), expected);
        }
    }
}
