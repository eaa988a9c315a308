//! Sharing data and work between threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::error::{CapabilityError, Result};

/// Locks data that no holder leaves half changed, so that poison can be ignored.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs file or certificate work off the threads that serve calls.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let done = tokio::task::spawn_blocking(work).await;
    done.map_err(|error| CapabilityError::indeterminate(error.to_string()))?
}
