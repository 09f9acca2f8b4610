//! Small pieces that every other module may use. They know nothing of colonies or adapters.

pub mod bounds;
pub mod duration;
pub mod environ;
pub mod files;
pub mod folder;
pub mod hosts;
pub mod id;
pub mod problem;
pub mod text;
pub mod threads;
pub mod tls;

use std::sync::{Mutex, MutexGuard, PoisonError};

use self::problem::Problem;

/// Locks a mutex whose data stays valid even if a holder panicked.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs network code to its end. The runtime exists only for the commands that need one.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, Problem> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|error| Problem::system("start the async runtime", &error))?;
    let result = threads::calling_library(|| runtime.block_on(work));
    // A thread that still waits for a lock or a name lookup must not keep the command from ending.
    runtime.shutdown_background();
    result
}

/// Property tests use a fixed seed, so that a failure repeats.
#[cfg(test)]
pub fn seeded() -> proptest::test_runner::Config {
    proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}
