//! Running commands in the checkout.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
pub use isoform_test_support::checkout as root;

/// Where cargo builds the host.
pub fn target_dir() -> PathBuf {
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

/// A command that runs at the top of the checkout.
pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root());
    // `cargo run` describes xtask in these. Some build scripts watch them, and would run again
    // whenever a build from here follows one from the shell.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Cargo, in the workspace at `dir`.
pub fn cargo(dir: &str) -> Command {
    let mut cargo = command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(root().join(dir));
    cargo
}

/// Shows a command, runs it, and fails if it does.
pub fn run(command: &mut Command) -> Result<()> {
    let line = describe(command);
    eprintln!("\n$ {line}");
    let status = command.status().with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` ended with {status}");
    Ok(())
}

/// Runs a command and returns what it prints.
pub fn read(command: &mut Command) -> Result<String> {
    let line = describe(command);
    let output = command.output().with_context(|| format!("cannot run `{line}`"))?;
    let errors = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "`{line}` ended with {}\n{errors}", output.status);
    Ok(String::from_utf8(output.stdout)?)
}

/// Runs every command, so that one run shows all that is wrong, and fails if any did.
pub fn run_all(commands: impl IntoIterator<Item = Command>) -> Result<()> {
    let failures: Vec<_> = commands
        .into_iter()
        .filter_map(|mut command| {
            let error = run(&mut command).err()?;
            Some(format!("in {}: {error:#}", command.get_current_dir().unwrap_or(root()).display()))
        })
        .collect();
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn describe(command: &Command) -> String {
    let program = Path::new(command.get_program()).file_name().into_iter();
    let words: Vec<_> = program.chain(command.get_args()).map(OsStr::to_string_lossy).collect();
    words.join(" ")
}
