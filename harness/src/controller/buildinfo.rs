//! Reads what Go, since 1.18, records in each binary: its modules, and the commit that it was built from.

use crate::report::provenance::{Commit, CommitSource, GoBuild, Module};

/// The block starts with this, at a multiple of `ALIGNMENT` in the file.
pub const MAGIC: &[u8] = b"\xff Go buildinf:";
pub const ALIGNMENT: usize = 16;
const HEADER: usize = 32;
/// The flag that says that the strings follow the header.
const INLINE: u8 = 2;
/// On each side of the text about the modules.
const SENTINEL: usize = 16;

/// `block` starts with `MAGIC`, and may run on beyond its end.
pub fn parse(block: &[u8]) -> Option<(GoBuild, Option<Commit>)> {
    let (header, mut rest) = block.split_at_checked(HEADER)?;
    if header[MAGIC.len() + 1] & INLINE == 0 {
        return None;
    }
    let version = std::str::from_utf8(counted(&mut rest)?).ok()?;
    let framed = counted(&mut rest).filter(|_| version.contains("go1"))?;
    let text = framed.get(SENTINEL..framed.len().saturating_sub(SENTINEL));
    let mut build = GoBuild {
        version: version.to_owned(),
        ..GoBuild::default()
    };
    let (mut revision, mut dirty) = (None, false);
    let module = |path: &str, version: &str| Module {
        path: path.to_owned(),
        version: version.to_owned(),
        replacement: None,
    };
    for line in String::from_utf8_lossy(text.unwrap_or_default()).lines() {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["mod", path, version, ..] => build.main = Some(module(path, version)),
            ["dep", path, version, ..] => build.modules.push(module(path, version)),
            ["=>", path, version, ..] => {
                let replaced = build.modules.last_mut().or(build.main.as_mut())?;
                replaced.replacement = Some(module(path, version).into());
            }
            ["build", "vcs.modified=true"] => dirty = true,
            ["build", setting] => {
                revision = revision.or(setting.strip_prefix("vcs.revision=").map(str::to_owned));
            }
            _ => {}
        }
    }
    let from = CommitSource::Binary;
    Some((build, revision.map(|id| Commit { id, dirty, from })))
}

/// Takes bytes that have their number before them, as a varint.
fn counted<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let digits = bytes.iter().take(4).position(|byte| *byte < 0x80)? + 1;
    let (number, rest) = bytes.split_at(digits);
    let length = number
        .iter()
        .rfold(0, |sum, byte| (sum << 7) | usize::from(byte & 0x7f));
    let (taken, rest) = rest.split_at_checked(length)?;
    *bytes = rest;
    Some(taken)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn block() -> Vec<u8> {
        let text = "path\texample.com/m/cmd\nmod\texample.com/m\t(devel)\t\n\
            dep\texample.com/kept\tv1.0.0\th1:a\ndep\texample.com/lib\tv0.2.0\n=>\t../lib\t(devel)\t\n\n\
            build\tvcs.revision=abc\nbuild\tvcs.time=now\nbuild\tvcs.modified=true\n";
        let length = u8::try_from(text.len() + 2 * SENTINEL).unwrap();
        assert!(length >= 0x80, "its varint has two bytes");
        let frame = [0xf9; SENTINEL];
        [
            MAGIC,
            &[8, INLINE],
            &[0; 16],
            b"\x08go1.24.1",
            &[length, 1],
            &frame,
            text.as_bytes(),
            &frame,
            b"more",
        ]
        .concat()
    }

    #[test]
    fn a_replacement_belongs_to_the_module_before_it() {
        let (build, commit) = parse(&block()).unwrap();
        let expected = serde_json::json!([
            {
                "version": "go1.24.1",
                "main": {"path": "example.com/m", "version": "(devel)"},
                "modules": [
                    {"path": "example.com/kept", "version": "v1.0.0"},
                    {"path": "example.com/lib", "version": "v0.2.0", "replacement": {"path": "../lib", "version": "(devel)"}},
                ],
            },
            {"id": "abc", "dirty": true, "from": "binary"},
        ]);
        assert_eq!(serde_json::json!([build, commit]), expected);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded())]

        #[test]
        fn a_block_that_is_cut_short_says_nothing(cut in 0..block().len() - 4, at in 0..block().len(), byte: u8) {
            prop_assert!(parse(&block()[..cut]).is_none());
            let mut damaged = block();
            damaged[at] = byte;
            prop_assert!(parse(&damaged).is_none_or(|(build, _)| build.modules.len() <= 2));
        }
    }
}
