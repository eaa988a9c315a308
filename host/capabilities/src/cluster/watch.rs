//! Waiting for an object to change, on one shared watch for each collection.
//!
//! The collection is never listed whole, since it may hold far more than the stack. A watch starts
//! from the present; an object that it has not yet mentioned is fetched once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until, timeout};

use super::transport::Transport;
use super::{Change, ClusterRequest, feed};
use crate::caller::Caller;
use crate::{CapabilityError, lock};

/// How long a watch that nobody uses stays open, at least.
const IDLE: Duration = Duration::from_secs(30);

/// How long the first waiter gives a new watch to start.
const START: Duration = Duration::from_secs(2);

const FIRST_POLL: Duration = Duration::from_millis(200);
const SLOWEST_POLL: Duration = Duration::from_secs(2);

pub(super) const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// How far a collection's news can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Coverage {
    Starting,
    /// No change is missed for as long as this number stays.
    Live(u64),
    /// There is no watch: it is forbidden, or broken for now.
    Polling,
}

/// The latest that is known of an object.
#[derive(Clone)]
pub(super) struct Sighting {
    pub version: String,
    pub json: Arc<str>,
    pub gone: bool,
    /// The coverage when it was made.
    pub coverage: Coverage,
}

/// The little that the host reads of an object or a list.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Head {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Metadata {
    pub name: String,
    pub resource_version: String,
}

pub(super) struct Collection {
    pub path: String,
    pub coverage: watch::Sender<Coverage>,
    objects: Mutex<HashMap<String, Watched>>,
    used: Mutex<Instant>,
}

#[derive(Clone, Default)]
struct Watched {
    latest: watch::Sender<Option<Sighting>>,
    /// Held by the first waiter that fetches it, so that those who come meanwhile need not.
    fetching: Arc<tokio::sync::Mutex<()>>,
}

impl Collection {
    /// Keeps a sighting, unless a newer one is known.
    pub fn record(&self, name: &str, new: Sighting) {
        lock(&self.objects).entry(name.to_owned()).or_default().latest.send_if_modified(|known| {
            let stale = known.as_ref().is_some_and(|known| {
                known.coverage == new.coverage
                    && (is_older(&new.version, &known.version)
                        || known.gone && known.version == new.version)
            });
            if !stale {
                *known = Some(new);
            }
            !stale
        });
    }

    /// Fetches the object, for want of news of it. None if it does not exist.
    async fn fetch(
        &self,
        transport: &Transport,
        name: &str,
        caller: &Caller,
    ) -> Result<Option<Sighting>, CapabilityError> {
        let coverage = *self.coverage.borrow();
        let path = format!("{}/{}", self.path, utf8_percent_encode(name, ESCAPED));
        let response = transport.send(ClusterRequest::get(&path), caller).await?;
        if response.is_not_found() {
            return Ok(None);
        }
        let head =
            serde_json::from_slice::<Head>(&response.body).ok().filter(|_| response.status == 200);
        let version = head
            .ok_or_else(|| response.failure(&format!("read {path}")))?
            .metadata
            .resource_version;
        let json = String::from_utf8_lossy(&response.body).into();
        Ok(Some(Sighting { version, json, gone: false, coverage }))
    }
}

/// Resource versions are numbers on every server that can be asked to order them.
fn is_older(version: &str, other: &str) -> bool {
    matches!((version.parse::<u128>(), other.parse::<u128>()), (Ok(own), Ok(other)) if own < other)
}

impl Sighting {
    /// What it tells someone who has `seen` a version.
    fn news(&self, seen: &str) -> Option<Change> {
        match (is_older(&self.version, seen), self.gone) {
            (true, _) => None,
            (false, true) => Some(Change::Gone(Some(self.json.to_string()))),
            (false, false) => {
                (self.version != seen).then(|| Change::Changed(self.json.to_string()))
            }
        }
    }
}

/// The open watches of one cluster.
#[derive(Clone, Default)]
pub(super) struct Watches(Arc<Mutex<HashMap<String, Arc<Collection>>>>);

impl Watches {
    /// Waits until the object is newer than `seen`, or is gone. Always looks at least once.
    pub async fn wait(
        &self,
        transport: &Arc<Transport>,
        (path, name): (&str, &str),
        seen: &str,
        time: Duration,
        caller: &Caller,
    ) -> Result<Change, CapabilityError> {
        let deadline = Instant::now() + time;
        let collection = self.open(transport, path, !seen.is_empty(), caller);
        let watched = lock(&collection.objects).entry(name.to_owned()).or_default().clone();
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
                known = collection.fetch(transport, name, caller).await?;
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

    /// The shared collection. If there is none and `start` does not hold, one with no watch.
    fn open(
        &self,
        transport: &Arc<Transport>,
        path: &str,
        start: bool,
        caller: &Caller,
    ) -> Arc<Collection> {
        let mut open = lock(&self.0);
        if let Some(collection) = open.get(path) {
            *lock(&collection.used) = Instant::now();
            return collection.clone();
        }
        let collection = Arc::new(Collection {
            path: path.to_owned(),
            coverage: watch::Sender::new(Coverage::Starting),
            objects: Mutex::default(),
            used: Mutex::new(Instant::now()),
        });
        if start {
            open.insert(path.to_owned(), collection.clone());
            let (watches, own) = (self.clone(), collection.clone());
            let (transport, caller) = (transport.clone(), caller.detached());
            tokio::spawn(async move {
                tokio::select! {
                    () = feed::run(&transport, &own, &caller) => {}
                    () = watches.close_when_idle(&own) => {}
                }
            });
        }
        collection
    }

    async fn close_when_idle(&self, collection: &Arc<Collection>) {
        loop {
            tokio::time::sleep(IDLE).await;
            let mut open = lock(&self.0);
            // The map and this task hold one reference each; any other is a waiter's.
            if Arc::strong_count(collection) == 2 && lock(&collection.used).elapsed() >= IDLE {
                open.remove(&collection.path);
                return;
            }
        }
    }
}
