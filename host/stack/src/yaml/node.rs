//! The tree, and checks of its shape that point at the place in the file.

use std::sync::Arc;

use isoform_model::{Path, Span, Step, Value};

use super::scalar::Scalar;
use crate::report::{Report, mistake, suggest};

/// A part of a file. Clones share their content.
#[derive(Clone)]
pub struct Node {
    pub span: Span,
    pub kind: Kind,
}

#[derive(Clone)]
pub enum Kind {
    Scalar(Scalar),
    List(Arc<[Node]>),
    Map(Arc<[Entry]>),
    /// Its mistake has been reported, so nothing more is said about it.
    Invalid,
}

/// A key and its value.
#[derive(Clone)]
pub struct Entry {
    pub key: Arc<str>,
    pub key_span: Span,
    /// The key has neither quotes nor a tag.
    pub bare: bool,
    pub value: Node,
}

impl Node {
    pub fn scalar(&self) -> Option<&Scalar> {
        if let Kind::Scalar(scalar) = &self.kind { Some(scalar) } else { None }
    }

    pub fn is_null(&self) -> bool {
        self.scalar().is_some_and(|scalar| scalar.value.is_null())
    }

    /// A scalar as it was written, unless it is null.
    pub fn text(&self) -> Option<&str> {
        self.scalar().filter(|scalar| !scalar.value.is_null()).map(|scalar| &*scalar.text)
    }

    /// The entries of a map; none for anything else.
    pub fn entries(&self) -> &[Entry] {
        if let Kind::Map(entries) = &self.kind { entries } else { &[] }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| &*entry.key == key)
    }

    /// The value under `key`, unless it is null.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entry(key).map(|entry| &entry.value).filter(|value| !value.is_null())
    }

    /// The items of a list, or anything else as a list of one.
    pub fn items(&self) -> &[Self] {
        if let Kind::List(items) = &self.kind { items } else { std::slice::from_ref(self) }
    }

    /// The entries of the map under `key`; none for anything else.
    pub fn entries_of(&self, key: &str) -> &[Entry] {
        self.get(key).map_or(&[], Self::entries)
    }

    /// Like [`Self::entries_of`], but reports a value that is not a map.
    pub fn section(&self, key: &str, report: &mut Report) -> &[Entry] {
        let Some(section) = self.get(key) else { return &[] };
        section.expect_map(&format!("`{key}`"), "write one `NAME: ...` a line under it", report);
        section.entries()
    }

    /// Whether it is a map. `what` names it in the message.
    pub fn expect_map(&self, what: &str, help: &str, report: &mut Report) -> bool {
        let is_map = matches!(self.kind, Kind::Map(_));
        if !is_map {
            self.mismatch(what, "a map", help, report);
        }
        is_map
    }

    /// Its text, if it is a scalar that is not empty.
    pub fn expect_text(&self, what: &str, help: &str, report: &mut Report) -> Option<&str> {
        let text = self.text().filter(|text| !text.trim().is_empty());
        if text.is_none() {
            self.mismatch(what, "text", help, report);
        }
        text
    }

    /// The text of `key`, which is needed before any expression can be evaluated.
    pub fn expect_literal(&self, key: &str, report: &mut Report) -> Option<String> {
        let text = self.expect_text(&format!("`{key}`"), "write it on one line", report)?;
        if text.contains("${") {
            let help = match key {
                "backend" => "write it out, or set ISOFORM_BACKEND",
                _ => "write it out; it is read before config and variables are",
            };
            let message = format!("`{key}` cannot hold an expression");
            report.push(mistake(&self.first_line(), message, help));
            return None;
        }
        Some(text.to_owned())
    }

    /// Reports that it is not `wanted`.
    pub fn mismatch(&self, what: &str, wanted: &str, help: &str, report: &mut Report) {
        let found = match &self.kind {
            Kind::Scalar(scalar) if scalar.text.trim().is_empty() => "empty",
            Kind::Scalar(scalar) => scalar.value.kind(),
            Kind::List(_) => "a list",
            Kind::Map(_) => "a map",
            Kind::Invalid => return,
        };
        let message = format!("{what} must be {wanted}, but is {found}");
        report.push(mistake(&self.first_line(), message, help));
    }

    /// Reports each key that is not `allowed`. Keys that start with `x-` are the user's own.
    pub fn check_keys(&self, what: &str, allowed: &[&str], report: &mut Report) {
        self.check_keys_with(what, allowed, report, |_| None);
    }

    /// Like [`Self::check_keys`], but `advice` may know a better fix for a key.
    pub fn check_keys_with(
        &self,
        what: &str,
        allowed: &[&str],
        report: &mut Report,
        advice: impl Fn(&str) -> Option<String>,
    ) {
        for Entry { key, key_span, .. } in self.entries() {
            if !allowed.contains(&&**key) && !key.starts_with("x-") && &**key != "$schema" {
                let help = advice(key).unwrap_or_else(|| match key.split_once(':') {
                    Some((head, _)) if allowed.contains(&head) => {
                        format!("put a space after `{head}:`")
                    }
                    _ => suggest(key, allowed.iter().copied(), "keys here"),
                });
                report.push(mistake(key_span, format!("unknown key `{key}` in {what}"), help));
            }
        }
    }

    /// Its data, with no interpolation. `key` is the nearest key above it.
    pub fn to_value(&self, key: &str, report: &mut Report) -> Value {
        match &self.kind {
            Kind::Scalar(scalar) => scalar.read(key, &self.span, report),
            Kind::List(items) => {
                Value::List(items.iter().map(|item| item.to_value(key, report)).collect())
            }
            Kind::Map(entries) => Value::Map(
                entries.iter().map(|e| (e.key.clone(), e.value.to_value(&e.key, report))).collect(),
            ),
            Kind::Invalid => Value::Unknown,
        }
    }

    /// As much of its span as lies on one line, which keeps snippets short.
    pub fn first_line(&self) -> Span {
        let Span { file, range } = &self.span;
        let text = file.text.get(range.clone()).unwrap_or_default();
        let length = text.find('\n').unwrap_or(text.len());
        Span { file: file.clone(), range: range.start..range.start + length }
    }
}

impl Entry {
    /// Where the part at `path` below this entry is written, or else the nearest part around it.
    pub fn locate(&self, path: &Path) -> Span {
        let (mut key, mut node) = (Some(&self.key_span), &self.value);
        for step in &path.0 {
            let item = |index: usize| match &node.kind {
                Kind::List(items) => items.get(index).map(|item| (None, item)),
                _ => None,
            };
            let next = match step {
                Step::Key(name) => match node.entry(name) {
                    Some(entry) => Some((Some(&entry.key_span), &entry.value)),
                    None => name.parse().ok().and_then(item),
                },
                Step::Index(index) => item(*index),
                Step::Match(field, value) => {
                    let fits = |item: &Node| item.get(field).and_then(Node::text) == Some(value);
                    node.items().iter().position(fits).and_then(item)
                }
                Step::Any => None,
            };
            let Some(next) = next else { break };
            (key, node) = next;
        }
        let value = node.first_line();
        let Some(key) = key else { return value };
        let both = key.range.start..value.range.end;
        let on_one_line = key.file.text.get(both.clone()).is_some_and(|text| !text.contains('\n'));
        if node.text().is_some() && on_one_line && key.range.end <= value.range.start {
            Span { file: value.file, range: both }
        } else {
            key.clone()
        }
    }

    /// [`Entry::locate`] for a path of keys.
    pub fn at(&self, keys: &[&str]) -> Span {
        self.locate(&Path(keys.iter().map(|key| Step::Key((*key).to_owned())).collect()))
    }
}
