//! Which stack a command is about.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use isoform_model::Diagnostic;

use super::{OWN_DIRECTORY, Project};
use crate::args::stack_name;
use crate::context::Context;
use crate::failure::{Failure, Outcome};

/// The only stack that is made without being asked for.
pub const DEFAULT_STACK: &str = "dev";

/// `--stack`, else `ISOFORM_STACK`, else the selected stack, else the default one.
pub(super) fn current(context: &Context, directory: &Path) -> Outcome<String> {
    if let Some(name) = &context.globals.stack {
        return Ok(name.clone());
    }
    if let Some(name) = context.variables.get("ISOFORM_STACK") {
        let empty = |why| Diagnostic::mistake(format!("ISOFORM_STACK is set, but {why}"));
        return Ok(stack_name(name).map_err(empty)?);
    }
    Ok(selected(directory)?.unwrap_or_else(|| DEFAULT_STACK.to_owned()))
}

/// `--project`, else `ISOFORM_PROJECT`.
pub(super) fn named_project(context: &Context) -> Option<&str> {
    context.globals.project.as_deref().or(context.variable("ISOFORM_PROJECT"))
}

impl Project {
    /// Makes `name` the stack of later commands in this checkout.
    pub fn select(&self, name: &str) -> Outcome {
        let path = file(self.directory());
        fs::create_dir_all(self.directory().join(OWN_DIRECTORY))
            .and_then(|()| fs::write(&path, format!("{name}\n")))
            .map_err(|error| Failure::io("write", &path, error))?;
        if self.context.variable("ISOFORM_STACK").is_some_and(|own| own != name) {
            let warning = Diagnostic::warning("ISOFORM_STACK is set, and overrules the selection");
            self.context.ui.diagnostics(&[warning]);
        }
        Ok(())
    }

    /// Goes back to the default stack, if `name` is the selected one.
    pub fn deselect(&self, name: &str) -> Outcome {
        if selected(self.directory())?.as_deref() != Some(name) {
            return Ok(());
        }
        let path = file(self.directory());
        fs::remove_file(&path).map_err(|error| Failure::io("remove", &path, error))
    }
}

fn selected(directory: &Path) -> Outcome<Option<String>> {
    let path = file(directory);
    match fs::read_to_string(&path) {
        Ok(text) => Ok(stack_name(text.strip_suffix('\n').unwrap_or(&text)).ok()),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(Failure::io("read", &path, error)),
    }
}

fn file(directory: &Path) -> PathBuf {
    directory.join(OWN_DIRECTORY).join("selected-stack")
}
