//! Starting threads on a system that may have no room for one.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::thread::{Builder, JoinHandle};

use rustix::io::Errno;

use super::problem::Problem;

pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<JoinHandle<T>, Problem> {
    let started = Builder::new().name(name.into()).spawn(work);
    started.map_err(|error| Problem::system("start a thread", &error))
}

/// Calls a library that panics when it cannot start a thread, as the template engine, the compiler
/// and tokio do. That one panic becomes a problem.
pub fn calling_library<T>(call: impl FnOnce() -> T) -> Result<T, Problem> {
    match panic::catch_unwind(AssertUnwindSafe(call)) {
        Ok(value) => Ok(value),
        Err(payload) if is_lack_of_threads(&*payload) => {
            Err(Problem::system("start a thread", &Errno::AGAIN.into()))
        }
        Err(payload) => panic::resume_unwind(payload),
    }
}

/// Whether a panic is one that [`calling_library`] turns into a problem.
pub fn is_lack_of_threads(payload: &(dyn Any + Send)) -> bool {
    const WORDINGS: [&str; 3] = [
        "failed to spawn thread",
        "can't spawn worker thread",
        "thread pool has not been initialized",
    ];
    let Some(message) = payload.downcast_ref::<String>() else {
        return false;
    };
    WORDINGS.iter().any(|wording| message.contains(wording))
}
