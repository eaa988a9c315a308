//! `isoform validate`

use clap::Args;
use isoform_engine::DEFAULT_PARALLELISM;
use isoform_model::Diagnostic;

use crate::args::ConfigArgs;
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;

/// Check the stack file, with no cluster, account, state or key
#[derive(Args)]
#[command(after_help = "Examples:
  isoform validate
  isoform validate --stack production")]
pub struct ValidateArgs {
    #[command(flatten)]
    config: ConfigArgs,
}

pub async fn run(context: &Context, args: &ValidateArgs) -> Outcome {
    let project = Project::open(context)?;
    let program = project.program_without_secrets(&args.config).await?;
    let _phase = context.ui.phase("checking the resources");
    let diagnostics = project.engine(DEFAULT_PARALLELISM).validate(&program).await;
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(diagnostics.into());
    }
    context.ui.diagnostics(&diagnostics);
    context.ui.done(&format!("The stack file is valid for stack `{}`.", project.stack_name));
    Ok(())
}
