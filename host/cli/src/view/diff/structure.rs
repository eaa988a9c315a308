//! Where two documents differ.

use std::collections::{HashMap, HashSet};
use std::time::Instant;

use isoform_model::{Path, Step};
use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

use super::document::{Node, Scalar};

/// How many of an item's fields are tried as the one that tells it from the others.
const MOST_CANDIDATES: usize = 8;

/// A longer value does not name an item in a path.
const LONGEST_NAME: usize = 60;

/// A part that differs. A side that lacks it is none.
pub struct Change<'a> {
    pub path: Path,
    pub before: Option<&'a Node>,
    pub after: Option<&'a Node>,
}

/// All that differs.
pub struct Comparison<'a> {
    pub changes: Vec<Change<'a>>,
    /// The maps whose keys come in another order.
    pub reordered: Vec<Path>,
    /// Past it, the changes are still right, but no longer the fewest.
    deadline: Instant,
}

impl<'a> Comparison<'a> {
    /// Several documents are compared as a list.
    pub fn of(old: &'a [Node], new: &'a [Node], deadline: Instant) -> Self {
        let mut comparison = Self { changes: Vec::new(), reordered: Vec::new(), deadline };
        match (old, new) {
            ([old], [new]) => comparison.nodes(Path::default(), Some(old), Some(new)),
            _ => comparison.lists(&Path::default(), old, new),
        }
        comparison
    }

    fn nodes(&mut self, path: Path, before: Option<&'a Node>, after: Option<&'a Node>) {
        match (before, after) {
            _ if before == after => {}
            (Some(Node::Map(old)), Some(Node::Map(new))) => self.maps(path, old, new),
            (Some(Node::List(old)), Some(Node::List(new))) => self.lists(&path, old, new),
            _ => self.changes.push(Change { path, before, after }),
        }
    }

    fn maps(&mut self, path: Path, old: &'a [(Scalar, Node)], new: &'a [(Scalar, Node)]) {
        let [before, after]: [HashMap<&Scalar, &Node>; 2] =
            [old, new].map(|entries| entries.iter().map(|(key, node)| (key, node)).collect());
        let [old_keys, new_keys] = [old, new].map(|entries| entries.iter().map(|(key, _)| key));
        let removed = old_keys.clone().filter(|key| !after.contains_key(key));
        for key in removed.chain(new_keys.clone()) {
            let (old, new) = (before.get(key).copied(), after.get(key).copied());
            if old != new {
                self.nodes(path.join(Step::Key(key.text.clone())), old, new);
            }
        }
        let kept = old_keys.filter(|key| after.contains_key(key));
        if !kept.eq(new_keys.filter(|key| before.contains_key(key))) {
            self.reordered.push(path);
        }
    }

    /// Lines the items up, so that one put in the middle shows as that one item.
    fn lists(&mut self, path: &Path, old: &'a [Node], new: &'a [Node]) {
        let field = naming_field(old, new);
        let name = |item: &'a Node| item.scalar_at(field?);
        let (myers, deadline) = (Algorithm::Myers, Some(self.deadline));
        let operations = if field.is_some() {
            let [old, new] = [old, new].map(|items| items.iter().map(name).collect::<Vec<_>>());
            capture_diff_slices_deadline(myers, &old, &new, deadline)
        } else {
            capture_diff_slices_deadline(myers, old, new, deadline)
        };
        for (_, olds, news) in operations.iter().map(DiffOp::as_tag_tuple) {
            for offset in 0..olds.len().max(news.len()) {
                let (before, after) =
                    (old[olds.clone()].get(offset), new[news.clone()].get(offset));
                let index = if after.is_some() { news.start } else { olds.start } + offset;
                let own = after.or(before).and_then(name).filter(|own| {
                    own.text.len() <= LONGEST_NAME && before.is_none_or(|it| name(it) == Some(*own))
                });
                let step = field.zip(own).map_or(Step::Index(index), |(field, own)| {
                    Step::Match(field.into(), own.text.clone())
                });
                self.nodes(path.join(step), before, after);
            }
        }
    }
}

/// A field whose value tells each item from the others of its list: `name`, `id`, or any.
fn naming_field<'a>(old: &'a [Node], new: &'a [Node]) -> Option<&'a str> {
    let Node::Map(first) = old.first()? else { return None };
    let values = |items: &'a [Node], field: &str| {
        let all: HashSet<_> = items.iter().map(|it| it.scalar_at(field)).collect::<Option<_>>()?;
        (all.len() == items.len()).then_some(all)
    };
    let names_them = |field: &&str| {
        values(old, field).zip(values(new, field)).is_some_and(|(old, new)| !old.is_disjoint(&new))
    };
    // Any field tells a lone item from no other.
    let tried = if old.len().min(new.len()) > 1 { MOST_CANDIDATES } else { 0 };
    let own = first.iter().take(tried).map(|(key, _)| key.text.as_str());
    ["name", "title", "id"].into_iter().chain(own).find(names_them)
}
