//! Go's `path` package. The `os` variants behave as on Linux.

use crate::Body::Pure;
use crate::{Function, ok};

pub const FUNCTIONS: &[Function] = &[
    Function("base osBase", "s", Pure(|a| ok(base(a[0].str())))),
    Function("dir osDir", "s", Pure(|a| ok(clean(a[0].str().trim_end_matches(|c| c != '/'))))),
    Function("clean osClean", "s", Pure(|a| ok(clean(a[0].str())))),
    Function("ext osExt", "s", Pure(|a| ok(extension(a[0].str())))),
    Function("isAbs osIsAbs", "s", Pure(|a| ok(a[0].str().starts_with('/')))),
];

pub fn base(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() {
        "."
    } else {
        "/"
    })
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
