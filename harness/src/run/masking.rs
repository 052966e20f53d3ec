//! Masks a history before it is judged, so that `check` later judges the very same.

use crate::check::check;
use crate::history::{Entry, Event, History, Redactor};

const MISREAD: &str = "masking a Secret's value changes the verdict, as a rule reads that text in \
                       another object; give the Secret a value that nothing else holds";

/// Leaves it with no verdict if masking would change that.
pub fn mask(redactor: &Redactor, history: &mut History) {
    let originals = redactor.history(history);
    if originals.is_empty() {
        return;
    }
    let mut unmasked = history.clone();
    for (index, event) in originals {
        unmasked.entries[index].event = event;
    }
    if broken(&unmasked) != broken(history) {
        let event = Event::Aborted(MISREAD.to_owned());
        history.entries.insert(
            0,
            Entry {
                ms: 0,
                rv: 0,
                event,
            },
        );
    }
}

fn broken(history: &History) -> Vec<(String, usize)> {
    let verdict = check(history);
    let findings = verdict.findings().iter();
    findings.map(|one| (one.rule.clone(), one.step)).collect()
}
