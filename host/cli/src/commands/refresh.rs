//! `isoform refresh`

use clap::Args;
use isoform_engine::Goal;

use crate::args::{ApplyArgs, RunArgs};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::run;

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

pub async fn run(context: &Context, args: &RefreshArgs) -> Outcome {
    run::prepare(context, &args.run, &args.apply)?;
    let project = Project::open_for_state(context)?;
    project.stack().await?;
    let goal = Goal::Refresh(project.optional_program(&args.run.config).await?);
    run::apply(&project, "refresh", &args.run, &args.apply, async |engine, state| {
        engine.plan(goal, state, args.run.options()).await
    })
    .await
}
