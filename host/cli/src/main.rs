//! The `isoform` command: arguments, wiring and all rendering.

mod args;
mod commands;
mod context;
mod failure;
mod project;
mod providers;
mod run;
mod signals;
mod threads;
mod ui;
mod view;

use std::env;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use isoform_model::Diagnostic;

use crate::args::Cli;
use crate::context::Context;
use crate::failure::{Failure, MISTAKE, Outcome};
use crate::ui::{ColorChoice, Settings, Stream, Ui};

fn main() -> ExitCode {
    threads::fit_heap();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    let ui = Ui::new(Settings {
        json: cli.globals.json,
        trace: cli.globals.trace,
        color: cli.globals.color,
        progress: if cli.command.applies() { Stream::Out } else { Stream::Err },
    });
    let result = execute(cli, &ui);
    let closed = ui.close();
    let Err(failure) = result.and(closed.map_err(Failure::from)) else { return ExitCode::SUCCESS };
    if let Failure::Diagnostics(diagnostics) = &failure {
        ui.diagnostics(diagnostics);
    }
    failure.code().into()
}

fn execute(cli: Cli, ui: &Ui) -> Outcome {
    let context = Context::new(cli.globals, ui.clone())?;
    let cannot_start = |error| Diagnostic::error(format!("cannot start: {error}"));
    signals::listen(&context).map_err(cannot_start)?;
    let runtime = threads::runtime().map_err(cannot_start)?;
    let result = runtime.block_on(cli.command.run(&context));
    if context.interrupt.is_cancelled() {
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
        let color = ColorChoice::Never;
        let ui = Ui::new(Settings { json: true, trace: false, color, progress: Stream::Err });
        let text = error.render().to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        ui.diagnostics(&[Diagnostic::mistake(message).with_help("see `isoform --help`")]);
    } else {
        // Help that goes into a closed pipe is no failure.
        let _ = error.print();
    }
    if error.use_stderr() { MISTAKE.into() } else { ExitCode::SUCCESS }
}
