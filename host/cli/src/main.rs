//! The `isoform` command: arguments in, text out. `isoform-project` does the work.

mod args;
mod commands;
mod context;
mod exit;
mod signals;
mod threads;
mod ui;
mod view;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use clap::{ColorChoice, Parser};
use isoform_project::{Diagnostic, Frontend, Result};

use crate::commands::Cli;
use crate::context::Context;
use crate::exit::{DIFFERS, MISTAKE};
use crate::ui::{Stream, Ui};

fn main() -> ExitCode {
    threads::fit_heap();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let progress = if cli.command.applies() { Stream::Out } else { Stream::Err };
    let ui = Ui::new(cli.globals.json, cli.globals.trace, cli.globals.color, progress);
    ui.start_ticking();
    let result = execute(cli, &ui);
    let closed = ui.close();
    result.and_then(|code| closed.map(|()| code)).unwrap_or_else(|error| {
        ui.failure(&error);
        let mistake = error.diagnostics.iter().any(|one| one.is_error() && one.mistake);
        match (error.drifted, mistake) {
            (true, _) => DIFFERS.into(),
            (_, true) => MISTAKE.into(),
            _ => ExitCode::FAILURE,
        }
    })
}

fn execute(cli: Cli, ui: &Ui) -> Result<ExitCode> {
    let context = Context::new(cli.globals, ui.clone())?;
    let cannot_start = |error| Diagnostic::error(format!("cannot start: {error}"));
    signals::listen(context.settings.interrupt.clone(), ui.clone()).map_err(cannot_start)?;
    let runtime = threads::runtime().map_err(cannot_start)?;
    let result = runtime.block_on(cli.command.run(&context));
    if context.settings.interrupt.is_stopped() {
        // Time enough to end the stack's program. A read of standard input would never end.
        runtime.shutdown_timeout(Duration::from_millis(500));
    } else {
        runtime.shutdown_background();
    }
    result
}

/// Shows help, or what is wrong with the arguments.
fn usage(error: &clap::Error) -> ExitCode {
    if error.use_stderr() && env::args_os().any(|argument| argument == "--json") {
        let ui = Ui::new(true, false, ColorChoice::Never, Stream::Err);
        let text = error.render().to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        ui.diagnostics(&[Diagnostic::mistake(message).with_help("see `isoform --help`")]);
    } else {
        // Help that goes into a closed pipe is no failure.
        let _ = error.print();
    }
    if error.use_stderr() { MISTAKE.into() } else { ExitCode::SUCCESS }
}
