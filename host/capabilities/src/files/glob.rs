//! Finding the files that a pattern matches.

use std::path::Path;

use isoform_system::{Denial, Result, is_missing};

use super::pattern::{Cursor, Segment, split};
use super::scope::{LINKED_OUT, Scope, failure};
use super::tree::EntryKind;

/// The matching files, spelt as the pattern spells their directory.
pub(super) fn glob(scope: &Scope, pattern: &str) -> Result<Vec<String>> {
    let (base, rest) = split(pattern);
    let written = scope.covered(pattern).map_err(|why| scope.refuse("search", pattern, why))?;
    let mut found = Vec::new();
    if rest.is_empty() {
        keep_if_file(scope, pattern.to_owned(), &mut found)?;
    } else {
        walk(scope, &written, base, &Cursor::start(&Segment::parse_all(rest)), &mut found)?;
    }
    found.sort();
    Ok(found)
}

fn walk(
    scope: &Scope,
    directory: &Path,
    shown: &str,
    cursor: &Cursor<'_>,
    found: &mut Vec<String>,
) -> Result<()> {
    // Refusing only the matches would name the files of a closed directory.
    if let Err(Denial::Closed) = scope.tree.confinement.locate(&scope.tree.absolute(directory)) {
        return Err(scope.refuse("search", shown, LINKED_OUT));
    }
    let entries = match scope.tree.list(directory) {
        Err(error) if is_missing(&error) => return Ok(()),
        listed => listed.map_err(|error| failure("search", shown, &error))?,
    };
    for entry in entries {
        let path = format!("{shown}{}", entry.name);
        if entry.kind != EntryKind::Directory && cursor.step(entry.name.as_ref(), true).matched() {
            keep_if_file(scope, path.clone(), found)?;
        }
        // `**` does not follow links, which could form a loop.
        let below = cursor.step(entry.name.as_ref(), entry.kind == EntryKind::Directory);
        let inner = directory.join(&entry.name);
        let enters = entry.kind == EntryKind::Directory
            || entry.kind == EntryKind::Link && scope.tree.absolute(&inner).is_dir();
        if enters && below.goes_on() {
            walk(scope, &inner, &format!("{path}/"), &below, found)?;
        }
    }
    Ok(())
}

/// A match that may not be read is an error: leaving out a manifest would delete its objects.
fn keep_if_file(scope: &Scope, path: String, found: &mut Vec<String>) -> Result<()> {
    match scope.tree.dir.metadata(scope.locate("read", &path)?) {
        Ok(metadata) if metadata.is_file() => found.push(path),
        Err(error) if !is_missing(&error) => return Err(failure("read", &path, &error)),
        _ => {}
    }
    Ok(())
}
