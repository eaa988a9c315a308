//! An account's objects, each under its API path, and the changes that are still on their way.

use std::cell::Cell;
use std::collections::BTreeMap;

use serde_json::Value;

use crate::message::{Request, overlay, plain};

#[derive(Default)]
pub(crate) struct Store {
    /// With each object its place in the order of creation, in which lists are given.
    objects: BTreeMap<String, (u64, Value)>,
    scheduled: Vec<Scheduled>,
    serial: Cell<u64>,
    /// While set, slow work does not end.
    pub held: bool,
}

struct Scheduled {
    requests_left: u32,
    path: String,
    /// `None` removes the object.
    fields: Option<Value>,
}

/// Slow work shows as unfinished to the next request and as finished to the one after.
const LAG: u32 = 2;

impl Store {
    pub fn number(&self) -> u64 {
        self.serial.update(|serial| serial + 1);
        1000 + self.serial.get()
    }

    pub fn uuid(&self) -> String {
        format!("5ca1ab1e-0000-4000-8000-{:012x}", self.number())
    }

    pub fn hex(&self) -> String {
        self.uuid().replace('-', "")
    }

    pub fn get(&self, path: &str) -> Option<Value> {
        self.objects.get(path).map(|(_, value)| value.clone())
    }

    /// The objects directly under `collection`, in no useful order.
    pub fn iter(&self, collection: &str) -> impl Iterator<Item = &Value> {
        self.entries(collection).map(|(_, value)| value)
    }

    /// The objects directly under `collection`, oldest first.
    pub fn list(&self, collection: &str) -> Vec<Value> {
        let mut entries: Vec<_> = self.entries(collection).collect();
        entries.sort_by_key(|(order, _)| *order);
        entries.into_iter().map(|(_, value)| value.clone()).collect()
    }

    fn entries(&self, collection: &str) -> impl Iterator<Item = &(u64, Value)> {
        let start = collection.len() + 1;
        // `0` is the character after `/`.
        let below = self.objects.range(format!("{collection}/")..format!("{collection}0"));
        below.filter(move |(path, _)| !path[start..].contains('/')).map(|(_, entry)| entry)
    }

    pub fn has(&self, collection: &str, field: &str, value: &Value) -> bool {
        self.iter(collection).any(|object| object[field] == *value)
    }

    /// Whether another object of the collection, by its id, agrees with `object` in `fields`.
    pub fn clashes(&self, collection: &str, object: &Value, fields: &[&str]) -> bool {
        let mut live = self.iter(collection).filter(|other| other["deleted_at"].is_null());
        live.any(|other| {
            other["id"] != object["id"] && fields.iter().all(|f| other[f] == object[f])
        })
    }

    /// The objects under the request's path that pass its filters, oldest first. A filter is a
    /// query parameter, and a JSON pointer to the field that must equal it.
    pub fn filtered(&self, request: &Request, filters: &[(&str, &str)]) -> Vec<Value> {
        let passes = |object: &Value, (name, pointer): &(&str, &str)| {
            request.admits(name, object.pointer(pointer).unwrap_or(&Value::Null))
        };
        let mut all = self.list(&request.path);
        all.retain(|object| filters.iter().all(|filter| passes(object, filter)));
        all
    }

    /// Stores an object under its id.
    pub fn save(&mut self, collection: &str, object: Value) -> Value {
        self.put(&format!("{collection}/{}", plain(&object["id"])), object)
    }

    pub fn put(&mut self, path: &str, value: Value) -> Value {
        let order = self.objects.get(path).map_or_else(|| self.number(), |(order, _)| *order);
        self.objects.insert(path.to_owned(), (order, value.clone()));
        value
    }

    pub fn patch(&mut self, path: &str, fields: &Value) -> Option<Value> {
        let patched = overlay(self.get(path)?, fields);
        Some(self.put(path, patched))
    }

    /// Removes an object and everything below it.
    pub fn remove(&mut self, path: &str) -> Option<Value> {
        let below = format!("{path}/");
        self.objects.retain(|key, _| !key.starts_with(&below));
        self.objects.remove(path).map(|(_, value)| value)
    }

    pub fn patch_later(&mut self, path: &str, fields: Value) {
        self.schedule(LAG, path, Some(fields));
    }

    pub fn remove_later(&mut self, path: &str) {
        self.schedule(LAG, path, None);
    }

    /// Keeps a note at `path` for several times as long as slow work takes.
    pub fn linger(&mut self, path: &str) {
        self.put(path, Value::Null);
        self.schedule(3 * LAG, path, None);
    }

    fn schedule(&mut self, requests_left: u32, path: &str, fields: Option<Value>) {
        self.scheduled.push(Scheduled { requests_left, path: path.to_owned(), fields });
    }

    /// Lets one request's worth of time pass.
    pub fn tick(&mut self) {
        if self.held {
            return;
        }
        for mut change in std::mem::take(&mut self.scheduled) {
            change.requests_left -= 1;
            match &change.fields {
                _ if change.requests_left > 0 => self.scheduled.push(change),
                Some(fields) => drop(self.patch(&change.path, fields)),
                None => drop(self.remove(&change.path)),
            }
        }
    }

    /// Ends all slow work now.
    pub fn settle(&mut self) {
        self.held = false;
        while !self.scheduled.is_empty() {
            self.tick();
        }
    }
}
