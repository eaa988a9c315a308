//! One change at several paths.

use std::collections::HashMap;
use std::hash::Hash;

use isoform_model::{Path, Step};

/// Puts the items with the same key together, in the order of each key's first item. An item
/// without a key stays alone.
pub fn group<T, K: Hash + Eq>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> Option<K>,
) -> Vec<Vec<T>> {
    let (mut groups, mut positions) = (Vec::<Vec<T>>::new(), HashMap::new());
    for item in items {
        let next = groups.len();
        let at = key(&item).map_or(next, |key| *positions.entry(key).or_insert(next));
        match groups.get_mut(at) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The name of the field that a path ends in, unless it ends in an item of a list.
pub fn last_key(path: &Path) -> Option<String> {
    match path.0.last()? {
        Step::Key(key) => Some(key.clone()),
        _ => None,
    }
}

/// The paths as one text, with braces around what tells them apart:
/// `{metadata, spec.template.metadata}.labels.app`.
pub fn label<'a>(paths: impl IntoIterator<Item = &'a Path>) -> String {
    let paths: Vec<&[Step]> = paths.into_iter().map(|path| &path.0[..]).collect();
    let text = |steps: &[Step]| Path(steps.to_vec()).to_string();
    let [first, _, ..] = paths[..] else { return paths.into_iter().map(text).collect() };
    // Each path keeps a step of its own.
    let spare = paths.iter().map(|path| path.len().saturating_sub(1)).min().unwrap_or(0);
    let end_alike = |n: &usize| paths.iter().all(|it| it[it.len() - n] == first[first.len() - n]);
    let tail = (1..=spare).take_while(end_alike).count();
    let start_alike = |n: &usize| paths.iter().all(|it| it[*n] == first[*n]);
    let head = (0..spare - tail).take_while(start_alike).count();

    let own: Vec<_> = paths.iter().map(|path| text(&path[head..path.len() - tail])).collect();
    let (start, end) = (text(&first[..head]), text(&first[first.len() - tail..]));
    let dot = |left: &str, right: &str| {
        if left.is_empty() || right.is_empty() || right.starts_with('[') { "" } else { "." }
    };
    format!("{start}{}{{{}}}{}{end}", dot(&start, &own[0]), own.join(", "), dot(&own[0], &end))
}
