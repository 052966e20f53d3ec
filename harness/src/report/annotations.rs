//! GitHub Actions' workflow commands, which put a failure on its scenario's line.

use std::collections::HashSet;

use super::Case;
use super::strings::{printable, shortened};
use super::text::{explanation, headline};

/// GitHub shows no more for one step.
const MOST: usize = 10;
const LONGEST: usize = 4000;

/// One for each line that has a failure. `locate` gives a file's path in the repository.
pub fn annotations<'a>(
    failed: impl Iterator<Item = &'a Case>,
    locate: impl Fn(&str) -> String,
) -> Vec<String> {
    let mut seen = HashSet::new();
    let annotation = |case: &Case| {
        format!(
            "::error file={},line={},title={}::{}",
            property(&locate(&case.file)),
            case.line.unwrap_or(1),
            property(&format!("{} broke {}", case.id(), headline(case).0)),
            data(&shortened(&explanation(case), LONGEST, "\n[…]\n")),
        )
    };
    let distinct = failed.filter(|case| seen.insert((&case.file, case.line)));
    distinct.take(MOST).map(annotation).collect()
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
