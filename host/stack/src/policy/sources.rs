//! Finding and reading policy files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use isoform_model::policy::PolicyFile;
use isoform_model::{Diagnostic, SourceFile};

use super::rule::{Rule, Rules};
use crate::files::{self, reason, unreadable};
use crate::report::{Report, mistake};
use crate::yaml;

/// Ends the stem of a file of tests.
pub const TEST_SUFFIX: &str = "_test";
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Reads the files at `paths`, which start at `base`. A directory stands for the YAML and JSON
/// files below it, less tests. A path that gives no file is an error: it would enforce nothing.
pub fn read_policy_files(
    base: &Path,
    paths: &[PathBuf],
) -> Result<Vec<PolicyFile>, Vec<Diagnostic>> {
    let mut found = Vec::new();
    for path in paths {
        let mut names = list(base, path)?;
        names.retain(|name| name == path || !is_test(name));
        if names.is_empty() {
            let error = Diagnostic::mistake(format!("{} holds no policy files", path.display()));
            return Err(error.with_help("their names end in .yaml, .yml or .json").into());
        }
        for name in names {
            let SourceFile { name, text } = &*read(base, &name)?;
            found.push(PolicyFile { name: name.clone(), text: text.clone() });
        }
    }
    Ok(found)
}

pub fn read(base: &Path, path: &Path) -> Result<Arc<SourceFile>, Diagnostic> {
    let name = path.strip_prefix(".").unwrap_or(path);
    files::read_source(&base.join(path), &name.display().to_string())
}

pub fn is_test(path: &Path) -> bool {
    path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(TEST_SUFFIX))
}

/// The file at `path`, or the YAML and JSON files below it that are not hidden, in order.
pub fn list(base: &Path, path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let failure = |path: &Path, error| unreadable(&path.display().to_string(), &reason(error));
    if !base.join(path).metadata().map_err(|error| failure(path, error))?.is_dir() {
        return Ok(vec![path.into()]);
    }
    let (mut found, mut queue, mut seen) = (Vec::new(), vec![path.to_owned()], HashSet::new());
    while let Some(directory) = queue.pop() {
        // Links are followed, as a mounted ConfigMap needs, and so may lead in a circle.
        let real = base.join(&directory).canonicalize().map_err(|it| failure(&directory, it))?;
        if !seen.insert(real.clone()) {
            continue;
        }
        for entry in real.read_dir().map_err(|error| failure(&directory, error))? {
            let name = entry.map_err(|error| failure(&directory, error))?.file_name();
            let path = directory.join(&name);
            let extension = path.extension().unwrap_or_default();
            if name.as_encoded_bytes().starts_with(b".") {
                continue;
            } else if real.join(&name).is_dir() {
                queue.push(path);
            } else if EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)) {
                found.push(path);
            }
        }
    }
    found.sort();
    Ok(found)
}

/// The rules of a policy file, or with `is_stack_file` those among a stack file's other sections.
pub fn compile(file: &Arc<SourceFile>, is_stack_file: bool, report: &mut Report) -> Vec<Arc<Rule>> {
    let Some(document) = yaml::parse(file, report) else { return Vec::new() };
    let (before, help) = (report.len(), "write `policies:`, and each policy under it");
    if document.expect_map("a policy file", help, report) && !is_stack_file {
        let tests = format!("tests go in a file whose name ends in {TEST_SUFFIX}.yaml");
        let advice = |key: &str| (key == "tests").then(|| tests.clone());
        document.check_keys_with("a policy file", &["policies", "description"], report, advice);
    }
    let rules = Rules::compile(&document);
    report.extend(rules.report);
    if rules.sound.is_empty() && report.len() == before {
        report.push(mistake(&document.first_line(), "the file holds no policies", help));
    }
    rules.sound
}
