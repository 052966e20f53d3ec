//! Fits any text into a report: counted, cut, indented, and harmless.

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Cuts from the middle, since the end often has the command to run.
pub fn shortened(text: &str, longest: usize, gap: &str) -> String {
    if text.len() <= longest {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(longest * 3 / 4)];
    let end = &text[text.ceil_char_boundary(text.len() - longest / 4)..];
    [start, gap, end].concat()
}

pub fn indented(text: &str) -> String {
    let line = |line: &str| {
        if line.is_empty() {
            String::new()
        } else {
            format!("  {line}")
        }
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

/// A controller can log any bytes. These are the ones that XML forbids, that a terminal would obey,
/// or that turn the text around them backwards.
pub fn printable(text: &str) -> String {
    let is_unsafe = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{fffe}' | '\u{ffff}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.replace(is_unsafe, "\u{fffd}")
}

/// Also takes the force out of what a CI system would read as a command in our output.
pub fn for_terminal(text: &str) -> String {
    let inert = |line: &str| {
        let line = line
            .replace("##[", "## [")
            .replace("##vso[", "## vso[")
            .replace("##teamcity[", "## teamcity[");
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line
        }
    };
    printable(text)
        .split('\n')
        .map(inert)
        .collect::<Vec<_>>()
        .join("\n")
}
