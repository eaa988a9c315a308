//! Compiling a provider with its language's own tools, which share the user's terminal.

mod c;
mod tool;

use std::fs;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use isoform_project::{Diagnostic, Error, Result};
use serde_json::Value as Json;

use self::tool::{SCRATCH, tool};
use super::language::Language;
use crate::context::Context;

const RUST_TARGET: &str = "wasm32-wasip2";

pub async fn run(context: &Context) -> Result {
    let directory = &context.settings.directory;
    let (language, name) = identify(directory)?;
    let (scratch, mut built) = (directory.join("build"), directory.join(SCRATCH));
    fs::create_dir_all(&scratch).map_err(|error| Error::io("create", &scratch, error))?;
    match language {
        Language::Rust => built = rust(context).await?,
        Language::Python => python(context).await?,
        Language::Typescript => typescript(context).await?,
        Language::C => c::build(context).await?,
    }
    let code = fs::read(&built).map_err(|error| Error::io("read", &built, error))?;
    context.open(&[])?.check_provider(&name, code).await?;
    let file = directory.join(format!("{name}.wasm"));
    let size = fs::copy(&built, &file).map_err(|error| Error::io("write", &file, error))?;
    context.ui.done(&format!("Built {name}.wasm ({} KB)", size.div_ceil(1000)));
    Ok(())
}

fn identify(directory: &Path) -> Result<(Language, String)> {
    let all = Language::value_variants();
    let Some(&language) = all.iter().find(|one| directory.join(one.manifest()).is_file()) else {
        let manifests: Vec<_> = all.iter().map(|one| one.manifest()).collect();
        let error = Diagnostic::mistake(format!("there is no {} here", manifests.join(" or ")));
        return Err(error.with_help("start a provider with `isoform provider new NAME`").into());
    };
    let path = directory.join(language.manifest());
    let text = fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))?;
    let nameless = || Diagnostic::mistake(format!("{} gives no `name`", language.manifest()));
    let json = serde_json::from_str::<Json>(&text).unwrap_or_default();
    let name = match language {
        Language::Rust | Language::Python => toml_name(&text),
        Language::Typescript => json["name"].as_str(),
        Language::C => text.lines().find_map(|line| line.strip_prefix("NAME =")).map(str::trim),
    };
    // An npm name may have a scope.
    let name = name.and_then(|name| name.rsplit('/').next());
    Ok((language, name.ok_or_else(nameless)?.into()))
}

/// The `name` in `[package]` or `[project]`.
fn toml_name(text: &str) -> Option<&str> {
    let is_start = |line: &str| line.starts_with("[package]") || line.starts_with("[project]");
    let table = text.lines().map(str::trim).skip_while(|line| !is_start(line)).skip(1);
    let mut entries =
        table.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    entries.find(|(key, _)| key.trim() == "name")?.1.split(['"', '\'']).nth(1)
}

async fn rust(context: &Context) -> Result<PathBuf> {
    let install = "install Rust with rustup, from https://rustup.rs";
    let args = ["--print", "target-libdir", "--target", RUST_TARGET];
    if !Path::new(tool(context, "rustc", &args, install).await?.trim()).is_dir() {
        let error = Diagnostic::error(format!("Rust's {RUST_TARGET} target is not installed"));
        return Err(error.with_help(format!("run `rustup target add {RUST_TARGET}`")).into());
    }
    let format = "--message-format=json-render-diagnostics";
    let args = ["build", "--release", "--target", RUST_TARGET, format];
    let messages = tool(context, "cargo", &args, install).await?;
    let component = |line: &str| {
        let message: Json = serde_json::from_str(line).ok()?;
        let mut files = message["filenames"].as_array()?.iter().filter_map(Json::as_str);
        files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
    };
    messages.lines().rev().find_map(component).ok_or_else(|| {
        let help = "add `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml";
        Diagnostic::mistake("cargo built no component").with_help(help).into()
    })
}

async fn python(context: &Context) -> Result {
    let install = "run `pip install componentize-py==0.25.1` in an active virtual environment";
    let args = ["-d", "wit", "-w", "provider", "componentize", "app", "-o", SCRATCH];
    tool(context, "componentize-py", &args, install).await.map(drop)
}

async fn typescript(context: &Context) -> Result {
    let install = "install Node.js 20 or later, then run `npm install` here";
    tool(context, "node_modules/.bin/tsc", &[], install).await?;
    let args = ["--sync", "--wit", "wit", "--js", "build/src/main.js", "--output", SCRATCH];
    tool(context, "node_modules/.bin/componentize-qjs", &args, install).await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::toml_name;

    #[test]
    fn the_name_is_the_packages_own() {
        assert_eq!(toml_name("[lib]\nname = \"a\"\n[package]\nname='b' # c\n"), Some("b"));
        assert_eq!(toml_name("[package]\n[lib]\nname = \"a\"\n"), None);
    }
}
