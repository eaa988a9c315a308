//! `isoform validate`

use clap::Args;
use isoform_project::Result;

use crate::args::{ConfigArgs, PolicyArgs};
use crate::context::Context;

/// Check the stack file, with no cluster, account, state or key
#[derive(Args)]
#[command(after_help = "Examples:
  isoform validate
  isoform validate --stack production --policy policies")]
pub struct ValidateArgs {
    #[command(flatten)]
    config: ConfigArgs,
    #[command(flatten)]
    policy: PolicyArgs,
}

pub async fn run(context: &Context, args: ValidateArgs) -> Result {
    let project = context.open(&[&args.config, &args.policy])?;
    project.validate().await?;
    context.ui.done(&format!("The stack file is valid for stack `{}`.", project.stack_name()));
    Ok(())
}
