//! `isoform provider inspect`

use clap::Args;
use serde_json::json;

use super::subject::{SourceArg, Subject, grant_lines};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::view::{Line, Tone, name};

/// Show a provider's version, size and types, and what it may do
///
/// The provider only describes itself, with no grants, so it need not have been accepted.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform provider inspect kubernetes
  isoform provider inspect oci://registry.example.com/acme/provider:1.2.0")]
pub struct InspectArgs {
    #[command(flatten)]
    source: SourceArg,
}

pub async fn run(context: &Context, args: &InspectArgs) -> Outcome {
    let Subject { provider, source, code } =
        args.source.load(&Project::open_for_state(context)?).await?;
    let described = provider.description();
    let source = source.map_or_else(|| "bundled".to_owned(), |source| source.to_string());
    let (size, digest) = code.unzip();
    let [resources, lookups] = [&described.resources, &described.lookups]
        .map(|types| types.keys().map(String::as_str).collect::<Vec<_>>());
    let grants = described.grants_in_words();

    let title = format!("{} {}", described.name, described.version);
    let mut lines = vec![Line::new(Tone::Strong, name(title))];
    let about = context.ui.cleaner().line(&described.description);
    lines.extend((!about.is_empty()).then(|| Line::new(Tone::Plain, about)));
    lines.push(Line::blank());
    let facts = [
        ("Source", Some(source.clone())),
        ("Size", size.map(|size| format!("{} KB", size.div_ceil(1000)))),
        ("Digest", digest.as_ref().map(ToString::to_string)),
        ("Resources", list(&resources)),
        ("Lookups", list(&lookups)),
    ];
    lines.extend(facts.into_iter().filter_map(|(label, value)| {
        Some(Line::new(Tone::Plain, format!("{label:11}{}", name(value?))))
    }));
    lines.push(Line::blank());
    lines.extend(grant_lines(&grants));
    let fields = json!({
        "name": described.name, "version": described.version,
        "description": described.description, "source": source, "size": size, "digest": digest,
        "resources": resources, "lookups": lookups, "grants": grants,
    });
    context.ui.result("provider", &fields, &lines);
    Ok(())
}

fn list(kinds: &[&str]) -> Option<String> {
    let named = kinds.iter().copied().filter(|kind| *kind != "*");
    let all: Vec<_> = named.chain(kinds.contains(&"*").then_some("* (any other kind)")).collect();
    (!all.is_empty()).then(|| all.join(", "))
}
