//! Doing a thing once, however many steps ask for it at the same time.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::OnceCell;

/// Data that the steps of a run share. No guard is held across an await.
#[derive(Default)]
pub(crate) struct Shared<T>(Mutex<T>);

impl<T> Shared<T> {
    pub(crate) fn new(data: T) -> Self {
        Self(Mutex::new(data))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn into_inner(self) -> T {
        self.0.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Results by key, failures too.
pub(crate) struct Memo<K, V>(Shared<HashMap<K, Arc<OnceCell<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Shared::default())
    }
}

impl<K: Eq + Hash, V: Clone> Memo<K, V> {
    /// The work is boxed, which keeps its state out of every caller's future.
    pub(crate) async fn get<F: Future<Output = V>>(&self, key: K, work: impl FnOnce() -> F) -> V {
        let cell = self.0.lock().entry(key).or_default().clone();
        cell.get_or_init(|| Box::pin(work())).await.clone()
    }
}
