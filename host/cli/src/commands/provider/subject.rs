//! The provider that a command is about.

use std::fs;
use std::sync::Arc;

use clap::Args;
use isoform_model::Diagnostic;
use isoform_model::host::Host;
use isoform_model::provider::Provider;
use isoform_sources::{Component, Digest, Source};

use crate::failure::{Failure, Outcome};
use crate::project::Project;
use crate::providers::bundled_component;
use crate::view::{Line, Tone};

#[derive(Args)]
pub struct SourceArg {
    /// A bundled name, a .wasm file or oci://HOST/REPOSITORY:TAG [default: the one .wasm file here]
    source: Option<String>,
}

/// A provider that has described itself, and need not have been accepted.
pub struct Subject {
    pub provider: Arc<dyn Provider>,
    /// Where it is from, unless it is bundled.
    pub source: Option<Source>,
    /// The size and digest of its code, unless it is part of the host.
    pub code: Option<(usize, Digest)>,
}

impl SourceArg {
    pub async fn load(&self, project: &Project) -> Outcome<Subject> {
        let context = &project.context;
        let text = self.source.clone().map_or_else(|| only_component(project), Ok)?;
        if !Source::is_outside(&text) {
            let loading = project.providers.provider(&text);
            let provider = context.wait("loading the provider", loading).await?;
            let code = bundled_component(&text).map(|bytes| (bytes.len(), Digest::of(bytes)));
            return Ok(Subject { provider, source: None, code });
        }
        let source = outside(project, &text)?;
        let loading = project.providers.sources.pinned_or_current(&source);
        let Component { provider, bytes, digest } =
            context.wait("loading the provider", loading).await?;
        Ok(Subject { provider, source: Some(source), code: Some((bytes.len(), digest)) })
    }
}

/// A source that was typed in the working directory.
pub fn outside(project: &Project, text: &str) -> Outcome<Source> {
    Ok(Source::parse(text, &project.context.directory, project.directory())?)
}

/// The one .wasm file in the working directory.
pub fn only_component(project: &Project) -> Outcome<String> {
    let directory = &project.context.directory;
    let entries = fs::read_dir(directory).map_err(|error| Failure::io("list", directory, error))?;
    let names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| name.ends_with(".wasm")).collect();
    names.sort();
    let error = match &names[..] {
        [only] => return Ok(format!("./{only}")),
        [] => Diagnostic::mistake("there is no .wasm file here")
            .with_help("make one with `isoform provider build`, or name a provider"),
        _ => Diagnostic::mistake("there are several .wasm files here")
            .with_help(format!("name one of: {}", names.join(", "))),
    };
    Err(error.into())
}

/// What a provider may do, under a heading.
pub fn grant_lines(grants: &[String]) -> Vec<Line> {
    if grants.is_empty() {
        return vec![Line::new(Tone::Strong, "It asks for no grants: it can only compute.")];
    }
    let each = grants.iter().map(|grant| Line::new(Tone::Plain, format!("  {grant}")));
    [Line::new(Tone::Strong, "It may:")].into_iter().chain(each).collect()
}
