//! Building a provider that is written in C.

use std::path::Path;
use std::process::Stdio;
use std::{fs, io};

use isoform_project::{Diagnostic, Error, Result};
use tokio::process::Command;
use wasi_preview1_component_adapter_provider::{
    WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
};
use wit_component::{ComponentEncoder, StringEncoding};

use super::tool::{SCRATCH, tool};
use crate::context::Context;

const COMPILERS: [&[&str]; 3] = [&["zig", "cc"], &["python3", "-m", "ziglang", "cc"], &["clang"]];
const INSTALL: &str = "run `pip install ziglang==0.15.2` in an active virtual environment, \
    or `apt install clang lld wasi-libc libclang-rt-dev-wasm32`";
const MODULE: &str = "build/module.wasm";
const FLAGS: &str = "--target=wasm32-wasi -mexec-model=reactor -Os -s -Wall -Wextra -Isdk";

pub async fn build(context: &Context) -> Result {
    let directory = &context.settings.directory;
    let Some([program, start @ ..]) = compiler().await else {
        let error = Diagnostic::error("a C compiler for WebAssembly is not installed");
        return Err(error.with_help(INSTALL).into());
    };
    let mut files = Vec::new();
    for part in ["src", "sdk"] {
        let found = sources(directory, part);
        files.extend(found.map_err(|error| Error::io("read", &directory.join(part), error))?);
    }
    let flags = start.iter().copied().chain(FLAGS.split(' ')).chain(["-o", MODULE]);
    let args: Vec<_> = flags.chain(files.iter().map(String::as_str)).collect();
    tool(context, program, &args, INSTALL).await?;
    let failed = |error| Diagnostic::error(format!("cannot make a component: {error:#}")).into();
    wrap(directory).map_err(failed)
}

async fn compiler() -> Option<&'static [&'static str]> {
    for words in COMPILERS {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).arg("--version").stdout(Stdio::null()).stderr(Stdio::null());
        if command.status().await.is_ok_and(|status| status.success()) {
            return Some(words);
        }
    }
    None
}

/// Sorted, so that two builds give the same bytes.
fn sources(directory: &Path, part: &str) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(directory.join(part))? {
        files.push(format!("{part}/{}", entry?.file_name().to_string_lossy()));
    }
    files.retain(|file| file.ends_with(".c"));
    files.sort();
    Ok(files)
}

/// C compilers leave a core module. This makes the component, so that no other tool is needed.
fn wrap(directory: &Path) -> Result<(), Box<dyn std::error::Error>> {
    let mut module = fs::read(directory.join(MODULE))?;
    let mut wit = wit_parser::Resolve::default();
    let (package, _) = wit.push_path(directory.join("wit"))?;
    let world = wit.select_world(&[package], Some("provider"))?;
    wit_component::embed_component_metadata(&mut module, &wit, world, StringEncoding::UTF8)?;
    let component = ComponentEncoder::default()
        .validate(true)
        .module(&module)?
        .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
        .encode()?;
    Ok(fs::write(directory.join(SCRATCH), component)?)
}
