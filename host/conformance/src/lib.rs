//! Holds a provider to the rules of the provider interface.
//!
//! A [`Suite`] takes each of the author's [`Examples`] through its whole life on a real target,
//! making the calls that the engine would, and gives a [`Verdict`] for each [`Rule`].

mod caller;
mod examples;
mod keywords;
mod rule;
mod secrets;
mod trial;
mod values;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use isoform_model::description::Mark;
use isoform_model::host::Cluster;
use isoform_model::provider::{Call, CallOptions, Instance, Provider, Report};
use isoform_model::{Address, Diagnostic, Scrubber, Value};
use tokio_util::sync::CancellationToken;

use crate::caller::{Caller, words};
pub use crate::examples::Examples;
use crate::examples::Lookup;
pub use crate::keywords::check_keywords;
use crate::rule::{Checked, require};
pub use crate::rule::{Rule, Verdict};
use crate::trial::Trial;

/// How long a call that writes nothing may take.
const READ_LIMIT: Duration = Duration::from_secs(300);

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
    /// Tries every rule on every example. Errors are what kept it from starting, and objects that
    /// it could not delete.
    pub async fn run(&self, examples: &Examples) -> Result<(), Vec<Diagnostic>> {
        examples.verify(self.provider.description())?;
        let call = Call {
            kind: "".into(),
            address: Address::default(),
            directory: "".into(),
            limit: READ_LIMIT,
            options: CallOptions {
                stack: "conformance".into(),
                owner: random(16)?,
                time: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs(),
                ..CallOptions::default()
            },
            report: self.report.clone(),
        };
        let description = self.provider.description();
        let mut config = Value::from(examples.config.clone());
        description.config.conceal(&mut config);
        self.scrubber.learn(&config);
        let configured = self.provider.configure(&call, &config, self.cluster.as_ref()).await;
        let instance = configured.map_err(|problems| {
            Diagnostic::error(words("configure", &problems))
                .with_help("the examples' `config` must lead to a target that is up")
        })?;

        let mut left = Vec::new();
        for (position, example) in examples.resources.iter().enumerate() {
            let Some(described) = description.resource(&example.kind) else { continue };
            let call = Call {
                kind: example.kind.as_str().into(),
                address: Address::new(&format!("example{}", position + 1)),
                ..call.clone()
            };
            let caller = Caller::new(self, instance.clone(), described, call);
            let name = name(examples.resources.iter().map(|other| &other.kind), position);
            left.extend(Trial::new(self, name, example, caller).run().await);
        }
        for (position, example) in examples.lookups.iter().enumerate() {
            if !self.interrupt.is_cancelled() {
                let name = name(examples.lookups.iter().map(|other| &other.kind), position);
                self.conclude(&name, Rule::Lookup, self.lookup(&*instance, &call, example).await);
            }
        }
        if left.is_empty() { Ok(()) } else { Err(left) }
    }

    async fn lookup(&self, instance: &dyn Instance, call: &Call, example: &Lookup) -> Checked {
        let call = Call {
            kind: example.kind.as_str().into(),
            address: Address::new("lookup"),
            ..call.clone()
        };
        let described =
            self.provider.description().lookup(&example.kind).cloned().unwrap_or_default();
        let mut inputs = Value::from(example.inputs.clone());
        described.inputs.conceal(&mut inputs);
        self.scrubber.learn(&inputs);
        let reply = instance.lookup(&call, &inputs).await;
        let mut outputs = reply.map_err(|problems| words("lookup", &problems))?;
        described.outputs.conceal(&mut outputs);
        described.outputs.marked(Mark::Ephemeral).for_each(|path| outputs.remove(path));
        require(!outputs.has_unknown(), || "`lookup` returned an unknown value".into())?;
        let breach = values::departure(&example.outputs.clone().into(), &outputs);
        breach.map_or(Ok(()), |breach| Err(format!("of the outputs, {breach}").into()))
    }

    fn conclude(&self, example: &str, rule: Rule, result: Checked) {
        let verdict = result.err().unwrap_or(Verdict::Passed);
        (self.observer)(Finding { example: example.into(), rule, verdict });
    }
}

fn name<'a>(kinds: impl Iterator<Item = &'a String>, position: usize) -> String {
    let kinds: Vec<_> = kinds.collect();
    let kind = kinds[position];
    match kinds[..position].iter().filter(|earlier| **earlier == kind).count() {
        0 => kind.clone(),
        earlier => format!("{kind} #{}", earlier + 1),
    }
}

/// So many random bytes, in hex.
fn random(bytes: usize) -> Result<String, Diagnostic> {
    let mut bytes = vec![0; bytes];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::error(format!("there is no source of randomness: {error}")))?;
    Ok(hex::encode(bytes))
}
