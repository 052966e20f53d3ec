//! The summary of a comparison.

use super::escape::{cell, code, lines_within, prose};
use super::{LIST, assemble, list, not_covered, problems};
use crate::report::compare::{Change, Comparison, Movement};
use crate::report::facts::{Pair, Topic};

impl Comparison<'_> {
    pub fn to_markdown(&self) -> String {
        let mut opening = vec![
            format!(
                "## rollcheck on {}: {}",
                code(&self.head.profile),
                self.verdict()
            ),
            format!("Head against base: {}.", self.totals()),
        ];
        let warnings = self
            .warnings()
            .into_iter()
            .map(|warning| format!("- **Warning:** {}.", prose(&warning)));
        opening.extend(Some(lines_within(warnings, LIST)).filter(|all| !all.is_empty()));
        opening.extend(problems(self.problems().into_iter()));
        let failures: Vec<_> = self
            .cases
            .iter()
            .filter_map(|case| Some((case.failure()?, case.sides())))
            .collect();
        let listed = Change::ALL
            .into_iter()
            .filter(|change| ![Change::Regressed, Change::PassingOnBoth].contains(change));
        let lists = listed.map(|change| {
            let rows = self
                .of(change)
                .map(|case| format!("- {}: {}", code(&case.id), prose(&case.sides())));
            list(
                &format!("Cases that are {}", change.label()),
                rows.collect(),
            )
        });
        let closing = lists.chain([
            self.behaviour(),
            Some(self.what_was_tested()),
            not_covered(self.head),
        ]);
        assemble(opening, &failures, closing.flatten().collect())
    }

    fn behaviour(&self) -> Option<String> {
        let row = |one: &Movement<'_>| {
            format!(
                "| {} | {} |",
                cell(one.id),
                one.cells().join(" | ").replace("->", "→")
            )
        };
        let rows = lines_within(self.movements().iter().map(row), LIST);
        let columns = Movement::COLUMNS.join(" | ");
        (!rows.is_empty()).then(|| {
            format!("### How behaviour moved, from base to head\n\n| | {columns} |\n| --- | --- | --- | --- |\n{rows}")
        })
    }

    /// Of the Go modules, those that differ come first, then those that are replaced.
    fn what_was_tested(&self) -> String {
        let is_replaced = |pair: &Pair| pair.values().iter().any(|value| value.contains(" => "));
        let mut shown: Vec<&Pair> = self
            .facts
            .iter()
            .filter(|pair| pair.topic != Topic::Module || pair.differs() || is_replaced(pair))
            .collect();
        shown.sort_by_key(|pair| (pair.topic == Topic::Module).then(|| !pair.differs()));
        let row = |pair: &Pair| {
            let [base, head] = pair.values().map(cell);
            let head = if pair.differs() { &head } else { "the same" };
            format!("| {} | {base} | {head} |", super::label(&pair.name))
        };
        let rows = lines_within(shown.into_iter().map(row), LIST * 3);
        format!("### What was tested\n\n| | base | head |\n| --- | --- | --- |\n{rows}")
    }
}
