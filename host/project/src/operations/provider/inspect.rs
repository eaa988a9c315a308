use std::fs;
use std::sync::Arc;

use isoform_conformance::check_keywords;
use isoform_model::Diagnostic;
use isoform_model::host::Host;
use isoform_model::provider::Provider;
use isoform_sources::{Component, Digest, Source};

use crate::{Error, Project, Result};

/// A provider that has described itself, and need not have been accepted.
pub struct LoadedProvider {
    /// The provider.
    pub provider: Arc<dyn Provider>,
    /// Where it is from, unless it is bundled.
    pub source: Option<Source>,
    /// The size and digest of its code, unless it is part of the host.
    pub code: Option<(usize, Digest)>,
}

impl Project {
    /// Loads a bundled provider, a file or a reference; by default the one .wasm file here.
    pub async fn inspect_provider(&self, source: Option<&str>) -> Result<LoadedProvider> {
        let text = self.source_or_default(source)?;
        if !Source::is_outside(&text) {
            let provider =
                self.wait("loading the provider", self.providers.provider(&text)).await?;
            let code = self.settings.bundled.get(&text).map(|code| (code.len(), Digest::of(code)));
            return Ok(LoadedProvider { provider, source: None, code });
        }
        let source = self.parse_source(&text)?;
        let loading = self.providers.sources.pinned_or_current(&source);
        let Component { provider, bytes, digest } =
            self.wait("loading the provider", loading).await?;
        Ok(LoadedProvider { provider, source: Some(source), code: Some((bytes.len(), digest)) })
    }

    /// Checks that a freshly built component loads, and that its schemas' keywords make sense.
    pub async fn check_provider(&self, name: &str, code: Vec<u8>) -> Result {
        let provider =
            self.wait("loading the provider", self.store.runtime.load(name, code)).await?;
        self.warn_or_fail(check_keywords(provider.description()))
    }

    /// A file or a reference, as typed in the settings' directory.
    pub(super) fn parse_source(&self, text: &str) -> Result<Source> {
        Ok(Source::parse(text, &self.settings.directory, self.directory())?)
    }

    /// `source`, or else the one .wasm file in the settings' directory.
    pub(super) fn source_or_default(&self, source: Option<&str>) -> Result<String> {
        if let Some(source) = source {
            return Ok(source.to_owned());
        }
        let directory = &self.settings.directory;
        let entries =
            fs::read_dir(directory).map_err(|error| Error::io("list", directory, error))?;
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
}
