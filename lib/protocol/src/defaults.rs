//! The `check` and `diff` that follow from the schema of a type's inputs.
//!
//! The host runs them on schemas of any provider, so both bound their walks.

use serde_json::{Map, Value as Json};

use crate::details::{Action, Problem};
use crate::json::{encode, items, keys};
use crate::names::keyword;
use crate::path;
use crate::subschema::Subschema;
use crate::value::Value;

/// How far a walk goes on where no data ends it: inside a default, or inside an unknown.
const MOST_DEPTH: usize = 8;
/// How many bytes of defaults may be added inside other defaults.
const MOST_NESTED_BYTES: usize = 100_000;
/// How many places inside unknowns are searched for `x-replace`.
const MOST_UNKNOWN_PLACES: usize = 20_000;

/// Adds the `default` of each property that is missing from an object that is there. An object
/// that may gain keys gets none.
pub fn check(schema: &Subschema, mut inputs: Value) -> Value {
    if inputs.json.is_null() && inputs.unknown.is_empty() {
        inputs.json = Map::new().into();
    }
    let mut filler = Filler { unknown: &inputs.unknown, bytes_left: MOST_NESTED_BYTES };
    filler.fill(schema, &mut inputs.json, "", 0);
    inputs
}

struct Filler<'a> {
    unknown: &'a [String],
    bytes_left: usize,
}

impl Filler<'_> {
    /// `depth` counts the defaults that `json` lies in.
    fn fill(&mut self, schema: &Subschema, json: &mut Json, pointer: &str, depth: usize) {
        match json {
            _ if schema.is_empty() || depth == MOST_DEPTH => {}
            Json::Array(list) => {
                for (index, item) in list.iter_mut().enumerate() {
                    self.fill(&schema.item(index), item, &format!("{pointer}/{index}"), depth);
                }
            }
            Json::Object(entries) => {
                for (key, entry) in entries.iter_mut() {
                    self.fill(&schema.entry(key), entry, &path::pointer(pointer, key), depth);
                }
                let is_open = self.unknown.iter().any(|mark| mark == pointer);
                for key in schema.properties().filter(|_| !is_open) {
                    let property = schema.entry(key);
                    if let Some(default) = property.keyword("default").next()
                        && !entries.contains_key(key)
                        && (depth == 0 || self.has_room_for(default))
                    {
                        let mut entry = default.clone();
                        self.fill(&property, &mut entry, &path::pointer(pointer, key), depth + 1);
                        entries.insert(key.to_owned(), entry);
                    }
                }
            }
            _ => {}
        }
    }

    fn has_room_for(&mut self, default: &Json) -> bool {
        if self.bytes_left > 0 {
            self.bytes_left = self.bytes_left.saturating_sub(encode(default).len());
        }
        self.bytes_left > 0
    }
}

/// What the default `diff` finds.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Change {
    /// What it takes.
    pub action: Action,
    /// The inputs that replace the resource.
    pub reasons: Vec<Problem>,
    /// The action rests on an unknown and may turn out less.
    pub uncertain: bool,
}

/// Compares inputs. A change under `x-replace` is a replacement, and any other an update.
pub fn diff(schema: &Subschema, old: Option<&Value>, new: &Value) -> Change {
    let Some(old) = old else { return Change { action: Action::Create, ..Change::default() } };
    // A type without inputs may return null for them.
    let both_empty = old.json.is_null() && new.json.as_object().is_some_and(Map::is_empty);
    if new.unknown.is_empty() && (both_empty || is_same(&old.json, &new.json)) {
        return Change::default();
    }
    let mut search =
        Search { old, new, reasons: Vec::new(), certain: false, places_left: MOST_UNKNOWN_PLACES };
    search.visit(schema, "", "", 0);
    match search.reasons {
        reasons if reasons.is_empty() => {
            Change { action: Action::Update, reasons, uncertain: !new.unknown.is_empty() }
        }
        reasons => Change { action: Action::Replace, reasons, uncertain: !search.certain },
    }
}

/// Whether both hold the same data. `1` equals `1.0`, since not every language tells them apart.
fn is_same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Json::Array(a), Json::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

/// A search for changes that replace.
struct Search<'a> {
    old: &'a Value,
    new: &'a Value,
    reasons: Vec<Problem>,
    certain: bool,
    places_left: usize,
}

impl Search<'_> {
    /// `path` is `pointer` as users write it. `depth` counts the steps since either side had data.
    fn visit(&mut self, schema: &Subschema, pointer: &str, path: &str, depth: usize) {
        let (old, new) = (self.old.get(pointer), self.new.get(pointer));
        let known = self.new.is_known(pointer);
        if schema.is_empty() || known && is_same(old, new) {
            return;
        }
        if schema.keyword(keyword::REPLACE).any(|flag| *flag == true) {
            self.certain |= known;
            return self.reasons.push(Problem::immutable(path));
        }
        let depth = if old.is_null() && new.is_null() { depth + 1 } else { 0 };
        // A set would be one more collection's code in each guest.
        let mut seen = Map::new();
        for key in schema.properties().chain(keys(old)).chain(keys(new)) {
            if seen.insert(key.to_owned(), Json::Null).is_none()
                && (depth == 0 || self.may_descend(depth))
            {
                let (pointer, path) = (path::pointer(pointer, key), path::field(path, key));
                self.visit(&schema.entry(key), &pointer, &path, depth);
            }
        }
        for index in 0..items(old).len().max(items(new).len()) {
            let (pointer, path) = (format!("{pointer}/{index}"), format!("{path}[{index}]"));
            self.visit(&schema.item(index), &pointer, &path, depth);
        }
    }

    fn may_descend(&mut self, depth: usize) -> bool {
        self.places_left = self.places_left.saturating_sub(1);
        depth < MOST_DEPTH && self.places_left > 0
    }
}
