//! Waiting for an object to change, on one shared watch for each collection.
//!
//! The collection is never listed whole, since it may hold far more than the stack. A watch starts
//! from the present; an object that it has not yet mentioned is fetched once.

use std::sync::Arc;
use std::time::Duration;

use isoform_net::Caller;
use isoform_system::{Result, lock};
use tokio::time::{Instant, sleep_until, timeout};

use crate::client::ClusterClient;
use crate::collection::{Change, Collection, Coverage, Head, Observation};
use crate::feed;
use crate::request::{ClusterRequest, escaped};

/// How long a watch that nobody uses stays open, at least.
const IDLE: Duration = Duration::from_secs(30);

/// How long the first waiter gives a new watch to start.
const START: Duration = Duration::from_secs(2);

const FIRST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(2);

impl ClusterClient {
    /// Waits until an object of the collection at `path` is gone, or newer than the version `seen`;
    /// an empty one asks how it is now. Always looks at least once.
    pub async fn watch(
        &self,
        path: &str,
        name: &str,
        seen: &str,
        time: Duration,
        caller: &Caller,
    ) -> Result<Change> {
        let deadline = Instant::now() + time;
        let collection = self.open(path, !seen.is_empty(), caller);
        let watched = collection.object(name);
        let mut object = watched.latest.subscribe();
        let mut coverage = collection.coverage.subscribe();
        if !seen.is_empty() {
            let _ = timeout(START, coverage.wait_for(|now| *now != Coverage::Starting)).await;
        }
        let mut interruption = std::pin::pin!(caller.interruption());
        let mut pause = FIRST_POLL;
        loop {
            let now = *coverage.borrow_and_update();
            let live = matches!(now, Coverage::Live(_)) && !seen.is_empty();
            let fetching = watched.fetching.try_lock();
            if fetching.is_err() {
                drop(watched.fetching.lock().await);
            }
            let mut known =
                object.borrow_and_update().clone().filter(|own| live && own.coverage == now);
            if known.is_none() {
                known = self.fetch(&collection, name, caller).await?;
                let Some(fetched) = known.clone() else {
                    let last = object.borrow().clone().filter(|last| last.gone);
                    return Ok(last.and_then(|last| last.news(seen)).unwrap_or(Change::Gone(None)));
                };
                if seen.is_empty() {
                    return Ok(Change::Changed(fetched.json.to_string()));
                }
                if live {
                    collection.record(name, fetched);
                }
            }
            drop(fetching);
            if let Some(change) = known.and_then(|known| known.news(seen)) {
                return Ok(change);
            }
            let wake = if live { deadline } else { deadline.min(Instant::now() + pause) };
            pause = (pause * 2).min(SLOWEST_POLL);
            tokio::select! {
                _ = object.changed() => {}
                _ = coverage.changed() => {}
                () = &mut interruption => return Ok(Change::Quiet),
                () = sleep_until(wake) => if wake == deadline { return Ok(Change::Quiet) },
            }
        }
    }

    /// Fetches an object that the watch has not mentioned. None if it does not exist.
    async fn fetch(
        &self,
        collection: &Collection,
        name: &str,
        caller: &Caller,
    ) -> Result<Option<Observation>> {
        let coverage = *collection.coverage.borrow();
        let path = format!("{}/{}", collection.path, escaped(name));
        let response = self.send_for(ClusterRequest::get(&path), caller).await?;
        if response.is_not_found() {
            return Ok(None);
        }
        let (200, Ok(Head { metadata })) =
            (response.status, serde_json::from_slice(&response.body))
        else {
            return Err(response.failure(&format!("read {path}")));
        };
        let json = String::from_utf8_lossy(&response.body).into();
        Ok(Some(Observation { version: metadata.resource_version, json, gone: false, coverage }))
    }

    /// The shared collection. If there is none and `start` does not hold, one with no watch.
    fn open(&self, path: &str, start: bool, caller: &Caller) -> Arc<Collection> {
        let mut open = lock(&self.watches);
        if let Some(collection) = open.get(path) {
            *lock(&collection.used) = Instant::now();
            return collection.clone();
        }
        let collection = Arc::new(Collection::new(path));
        if start {
            open.insert(path.to_owned(), collection.clone());
            let (client, own, caller) = (self.clone(), collection.clone(), caller.detached());
            tokio::spawn(async move {
                tokio::select! {
                    () = feed::run(&client, &own, &caller) => {}
                    () = client.close_when_idle(&own) => {}
                }
            });
        }
        collection
    }

    async fn close_when_idle(&self, collection: &Arc<Collection>) {
        loop {
            tokio::time::sleep(IDLE).await;
            let mut open = lock(&self.watches);
            // The map and this task hold one reference each; any other is a waiter's.
            if Arc::strong_count(collection) == 2 && lock(&collection.used).elapsed() >= IDLE {
                open.remove(&collection.path);
                return;
            }
        }
    }
}
