//! Installing what the tasks need. Each step is quick when there is nothing to do.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use isoform_test_cluster::tools;

use crate::shell::{self, cargo, command, root, target_dir};

/// What providers are compiled for.
pub const WASM_TARGET: &str = "wasm32-wasip2";

/// The host's workspace and the guests'.
pub const WORKSPACES: [&str; 2] = [".", "providers"];

/// Adds the WebAssembly target to the toolchain.
pub fn wasm_target() -> Result<()> {
    add_target(WASM_TARGET)
}

fn add_target(target: &str) -> Result<()> {
    let args = ["--print", "target-libdir", "--target", target];
    if Path::new(shell::read(command("rustc").args(args))?.trim()).is_dir() {
        return Ok(());
    }
    shell::run(command("rustup").args(["target", "add", target]))
}

/// Builds `isoform` and returns its path.
pub fn binary() -> Result<PathBuf> {
    wasm_target()?;
    // The whole workspace, and `--examples` for its dev-dependencies, give the features that
    // `cargo test --workspace` has. With any others, wasmtime would be built twice.
    shell::run(cargo(".").args(["build", "--workspace", "--bins", "--examples"]))?;
    Ok(target_dir().join("debug/isoform"))
}

/// The binary that was given, or else a release build.
pub fn release_binary(given: Option<&Path>) -> Result<PathBuf> {
    if let Some(path) = given {
        return path.canonicalize().with_context(|| format!("cannot find {}", path.display()));
    }
    wasm_target()?;
    shell::run(cargo(".").args(["build", "--locked", "--release"]))?;
    Ok(target_dir().join("release/isoform"))
}

/// A release build for another target.
pub fn release_binary_for(target: &str) -> Result<PathBuf> {
    wasm_target()?;
    add_target(target)?;
    shell::run(cargo(".").args(["build", "--locked", "--release", "--target", target]))?;
    Ok(target_dir().join(target).join("release/isoform"))
}

/// Finds or installs the programs that tests run, and returns a directory that links to them.
pub fn tools() -> Result<PathBuf> {
    let dir = target_dir().join("test-tools");
    fs::create_dir_all(&dir)?;
    for tool in tools::CLUSTER.iter().chain(tools::OPTIONAL) {
        let link = dir.join(tool.name);
        match tool.ensure() {
            Ok(path) if path == link => {}
            Ok(path) => {
                let _ = fs::remove_file(&link);
                symlink(path, link)?;
            }
            Err(error) if tools::CLUSTER.iter().any(|needed| needed.name == tool.name) => {
                return Err(error);
            }
            Err(error) => eprintln!("warning: some tests cannot run: {error:#}"),
        }
    }
    Ok(dir)
}

/// Makes a Python environment with `tests/requirements.txt`, and returns its `bin` directory.
pub fn python() -> Result<PathBuf> {
    let venv = target_dir().join("test-python");
    let bin = venv.join("bin");
    let requirements = root().join("tests/requirements.txt");
    let wanted = fs::read(&requirements).context("reading tests/requirements.txt")?;
    let installed = venv.join("requirements.txt");
    if bin.join("python").exists() && fs::read(&installed).is_ok_and(|found| found == wanted) {
        return Ok(bin);
    }
    shell::run(command("python3").args(["-m", "venv", "--clear"]).arg(&venv))?;
    let install = ["-m", "pip", "install", "--quiet", "--requirement"];
    shell::run(command(bin.join("python")).args(install).arg(&requirements))?;
    fs::write(installed, wanted)?;
    Ok(bin)
}
