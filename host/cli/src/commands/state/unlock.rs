//! `isoform state unlock`

use clap::Args;
use isoform_model::Diagnostic;

use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;

/// Take a stack's lock from a run that hangs. A run that has died needs none of this
#[derive(Args)]
#[command(after_help = "Examples:
  isoform state unlock
  isoform state unlock 3f9c2a7be01d4455")]
pub struct UnlockArgs {
    /// The lock's id; without it, this only says who has the lock
    id: Option<String>,
}

pub async fn run(context: &Context, args: &UnlockArgs) -> Outcome {
    let project = Project::open_for_state(context)?;
    let (stack, name) = (project.stack().await?, &project.stack_name);
    match (context.wait("reading the lock", stack.holder()).await?, &args.id) {
        (None, _) => context.ui.done(&format!("Stack `{name}` is not locked.")),
        (Some(_), Some(id)) => {
            context.wait("unlocking the stack", stack.force_unlock(id)).await?;
            context.ui.done(&format!("Unlocked stack `{name}`. That run can write no more state."));
        }
        (Some(holder), None) => {
            let error = Diagnostic::error(format!("stack `{name}` is locked\nheld for {holder}"));
            let help = if project.store.location.is_local() {
                format!("end process {}, and the lock ends with it", holder.pid)
            } else {
                format!("to take it from that run: isoform state unlock {}", holder.id)
            };
            return Err(error.with_help(help).into());
        }
    }
    Ok(())
}
