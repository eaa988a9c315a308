//! `isoform up`

use std::path::PathBuf;

use clap::Args;
use isoform_engine::Goal;

use crate::args::{ApplyArgs, ChangeArgs, ConfigArgs};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::run;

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

pub async fn run(context: &Context, args: &UpArgs) -> Outcome {
    let shared = &args.change.write.run;
    run::prepare(context, shared, &args.apply)?;
    let project = Project::open(context)?;
    project.stack().await?;
    let saved = args.plan.as_deref().map(|path| project.read_plan(path)).transpose()?;
    let planned = saved.iter().flat_map(|saved| &saved.overrides);
    let is_given = |key: &String| shared.config.overrides.iter().any(|(own, _)| own == key);
    let overrides = planned.filter(|(key, _)| !is_given(key)).chain(&shared.config.overrides);
    let program = project.program(&ConfigArgs { overrides: overrides.cloned().collect() }).await?;
    run::apply(&project, "up", shared, &args.apply, async |engine, state| match &saved {
        Some(saved) => {
            let mut plan = engine.resume(program, state, &saved.plan).await?;
            let named = args.change.write.allow_data_loss.iter().cloned();
            named.for_each(|address| plan.allow_data_loss(address));
            Ok(plan)
        }
        None => engine.plan(Goal::Up(program), state, args.change.options()).await,
    })
    .await
}
