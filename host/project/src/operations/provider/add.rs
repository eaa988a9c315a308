use isoform_model::Diagnostic;
use isoform_sources::{Pin, Source};

use crate::{Project, Result};

/// What accepting a provider does to the lock file.
pub struct PinChange {
    /// The provider's file or reference.
    pub source: Source,
    /// What was accepted before.
    pub old: Option<Pin>,
    /// What the source holds now.
    pub new: Pin,
}

impl Project {
    /// Pins a provider in the lock file. `review` sees the change first; the user is then asked
    /// if the provider is new, its tag has moved or its grants have widened.
    pub async fn add_provider(
        &self,
        source: &str,
        review: impl FnOnce(&PinChange),
    ) -> Result<PinChange> {
        if self.settings.bundled_names().contains(&source) {
            let error = Diagnostic::mistake(format!("`{source}` is bundled"));
            let help = "use its types in the stack file; it needs no entry";
            return Err(error.with_help(help).into());
        }
        let (source, sources) = (self.parse_source(source)?, &self.providers.sources);
        let old = sources.pin(&source)?;
        let component = self.wait("fetching the provider", sources.fetch(&source)).await?;
        let new = Pin::of(&component);
        let needs_consent = old.as_ref().is_none_or(|old| {
            let moved = matches!(source, Source::Registry(_)) && old.digest != new.digest;
            moved || !new.accepted.wider_than(&old.accepted).is_empty()
        });
        let change = PinChange { source, old, new };
        review(&change);
        if needs_consent {
            self.confirm("Accept this provider?").await?;
        }
        sources.accept(&change.source, &component)?;
        Ok(change)
    }
}
