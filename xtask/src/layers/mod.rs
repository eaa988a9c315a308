//! `cargo xtask layers`: dependencies lead one way, between crates and among a crate's files.

mod circles;
mod source;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::setup::WORKSPACES;
use crate::shell::{self, cargo, root};

pub fn run() -> Result<()> {
    let mut problems = Vec::new();
    for workspace in WORKSPACES {
        let arguments = ["metadata", "--no-deps", "--format-version=1"];
        let metadata: Value = shell::read(cargo(workspace).args(arguments))?.parse()?;
        for package in metadata["packages"].as_array().context("cargo lists no packages")? {
            let manifest = Path::new(package["manifest_path"].as_str().context("no manifest")?);
            let dir = manifest.parent().context("a manifest has no directory")?;
            let mut files = BTreeMap::new();
            for part in ["src", "tests"] {
                read_sources(dir, &dir.join(part), &mut files)?;
            }
            let dir = dir.strip_prefix(root())?;
            let mut found = forbidden_dependencies(dir, package);
            found.extend(circles::find(&files)?);
            found.extend(ignored_tests(&files));
            problems.extend(found.iter().map(|problem| format!("{}: {problem}", dir.display())));
        }
    }
    ensure!(problems.is_empty(), "{}", problems.join("\n"));
    Ok(())
}

/// Adds the text of each Rust file below `dir`, under its path in the package.
fn read_sources(package: &Path, dir: &Path, files: &mut BTreeMap<String, String>) -> Result<()> {
    for entry in fs::read_dir(dir).into_iter().flatten() {
        let path = entry?.path();
        if path.is_dir() {
            read_sources(package, &path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(package)?.display().to_string();
            files.insert(name, fs::read_to_string(&path)?);
        }
    }
    Ok(())
}

/// `package` is an entry of `cargo metadata`, and `dir` its place in the checkout.
fn forbidden_dependencies(dir: &Path, package: &Value) -> Vec<String> {
    let problem = |dependency: &Value| {
        let name = dependency["name"].as_str()?;
        let path = Path::new(dependency["path"].as_str()?);
        // Cargo gives no kind to an entry of `[dependencies]`.
        let is_in_cli = dir == Path::new("host/cli") && dependency["kind"].is_null();
        if is_in_cli && ["isoform-engine", "isoform-state"].contains(&name) {
            return Some(format!("depends on {name}; go through host/project"));
        }
        let is_below_guests = dir.starts_with("host") || dir.starts_with("lib");
        (is_below_guests && path.starts_with(root().join("providers")))
            .then(|| format!("depends on {name} in providers/; move what both need to lib/"))
    };
    package["dependencies"].as_array().into_iter().flatten().filter_map(problem).collect()
}

/// The summary of skipped tests would miss these.
fn ignored_tests(files: &BTreeMap<String, String>) -> impl Iterator<Item = String> {
    let ignores = |text: &str| text.lines().any(|line| line.trim_start().starts_with("#[ignore"));
    let paths = files.iter().filter(move |(_, text)| ignores(text)).map(|(path, _)| path);
    paths.map(|path| format!("{path} ignores a test; use `isoform_test_support::skip`"))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_dependency_is_judged_by_both_places_and_its_kind() {
        for (dir, path, kind, is_allowed) in [
            ("host/stack", "providers/lib/chart", None, false),
            ("host/stack", "providers/lib/chart", Some("dev"), false),
            ("lib/yaml", "providers/helm", Some("build"), false),
            ("providers/helm", "providers/lib/chart", None, true),
            ("host/stack", "lib/yaml", None, true),
            ("host/cli", "host/engine", None, false),
            ("host/cli", "host/state", None, false),
            ("host/cli", "host/state", Some("dev"), true),
            ("host/project", "host/engine", None, true),
        ] {
            let name = format!("isoform-{}", path.rsplit('/').next().unwrap());
            let dependency = json!({"name": name, "path": root().join(path), "kind": kind});
            let package = json!({"dependencies": [{"name": "serde"}, dependency]});
            let problems = forbidden_dependencies(Path::new(dir), &package);
            assert_eq!(problems.is_empty(), is_allowed, "{dir} on {path}: {problems:?}");
        }
    }

    #[test]
    fn an_ignored_test_is_found_but_not_a_mention_of_one() {
        let files = [("a.rs", "#[test]\n  #[ignore = \"slow\"]"), ("b.rs", "// No `#[ignore]`.")];
        let files = files.map(|(path, text)| (path.to_owned(), text.to_owned())).into();
        let found: Vec<_> = ignored_tests(&files).collect();
        assert!(matches!(&found[..], [only] if only.starts_with("a.rs")), "{found:?}");
    }
}
