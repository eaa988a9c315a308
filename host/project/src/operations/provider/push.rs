use isoform_model::Diagnostic;
use isoform_sources::{Component, Digest, Reference};

use crate::{Project, Result};

/// A provider that has been published.
pub struct Pushed {
    /// The provider.
    pub component: Component,
    /// Where it is.
    pub reference: Reference,
    /// The digest of its manifest.
    pub manifest: Digest,
}

impl Project {
    /// Publishes a provider to a registry; by default the one .wasm file here, tagged with its
    /// version. A tag that holds something else is moved only with `force`.
    pub async fn push_provider(&self, file: Option<&str>, to: &str, force: bool) -> Result<Pushed> {
        let mut reference = Reference::parse(to)?;
        if reference.digest.is_some() {
            let error = Diagnostic::mistake("a provider is pushed to a tag, not to a digest");
            return Err(error.with_help("leave out the part from `@` on").into());
        }
        let source = self.parse_source(&self.source_or_default(file)?)?;
        let sources = &self.providers.sources;
        let component = self.wait("loading the provider", sources.fetch(&source)).await?;
        if reference.tag.is_none() {
            // A tag cannot hold the `+` of a version's build metadata.
            reference.tag = Some(component.provider.description().version.replace('+', "_"));
            reference = Reference::parse(&reference.to_string())?;
        }
        let pushing = sources.push(&component, &reference, force);
        let manifest = self.wait("pushing the provider", pushing).await?;
        Ok(Pushed { component, reference, manifest })
    }
}
