//! Reads the values of flags.

use std::time::Duration;

use crate::spec::Span;

pub fn deadline(text: &str) -> Result<Duration, &'static str> {
    let span = serde_json::from_value::<Span>(text.into()).ok();
    let deadline = span
        .map(|span| span.0)
        .filter(|deadline| deadline.as_secs() >= 1);
    deadline.ok_or("expected a time from 1s to 24h, such as 90s or 5m")
}

pub fn setting(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text
        .split_once('=')
        .ok_or("write it as KEY=VALUE, such as source=../controller")?;
    Ok((key.to_owned(), value.to_owned()))
}

pub fn positive<T: std::str::FromStr>(text: &str) -> Result<T, &'static str> {
    let is_sane = text.parse::<u32>().is_ok_and(|number| number <= 100_000);
    text.parse()
        .ok()
        .filter(|_| is_sane)
        .ok_or("expected a whole number from 1 to 100000")
}

pub fn scale(text: &str) -> Result<f64, &'static str> {
    let factor = text
        .parse()
        .ok()
        .filter(|factor| (0.01..=1000.0).contains(factor));
    factor.ok_or("expected a number from 0.01 to 1000, such as 2.5")
}
