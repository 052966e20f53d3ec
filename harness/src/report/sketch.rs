//! A small timeline in text: the units, column by column, up to the first finding.

use crate::check::trace::{Kind, Look, Moment, State, Trace};

const MOST_COLUMNS: usize = 48;
const MOST_ROWS: usize = 10;
const LONGEST_NAME: usize = 24;

/// Empty if nothing broke, or there was no unit to draw.
pub fn draw(trace: &Trace) -> String {
    let Some(last) = trace
        .moments
        .iter()
        .position(|moment| !moment.broke.is_empty())
    else {
        return String::new();
    };
    let matters = |moment: &&Moment| {
        !moment.units.is_empty()
            || !moment.broke.is_empty()
            || !matches!(moment.kind, Kind::Write | Kind::Time)
    };
    let mut moments: Vec<&Moment> = trace.moments[..=last].iter().filter(matters).collect();
    // A fault can fire hundreds of times in a row.
    moments.dedup_by(|next, first| {
        [next.kind, first.kind] == [Kind::Fault; 2] && next.broke.is_empty()
    });
    let hidden = moments.len().saturating_sub(MOST_COLUMNS);
    let (mut now, mut versions) = (vec![' '; trace.units.len()], Vec::new());
    let mut rows = vec![String::new(); trace.units.len()];
    for (index, moment) in moments.iter().enumerate() {
        for (row, look) in &moment.units {
            now[*row] = letter(look, &mut versions);
        }
        if index >= hidden {
            rows.iter_mut()
                .zip(&now)
                .for_each(|(row, letter)| row.push(*letter));
        }
    }
    let mut rows: Vec<(&str, String)> = trace.units.iter().map(String::as_str).zip(rows).collect();
    rows.retain(|(_, row)| !row.trim().is_empty());
    if rows.is_empty() {
        return String::new();
    }
    let left_out = keep_latest(&mut rows);
    let shown = &moments[hidden..];
    let figures = |of: &dyn Fn(&Moment) -> Option<i64>| {
        shown
            .iter()
            .map(|moment| digit(of(moment)))
            .collect::<String>()
    };
    rows.push(("available", figures(&|moment| Some(moment.available))));
    if shown.iter().any(|moment| moment.floor.is_some()) {
        rows.push(("needed", figures(&|moment| moment.floor)));
    }
    rows.push(("events", shown.iter().map(|moment| sign(moment)).collect()));
    let name = |name: &str| {
        name[name.ceil_char_boundary(name.len().saturating_sub(LONGEST_NAME))..].to_owned()
    };
    let width = rows
        .iter()
        .map(|(label, _)| name(label).len())
        .max()
        .unwrap_or(0);
    let lines = rows.iter().map(|(label, row)| {
        format!("{:width$}  {row}", name(label))
            .trim_end()
            .to_owned()
    });
    let more = (left_out > 0).then(|| format!("{left_out} more units are not shown."));
    let key: Vec<String> = ('A'..='Z')
        .zip(versions)
        .map(|(letter, version)| format!("{letter} is {version}"))
        .collect();
    let legend = [
        format!(
            "{}; lower case is not available, - is ending.",
            key.join(", ")
        ),
        "Events: | a step, ! a fault, X a crash, > a start, ^ the failure.".to_owned(),
    ];
    lines
        .chain(more)
        .chain(legend)
        .collect::<Vec<_>>()
        .join("\n")
}

/// Keeps the rows that changed last, in their order, and counts the others.
fn keep_latest(rows: &mut Vec<(&str, String)>) -> usize {
    let stillness = |row: &str| row.len() - row.trim_end_matches(|c| row.ends_with(c)).len();
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by_cached_key(|index| stillness(&rows[*index].1));
    order.truncate(MOST_ROWS);
    order.sort_unstable();
    let left_out = rows.len() - order.len();
    *rows = order.into_iter().map(|index| rows[index].clone()).collect();
    left_out
}

fn letter<'a>(look: &'a Look, versions: &mut Vec<&'a str>) -> char {
    if !versions.contains(&look.version.as_str()) {
        versions.push(&look.version);
    }
    let known = ('A'..='Z')
        .zip(versions.iter())
        .find(|(_, version)| **version == look.version);
    let letter = known.map_or('?', |(letter, _)| letter);
    match look.state {
        State::Available => letter,
        State::Unready | State::Ready => letter.to_ascii_lowercase(),
        State::Ending => '-',
        State::Gone => ' ',
    }
}

fn digit(figure: Option<i64>) -> char {
    let digit = |figure| char::from_digit(u32::try_from(figure).ok()?, 10);
    figure.map_or(' ', |figure| digit(figure).unwrap_or('+'))
}

fn sign(moment: &Moment) -> char {
    match moment.kind {
        _ if !moment.broke.is_empty() => '^',
        Kind::Step(_) => '|',
        Kind::Fault => '!',
        Kind::Crash => 'X',
        Kind::Start => '>',
        Kind::Write | Kind::Time => ' ',
    }
}
