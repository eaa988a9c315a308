use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use isoform_conformance::{Examples, Finding, Suite, Verdict};
use isoform_model::Diagnostic;
use isoform_model::description::Description;
use isoform_model::host::{Connection, ConnectionSource, Host};
use isoform_model::provider::Report;
use isoform_sources::Source;
use isoform_system::lock;

use super::inspect::LoadedProvider;
use crate::{Project, Result};

/// What a conformance test has to say as it goes.
pub enum TestEvent<'a> {
    /// The provider is about to get the grants that it asks for.
    Starting(&'a Description),
    /// One rule was tried on one example.
    Finding(&'a Finding),
    /// All the verdicts, and the types that have no example.
    Finished(&'a [Verdict], &'a [&'a str]),
}

impl Project {
    /// Takes each example through its whole life on a real target. False if a rule failed.
    pub async fn test_provider(
        &self,
        source: Option<&str>,
        examples: &Path,
        observe: impl Fn(TestEvent<'_>) + Sync,
    ) -> Result<bool> {
        let examples = self.read_examples(examples)?;
        let LoadedProvider { provider, source, .. } = self.inspect_provider(source).await?;
        let described = provider.description();
        observe(TestEvent::Starting(described));
        // A stranger's code needs consent to its grants.
        if let Some(source @ Source::Registry(_)) = &source
            && !self.settings.auto_approve
            && let pin = self.providers.sources.pin(source)?
            && !pin.is_some_and(|pin| described.authority().wider_than(&pin.accepted).is_empty())
        {
            self.confirm("Run this provider?").await?;
        }

        let mut cluster = None;
        if described.uses_cluster() {
            let ambient = Connection::from(ConnectionSource::Ambient);
            let connect =
                async { self.providers.connect(&ambient).await.map_err(Diagnostic::from) };
            let reached = self.wait("connecting to the cluster", connect).await?;
            self.frontend.note(&format!("Testing on the cluster {}.", reached.label));
            cluster = Some(reached);
        }
        let (frontend, verdicts) = (self.frontend.clone(), Mutex::new(Vec::new()));
        let suite = Suite {
            provider: provider.clone(),
            cluster,
            scrubber: self.settings.scrubber.clone(),
            interrupt: self.settings.interrupt.token.clone(),
            report: Arc::new(move |report| match report {
                Report::Warning(line) => frontend.diagnostics(&[Diagnostic::warning(line)]),
                Report::Info(line) | Report::Trace(line) => frontend.note(&line),
                Report::Progress(_) => {}
            }),
            observer: &|finding| {
                observe(TestEvent::Finding(&finding));
                lock(&verdicts).push(finding.verdict);
            },
        };
        // Not dropped on an interrupt, since the suite then deletes what it has made.
        let phase = self.frontend.phase("testing the provider");
        let ended = suite.run(&examples).await;
        drop(phase);
        let verdicts = lock(&verdicts);
        if !verdicts.is_empty() {
            observe(TestEvent::Finished(&verdicts, &examples.untested(described)));
        }
        ended?;
        if self.settings.interrupt.is_stopped() {
            return Err(Diagnostic::error("interrupted before all rules were tried").into());
        }
        Ok(!verdicts.iter().any(|verdict| matches!(verdict, Verdict::Failed(_))))
    }

    fn read_examples(&self, path: &Path) -> Result<Examples> {
        let file = path.display().to_string();
        let help =
            "it lists what to test, as in\nresources: [{type: KIND, inputs: {...}, update: {...}}]";
        let bytes = fs::read(self.settings.directory.join(path));
        let bytes = bytes.map_err(|error| {
            Diagnostic::mistake(format!("cannot read {file}: {error}")).with_help(help)
        })?;
        let text = isoform_yaml::decode(&bytes);
        let text = text.map_err(|error| Diagnostic::mistake(format!("{file}: {error}")))?;
        Ok(Examples::parse(&file, &text, &self.settings.variables)?)
    }
}
