//! A small sorted map. A stack holds tens of thousands, so it is one shared slice.

use std::sync::Arc;

use super::Value;

/// Entries sorted by key. An *open* map may gain keys that are not known yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Map {
    entries: Arc<[(Arc<str>, Value)]>,
    open: bool,
}

impl Map {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).ok().map(|position| &self.entries[position].1)
    }

    /// The value under `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        let position = self.position(key).ok()?;
        Some(&mut Arc::make_mut(&mut self.entries)[position].1)
    }

    /// Sets one entry. A new key copies the map: collect many entries instead.
    pub fn insert(&mut self, key: &str, value: Value) {
        match self.position(key) {
            Ok(position) => Arc::make_mut(&mut self.entries)[position].1 = value,
            Err(position) => {
                let mut entries = self.entries.to_vec();
                entries.insert(position, (key.into(), value));
                self.entries = entries.into();
            }
        }
    }

    /// Takes one entry out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        let position = self.position(key).ok()?;
        let mut entries = self.entries.to_vec();
        let (_, value) = entries.remove(position);
        self.entries = entries.into();
        Some(value)
    }

    /// The entries, in the order of their keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.entries.iter().map(|(key, value)| (&**key, value))
    }

    /// The values, to change.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        Arc::make_mut(&mut self.entries).iter_mut().map(|(_, value)| value)
    }

    /// How many keys are known.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no key is known.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Whether a key that is missing is unknown rather than absent.
    pub fn is_open(&self) -> bool {
        self.open
    }

    /// This map, allowed to gain keys.
    #[must_use]
    pub fn opened(self) -> Self {
        Self { open: true, ..self }
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.entries.binary_search_by(|(own, _)| (**own).cmp(key))
    }
}

/// Of entries with one key, the last stays.
impl<K: Into<Arc<str>>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let mut entries: Vec<(Arc<str>, Value)> =
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self { entries: entries.into(), open: false }
    }
}
