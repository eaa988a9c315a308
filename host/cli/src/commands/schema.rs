//! `isoform schema`

use clap::Args;
use isoform_project::Result;

use crate::context::Context;

/// Print a JSON Schema of the stack file, with the providers' types, for editors
///
/// It covers the bundled providers and those that the stack file declares. Write it again after
/// adding one.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform schema > .isoform/schema.json")]
pub struct SchemaArgs {}

pub async fn run(context: &Context) -> Result {
    let schema = context.open(&[])?.schema().await?;
    context.ui.document("json", &format!("{schema:#}\n"));
    Ok(())
}
