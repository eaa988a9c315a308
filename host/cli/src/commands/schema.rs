//! `isoform schema`

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use isoform_model::host::Host;
use serde_json::Value as Json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::providers::bundled_names;

/// Print a JSON Schema of the stack file, with the providers' types, for editors
#[derive(Args)]
#[command(after_help = "Examples:
  isoform schema > .isoform/schema.json")]
pub struct SchemaArgs {}

pub async fn run(context: &Context, _: &SchemaArgs) -> Outcome {
    let schema = schema(&Project::open_for_state(context)?).await?;
    context.ui.document("json", &format!("{schema:#}\n"));
    Ok(())
}

/// The schema, with the types of every bundled provider.
pub async fn schema(project: &Project) -> Outcome<Json> {
    let mut descriptions = BTreeMap::new();
    for name in bundled_names() {
        let provider =
            project.context.wait("loading providers", project.providers.provider(name)).await?;
        descriptions.insert(name.to_owned(), Arc::new(provider.description().clone()));
    }
    Ok(isoform_stack::schema(&descriptions))
}
