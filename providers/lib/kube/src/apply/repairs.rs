//! Applying what the server stores if it is sent plainly, as kubectl and Helm 3 send it, but
//! refuses in a server-side apply: repeated or null list items, and unknown fields.
//!
//! Repeated items cannot simply be dropped. In `env`, a variable between two definitions of `HOST`
//! sees the first and the container sees the second; two ports with one number have two names. So
//! the apply is a dry run with one item of each key, and its result is written with all of them.

use isoform_sdk::{Json, path};

use crate::object::pointers;
use crate::{Table, at, entries, items, json, take, text};

/// What the server has objected to in one body.
#[derive(Default)]
pub struct Repairs {
    lists: Vec<RepeatingList>,
    pub warnings: Vec<String>,
}

impl Repairs {
    /// Heeds the server's message, and says whether another try may do better.
    pub fn mend(&mut self, body: &mut Json, message: &str, drops_unknown: bool) -> bool {
        let faults = message.strip_prefix("failed to create typed patch object");
        let Some((_, faults)) = faults.and_then(|rest| rest.split_once("): ")) else {
            return false;
        };
        let mut mended = false;
        for line in faults.lines().map(str::trim) {
            let unknown = line.strip_suffix(": field not declared in schema");
            let unknown = unknown.filter(|_| drops_unknown).map(|it| it.trim_start_matches('.'));
            for (pointer, fault) in places_of(body, "", line) {
                if let Some(key) = fault.strip_prefix("duplicate entries for key ") {
                    let is_new = self.lists.iter().all(|list| list.pointer != pointer);
                    self.lists.extend(is_new.then(|| RepeatingList::new(pointer, key)));
                    mended |= is_new;
                } else if fault.ends_with("may not have a null element") {
                    mended |= drop_null_items(body, &pointer);
                } else if unknown.is_some() {
                    mended |= take(body, &pointer).is_some();
                }
            }
            self.warnings.extend(unknown.map(|it| format!("{it}: unknown field; it is left out")));
        }
        mended
    }

    /// The body with only the first item of each key; none if no list is known to repeat one.
    pub fn without_repeats(&self, body: &Json) -> Option<Json> {
        let mut thinned = (!self.lists.is_empty()).then(|| body.clone())?;
        for list in &self.lists {
            if let Some(Json::Array(all)) = thinned.pointer_mut(&list.pointer) {
                let mut seen = Table::default();
                all.retain(|item| item.is_null() || seen.add(list.key(item)));
            }
        }
        Some(thinned)
    }

    /// Puts the repeated items of `body` back in `merged`, which an apply without them has left.
    pub fn restore_repeats(&self, body: &Json, merged: &mut Json) {
        for list in &self.lists {
            let pointer = pointers::translate(&list.pointer, body, merged);
            if let Some(place) = pointer.and_then(|pointer| merged.pointer_mut(&pointer)) {
                *place = list.restored(items(at(body, &list.pointer)), items(place)).into();
            }
        }
    }
}

fn drop_null_items(body: &mut Json, pointer: &str) -> bool {
    let Some(Json::Array(list)) = body.pointer_mut(pointer) else { return false };
    let length = list.len();
    list.retain(|item| !item.is_null());
    list.len() < length
}

/// A list in which several items have one key.
struct RepeatingList {
    pointer: String,
    /// None in a list of scalars.
    key_fields: Vec<String>,
}

impl RepeatingList {
    /// `key` is the server's, like `[containerPort=80,protocol="TCP"]`.
    fn new(pointer: String, key: &str) -> Self {
        let fields = key.split(['[', ',']).filter_map(|part| Some(part.split_once('=')?.0));
        Self { pointer, key_fields: fields.filter(|it| !it.is_empty()).map(Into::into).collect() }
    }

    fn key(&self, item: &Json) -> String {
        let part = |field: &String| match &item[field] {
            Json::Null if field == "protocol" => "\"TCP\"".to_owned(),
            Json::Null => "\"\"".to_owned(),
            value => json::encode(value),
        };
        self.key_fields.iter().map(part).chain([text(item).to_owned()]).collect()
    }

    /// The declared items in the place of the first of them in `merged`, beside other people's.
    fn restored(&self, declared: &[Json], merged: &[Json]) -> Vec<Json> {
        let keys: Table = declared.iter().map(|item| self.key(item)).collect();
        let is_foreign = |item: &&Json| !keys.contains(&self.key(item));
        let (before, after) = merged.split_at(merged.iter().take_while(is_foreign).count());
        before.iter().chain(declared).chain(after.iter().filter(is_foreign)).cloned().collect()
    }
}

/// The pointers that a line like `.spec.containers[name="a"].env: FAULT` may mean, with the fault.
///
/// The server does not escape dots in keys, so the line is matched against the body. All items of
/// a list have one schema, so each is taken, whichever the line names.
fn places_of<'a>(json: &Json, pointer: &str, line: &'a str) -> Vec<(String, &'a str)> {
    if let Some(fault) = line.strip_prefix(": ") {
        return vec![(pointer.to_owned(), fault)];
    }
    if let Some((_, rest)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        let within = |(index, item)| places_of(item, &format!("{pointer}/{index}"), rest);
        return items(json).iter().enumerate().flat_map(within).collect();
    }
    let within = |(key, value): (&String, &Json)| {
        let rest = line.strip_prefix('.')?.strip_prefix(key.as_str())?;
        let found = places_of(value, &path::pointer(pointer, key), rest);
        (!found.is_empty()).then_some((key.len(), found))
    };
    // Of the field `a.b` and the field `b` in `a`, the former is the one that no schema has.
    let longest = entries(json).filter_map(within).max_by_key(|(length, _)| *length);
    longest.map(|(_, found)| found).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    fn mend(body: &mut Json, lines: &str, drops_unknown: bool) -> Option<Repairs> {
        let message = format!("failed to create typed patch object (n/a; /v1, Kind=Pod): {lines}");
        let mut repairs = Repairs::default();
        repairs.mend(body, &message, drops_unknown).then_some(repairs)
    }

    #[test]
    fn an_unknown_field_is_found_whatever_its_name() {
        let mut body = json!({"c": [{"a": {"b": 1}, "a.b": 2, "x.io/y[0]": 3}]});
        let lines = "errors:\n  .c[name=\"n\"].a.b: field not declared in schema\n  \
                     .c[0].x.io/y[0]: field not declared in schema";
        assert!(mend(&mut body, lines, false).is_none() && mend(&mut body, lines, true).is_some());
        assert_eq!(body, json!({"c": [{"a": {"b": 1}}]}));
    }

    #[test]
    fn other_faults_are_left_to_the_author() {
        assert!(mend(&mut json!({"a": 1}), ".a: expected string, got 1", true).is_none());
    }

    #[test]
    fn repeated_items_go_back_among_those_of_others() {
        let ports = [
            json!({"port": 53, "name": "a"}),
            json!({"port": 53, "protocol": "UDP"}),
            json!({"port": 53, "protocol": "TCP", "name": "b"}),
        ];
        let mut body = json!({"ports": ports});
        let line = r#".ports: duplicate entries for key [port=53,protocol="TCP"]"#;
        let repairs = mend(&mut body, line, false).unwrap();
        assert_eq!(repairs.without_repeats(&body), Some(json!({"ports": ports[..2]})));

        let (first, last) = (json!({"port": 1}), json!({"port": 2}));
        let merged = json!([first, ports[0], last, ports[1]]);
        let whole = Json::from(repairs.lists[0].restored(&ports, items(&merged)));
        assert_eq!(whole, json!([first, ports[0], ports[1], ports[2], last]));
    }
}
