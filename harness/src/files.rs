//! Reads the text files that users write.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use encoding_rs::UTF_8;

/// Of a scenario, a profile or a config, in MiB.
pub const LARGEST_DOCUMENT: u64 = 4;
pub const LARGEST_MANIFEST: u64 = 64;

/// UTF-8, or with a byte-order mark UTF-16, which PowerShell writes. `most` is in MiB.
pub fn read_text(path: &Path, most: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    File::open(path)?
        .take((most << 20) + 1)
        .read_to_end(&mut bytes)?;
    if bytes.len() as u64 > most << 20 {
        return Err(io::Error::other(format!(
            "it is larger than {most} MiB, the limit for such a file"
        )));
    }
    decode(&bytes).map_err(|line| {
        io::Error::other(format!("line {line} is not UTF-8 text; save it as UTF-8"))
    })
}

/// The error is the first line that makes no sense.
fn decode(bytes: &[u8]) -> Result<String, usize> {
    let (text, _, is_damaged) = UTF_8.decode(bytes);
    let is_bad = |c: char| c == '\0' || (is_damaged && c == char::REPLACEMENT_CHARACTER);
    match text.find(is_bad) {
        Some(at) => Err(text[..at].matches('\n').count() + 1),
        None => Ok(text.into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn utf_16(text: &str, unit: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(unit).collect()
    }

    #[rstest]
    #[case("a: é".into(), Ok("a: é"))]
    #[case("\u{feff}a: é".into(), Ok("a: é"))]
    #[case(utf_16("\u{feff}a: é", u16::to_le_bytes), Ok("a: é"))]
    #[case(utf_16("\u{feff}a: é", u16::to_be_bytes), Ok("a: é"))]
    #[case::with_no_mark(utf_16("a: b", u16::to_le_bytes), Err(1))]
    #[case::latin_1(b"a: b\nc: \xe9\n".to_vec(), Err(2))]
    fn decodes(#[case] bytes: Vec<u8>, #[case] expected: Result<&str, usize>) {
        assert_eq!(decode(&bytes), expected.map(str::to_owned));
    }

    #[test]
    fn an_endless_file_is_refused() {
        let error = read_text(Path::new("/dev/zero"), 1).unwrap_err();
        assert!(error.to_string().contains("larger than 1 MiB"), "{error}");
    }
}
