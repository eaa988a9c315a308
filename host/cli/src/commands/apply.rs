//! `isoform up`, `isoform refresh` and `isoform destroy`

use std::path::PathBuf;

use clap::Args;
use isoform_project::Result;

use crate::args::{ApplyArgs, ChangeArgs, RunArgs, WriteArgs};
use crate::context::Context;

/// The flags that a saved plan brings along.
const PLANNED: [&str; 10] = [
    "target",
    "exclude",
    "allow_move",
    "no_refresh",
    "continue_on_error",
    "replace",
    "take_over",
    "upgrade",
    "no_delete",
    "only_create",
];

/// Show what would change, ask, and apply it
#[derive(Args)]
#[command(after_help = "Examples:
  isoform up
  isoform up --stack production --yes --timeout 30m
  isoform up --target api --config replicas=3
  isoform up --allow-data-loss cache
  isoform up --plan release.plan --yes")]
pub struct UpArgs {
    #[command(flatten)]
    apply: ApplyArgs,
    /// Apply what `preview --out` saved, and nothing more
    #[arg(long, value_name = "FILE", conflicts_with_all = PLANNED)]
    plan: Option<PathBuf>,
    #[command(flatten)]
    change: ChangeArgs,
}

pub async fn up(context: &Context, UpArgs { apply, plan, change }: UpArgs) -> Result {
    let (project, write) = (context.open(&[&apply, &change.write.run])?, &change.write);
    let summary = match plan {
        Some(path) => project.up_saved(&project.load_plan(&path)?, &write.allow_data_loss).await?,
        None => project.up(change.options()).await?,
    };
    context.ui.summary(&summary, true);
    Ok(())
}

/// Read the live objects and record what changed outside
#[derive(Args)]
#[command(after_help = "Examples:
  isoform refresh
  isoform refresh --target api --yes")]
pub struct RefreshArgs {
    #[command(flatten)]
    apply: ApplyArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn refresh(context: &Context, RefreshArgs { apply, run }: RefreshArgs) -> Result {
    let summary = context.open(&[&apply, &run])?.refresh(run.options()).await?;
    context.ui.summary(&summary, true);
    Ok(())
}

/// Delete everything that the stack manages
///
/// It needs only the state: the stack file may be missing or broken.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform destroy
  isoform destroy --project shop --stack feature/login --yes")]
pub struct DestroyArgs {
    #[command(flatten)]
    apply: ApplyArgs,
    #[command(flatten)]
    write: WriteArgs,
}

pub async fn destroy(context: &Context, DestroyArgs { apply, write }: DestroyArgs) -> Result {
    let summary = context.open(&[&apply, &write.run])?.destroy(write.options()).await?;
    context.ui.summary(&summary, true);
    Ok(())
}
