//! What a run of the rules works with, and what it reports.

use std::sync::Arc;

use isoform_model::Scrubber;
use isoform_model::host::Cluster;
use isoform_model::provider::{Provider, Report};
use tokio_util::sync::CancellationToken;

use crate::rule::{Checked, Rule, Verdict};

/// A provider under test, and its surroundings.
pub struct Suite<'a> {
    /// The provider.
    pub provider: Arc<dyn Provider>,
    /// Where its resources go, if it uses a cluster.
    pub cluster: Option<Cluster>,
    /// Learns every secret, so that findings can be shown.
    pub scrubber: Scrubber,
    /// Once cancelled, no further rule is tried, and what was made is deleted.
    pub interrupt: CancellationToken,
    /// Takes what the provider says meanwhile.
    pub report: Arc<dyn Fn(Report) + Send + Sync>,
    /// Hears each finding as it is made.
    pub observer: &'a (dyn Fn(Finding) + Sync),
}

/// How one example fared under one rule.
#[derive(Clone, Debug)]
pub struct Finding {
    /// The example's type, with a number if there are several of it.
    pub example: String,
    /// The rule.
    pub rule: Rule,
    /// The result.
    pub verdict: Verdict,
}

impl Suite<'_> {
    pub(crate) fn conclude(&self, example: &str, rule: Rule, result: Checked) {
        let verdict = result.err().unwrap_or(Verdict::Passed);
        (self.observer)(Finding { example: example.into(), rule, verdict });
    }
}
