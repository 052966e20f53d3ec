//! A history as JSON lines: the header, the entries, and a footer that shows it to be whole.

use std::io::{self, Write};

use rayon::prelude::*;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Header, History};

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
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

    pub fn read(text: &str) -> Result<Self, HistoryError> {
        let lines = text.trim_start_matches('\u{feff}').lines().enumerate();
        let mut lines = lines
            .filter(|(_, line)| !line.trim().is_empty())
            .collect::<Vec<_>>()
            .into_iter();
        let first = lines.next().ok_or(HistoryError::Incomplete)?;
        let Versioned { version } = parse(first).map_err(|error| match error {
            HistoryError::Malformed { source, .. } if source.is_eof() => HistoryError::Incomplete,
            other => other,
        })?;
        if version != u64::from(Header::VERSION) {
            return Err(HistoryError::Version(version));
        }
        let footer = lines
            .next_back()
            .and_then(|line| parse::<Footer>(line).ok());
        let footer = footer.ok_or(HistoryError::Incomplete)?;
        let parsed = lines.as_slice().par_iter().map(|line| parse(*line));
        // In two goes, so that the error is that of the first bad line.
        let parsed: Vec<_> = parsed.collect();
        let entries: Vec<_> = parsed.into_iter().collect::<Result<_, _>>()?;
        if entries.len() != footer.entries {
            return Err(HistoryError::Incomplete);
        }
        Ok(Self {
            header: parse(first)?,
            entries,
        })
    }
}

fn write_line(out: &mut impl Write, value: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer(&mut *out, value)?;
    out.write_all(b"\n")
}

fn parse<T: DeserializeOwned>((index, line): (usize, &str)) -> Result<T, HistoryError> {
    serde_json::from_str(line).map_err(|source| HistoryError::Malformed {
        line: index + 1,
        source,
    })
}
