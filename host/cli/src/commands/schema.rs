//! `isoform schema`

use std::collections::BTreeMap;
use std::sync::Arc;

use clap::Args;
use futures::future::join_all;
use isoform_model::Diagnostic;
use serde_json::Value as Json;

use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::providers::bundled_names;

/// Print a JSON Schema of the stack file, with the providers' types, for editors
///
/// It covers the bundled providers and those that the stack file declares. Write it again after
/// adding one.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform schema > .isoform/schema.json")]
pub struct SchemaArgs {}

pub async fn run(context: &Context, _: &SchemaArgs) -> Outcome {
    let schema = schema(&Project::open_for_state(context)?).await?;
    context.ui.document("json", &format!("{schema:#}\n"));
    Ok(())
}

/// The schema, with the types of every bundled or declared provider.
pub async fn schema(project: &Project) -> Outcome<Json> {
    let mut sources: BTreeMap<_, _> = bundled_names().into_iter().map(|it| (it, it)).collect();
    sources.extend(project.file().into_iter().flat_map(|file| file.sources()));
    let loads = join_all(sources.values().map(|source| project.providers.declared(source)));
    let loads = async { Ok::<_, Diagnostic>(loads.await) };
    let loaded = project.context.wait("loading providers", loads).await?;
    let mut descriptions = BTreeMap::new();
    for (name, provider) in sources.into_keys().zip(loaded) {
        let description = Arc::new(provider?.description().clone());
        // A type starts with the name of an entry, or with the provider's own.
        descriptions.entry(description.name.to_string()).or_insert_with(|| description.clone());
        descriptions.insert(name.to_owned(), description);
    }
    Ok(isoform_stack::schema(&descriptions))
}
