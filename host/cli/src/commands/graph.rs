//! `isoform graph`

use clap::{Args, ValueEnum};
use isoform_engine::{Goal, PlanOptions};

use crate::args::ChangeArgs;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::run;
use crate::view::graph::Graph;

/// Print the resources and their order, coloured by what `up` would do
#[derive(Args)]
#[command(after_help = "Examples:
  isoform graph > stack.mmd
  isoform graph --format dot | dot -Tsvg > stack.svg")]
pub struct GraphArgs {
    /// The language to print
    #[arg(long, default_value = "mermaid")]
    format: Format,
    #[command(flatten)]
    change: ChangeArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Mermaid,
    Dot,
}

pub async fn run(context: &Context, args: &GraphArgs) -> Outcome {
    let shared = &args.change.write.run;
    context.stop_after(shared.timeout);
    let project = Project::open(context)?;
    let state = project.state().await?;
    let goal = Goal::Up(project.program(&shared.config).await?);
    let options = PlanOptions { provisional: true, ..args.change.options() };
    let plan =
        run::plan(&project, project.engine(shared.parallel).plan(goal, state, options)).await?;
    context.ui.diagnostics(&plan.warnings);
    let graph = Graph::new(&plan.steps);
    match args.format {
        Format::Mermaid => context.ui.document("mermaid", &graph.mermaid()),
        Format::Dot => context.ui.document("dot", &graph.dot()),
    }
    Ok(())
}
