//! Puts any text into Markdown so that it stays text, and stays within a size.

use crate::report::strings::{printable, shortened};
use crate::spec;

const LONGEST_LINE: usize = 600;
const LONGEST_BLOCK: usize = 9000;

fn backticks(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn one_line(text: &str) -> String {
    shortened(&printable(&spec::one_line(text)), LONGEST_LINE, " […] ")
}

pub fn code(text: &str) -> String {
    let text = one_line(text);
    let mark = backticks(&text, 1);
    let gap = if mark.len() > 1 || text.is_empty() {
        " "
    } else {
        ""
    };
    format!("{mark}{gap}{text}{gap}{mark}")
}

/// A table ends a cell at a bare `|`, even within code.
pub fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

pub fn block(text: &str) -> String {
    let text = shortened(&printable(text), LONGEST_BLOCK, "\n[…]\n");
    let fence = backticks(&text, 3);
    format!("{fence}text\n{}\n{fence}", text.trim_end())
}

/// For the middle of a line. What stands between backticks is code.
pub fn prose(text: &str) -> String {
    let text = one_line(text);
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) || text.contains("``") {
        return code(&text);
    }
    let part = |(index, part): (usize, &&str)| {
        if index % 2 == 1 {
            return code(part);
        }
        let words = part.split(' ').map(word).collect::<Vec<_>>().join(" ");
        // Or it would run into the code beside it.
        let pad = |is_needed: bool| if is_needed { " " } else { "" };
        let (before, after) = (
            index > 0 && words.starts_with('`'),
            index + 1 < parts.len() && words.ends_with('`'),
        );
        format!("{}{words}{}", pad(before), pad(after))
    };
    parts.iter().enumerate().map(part).collect()
}

/// No escape keeps a forge from making a mention, a link or an emoji of a word, but code does.
fn word(word: &str) -> String {
    let inner = word.trim_end_matches(':');
    let is_special = |c: char| "\\*_[]<>|#~&!$@:".contains(c);
    if inner.contains(is_special) || word.contains("www.") {
        code(word)
    } else {
        word.to_owned()
    }
}

/// As many of `rows` as fit in `room` bytes, then how many more there are.
pub fn lines_within(rows: impl IntoIterator<Item = String>, room: usize) -> String {
    const LAST_LINE: usize = 40;
    let (mut text, mut rows) = (String::new(), rows.into_iter());
    while let Some(row) = rows.next() {
        if text.len() + row.len() + LAST_LINE > room {
            return format!("{text}\nAnd {} more.", rows.count() + 1);
        }
        text = text + &row + "\n";
    }
    text.trim_end().to_owned()
}
