//! `isoform destroy`

use clap::Args;
use isoform_engine::Goal;

use crate::args::{ApplyArgs, WriteArgs};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::run;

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

pub async fn run(context: &Context, args: &DestroyArgs) -> Outcome {
    let shared = &args.write.run;
    run::prepare(context, shared, &args.apply)?;
    let project = Project::open_for_state(context)?;
    project.stack().await?;
    let goal = Goal::Destroy(project.optional_program(&shared.config).await?);
    run::apply(&project, "destroy", shared, &args.apply, async |engine, state| {
        engine.plan(goal, state, args.write.options()).await
    })
    .await
}
