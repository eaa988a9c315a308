//! `isoform state export`

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;

use clap::Args;

use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::project::Project;

/// Print a stack's whole state as JSON, with its secrets encrypted
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state export > backup.json
  isoform state export --out backup.json")]
pub struct ExportArgs {
    /// Write it to this file instead
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave secrets in the clear
    #[arg(long)]
    show_secrets: bool,
}

pub async fn run(context: &Context, args: &ExportArgs) -> Outcome {
    let stack = Project::open_for_state(context)?.stack().await?;
    // Gathered first, so that a failure leaves an earlier copy as it is.
    let mut document = Vec::new();
    context.wait("reading the state", stack.export(args.show_secrets, &mut document)).await?;
    let Some(path) = &args.out else {
        context.ui.document("json", &String::from_utf8_lossy(&document));
        return Ok(());
    };
    let file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(path);
    file.and_then(|mut file| file.write_all(&document))
        .map_err(|error| Failure::io("write", path, error))?;
    context.ui.done(&format!("Wrote the state to {}", path.display()));
    Ok(())
}
