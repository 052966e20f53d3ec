//! Runs a command's asynchronous work, and listens for the signals that end it.

use std::num::NonZeroUsize;
use std::thread::available_parallelism;

use tokio::runtime::Builder;
use tokio::signal::unix::{SignalKind, signal};

use crate::process::{ignores_hangups, schedule_in_batches};

/// No task outlives this, and so no process that one owns.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    schedule_in_batches();
    // Most of the CPU goes to the cluster, and more threads would only wake one another.
    let cores = available_parallelism().map_or(1, NonZeroUsize::get);
    let runtime = Builder::new_multi_thread()
        .worker_threads(cores.div_ceil(2))
        .enable_all()
        .build()
        .expect("the system has threads to spare");
    runtime.block_on(work)
}

/// Resolves to the number of the signal that asks the run to end.
pub async fn interruption() -> u8 {
    let next = async |kind: SignalKind| {
        match signal(kind) {
            Ok(mut stream) => stream.recv().await,
            Err(_) => std::future::pending().await,
        };
        u8::try_from(kind.as_raw_value()).unwrap_or(0)
    };
    tokio::select! {
        number = next(SignalKind::interrupt()) => number,
        number = next(SignalKind::terminate()) => number,
        number = next(SignalKind::hangup()), if !ignores_hangups() => number,
    }
}
