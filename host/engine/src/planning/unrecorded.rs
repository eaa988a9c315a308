//! A destroy goes by the state, but must not pass over a `protect` or `retainOnDelete` that only
//! the program has so far.

use std::collections::HashMap;

use isoform_model::Diagnostic;
use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::record::{Record, Status};
use isoform_model::state::State;

use crate::run::{Blame, Fallible, Run, Shared};
use crate::walk::{Done, Flow, Phase, Site, Visitor, walk};
use crate::{Engine, PlanOptions};

/// Collects the resources that have either option.
struct Guarded {
    run: Run,
    found: Shared<Vec<(Blame, ResourceSpec)>>,
}

impl Visitor for Guarded {
    const PHASE: Phase = Phase::Offline;

    fn run(&self) -> &Run {
        &self.run
    }

    async fn resource(&self, site: &Site, spec: ResourceSpec) -> Fallible<Done> {
        if spec.options.protect || spec.options.retain_on_delete {
            self.found.lock().push((site.blame(), spec));
        }
        let record = self.run.ledger.current(site.address());
        Ok(record.map_or_else(|| Done::unknown(Flow::default()), |it| Done::record(&self.run, &it)))
    }
}

pub(super) async fn refuse_unrecorded_guards(
    engine: &Engine,
    program: &Program,
    state: State,
    options: PlanOptions,
) -> Fallible<()> {
    let run = Run::new(engine, state, options, None, false)?;
    let visitor = Guarded { run, found: Shared::default() };
    let is_resource = |id: &NodeId| id.kind == NodeKind::Resource;
    let declared = walk(&visitor, program, is_resource, &HashMap::new()).await.done;
    let Guarded { run, found } = visitor;
    let mut undeclared = run.ledger.all();
    undeclared.retain(|record| !declared.contains_key(&NodeId::resource(record.address.clone())));

    let refusal = |(blame, spec): (Blame, ResourceSpec)| {
        let own = run.ledger.current(&blame.address);
        // Without a record of its own, it may be one of those under a new name.
        let former = undeclared.iter().filter(|record| {
            own.is_none()
                && (spec.options.moved_from.contains(&record.address)
                    || record.resource_type() == spec.subject.resource_type)
        });
        let mut records = own.iter().chain(former).filter(|record| run.selects(&record.address));
        let option = records.find_map(|record| missing_guard(&spec, record))?;
        let error = Diagnostic::error(format!("it has `{option}`, which is not recorded yet"))
            .with_help("run `up` first, or remove the option");
        Some(blame.at(&format!("options.{option}"), error))
    };
    let errors: Vec<_> = found.into_inner().into_iter().filter_map(refusal).collect();
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

fn missing_guard(spec: &ResourceSpec, record: &Record) -> Option<&'static str> {
    match record.status {
        Status::Current if spec.options.protect && !record.metadata.protect => Some("protect"),
        Status::Current if spec.options.retain_on_delete && !record.metadata.retain => {
            Some("retainOnDelete")
        }
        _ => None,
    }
}
