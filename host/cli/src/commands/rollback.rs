//! `isoform rollback`

use clap::Args;
use isoform_project::{Address, Mode, PlanOptions, Result};

use crate::args::{ApplyArgs, WriteArgs, address};
use crate::context::Context;

/// Return the whole stack to an earlier revision
///
/// It needs only the state: no stack file, chart repository or config file. Commands, finished Jobs
/// and install or upgrade hooks do not run again.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform rollback
  isoform rollback --to 12 --yes
  isoform rollback --project shop --stack production --rerun migrate")]
pub struct RollbackArgs {
    #[command(flatten)]
    revision: RevisionArgs,
    #[command(flatten)]
    apply: ApplyArgs,
    /// Replace this resource even if nothing differs; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    replace: Vec<Address>,
    /// Create and update, but leave every deletion for a later run
    #[arg(long)]
    no_delete: bool,
    #[command(flatten)]
    write: WriteArgs,
}

/// The flags that only a rollback and its preview have.
#[derive(Args)]
pub struct RevisionArgs {
    /// The revision to return to [default: the last successful `up` before what is deployed]
    #[arg(long, value_name = "REVISION")]
    pub to: Option<u64>,
    /// Run this resource's commands, Jobs and hooks again; may be repeated
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    rerun: Vec<Address>,
    /// Run no hooks of any release
    #[arg(long)]
    no_hooks: bool,
}

impl RevisionArgs {
    /// `options`, with these flags.
    pub fn options(&self, options: PlanOptions) -> PlanOptions {
        PlanOptions { rerun: self.rerun.clone(), skip_hooks: self.no_hooks, ..options }
    }
}

pub async fn run(context: &Context, args: RollbackArgs) -> Result {
    let RollbackArgs { revision, apply, replace, no_delete, write } = args;
    let mode = if no_delete { Mode::NoDelete } else { Mode::Full };
    let options = revision.options(PlanOptions { replace, mode, ..write.options() });
    let summary = context.open(&[&apply, &write])?.rollback(revision.to, options).await?;
    context.ui.summary(&summary, true);
    Ok(())
}
