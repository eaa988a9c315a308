//! `isoform completions`

use clap::{Args, Command};
use clap_complete::Shell;

use crate::ui::Ui;

/// Print a script that completes commands and flags in a shell
#[derive(Args)]
#[command(after_help = "Examples:
  source <(isoform completions bash)
  isoform completions fish > ~/.config/fish/completions/isoform.fish")]
pub struct CompletionsArgs {
    /// The shell
    shell: Shell,
}

pub fn run(ui: &Ui, CompletionsArgs { shell }: CompletionsArgs, mut root: Command) {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut root, "isoform", &mut script);
    ui.document(&shell.to_string(), &String::from_utf8_lossy(&script));
}
