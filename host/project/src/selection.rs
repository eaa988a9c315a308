//! Which stack an operation is about.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use isoform_model::Diagnostic;

use crate::{Error, Result, Settings};

/// The only stack that is made without being asked for.
pub const DEFAULT_STACK: &str = "dev";

/// Holds the name of the stack that a checkout has selected.
pub const SELECTION_FILE: &str = ".isoform/selected-stack";

/// Any text will do but none, which is what a CI job passes when its variable is not set.
pub fn parse_stack_name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("a stack's name cannot be empty") } else { Ok(text.into()) }
}

/// The stack of the settings, else `ISOFORM_STACK`, else the selected one, else the default one.
pub fn current(settings: &Settings, directory: &Path) -> Result<String> {
    if let Some(name) = &settings.stack {
        return Ok(parse_stack_name(name).map_err(Diagnostic::mistake)?);
    }
    if let Some(name) = settings.variables.get("ISOFORM_STACK") {
        let empty = |why| Diagnostic::mistake(format!("ISOFORM_STACK is set, but {why}"));
        return Ok(parse_stack_name(name).map_err(empty)?);
    }
    Ok(selected(directory)?.unwrap_or_else(|| DEFAULT_STACK.to_owned()))
}

pub fn selected(directory: &Path) -> Result<Option<String>> {
    let path = directory.join(SELECTION_FILE);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(parse_stack_name(text.strip_suffix('\n').unwrap_or(&text)).ok()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Error::io("read", &path, error)),
    }
}
