//! `isoform completions`

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::args::Cli;
use crate::context::Context;
use crate::failure::Outcome;

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = "Examples:
  source <(isoform completions bash)
  isoform completions fish > ~/.config/fish/completions/isoform.fish")]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

pub fn run(context: &Context, args: &CompletionsArgs) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "isoform", &mut script);
    context.ui.document(&args.shell.to_string(), &String::from_utf8_lossy(&script));
    Ok(())
}
