//! rollcheck tests Kubernetes rollout controllers; `docs/architecture.md` has a map of the code.

mod check;
mod cli;
mod cluster;
mod controller;
mod doctor;
mod draft;
mod explore;
mod files;
mod history;
mod manifests;
mod nodes;
mod process;
mod proxy;
mod report;
mod run;
mod spec;
mod tenant;
#[cfg(test)]
mod testing;
mod watch;

/// Most of the work is on JSON trees, and the system's allocator would take a fifth of it.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cli::main()
}
