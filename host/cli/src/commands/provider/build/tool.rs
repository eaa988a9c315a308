//! Running a language's own tools.

use std::io::{self, ErrorKind};
use std::process::Stdio;

use isoform_project::{Diagnostic, Frontend, Result};
use tokio::process::Command;

use crate::context::Context;

/// Where tools write, so that a build that fails leaves the last component as it is.
pub const SCRATCH: &str = "build/component.wasm";

/// Runs a tool in the project and returns what it prints. Its errors go straight to the user.
pub async fn tool(
    context: &Context,
    program: &str,
    args: &[&str],
    install: &str,
) -> Result<String> {
    let mut command = Command::new(program);
    command.args(args).current_dir(&context.settings.directory).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(io::stderr());
    let running = async {
        let child = command.spawn().map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                Diagnostic::error(format!("`{program}` is not installed")).with_help(install)
            }
            _ => Diagnostic::error(format!("cannot run `{program}`: {error}")),
        })?;
        let output = child.wait_with_output().await;
        let output = output.map_err(|error| Diagnostic::error(format!("`{program}`: {error}")))?;
        let text = String::from_utf8_lossy(&output.stdout).into_owned();
        if !output.status.success() {
            // Some tools explain themselves here. Cargo's JSON is not for people.
            let lines = text.lines().filter(|line| !line.starts_with('{'));
            lines.for_each(|line| context.ui.note(line));
            return Err(Diagnostic::error(format!("`{program}` ended with {}", output.status)));
        }
        Ok(text)
    };
    context.settings.interrupt.unless_stopped("; nothing was changed", running).await
}
