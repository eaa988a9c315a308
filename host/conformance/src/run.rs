//! Trying every rule on every example.

use std::time::{Duration, SystemTime};

use isoform_model::provider::{Call, CallOptions};
use isoform_model::{Address, Diagnostic, Value};

use crate::caller::{Caller, words};
use crate::examples::{Examples, Lookup};
use crate::rule::{Checked, Rule, require};
use crate::suite::Suite;
use crate::trial::Trial;
use crate::values::{mismatch, random_hex};

/// How long a call that writes nothing may take.
const READ_LIMIT: Duration = Duration::from_secs(300);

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
                owner: random_hex(32),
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

        let caller = |kind: &str, address: &str, described| {
            let call = Call { kind: kind.into(), address: Address::new(address), ..call.clone() };
            Caller::new(self, instance.clone(), described, call)
        };
        let mut left = Vec::new();
        for (position, example) in examples.resources.iter().enumerate() {
            let Some(described) = description.resource(&example.kind) else { continue };
            let caller = caller(&example.kind, &format!("example{}", position + 1), described);
            let name =
                name(&example.kind, examples.resources[..position].iter().map(|it| &it.kind));
            left.extend(Trial::new(name, example, caller).run().await);
        }
        for (position, example) in examples.lookups.iter().enumerate() {
            let described = description.lookup(&example.kind);
            let Some(described) = described.filter(|_| !self.interrupt.is_cancelled()) else {
                break;
            };
            let result = lookup(&caller(&example.kind, "lookup", described), example).await;
            let name = name(&example.kind, examples.lookups[..position].iter().map(|it| &it.kind));
            self.conclude(&name, Rule::Lookup, result);
        }
        if left.is_empty() { Ok(()) } else { Err(left) }
    }
}

async fn lookup(caller: &Caller<'_>, example: &Lookup) -> Checked {
    let outputs = caller.lookup(&caller.declare(example.inputs.clone().into())).await?;
    require(!outputs.has_unknown(), || "`lookup` returned an unknown value".into())?;
    let how = mismatch(&example.outputs.clone().into(), &outputs);
    how.map_or(Ok(()), |how| Err(format!("of the outputs, {how}").into()))
}

/// An example's kind, with a number if an earlier example has that kind too.
fn name<'a>(kind: &str, earlier: impl Iterator<Item = &'a String>) -> String {
    match earlier.filter(|other| *other == kind).count() {
        0 => kind.into(),
        count => format!("{kind} #{}", count + 1),
    }
}
