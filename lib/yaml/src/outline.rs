//! Where each scalar of a stream is written. Aliases are not followed.

use std::collections::{BTreeMap, BTreeSet};

use crate::encoding::normalise;
use crate::scanner::{Kind, Scanner};

/// A scalar, and where it is written.
pub(crate) struct Scalar<'a> {
    pub line: usize,
    /// The keys and indexes that lead to it. A key's path ends with itself.
    pub path: &'a [String],
    pub text: &'a str,
    pub quoted: bool,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Role {
    Value,
    Key,
    RepeatedKey,
}

enum Collection {
    Map(BTreeSet<String>),
    /// An indentless list has no token that ends it.
    List {
        items: usize,
        indentless: bool,
    },
}

/// Visits the scalars in order, up to any syntax error, for as long as `visit` returns true.
/// A document's start comes as `None`.
pub(crate) fn walk(text: &str, visit: &mut dyn FnMut(Option<Scalar<'_>>) -> bool) {
    let Ok(text) = normalise(text) else { return };
    let mut scanner = Scanner::new(&text);
    let (mut open, mut path) = (Vec::new(), Vec::<String>::new());
    let (mut counted, mut line, mut in_key) = (0, 1, false);
    while let Ok(token) = scanner.next() {
        line += text.get(counted..token.offset).map_or(0, |passed| passed.matches('\n').count());
        counted = counted.max(token.offset);
        if matches!(token.kind, Kind::Key | Kind::BlockEnd)
            && matches!(open.last(), Some(Collection::List { indentless: true, .. }))
        {
            open.pop();
        }
        let scalar = match &token.kind {
            Kind::End => return,
            Kind::DocumentStart if !visit(None) => return,
            Kind::Plain(text) => Some((&**text, false)),
            Kind::Quoted(text) => Some((&**text, true)),
            _ => None,
        };
        let list = |indentless| Collection::List { items: 0, indentless };
        match (&token.kind, open.last()) {
            (Kind::BlockMap | Kind::Open(b'{'), _) => open.push(Collection::Map(BTreeSet::new())),
            (Kind::BlockList | Kind::Open(_), _) => open.push(list(false)),
            (Kind::Dash, Some(Collection::Map(_))) => open.push(list(true)),
            (Kind::BlockEnd | Kind::Close(_), _) => drop(open.pop()),
            (Kind::Key | Kind::Colon, _) => in_key = token.kind == Kind::Key,
            _ => {}
        }
        path.resize(open.len(), String::new());
        let mut role = Role::Value;
        match (open.last_mut().zip(path.last_mut()), &token.kind, scalar) {
            (Some((Collection::List { items, .. }, step)), Kind::Dash | Kind::Comma, _)
            | (Some((Collection::List { items, .. }, step)), Kind::Open(_), _) => {
                *step = items.to_string();
                *items += 1;
            }
            (Some((Collection::Map(keys), step)), _, Some((key, _))) if in_key => {
                key.clone_into(step);
                role = if keys.insert(key.into()) { Role::Key } else { Role::RepeatedKey };
            }
            _ => {}
        }
        if scalar.is_some_and(|(text, quoted)| {
            !visit(Some(Scalar { line, path: &path, text, quoted, role }))
        }) {
            return;
        }
    }
}

/// The line of the part at `path`, a list of keys and indexes, in the document that starts on the
/// line `start`; or else that of the nearest part around it.
pub fn line_of(text: &str, start: usize, path: &[String]) -> usize {
    let (mut best, mut inside) = ((0, start), false);
    walk(text, &mut |scalar| {
        let Some(scalar) = scalar else { return !inside };
        inside = scalar.line >= start;
        let shared = scalar.path.iter().zip(path).take_while(|(own, wanted)| own == wanted).count();
        if inside && shared > best.0 {
            best = (shared, scalar.line);
        }
        best.0 < path.len()
    });
    best.1
}

/// Answers as [`line_of`] does, many times, from one reading of the text.
#[derive(Default)]
pub struct Lines {
    /// For each path, the lines on which a part at that path begins, in order.
    parts: BTreeMap<Vec<String>, Vec<usize>>,
    /// The last line of each document that another follows.
    ends: Vec<usize>,
}

impl Lines {
    /// Reads a stream, up to any syntax error.
    pub fn of(text: &str) -> Self {
        let (mut lines, mut last_path, mut last_line) = (Self::default(), Vec::new(), 0);
        walk(text, &mut |scalar| {
            let Some(Scalar { line, path, .. }) = scalar else {
                lines.ends.push(last_line);
                last_path.clear();
                return true;
            };
            let shared = path.iter().zip(&last_path).take_while(|(own, last)| own == last).count();
            for length in shared + 1..=path.len() {
                lines.parts.entry(path[..length].to_vec()).or_default().push(line);
            }
            (last_path, last_line) = (path.to_vec(), line);
            true
        });
        lines
    }

    /// The line of the part at `path` in the document that starts on the line `start`.
    pub fn find(&self, start: usize, path: &[String]) -> usize {
        let first = |all: &[usize]| all.get(all.partition_point(|&line| line < start)).copied();
        let end = first(&self.ends).unwrap_or(usize::MAX);
        let line = |length| first(self.parts.get(&path[..length])?).filter(|&line| line <= end);
        (1..=path.len()).rev().find_map(line).unwrap_or(start)
    }
}
