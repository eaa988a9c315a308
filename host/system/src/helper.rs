//! Starting other programs, and running credential helpers: kubeconfig plugins and Docker's.

use std::io;
use std::process::{Output, Stdio};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::settings::Settings;

/// Long enough to sign in through a browser.
const LIMIT: Duration = Duration::from_secs(300);

/// A command with the user's environment, whose streams are all pipes.
pub fn command(settings: &Settings, program: &str) -> Command {
    let mut command = Command::new(program);
    command.env_clear().envs(settings.inherited()).kill_on_drop(true);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs it to its end, with `input` on its standard input if that is a pipe.
pub async fn run(settings: &Settings, mut command: Command, input: &str) -> io::Result<Output> {
    let mut child = command.spawn()?;
    if let Some(mut stdin) = child.stdin.take() {
        // A program that does not read its input has not failed.
        let _ = stdin.write_all(input.as_bytes()).await;
    }
    let ending = tokio::time::timeout(LIMIT, child.wait_with_output());
    match settings.interrupt.run_until_cancelled(ending).await {
        Some(Ok(output)) => output,
        Some(Err(_)) => Err(io::Error::other("it did not end within five minutes")),
        None => Err(io::Error::other("interrupted")),
    }
}

/// How it ended, with the last lines of its errors. Its output may be a credential and is left out.
pub fn failure(output: &Output) -> String {
    let errors = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<_> = errors.trim_end().lines().collect();
    let last = lines[lines.len().saturating_sub(10)..].join("\n");
    format!("{}\n{last}", output.status).trim_end().to_owned()
}
