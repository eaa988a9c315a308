//! `isoform provider new`

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use clap::Args;
use isoform_model::Diagnostic;

use super::language::{COMMON, Language};
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::providers::bundled_component;

/// Start a provider in a new directory
///
/// Writes a working provider for a small HTTP service, with its tests, an example stack and a copy
/// of the SDK.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform provider new acme --lang rust")]
pub struct NewArgs {
    /// The name of the provider and of its directory
    #[arg(value_parser = provider_name)]
    name: String,
    /// The language to write it in
    #[arg(long, default_value = "rust")]
    lang: Language,
}

pub fn run(context: &Context, args: &NewArgs) -> Outcome {
    let name = &args.name;
    let directory = context.directory.join(name);
    match fs::create_dir(&directory) {
        Ok(()) => {}
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            let error = Diagnostic::mistake(format!("{name} exists already"));
            return Err(error.with_help("choose another name, or another directory").into());
        }
        Err(error) => return Err(Failure::io("create", &directory, error)),
    }
    fill(&directory, name, args.lang).inspect_err(|_| {
        let _ = fs::remove_dir_all(&directory);
    })?;
    context.ui.done(&format!("Wrote provider `{name}`. Next: `cd {name}; isoform provider build`"));
    Ok(())
}

fn fill(directory: &Path, name: &str, language: Language) -> Outcome {
    let variable = name.to_uppercase().replace('-', "_");
    for (path, text) in COMMON.iter().chain(language.template()) {
        // Under their real names these would act on Isoform's own checkout.
        let path = if *path == "gitignore" { ".gitignore" } else { path.trim_end_matches(".in") };
        let text = text.replace("UNIT_TESTS", language.unit_tests());
        write(&directory.join(path), &text.replace("ACME", &variable).replace("acme", name))?;
    }
    for (path, text) in language.sdk().iter().chain(language.wit()) {
        // The copy belongs to the new project's workspace.
        let text = text.replace("workspace = \"../../providers\"\n", "");
        write(&directory.join(path), &text.replace("../../lib/protocol", "protocol"))?;
    }
    Ok(())
}

fn write(path: &Path, text: &str) -> Outcome {
    let made = path.parent().map_or(Ok(()), fs::create_dir_all);
    made.and_then(|()| fs::write(path, text)).map_err(|error| Failure::io("write", path, error))
}

fn provider_name(text: &str) -> Result<String, String> {
    let plain = text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-');
    if !plain || !text.starts_with(char::is_alphabetic) || text.ends_with('-') || text.len() > 40 {
        return Err("use up to 40 small letters, digits and dashes, and start with a letter".into());
    }
    if text == "isoform" || bundled_component(text).is_some() {
        return Err("a bundled provider has this name".into());
    }
    Ok(text.into())
}
