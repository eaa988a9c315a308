//! Drawing objects from a template, which is a manifest with choices in it.
//!
//! | In a template | Means |
//! |---|---|
//! | [`one`], [`some`] | One of the values; a list of at least one of them, in some order |
//! | A key that ends in `?` | It may be missing |
//! | A key that ends in `!` | To change it takes a replacement |
//! | A key that ends in `=` | It is the same in both objects of a pair |
//! | A key that starts with `...` | The entries of its value stand in its place |

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Map, Value, json};

pub fn one(values: Value) -> Value {
    Value::Object(Map::from_iter([("$one".into(), values)]))
}

pub fn some(values: Value) -> Value {
    Value::Object(Map::from_iter([("$some".into(), values)]))
}

/// Two objects that differ in about half of their choices. `id` sets the pair apart from others.
pub fn pair(template: &Value, seed: u64, id: &str, may_replace: bool) -> [Value; 2] {
    [false, true].map(|is_second| Draw { seed, is_second, may_replace }.value(template, id))
}

#[derive(Clone, Copy)]
struct Draw {
    seed: u64,
    is_second: bool,
    may_replace: bool,
}

impl Draw {
    /// A choice rests on its place alone, so that one choice does not upset those after it.
    fn number(self, place: &str) -> usize {
        let hash = |salt: u8| {
            let mut hasher = DefaultHasher::new();
            (self.seed, place, salt).hash(&mut hasher);
            hasher.finish() as usize
        };
        hash(u8::from(self.is_second && hash(2).is_multiple_of(2)))
    }

    fn value(self, template: &Value, place: &str) -> Value {
        let item = |(at, item): (usize, &Value)| self.value(item, &format!("{place}/{at}"));
        if let Some(values) = template["$one"].as_array() {
            let at = self.number(&format!("{place} one")) % values.len();
            item((at, &values[at]))
        } else if let Some(values) = template["$some"].as_array() {
            let mut chosen: Vec<_> = values.iter().enumerate().collect();
            chosen.sort_by_key(|(at, _)| self.number(&format!("{place} order {at}")));
            chosen.truncate(1 + self.number(&format!("{place} count")) % values.len());
            chosen.into_iter().map(item).collect()
        } else if let Some(map) = template.as_object() {
            self.map(map, place).into()
        } else if let Some(list) = template.as_array() {
            list.iter().enumerate().map(item).collect()
        } else {
            json!(template)
        }
    }

    fn map(self, template: &Map<String, Value>, place: &str) -> Map<String, Value> {
        let mut map = Map::new();
        for (key, part) in template {
            let is_fixed = key.contains('=') || (key.contains('!') && !self.may_replace);
            let draw = Self { is_second: self.is_second && !is_fixed, ..self };
            let place = format!("{place}/{key}");
            if key.contains('?') && draw.number(&place).is_multiple_of(2) {
                continue;
            }
            match draw.value(part, &place) {
                Value::Object(entries) if key.starts_with("...") => map.extend(entries),
                value => drop(map.insert(key.trim_end_matches(['?', '!', '=']).into(), value)),
            }
        }
        map
    }
}
