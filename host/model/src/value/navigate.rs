//! Reading and changing a value at a path.

use std::sync::Arc;

use super::{Map, Value};
use crate::{Path, Step};

impl Value {
    /// The entry under `key`, looking through a secret mark, which it does not inherit.
    pub fn field(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    /// The first part that `path` names. It is secret if it lies in a secret, and unknown if it
    /// lies in an unknown or is missing from an open map.
    pub fn get(&self, path: &Path) -> Option<Self> {
        let mut secret = false;
        let mut here = self;
        for step in &path.0 {
            secret |= here.is_secret();
            here = match here.steps(step).first() {
                Some((_, next)) => next,
                None if here.is_unknown() || here.as_map().is_some_and(Map::is_open) => {
                    &Self::Unknown
                }
                None => return None,
            };
        }
        Some(if secret { here.clone().secret() } else { here.clone() })
    }

    /// The paths of keys and indexes that `pattern` names in this value.
    pub fn expand(&self, pattern: &Path) -> Vec<Path> {
        let mut found = vec![(Path::default(), self)];
        for step in &pattern.0 {
            found = found
                .iter()
                .flat_map(|(path, value)| {
                    value.steps(step).into_iter().map(|(step, next)| (path.join(step), next))
                })
                .collect();
        }
        found.into_iter().map(|(path, _)| path).collect()
    }

    /// Changes each part that `pattern` names; parts inside a secret too.
    pub fn modify(&mut self, pattern: &Path, change: &mut impl FnMut(&mut Self)) {
        self.modify_below(&pattern.0, change);
    }

    /// Marks each part that `pattern` names as secret.
    pub fn conceal(&mut self, pattern: &Path) {
        self.modify(pattern, &mut |part| *part = std::mem::take(part).secret());
    }

    /// Marks as secret each part that is secret in `model`.
    pub fn conceal_like(&mut self, model: &Self) {
        model.secret_paths().iter().for_each(|path| self.conceal(path));
    }

    /// Sets the part at `path`, making the maps that lead to it. Does nothing where the path runs
    /// through a missing list item or a scalar.
    pub fn set(&mut self, path: &Path, value: Self) {
        let Some((last, parent)) = path.0.split_last() else { return *self = value };
        let parent = Path(parent.to_vec());
        if matches!(last, Step::Key(_)) && self.get(&parent).is_none_or(|part| part.is_null()) {
            self.set(&parent, Self::Map(Map::default()));
        }
        self.modify(&parent, &mut |container| match (container.unwrapped_mut(), last) {
            (Self::Map(map), Step::Key(key)) => map.insert(key, value.clone()),
            (other, _) => {
                other.modify_below(std::slice::from_ref(last), &mut |part| *part = value.clone());
            }
        });
    }

    /// Removes each part that `pattern` names.
    pub fn remove(&mut self, pattern: &Path) {
        let Some((last, parent)) = pattern.0.split_last() else { return *self = Self::Null };
        self.modify_below(parent, &mut |container| {
            let removed: Vec<Step> = container.steps(last).into_iter().map(|(s, _)| s).collect();
            for step in removed.iter().rev() {
                match (container.unwrapped_mut(), step) {
                    (Self::Map(map), Step::Key(key)) => drop(map.remove(key)),
                    (Self::List(items), Step::Index(index)) => {
                        *items = [&items[..*index], &items[index + 1..]].concat().into();
                    }
                    _ => {}
                }
            }
        });
    }

    fn modify_below(&mut self, steps: &[Step], change: &mut dyn FnMut(&mut Self)) {
        let Some((first, rest)) = steps.split_first() else { return change(self) };
        let chosen: Vec<Step> = self.steps(first).into_iter().map(|(step, _)| step).collect();
        for step in chosen {
            let child = match (self.unwrapped_mut(), &step) {
                (Self::Map(map), Step::Key(key)) => map.get_mut(key),
                (Self::List(items), Step::Index(index)) => Arc::make_mut(items).get_mut(*index),
                _ => None,
            };
            child.into_iter().for_each(|child| child.modify_below(rest, change));
        }
        // The outer mark says it all; marks inside it would be stored twice.
        if let Self::Secret(inner) = self {
            *inner = Arc::new(inner.revealed());
        }
    }

    fn unwrapped_mut(&mut self) -> &mut Self {
        match self {
            Self::Secret(inner) => Arc::make_mut(inner),
            other => other,
        }
    }

    /// Whether a step like `[name=api]` or `[*]` names this item of a list.
    fn matches(&self, step: &Step) -> bool {
        let Step::Match(field, wanted) = step else { return true };
        let Some(own) = self.field(field) else { return false };
        own.as_str().map_or_else(|| own.unwrapped().to_string() == *wanted, |text| text == wanted)
    }

    /// The children that `step` names, each with the key or index that leads to it.
    fn steps(&self, step: &Step) -> Vec<(Step, &Self)> {
        match (self.unwrapped(), step) {
            (Self::Map(map), Step::Key(key)) => {
                map.get(key).map(|value| (step.clone(), value)).into_iter().collect()
            }
            (Self::Map(map), Step::Any) => {
                map.iter().map(|(key, value)| (Step::Key(key.to_owned()), value)).collect()
            }
            (Self::Map(_), Step::Index(index)) => self.steps(&Step::Key(index.to_string())),
            (Self::List(_), Step::Key(key)) => {
                key.parse().map(|index| self.steps(&Step::Index(index))).unwrap_or_default()
            }
            (Self::List(items), Step::Index(index)) => {
                items.get(*index).map(|item| (step.clone(), item)).into_iter().collect()
            }
            (Self::List(items), _) => {
                let chosen = items.iter().enumerate().filter(|(_, item)| item.matches(step));
                chosen.map(|(index, item)| (Step::Index(index), item)).collect()
            }
            _ => Vec::new(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn path(text: &str) -> Path {
        text.parse().unwrap()
    }

    fn pod() -> Value {
        json!({"containers": [{"name": "a", "port": 1}, {"name": "b", "port": 2}]}).into()
    }

    #[test]
    fn items_are_found_by_field() {
        assert_eq!(pod().get(&path("containers[name=b].port")), Some(2.into()));
        assert_eq!(pod().get(&path("containers[port=1].name")), Some("a".into()));
        assert_eq!(pod().get(&path("containers[name=c].port")), None);
        assert_eq!(pod().expand(&path("containers[*].port")).len(), 2);
    }

    #[test]
    fn parts_inherit_marks() {
        assert!(pod().secret().get(&path("containers[0].name")).unwrap().is_secret());
        let open = Value::Map(Map::default().opened());
        assert_eq!(open.get(&path("status.ip")), Some(Value::Unknown));
    }

    #[test]
    fn set_makes_maps_but_no_list_items() {
        let mut value = pod();
        value.set(&path("containers[name=a].limits.cpu"), 1.into());
        assert_eq!(value.get(&path("containers[0].limits.cpu")), Some(1.into()));
        let before = value.clone();
        value.set(&path("containers[name=c].port"), 3.into());
        assert_eq!(value, before);
    }

    #[test]
    fn remove_takes_keys_and_items() {
        let mut value = pod();
        value.remove(&path("containers[*].port"));
        value.remove(&path("containers[name=a]"));
        assert_eq!(value, json!({"containers": [{"name": "b"}]}).into());
    }

    #[test]
    fn changes_leave_clones_alone() {
        let original = pod();
        let mut copy = original.clone();
        copy.conceal(&path("containers[0].name"));
        assert!(copy.has_secret() && !original.has_secret());
        assert!(copy.same_data(&original));
        assert!(!copy.to_string().contains("\"a\""));
    }
}
