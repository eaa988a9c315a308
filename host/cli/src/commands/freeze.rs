//! `isoform freeze` and `isoform unfreeze`

use clap::Args;
use isoform_project::{Result, Revision};

use crate::args::{LockArgs, LockTimeoutArgs};
use crate::context::Context;
use crate::ui::Ui;
use crate::view::name;

/// Have `up`, `destroy` and `stack rm` refuse until `unfreeze`
///
/// `rollback` still works, and so do the commands that touch no live object. It needs only the state.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform freeze --reason incident-4711
  isoform freeze --project shop --stack production --reason sale --lock-timeout 15m")]
pub struct FreezeArgs {
    /// Why; whoever is refused gets to read it
    #[arg(long, value_name = "TEXT")]
    reason: String,
    #[command(flatten)]
    timeout: LockTimeoutArgs,
}

pub async fn freeze(context: &Context, FreezeArgs { reason, timeout }: FreezeArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[&timeout])?);
    let replaced = project.freeze(&reason).await?;
    let replaced = replaced.map(|it| format!("\nThis replaces the freeze {}", origin(ui, &it)));
    ui.done(&format!("Froze stack `{}`.{}", project.stack_name(), replaced.unwrap_or_default()));
    Ok(())
}

/// Lift a freeze
#[derive(Args)]
#[command(after_help = "Examples:
  isoform unfreeze --stack production --message fixed")]
pub struct UnfreezeArgs {
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn unfreeze(context: &Context, UnfreezeArgs { lock }: UnfreezeArgs) -> Result {
    let (ui, project) = (&context.ui, context.open(&[&lock])?);
    let stack = project.stack_name();
    ui.done(&match project.unfreeze().await? {
        Some(freeze) => format!("Unfroze stack `{stack}`.\nIt was frozen {}", origin(ui, &freeze)),
        None => format!("Stack `{stack}` is not frozen."),
    });
    Ok(())
}

/// "by ana@laptop at TIME: REASON"
fn origin(ui: &Ui, freeze: &Revision) -> String {
    let reason = ui.cleaner.line(freeze.message.as_deref().unwrap_or_default());
    format!("by {} at {:.0}: {reason}", name(&freeze.by), freeze.time)
}
