//! What the unit tests share.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed};

/// Property tests try the same cases on every run.
pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    }
}

/// One of `texts`, with a few stretches removed, or replaced by what parsers trip over.
pub fn damaged(texts: &[&str]) -> impl Strategy<Value = String> + use<> {
    const TRAPS: &str = r#"\$\{|\$\{matrix\.|[}{\]\[)(:,&*!|>#'"\\\n\r\t .?%-]|: |\n  - |<<: |---|null|é|漢|0|-1|4294967295|1e999|.{0,2}"#;
    let texts: Vec<String> = texts.iter().map(|text| (*text).to_owned()).collect();
    let edits = prop::collection::vec((any::<Index>(), 0..6_usize, TRAPS), 1..4);
    (prop::sample::select(texts), edits).prop_map(|(mut text, edits)| {
        for (at, length, trap) in edits {
            let start = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + length), &trap);
        }
        text
    })
}
