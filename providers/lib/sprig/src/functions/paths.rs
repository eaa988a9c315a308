//! Go's `path` package. The `os` variants behave as on Linux.

use crate::function::{Function, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("base osBase", "s", |a| ok(base(a[0].str()))),
    pure("dir osDir", "s", |a| ok(clean(a[0].str().trim_end_matches(|c| c != '/')))),
    pure("clean osClean", "s", |a| ok(clean(a[0].str()))),
    pure("ext osExt", "s", |a| ok(extension(a[0].str()))),
    pure("isAbs osIsAbs", "s", |a| ok(a[0].str().starts_with('/'))),
];

pub fn base(path: &str) -> &str {
    let last = path.rsplit('/').find(|part| !part.is_empty());
    last.unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn extension(path: &str) -> &str {
    let tail = path.rfind(['.', '/']).map_or("", |at| path.split_at(at).1);
    if tail.starts_with('.') { tail } else { "" }
}

/// The shortest path that means the same, as Go's `path.Clean` gives it.
pub fn clean(path: &str) -> String {
    let rooted = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if rooted || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match parts.join("/") {
        joined if rooted => format!("/{joined}"),
        joined if joined.is_empty() => ".".into(),
        joined => joined,
    }
}
