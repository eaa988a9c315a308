//! From the line of a member's document to the line of one of its fields.

use isoform_sdk::host::files;
use isoform_sdk::path::{self, Step};

use crate::places::expand;
use crate::{Object, Reference, items};

/// `FILE:LINE` of the field at the user's `path`, if the object's origin has that form.
/// The file is read again, since keeping every field's line would slow the runs without mistakes.
pub fn of_field(object: &Object, path: &str) -> Option<String> {
    let (file, start) = object.origin.as_deref()?.rsplit_once(':')?;
    let (start, bytes) = (start.parse().ok()?, files::read(file).ok()?);
    let (steps, json) = (steps(path), &object.manifest.json);
    let pointer = (0..=steps.len()).rev().find_map(|kept| expand(json, &steps[..kept]).pop())?;
    let source = isoform_yaml::decode(&bytes).ok()?;
    let keys: Vec<_> = path::keys(&(in_list(object, &source, start) + &pointer)).collect();
    Some(format!("{file}:{}", isoform_yaml::line_of(&source, start, &keys)))
}

/// The pointer to the object in its document, which is empty unless that is a `List`.
fn in_list(object: &Object, source: &str, start: usize) -> String {
    let above = source.split_inclusive('\n').take(start.saturating_sub(1)).map(str::len).sum();
    let document = isoform_yaml::parse(source.get(above..).unwrap_or_default()).unwrap_or_default();
    let own = object.reference();
    let index = items(&document["items"]).iter().map(Reference::of).position(|item| {
        (&item.kind, &item.name) == (&own.kind, &own.name)
            && (item.namespace.is_empty() || item.namespace == own.namespace)
    });
    index.map(|index| format!("/items/{index}")).unwrap_or_default()
}

/// Reads a path such as `spec.ports[port=80].name` or `data['a.ini']`.
fn steps(mut path: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    while !path.is_empty() {
        let enclosed = |(open, close)| path.strip_prefix::<&str>(open)?.split_once::<&str>(close);
        let (step, rest) =
            if let Some((key, rest)) = enclosed(("['", "']")).or(enclosed(("[\"", "\"]"))) {
                (Step::Key(key.into()), rest)
            } else if let Some((inside, rest)) = enclosed(("[", "]")) {
                match inside.split_once('=') {
                    Some((field, value)) => (Step::Match(field.into(), value.into()), rest),
                    None => (Step::Key(inside.into()), rest),
                }
            } else {
                let name = path.strip_prefix(['.', '[']).unwrap_or(path);
                let (key, rest) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
                (Step::Key(key.into()), rest)
            };
        steps.push(step);
        path = rest;
    }
    steps
}
