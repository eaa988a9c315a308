//! An in-memory cloud that enforces unique names and refuses to delete what is in use, with
//! faults and crashes on demand.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use serde_json::Value as Json;
use tokio_util::sync::CancellationToken;

#[derive(Clone, Debug)]
pub struct Thing {
    /// The cluster that it is on; empty in the cloud's account.
    pub place: String,
    pub token: String,
    pub inputs: Json,
}

impl Thing {
    pub fn name(&self) -> &str {
        self.inputs["name"].as_str().unwrap()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// The write is refused.
    Refused,
    /// The write happens, and its reply is lost.
    ReplyLost,
    /// The request is lost.
    RequestLost,
    /// The write happens, and the object never gets ready.
    NeverReady,
}

#[derive(Default)]
pub struct Inner {
    pub things: BTreeMap<String, Thing>,
    /// The members of things, by place and name.
    pub parts: BTreeMap<(String, String), String>,
    /// Every write that took effect, like `create api`.
    pub writes: Vec<String>,
    /// By the number of the write call in this run.
    pub faults: BTreeMap<usize, Fault>,
    pub calls: usize,
    /// Names of things that do not get ready.
    pub sick: Vec<String>,
    /// By id: `pod`, or the part that needs it.
    pub in_use: BTreeMap<String, String>,
    /// By id: the other stack that it belongs to.
    pub owners: BTreeMap<String, String>,
    /// A field that updates are accepted for, and leave as it is.
    pub frozen: Option<&'static str>,
    /// How many calls of `advance` are under way, and the most that ever were.
    pub busy: (usize, usize),
    pub undecided: bool,
    pub unreachable: Vec<String>,
    pub crash_at: Option<usize>,
    pub boundaries: usize,
    pub crashed: CancellationToken,
    /// Drives the interleaving of concurrent steps.
    pub shuffle: u64,
    pub serial: usize,
}

#[derive(Clone, Default)]
pub struct Cloud(Arc<Mutex<Inner>>);

impl Cloud {
    pub fn lock(&self) -> MutexGuard<'_, Inner> {
        self.0.lock()
    }

    /// A point at which the process may die, and other steps may overtake this one.
    pub async fn boundary(&self) {
        let turns = {
            let mut inner = self.lock();
            inner.shuffle = inner.shuffle.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            inner.shuffle >> 62
        };
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
        if self.lock().dies() {
            std::future::pending::<()>().await;
        }
    }

    pub fn named(&self, name: &str) -> Vec<(String, Thing)> {
        let is_it = |thing: &Thing| thing.name().split('~').next() == Some(name);
        self.lock().things.clone().into_iter().filter(|(_, thing)| is_it(thing)).collect()
    }

    /// Makes a thing that no stack knows, and returns its id.
    pub fn make_by_hand(&self, place: &str, inputs: Json) -> String {
        self.lock().create(Thing { place: place.into(), token: String::new(), inputs }).unwrap()
    }

    pub fn only(&self, name: &str) -> (String, Thing) {
        let mut found = self.named(name);
        assert_eq!(found.len(), 1, "things called {name}: {found:?}");
        found.remove(0)
    }
}

impl Inner {
    /// Counts a boundary, and says whether the process is dead at it.
    pub fn dies(&mut self) -> bool {
        self.boundaries += 1;
        if self.crash_at == Some(self.boundaries) {
            self.crashed.cancel();
        }
        self.crashed.is_cancelled()
    }

    pub fn next_fault(&mut self) -> Option<Fault> {
        self.calls += 1;
        self.faults.remove(&self.calls)
    }

    pub fn log(&mut self, verb: &str, name: &str) {
        self.writes.push(format!("{verb} {}", name.split('~').next().unwrap()));
    }

    pub fn create(&mut self, thing: Thing) -> Result<String, String> {
        if self.things.values().any(|t| t.place == thing.place && t.name() == thing.name()) {
            return Err(format!("the name {} is taken", thing.name()));
        }
        self.check_references(&thing.inputs)?;
        self.serial += 1;
        let id = format!("id-{}", self.serial);
        self.log("create", thing.name());
        self.things.insert(id.clone(), thing);
        Ok(id)
    }

    pub fn update(&mut self, id: &str, mut inputs: Json) -> Result<(), String> {
        self.check_references(&inputs)?;
        let thing = self.things.get_mut(id).ok_or("no such thing")?;
        self.frozen.iter().for_each(|field| inputs[field] = thing.inputs[field].clone());
        thing.inputs = inputs;
        let name = thing.name().to_owned();
        self.log("update", &name);
        Ok(())
    }

    pub fn delete(&mut self, id: &str) -> Result<(), String> {
        let Some(thing) = self.things.get(id).cloned() else { return Ok(()) };
        // What can be deleted before its successor exists must tolerate loose references.
        let always_overlaps = thing.name().contains('~') && thing.inputs["anchor"].is_null();
        let user = self.things.values().find(|other| {
            let refers =
                other.inputs["refs"].as_array().is_some_and(|all| all.contains(&id.into()));
            other.inputs["anchor"] == id || (refers && always_overlaps)
        });
        if let Some(user) = user {
            return Err(format!("{} is in use by {}", thing.name(), user.name()));
        }
        self.things.remove(id);
        self.log("delete", thing.name());
        Ok(())
    }

    fn check_references(&self, inputs: &Json) -> Result<(), String> {
        let all = inputs["refs"].as_array().into_iter().flatten().chain([&inputs["anchor"]]);
        match all.filter_map(Json::as_str).find(|id| !self.things.contains_key(*id)) {
            Some(id) => Err(format!("{id} does not exist")),
            None => Ok(()),
        }
    }
}
