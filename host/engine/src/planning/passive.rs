//! Reaching the program's providers and clusters without planning any resource.

use std::collections::HashMap;

use isoform_model::Diagnostic;
use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::record::{Record, Standing};

use super::kept;
use crate::run::{Fallible, Run, Shared};
use crate::walk::{Done, Phase, Site, Visitor, Walked, walk};

struct Passive<'a> {
    run: &'a Run,
    /// An error for each resource whose `protect` or `retainOnDelete` the state does not have yet.
    unrecorded: Shared<Vec<Diagnostic>>,
}

impl Visitor for Passive<'_> {
    const PHASE: Phase = Phase::Passive;

    fn run(&self) -> &Run {
        self.run
    }

    async fn resource(&self, site: &Site, spec: ResourceSpec) -> Fallible<Done> {
        let record = self.run.ledger.current(site.address());
        let selected = record.as_ref().filter(|record| self.run.selects(&record.address));
        if let Some(option) = selected.and_then(|record| unrecorded_guard(&spec, record)) {
            let error = Diagnostic::error(format!("it has `{option}`, which is not recorded yet"))
                .with_help(format!("run `up --target '{}'` first", site.address()));
            self.unrecorded.lock().push(site.blame().at(&format!("options.{option}"), error));
        }
        kept(self.run, site.address(), record).await
    }
}

fn unrecorded_guard(spec: &ResourceSpec, record: &Record) -> Option<&'static str> {
    match record.standing {
        Standing::Current if spec.options.protect && !record.terms.protect => Some("protect"),
        Standing::Current if spec.options.retain_on_delete && !record.terms.retain => {
            Some("retainOnDelete")
        }
        _ => None,
    }
}

/// Evaluates the providers and clusters, with resources as the state has them, so that stored
/// records are reached with the newest settings. What fails matters only once it is needed.
pub(crate) async fn reach(run: &Run, program: &Program) -> Walked {
    let wanted = |id: &NodeId| matches!(id.kind, NodeKind::Provider | NodeKind::Cluster);
    walk(&Passive { run, unrecorded: Shared::default() }, program, wanted, &HashMap::new()).await
}

/// The same for a destroy, which must not pass over a guard that only the program has so far.
pub(crate) async fn reach_to_destroy(run: &Run, program: &Program) -> Fallible<()> {
    let wanted = |id: &NodeId| {
        matches!(id.kind, NodeKind::Provider | NodeKind::Cluster | NodeKind::Resource)
    };
    let visitor = Passive { run, unrecorded: Shared::default() };
    walk(&visitor, program, wanted, &HashMap::new()).await;
    let errors = visitor.unrecorded.into_inner();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}
