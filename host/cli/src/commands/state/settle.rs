//! `isoform state settle`

use clap::{ArgGroup, Args};
use isoform_engine::DEFAULT_PARALLELISM;
use isoform_model::Address;

use crate::args::{ConfigArgs, LockArgs, address};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::{Held, Project};

/// Say what became of a create that was cut off, when its provider cannot tell
#[derive(Args)]
#[command(group = ArgGroup::new("verdict").required(true))]
#[command(after_help = "Examples:
  isoform state settle server --id 3164444
  isoform state settle server --not-created")]
pub struct SettleArgs {
    /// The resource
    #[arg(value_parser = address)]
    address: Address,
    /// It made the object with this id
    #[arg(long, group = "verdict")]
    id: Option<String>,
    /// It made nothing
    #[arg(long, group = "verdict")]
    not_created: bool,
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    lock: LockArgs,
}

pub async fn run(context: &Context, args: &SettleArgs) -> Outcome {
    let SettleArgs { address, id, .. } = args;
    let project = Project::open_for_state(context)?;
    project.stack().await?;
    let program = project.optional_program(&args.config).await?;
    let engine = project.engine(DEFAULT_PARALLELISM);
    let settle = async |state, held: &mut Held| {
        let _phase = context.ui.phase(&format!("settling {address}"));
        engine
            .settle(program.as_ref(), state, address, id.as_deref(), held.journal.clone())
            .await?;
        held.summary = format!("settled {address}");
        Ok(())
    };
    project.locked("state settle", &args.lock, settle).await?;
    context.ui.done(&match id {
        // The id may be a secret, such as what a command printed.
        Some(_) => format!("Recorded that `{address}` was created."),
        None => format!("Recorded that `{address}` was not created."),
    });
    Ok(())
}
