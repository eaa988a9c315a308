//! `isoform state import`

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use isoform_model::Diagnostic;
use isoform_model::state::State;

use super::replace::replace;
use crate::args::ApplyArgs;
use crate::context::Context;
use crate::failure::{Failure, Outcome};
use crate::project::Project;
use crate::view::words::plural;

/// Replace a stack's state by an exported one or a recovery copy. No live object is touched
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state import backup.json
  isoform state export --stack old | isoform state import - --stack new")]
pub struct ImportArgs {
    /// The file, or - for standard input
    file: PathBuf,
    /// Import it even if it comes from another stack
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    apply: ApplyArgs,
}

pub async fn run(context: &Context, args: &ImportArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let (stack, path) = (project.stack().await?, args.file.clone());
    let read = move || read(&path).map_err(|error| Failure::io("read", &path, error));
    let bytes = context.wait_blocking("reading the file", read).await?;
    // PowerShell's `>` writes UTF-16. A recovery copy may be cut inside a character.
    let text = isoform_yaml::decode(&bytes);
    let state = stack.parse_export(text.as_ref().map_or(&bytes, |text| text.as_bytes()))?;
    let count = plural(state.records.len(), "resource");

    let same_stack = |now: &State, new: &State| {
        let lineage = |state: &State| state.lineage.as_ref().map(|lineage| lineage.id.clone());
        if args.force || now.records_and_intended().next().is_none() || lineage(now) == lineage(new)
        {
            return Ok(());
        }
        Err(Diagnostic::error("the file holds the state of another stack")
            .with_help("check --stack, or pass --force to import it all the same"))
    };
    let summary = format!("imported {count}");
    replace(&project, "state import", &args.apply, &summary, state, same_stack).await?;
    context.ui.done(&format!("Imported a state with {count}."));
    Ok(())
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    if path != Path::new("-") {
        return std::fs::read(path);
    }
    let mut bytes = Vec::new();
    io::stdin().read_to_end(&mut bytes).map(|_| bytes)
}
