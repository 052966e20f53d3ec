//! Child processes and temporary folders that never outlive rollcheck, even if it dies of `kill
//! -9`.

mod child;
mod guard;
mod lines;
mod output;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod platform;
mod scratch;
#[cfg(test)]
mod tests;

pub use child::Process;
pub use guard::Guard;
pub use output::{blocking_output, output, output_sparing_daemons};
pub use platform::{ignores_hangups, namespace_id, schedule_in_batches};
pub use scratch::ScratchDir;

/// Words as a shell would need them typed.
pub fn shell_line(words: impl IntoIterator<Item = String>) -> String {
    let quote = |word: String| shlex::try_quote(&word).map_or_else(|_| word.clone(), String::from);
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
