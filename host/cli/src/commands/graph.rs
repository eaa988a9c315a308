//! `isoform graph`

use clap::{Args, ValueEnum};
use isoform_project::{Frontend, Result};

use crate::args::ChangeArgs;
use crate::context::Context;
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

pub async fn run(context: &Context, GraphArgs { format, change }: GraphArgs) -> Result {
    let plan = context.open(&[&change.write.run])?.graph(change.options()).await?;
    context.ui.diagnostics(&plan.warnings);
    let graph = Graph::new(&plan.steps);
    match format {
        Format::Mermaid => context.ui.document("mermaid", &graph.mermaid()),
        Format::Dot => context.ui.document("dot", &graph.dot()),
    }
    Ok(())
}
