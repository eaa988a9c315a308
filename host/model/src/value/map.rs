//! A small sorted map. A stack holds tens of thousands, so it is one shared slice.

use std::sync::Arc;

type Entry<V> = (Arc<str>, V);

/// Entries sorted by key. An *open* map may gain keys that are not known yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SortedMap<V> {
    /// The entries, then the keys that an open map will not gain. A slice of their own for those
    /// would make every value a third larger.
    slots: Arc<[Entry<V>]>,
    excluded: u16,
    open: bool,
}

impl<V: Clone + Default> SortedMap<V> {
    /// The value under `key`.
    pub fn get(&self, key: &str) -> Option<&V> {
        self.position(key).ok().map(|position| &self.slots[position].1)
    }

    /// The value under `key`, to change.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        let position = self.position(key).ok()?;
        Some(&mut Arc::make_mut(&mut self.slots)[position].1)
    }

    /// Sets one entry. A new key copies the map: collect many entries instead.
    pub fn insert(&mut self, key: &str, value: V) {
        match self.position(key) {
            Ok(position) => Arc::make_mut(&mut self.slots)[position].1 = value,
            Err(position) => {
                let mut entries = self.slots.to_vec();
                entries.insert(position, (key.into(), value));
                self.slots = entries.into();
            }
        }
    }

    /// Takes one entry out.
    pub fn remove(&mut self, key: &str) -> Option<V> {
        let position = self.position(key).ok()?;
        let mut entries = self.slots.to_vec();
        let (_, value) = entries.remove(position);
        self.slots = entries.into();
        Some(value)
    }

    /// The entries, in the order of their keys.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &V)> {
        self.slots[..self.len()].iter().map(|(key, value)| (&**key, value))
    }

    /// The values, to change.
    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut V> {
        let len = self.len();
        Arc::make_mut(&mut self.slots)[..len].iter_mut().map(|(_, value)| value)
    }

    /// How many keys are known.
    pub fn len(&self) -> usize {
        self.slots.len() - usize::from(self.excluded)
    }

    /// Whether no key is known.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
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

    /// Whether `key`, if it is missing, is unknown rather than absent.
    pub fn may_gain(&self, key: &str) -> bool {
        self.open && self.slots[self.len()..].iter().all(|(own, _)| &**own != key)
    }

    /// This map, known never to gain these keys.
    #[must_use]
    pub fn excluding<'a>(self, keys: impl Iterator<Item = &'a str>) -> Self {
        let mut keys = keys.take(usize::from(u16::MAX - self.excluded)).peekable();
        if keys.peek().is_none() {
            return self;
        }
        let slots = self.slots.iter().cloned().chain(keys.map(|key| (key.into(), V::default())));
        let slots: Arc<[Entry<V>]> = slots.collect();
        Self { excluded: (slots.len() - self.len()) as u16, slots, ..self }
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.slots[..self.len()].binary_search_by(|(own, _)| (**own).cmp(key))
    }
}

/// Of entries with one key, the last stays.
impl<K: Into<Arc<str>>, V> FromIterator<(K, V)> for SortedMap<V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut entries: Vec<Entry<V>> =
            entries.into_iter().map(|(key, value)| (key.into(), value)).collect();
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Self { slots: entries.into(), excluded: 0, open: false }
    }
}
