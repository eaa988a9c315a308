//! `isoform provider add`

use clap::Args;
use isoform_model::Diagnostic;
use isoform_sources::{LOCK_FILE, Pin, Source};
use serde_json::json;

use super::subject::{grant_lines, outside};
use crate::context::Context;
use crate::failure::Outcome;
use crate::project::Project;
use crate::providers::bundled_names;
use crate::view::{Line, Tone, name};

/// Accept a provider from a file or a registry, and pin it in Isoform.lock
///
/// Shows what the provider may do, or what has changed since it was accepted, and asks.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform provider add oci://registry.example.com/acme/provider:1.2.0
  isoform provider add ./acme.wasm --yes")]
pub struct AddArgs {
    /// A .wasm file or oci://HOST/REPOSITORY:TAG
    source: String,
    /// Accept without being asked
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(context: &Context, args: &AddArgs) -> Outcome {
    if bundled_names().contains(&args.source.as_str()) {
        let error = Diagnostic::mistake(format!("`{}` is bundled", args.source));
        return Err(error.with_help("use its types in the stack file; it needs no entry").into());
    }
    let project = Project::open_for_state(context)?;
    let (source, sources) = (outside(&project, &args.source)?, &project.providers.sources);
    let old = sources.pin(&source)?;
    let component = context.wait("fetching the provider", sources.fetch(&source)).await?;
    let new = Pin::of(&component);
    show(context, &source, old.as_ref(), &new);

    let needs_consent = old.as_ref().is_none_or(|old| {
        let moved = matches!(source, Source::Registry(_)) && old.digest != new.digest;
        moved || !new.accepted.wider_than(&old.accepted).is_empty()
    });
    if needs_consent && !args.yes {
        context.ui.require_terminal()?;
        context.confirm("Accept this provider?").await?;
    }
    sources.accept(&source, &component)?;
    context.ui.done(&match old {
        Some(old) if old == new => format!("{LOCK_FILE} has it already."),
        Some(_) => format!("Updated {LOCK_FILE}."),
        None => format!(
            "Added to {LOCK_FILE}. To use it, the stack file needs:\n\n  \
             providers:\n    {}: {{source: {}}}",
            new.name,
            json!(source.to_string())
        ),
    });
    Ok(())
}

fn show(context: &Context, source: &Source, old: Option<&Pin>, new: &Pin) {
    let grants = new.accepted.in_words();
    let added = old.map(|old| new.accepted.wider_than(&old.accepted)).unwrap_or_default();
    let dropped = old.map(|old| old.accepted.wider_than(&new.accepted)).unwrap_or_default();
    let title = format!("{} {} from {source}", new.name, new.version);
    let mut lines = vec![Line::new(Tone::Strong, name(title))];
    match old.filter(|old| old.digest != new.digest) {
        Some(old) => lines.extend([
            Line::new(Tone::Removed, name(format!("- {} ({})", old.digest, old.version))),
            Line::new(Tone::Added, name(format!("+ {} ({})", new.digest, new.version))),
        ]),
        None => lines.push(Line::new(Tone::Faint, new.digest.to_string())),
    }
    lines.push(Line::blank());
    lines.extend(grant_lines(&grants));
    if !(added.is_empty() && dropped.is_empty()) {
        lines.push(Line::new(Tone::Strong, "Since it was accepted:"));
        lines.extend(dropped.iter().map(|grant| Line::new(Tone::Removed, format!("- {grant}"))));
        lines.extend(added.iter().map(|grant| Line::new(Tone::Added, format!("+ {grant}"))));
    }
    lines.push(Line::blank());
    let fields = json!({
        "source": source.to_string(), "name": new.name, "version": new.version,
        "digest": new.digest, "grants": grants, "added": added, "dropped": dropped,
        "previousDigest": old.map(|old| &old.digest),
    });
    context.ui.result("consent", &fields, &lines);
}
