//! What an expression reads, worked out once for all of its evaluations.

use super::lint::Uses;
use super::reach::{Reach, Reaches};

/// Something that an expression reads.
#[derive(Debug, Clone, Copy)]
pub enum Fact<'a> {
    Variable(&'a str),
    /// A counting function; answer with a map from version to count.
    Count(&'a str),
    /// The list of objects of a kind.
    Objects(&'a str),
}

pub struct Reading {
    /// Of the variable that CEL finds it in.
    pub name: String,
    pub reach: Reach,
    source: Source,
}

#[derive(Clone, Copy)]
enum Source {
    Variable,
    Count,
    Objects,
}

impl Reading {
    pub fn all(uses: &Uses, reaches: &Reaches) -> Vec<Self> {
        let variables = uses
            .variables
            .iter()
            .map(|name| (name.clone(), reaches.variable(name), Source::Variable));
        let counts = uses
            .counts
            .iter()
            .map(|name| (hidden(name), &Reach::Whole, Source::Count));
        let objects = uses
            .kinds
            .iter()
            .map(|kind| (hidden(kind), reaches.objects(kind), Source::Objects));
        let reading = |(name, reach, source)| Self {
            name,
            reach: Reach::clone(reach),
            source,
        };
        variables
            .chain(counts)
            .chain(objects)
            .map(reading)
            .collect()
    }

    pub fn fact(&self) -> Fact<'_> {
        let subject = self.name.strip_prefix(HIDDEN).unwrap_or(&self.name);
        match self.source {
            Source::Variable => Fact::Variable(subject),
            Source::Count => Fact::Count(subject),
            Source::Objects => Fact::Objects(subject),
        }
    }
}

const HIDDEN: char = '@';

/// Functions reach their facts through variables that no expression can spell.
pub fn hidden(name: &str) -> String {
    format!("{HIDDEN}{name}")
}
