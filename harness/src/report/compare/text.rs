//! A comparison for the terminal.

use super::{Change, Comparison, Movement};
use crate::report::strings::{indented, printable};
use crate::report::text::headline;

/// Of each list but that of the regressions.
const MOST_LISTED: usize = 20;

impl Comparison<'_> {
    pub fn to_text(&self) -> String {
        let mut parts = Vec::new();
        for change in Change::ALL
            .into_iter()
            .filter(|change| *change != Change::PassingOnBoth)
        {
            let rows = self.of(change).map(|case| {
                let how = case
                    .failure()
                    .map(|head| format!("\n{}", indented(headline(head).1)));
                format!(
                    "{}\n{}{}",
                    case.id,
                    indented(&case.sides()),
                    how.unwrap_or_default()
                )
            });
            let most = if change == Change::Regressed {
                usize::MAX
            } else {
                MOST_LISTED
            };
            parts.extend(section(
                &format!("{}:", change.label()),
                rows.collect(),
                most,
            ));
        }
        let row = |[restarts, writes, lowest]: [&str; 3], id: &str| {
            format!("{restarts:<16}{writes:<18}{lowest:<21}{id}")
                .trim_end()
                .to_owned()
        };
        let moved = self
            .movements()
            .into_iter()
            .map(|one| row(one.cells().each_ref().map(String::as_str), one.id));
        let title = format!("behaviour, base -> head:\n  {}", row(Movement::COLUMNS, ""));
        parts.extend(section(&title, moved.collect(), MOST_LISTED));
        parts.extend(
            self.problems()
                .iter()
                .map(|problem| format!("error: {problem}")),
        );
        parts.extend(
            self.warnings()
                .iter()
                .map(|warning| format!("warning: {warning}")),
        );
        parts.push(format!(
            "{}: {}: {}",
            self.head.profile,
            self.verdict(),
            self.totals()
        ));
        printable(&parts.join("\n\n"))
    }
}

fn section(title: &str, mut rows: Vec<String>, most: usize) -> Option<String> {
    if rows.len() > most {
        let more = format!("and {} more", rows.len() - most);
        rows.truncate(most);
        rows.push(more);
    }
    (!rows.is_empty()).then(|| format!("{title}\n{}", indented(&rows.join("\n"))))
}
