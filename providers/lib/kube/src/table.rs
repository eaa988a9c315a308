//! The one map type of this crate. Each instance of a standard map or sort adds some 8 KB to a
//! component, so all tables and sorts are indexed by the map that JSON objects use anyway.

use isoform_sdk::Json;
use serde_json::Map;

/// Values by text key.
#[derive(Clone, Debug)]
pub struct Table<T = ()> {
    /// The position of each key's value, in the order of the keys.
    index: Map<String, Json>,
    values: Vec<Option<T>>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { index: Map::new(), values: Vec::new() }
    }
}

fn position(entry: &Json) -> usize {
    entry.as_u64().unwrap_or_default() as usize
}

impl<T> Table<T> {
    /// The place of the key's value.
    pub fn slot(&mut self, key: impl Into<String>) -> &mut Option<T> {
        let position = position(self.index.entry(key).or_insert(self.values.len().into()));
        if position == self.values.len() {
            self.values.push(None);
        }
        &mut self.values[position]
    }

    /// Sets the key's value, and returns the one before.
    pub fn insert(&mut self, key: impl Into<String>, value: T) -> Option<T> {
        self.slot(key).replace(value)
    }

    /// The key's value.
    pub fn get(&self, key: &str) -> Option<&T> {
        self.values[position(self.index.get(key)?)].as_ref()
    }

    /// Whether the key has a value.
    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    /// Takes the key's value out.
    pub fn remove(&mut self, key: &str) -> Option<T> {
        self.values[position(self.index.get(key)?)].take()
    }

    /// The entries, in the order of their keys.
    pub fn into_entries(mut self) -> impl Iterator<Item = (String, T)> {
        let entry = move |(key, at)| Some((key, self.values[position(&at)].take()?));
        self.index.into_iter().filter_map(entry)
    }

    /// The values, in the order of their keys.
    pub fn into_values(self) -> Vec<T> {
        self.into_entries().map(|(_, value)| value).collect()
    }

    /// The keys, in order.
    pub fn into_keys(self) -> Vec<String> {
        self.into_entries().map(|(key, _)| key).collect()
    }
}

impl Table {
    /// Adds a key to a set, and says whether it is new.
    pub fn add(&mut self, key: impl Into<String>) -> bool {
        self.insert(key, ()).is_none()
    }
}

impl<T> FromIterator<(String, T)> for Table<T> {
    fn from_iter<I: IntoIterator<Item = (String, T)>>(entries: I) -> Self {
        let mut table = Self::default();
        for (key, value) in entries {
            table.insert(key, value);
        }
        table
    }
}

impl FromIterator<String> for Table {
    fn from_iter<I: IntoIterator<Item = String>>(keys: I) -> Self {
        keys.into_iter().map(|key| (key, ())).collect()
    }
}

/// A stable sort by a text key.
pub(crate) fn sorted<T>(items: Vec<T>, key: impl Fn(&T) -> String) -> Vec<T> {
    let keyed = |(index, item)| (format!("{}\0{index:010}", key(&item)), item);
    items.into_iter().enumerate().map(keyed).collect::<Table<T>>().into_values()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_keys_keep_their_order() {
        let first_letter = |word: &&str| word[..1].to_owned();
        assert_eq!(sorted(vec!["b2", "a9", "b1", "a1"], first_letter), ["a9", "a1", "b2", "b1"]);
    }

    #[test]
    fn a_removed_key_can_come_back() {
        let mut table: Table = ["b".to_owned(), "a".to_owned()].into_iter().collect();
        assert_eq!((table.remove("b"), table.contains("b")), (Some(()), false));
        assert!(table.add("b") && !table.add("a"));
        assert_eq!(table.into_keys(), ["a", "b"]);
    }
}
