//! A history as JSON lines: the header, the entries, and a footer that shows it to be whole.

use std::io::{self, BufRead, Write};

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Header, History};

/// So that a long file is never in memory beside its entries. The tests' histories are short.
const LINES_AT_ONCE: usize = if cfg!(test) { 7 } else { 4096 };

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error(transparent)]
    Unreadable(#[from] io::Error),
    #[error("line {line} is not part of a history: {source}")]
    Malformed {
        line: usize,
        source: serde_json::Error,
    },
    #[error("it has format version {0}, and this rollcheck reads {known}; upgrade rollcheck", known = Header::VERSION)]
    Version(u64),
    #[error("it is cut short, or lines were added or removed; run the scenario again")]
    Incomplete,
}

#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Footer {
    entries: usize,
}

impl History {
    pub fn write(&self, mut out: impl Write) -> io::Result<()> {
        write_line(&mut out, &self.header)?;
        self.entries
            .iter()
            .try_for_each(|entry| write_line(&mut out, entry))?;
        write_line(
            &mut out,
            &Footer {
                entries: self.entries.len(),
            },
        )?;
        out.flush()
    }

    pub fn read(source: impl BufRead) -> Result<Self, HistoryError> {
        let mut lines = lines(source).peekable();
        let first = lines.next().ok_or(HistoryError::Incomplete)??;
        let Versioned { version } = parse(&first).map_err(|error| match error {
            HistoryError::Malformed { source, .. } if source.is_eof() => HistoryError::Incomplete,
            other => other,
        })?;
        if version != u64::from(Header::VERSION) {
            return Err(HistoryError::Version(version));
        }
        let (mut entries, mut last, mut first_error) = (Vec::new(), None, None);
        while lines.peek().is_some() {
            let batch = lines.by_ref().take(LINES_AT_ONCE);
            let mut batch = batch.collect::<io::Result<Vec<_>>>()?;
            last = batch.pop_if(|_| lines.peek().is_none());
            for parsed in batch.par_iter().map(parse).collect::<Vec<_>>() {
                match parsed {
                    Ok(entry) => entries.push(entry),
                    Err(error) => first_error = first_error.or(Some(error)),
                }
            }
        }
        let footer = last.and_then(|line| parse::<Footer>(&line).ok());
        match (footer, first_error) {
            (Some(_), Some(error)) => Err(error),
            (Some(footer), None) if footer.entries == entries.len() => Ok(Self {
                header: parse(&first)?,
                entries,
            }),
            _ => Err(HistoryError::Incomplete),
        }
    }
}

/// Its number, and its text.
type Line = (usize, Vec<u8>);

/// Those that are not blank.
fn lines(source: impl BufRead) -> impl Iterator<Item = io::Result<Line>> {
    let numbered = source.split(b'\n').zip(1..);
    let lines = numbered.map(|(text, number)| Ok((number, text?)));
    lines.filter(|line| {
        !line
            .as_ref()
            .is_ok_and(|(_, text)| text.trim_ascii().is_empty())
    })
}

fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

fn parse<T: DeserializeOwned>((line, text): &Line) -> Result<T, HistoryError> {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    serde_json::from_slice(text).map_err(|source| HistoryError::Malformed {
        line: *line,
        source,
    })
}
