//! The files of a new provider.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use isoform_project::{Diagnostic, Error, Result, parse_project_name};

use super::language::{COMMON, Language};
use crate::context::BUNDLED;

/// Makes the directory `name` in `parent`, whole or not at all.
pub fn write(parent: &Path, name: &str, language: Language) -> Result {
    let directory = parent.join(name);
    fs::create_dir(&directory).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Diagnostic::mistake(format!("{name} exists already"))
            .with_help("choose another name, or another directory")
            .into(),
        _ => Error::io("create", &directory, error),
    })?;
    fill(&directory, name, language).inspect_err(|_| {
        let _ = fs::remove_dir_all(&directory);
    })
}

fn fill(directory: &Path, name: &str, language: Language) -> Result {
    let variable = name.to_uppercase().replace('-', "_");
    for (path, text) in COMMON.iter().chain(language.template()) {
        // Under their real names these would act on Isoform's own checkout.
        let path = if *path == "gitignore" { ".gitignore" } else { path.trim_end_matches(".in") };
        let text = text.replace("UNIT_TESTS", language.unit_tests());
        write_file(&directory.join(path), &text.replace("ACME", &variable).replace("acme", name))?;
    }
    for (path, text) in language.sdk().iter().chain(language.wit()) {
        // The copy belongs to the new project's workspace.
        let text = text.replace("workspace = \"../../providers\"\n", "");
        write_file(&directory.join(path), &text.replace("../../lib/protocol", "protocol"))?;
    }
    Ok(())
}

fn write_file(path: &Path, text: &str) -> Result {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, text)).map_err(|error| Error::io("write", path, error))
}

pub fn provider_name(text: &str) -> Result<String, &'static str> {
    if text == "isoform" || BUNDLED.iter().any(|(name, _)| *name == text) {
        return Err("a bundled provider has this name");
    }
    parse_project_name(text)
}
