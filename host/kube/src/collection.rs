//! What is known of the objects in one watched collection.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use isoform_system::lock;
use serde::Deserialize;
use tokio::sync::watch;
use tokio::time::Instant;

/// What became of a watched object. Objects are JSON text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// It is newer than the version seen.
    Changed(String),
    /// It does not exist; with its last state, if the host saw it go.
    Gone(Option<String>),
    /// Nothing happened in time.
    Quiet,
}

/// How far a collection's news can be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Coverage {
    Starting,
    /// No change is missed for as long as this number stays.
    Live(u64),
    /// There is no watch: it is forbidden, or broken for now.
    Polling,
}

/// The latest that is known of an object.
#[derive(Clone)]
pub(crate) struct Observation {
    pub version: String,
    pub json: Arc<str>,
    pub gone: bool,
    /// The coverage when it was made.
    pub coverage: Coverage,
}

/// The little that the host reads of an object or a list.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Head {
    pub metadata: Metadata,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Metadata {
    pub name: String,
    pub resource_version: String,
}

pub(crate) struct Collection {
    pub path: String,
    pub coverage: watch::Sender<Coverage>,
    objects: Mutex<HashMap<String, Watched>>,
    pub used: Mutex<Instant>,
}

#[derive(Clone, Default)]
pub(crate) struct Watched {
    pub latest: watch::Sender<Option<Observation>>,
    /// Held by the first waiter that fetches it, so that those who come meanwhile need not.
    pub fetching: Arc<tokio::sync::Mutex<()>>,
}

impl Collection {
    pub fn new(path: &str) -> Self {
        let (coverage, used) = (watch::Sender::new(Coverage::Starting), Instant::now().into());
        Self { path: path.to_owned(), coverage, objects: Mutex::default(), used }
    }

    pub fn object(&self, name: &str) -> Watched {
        lock(&self.objects).entry(name.to_owned()).or_default().clone()
    }

    /// Keeps an observation, unless a newer one is known.
    pub fn record(&self, name: &str, new: Observation) {
        self.object(name).latest.send_if_modified(|known| {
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
}

/// Resource versions are numbers on every server that can be asked to order them.
fn is_older(version: &str, other: &str) -> bool {
    matches!((version.parse::<u128>(), other.parse::<u128>()), (Ok(own), Ok(other)) if own < other)
}

impl Observation {
    /// What it tells someone who has `seen` a version.
    pub fn news(&self, seen: &str) -> Option<Change> {
        match (is_older(&self.version, seen), self.gone) {
            (true, _) => None,
            (false, true) => Some(Change::Gone(Some(self.json.to_string()))),
            (false, false) => {
                (self.version != seen).then(|| Change::Changed(self.json.to_string()))
            }
        }
    }
}
