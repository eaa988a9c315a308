//! Charts in directories and archives beside the stack file.

use isoform_chart::{Chart, File, Ignore};
use isoform_sdk::host::DoorErrorKind;
use isoform_sdk::host::files::{self, EntryKind};
use isoform_sdk::{Error, Problem, Result};

use super::versions::{MOST_LISTED, listing};
use crate::digest::Digest;

/// What Helm allows a chart to unpack to.
const LARGEST: u64 = 100 << 20;
/// Links can make a directory endless.
const DEEPEST: usize = 32;

pub fn digest(path: &str, digest: &mut Digest) -> Result<()> {
    let paths = match names(path)? {
        Some(names) => {
            names.iter().for_each(|name| digest.add(name.as_bytes()));
            names.iter().map(|name| join(path, name)).collect()
        }
        None => vec![path.to_owned()],
    };
    files::digest(&paths)?.iter().for_each(|file| digest.add(file.as_bytes()));
    Ok(())
}

pub fn load(path: &str) -> Result<Chart> {
    let chart = match names(path)? {
        Some(names) => {
            let read = |name: String| Ok(File::new(name.clone(), files::read(&join(path, &name))?));
            Chart::from_directory(names.into_iter().map(read).collect::<Result<_>>()?)
        }
        None => Chart::from_archive(&files::read(path)?),
    };
    chart.map_err(|error| Error::new(format!("{path}: {error}")))
}

/// `path` as seen from the directory `base`.
pub fn join(base: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.into();
    }
    let mut parts: Vec<_> = base.trim_end_matches('/').split('/').collect();
    for part in path.split('/').filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." && !matches!(parts.last(), None | Some(&("" | "." | ".."))) {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

/// The files of a chart's directory that are not ignored; none if `path` is a file.
fn names(path: &str) -> Result<Option<Vec<String>>> {
    let entry = files::stat(path).map_err(|error| match error.kind {
        DoorErrorKind::NotFound => Problem::new(format!("there is no chart at `{path}`"))
            .help("name a directory or a .tgz file; a chart in a repository needs `repo` too"),
        DoorErrorKind::Denied => Problem::new(error.message)
            .help("for a `file://` dependency, add `{path: DIRECTORY}` to `repositories`"),
        _ => Problem::new(error.message),
    })?;
    if entry.kind != EntryKind::Directory {
        return if entry.size > LARGEST { Err(too_large(path)) } else { Ok(None) };
    }
    let top = files::entries(path)?;
    let has = |name: &str| top.iter().any(|entry| entry.name == name);
    if !has("Chart.yaml") {
        let found: Vec<_> = top.iter().map(|entry| entry.name.as_str()).collect();
        let found = listing(&found, MOST_LISTED);
        return Err(Error::new(format!("`{path}` has no Chart.yaml; it has {found}")));
    }
    let rules = if has(".helmignore") { files::read(&join(path, ".helmignore"))? } else { vec![] };
    let ignore = Ignore::parse(&String::from_utf8_lossy(&rules))
        .map_err(|error| Error::new(format!("{path}: {error}")))?;
    let (mut names, mut directories, mut size) = (Vec::new(), vec![String::new()], 0);
    while let Some(directory) = directories.pop() {
        for mut entry in files::entries(&join(path, &directory))? {
            let name = format!("{directory}{}", entry.name);
            if entry.kind == EntryKind::Link {
                if ignore.ignores(&name, false) {
                    continue;
                }
                entry = files::stat(&join(path, &name))?;
            }
            let is_directory = entry.kind == EntryKind::Directory;
            // Helm reads its rules even where they ignore their own file.
            if ignore.ignores(&name, is_directory) && name != ".helmignore" {
                continue;
            }
            size += entry.size.max(512);
            if size > LARGEST || name.matches('/').count() > DEEPEST {
                return Err(too_large(path));
            }
            if is_directory { directories.push(name + "/") } else { names.push(name) }
        }
    }
    Ok(Some(names))
}

fn too_large(path: &str) -> Error {
    Error::new(format!("`{path}` is larger than the limit of 100 MiB, or its links form a loop"))
}

#[cfg(test)]
mod tests {
    use super::join;

    #[test]
    fn paths_are_joined_without_needless_dots() {
        assert_eq!(join("./charts/app/", "../common"), "./charts/common");
        assert_eq!(join(".", "../common"), "./../common");
        assert_eq!(join("app", ".."), ".");
        assert_eq!(join("app", ""), "app");
    }
}
