//! `isoform up`, `isoform refresh` and `isoform destroy`

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Args;
use isoform_project::{PlanOptions, Result, Summary};

use crate::args::{ApplyArgs, ChangeArgs, DriftArgs, RunArgs, WriteArgs};
use crate::context::{Context, Flags, Yes};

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
  isoform up --yes --rollback-on-failure
  isoform up --plan release.plan --yes")]
pub struct UpArgs {
    #[command(flatten)]
    apply: ApplyArgs,
    /// Apply what `preview --out` saved, and nothing more
    #[arg(long, value_name = "FILE", conflicts_with_all = PLANNED)]
    plan: Option<PathBuf>,
    /// If a step fails, return to the last good revision, and still exit with 1
    #[arg(long, conflicts_with = "only_create")]
    rollback_on_failure: bool,
    /// Deploy even if this git commit is older than the deployed one
    #[arg(long)]
    allow_older: bool,
    #[command(flatten)]
    drift: DriftArgs,
    #[command(flatten)]
    change: ChangeArgs,
}

impl Flags for UpArgs {
    fn set(&self, context: &mut Context) {
        context.settings.allow_older = self.allow_older;
        self.drift.set(context);
    }
}

pub async fn up(context: &Context, args: UpArgs) -> Result<ExitCode> {
    // After `--timeout` the rollback gets as long again. After an interrupt there is none.
    let attempt = if args.rollback_on_failure { context.child() } else { context.clone() };
    let (ui, (options, result)) = (&context.ui, deploy(&attempt, &args).await?);
    let error = match result {
        Ok(summary) => {
            ui.summary(&summary, true);
            return Ok(ExitCode::SUCCESS);
        }
        Err(error) => error,
    };
    let undo = args.rollback_on_failure && !context.settings.interrupt.is_stopped();
    let Some(failed) = error.summary.as_ref().and_then(|it| it.revision).filter(|_| undo) else {
        return Err(error);
    };
    attempt.settings.interrupt.stop("the run has failed");
    ui.failure(&error);
    ui.gap();
    let project = context.open(&[&args.apply, &args.change.write, &Yes(true)]);
    match async { project?.undo_failed_up(failed, &options).await }.await {
        Ok(summary) => ui.rolled_back(&summary),
        Err(error) => ui.not_rolled_back(&error),
    }
    Ok(ExitCode::FAILURE)
}

/// The options that the run had, and how it ended.
async fn deploy(context: &Context, args: &UpArgs) -> Result<(PlanOptions, Result<Summary>)> {
    let UpArgs { apply, plan, change, .. } = args;
    let (project, write) = (context.open(&[args, apply, &change.write])?, &change.write);
    let Some(path) = plan else {
        return Ok((change.options(), project.up(change.options()).await));
    };
    let saved = project.load_plan(path)?;
    Ok((saved.plan.options().clone(), project.up_saved(&saved, &write.allow_data_loss).await))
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
    let summary = context.open(&[&apply, &write])?.destroy(write.options()).await?;
    context.ui.summary(&summary, true);
    Ok(())
}
