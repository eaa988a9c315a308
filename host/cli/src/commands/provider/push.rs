//! `isoform provider push`

use clap::Args;
use isoform_model::Diagnostic;
use isoform_sources::Reference;
use serde_json::json;

use super::subject::{only_component, outside};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::view::{Line, Tone, name};

/// Publish a provider to an OCI registry, as a Wasm artifact
///
/// Signs in with Docker's credential files and helpers.
#[derive(Args)]
#[command(allow_missing_positional = true)]
#[command(after_help = "Examples:
  isoform provider push oci://registry.example.com/acme/provider
  isoform provider push ./acme.wasm oci://registry.example.com/acme/provider:1.2.0")]
pub struct PushArgs {
    /// The provider [default: the one .wasm file here]
    file: Option<String>,
    /// oci://HOST/REPOSITORY:TAG; without a tag, the provider's version is the tag
    reference: String,
    /// Move a tag that holds something else, which stops the runs of those who pinned it
    #[arg(long)]
    force: bool,
}

pub async fn run(context: &Context, args: &PushArgs) -> Outcome {
    let mut reference = Reference::parse(&args.reference)?;
    if reference.digest.is_some() {
        let error = Diagnostic::mistake("a provider is pushed to a tag, not to a digest");
        return Err(error.with_help("leave out the part from `@` on").into());
    }
    let project = Project::open_for_state(context)?;
    let file = args.file.clone().map_or_else(|| only_component(&project), Ok)?;
    let (source, sources) = (outside(&project, &file)?, &project.providers.sources);
    let component = context.wait("loading the provider", sources.fetch(&source)).await?;
    let described = component.provider.description();
    if reference.tag.is_none() {
        // A tag cannot hold the `+` of a version's build metadata.
        reference.tag = Some(described.version.replace('+', "_"));
        reference = Reference::parse(&reference.to_string())?;
    }
    let pushing = sources.push(&component, &reference, args.force);
    let manifest = context.wait("pushing the provider", pushing).await?;

    let title = format!("Pushed {} {} to {reference}", described.name, described.version);
    let lines = [
        Line::new(Tone::Strong, name(title)),
        Line::new(Tone::Plain, format!("Digest    {}", component.digest)),
        Line::new(Tone::Plain, format!("Manifest  {manifest}")),
    ];
    let fields =
        json!({"source": reference.to_string(), "digest": component.digest, "manifest": manifest});
    context.ui.result("pushed", &fields, &lines);
    Ok(())
}
