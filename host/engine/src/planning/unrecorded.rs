//! A destroy goes by the state, but must not pass over a `protect` or `retainOnDelete` that only
//! the program has so far.

use std::collections::HashMap;

use isoform_model::Diagnostic;
use isoform_model::program::{NodeId, NodeKind, Program, ResourceSpec};
use isoform_model::record::{Record, Status};
use isoform_model::state::State;
use parking_lot::Mutex;

use crate::diagnostics::{Fallible, Locator, none};
use crate::run::Run;
use crate::walk::{NodeContext, NodeResult, Phase, Visitor, walk};
use crate::{Engine, PlanOptions};

/// Collects the resources that have either option.
#[derive(Default)]
struct Guarded(Mutex<Vec<(Locator, ResourceSpec)>>);

impl Visitor for Guarded {
    const PHASE: Phase = Phase::Offline;

    async fn resource(&self, node: &NodeContext<'_>, spec: ResourceSpec) -> Fallible<NodeResult> {
        if spec.options.protect || spec.options.retain_on_delete {
            self.0.lock().push((node.locator.clone(), spec));
        }
        Ok(match node.run.state.current(node.address()) {
            Some(record) => NodeResult::of_record(&node.run.state, &record),
            None => NodeResult::unknown(<_>::default()),
        })
    }
}

pub(super) async fn refuse_unrecorded_guards(
    engine: &Engine,
    program: &Program,
    state: State,
    options: PlanOptions,
) -> Fallible<()> {
    let run = Run::new(engine, state, options, None, false)?;
    let guarded = Guarded::default();
    let is_resource = |id: &NodeId| id.kind == NodeKind::Resource;
    let declared = walk(&run, &guarded, program, is_resource, &HashMap::new()).await.results;
    let mut undeclared = run.state.all();
    undeclared.retain(|record| !declared.contains_key(&NodeId::resource(record.address.clone())));

    let refusal = |(locator, spec): (Locator, ResourceSpec)| {
        let own = run.state.current(&locator.address);
        // Without a record of its own, it may be one of those under a new name.
        let former = undeclared.iter().filter(|record| {
            own.is_none()
                && (spec.options.moved_from.contains(&record.address)
                    || record.resource_type() == spec.subject.resource_type)
        });
        let mut records =
            own.iter().chain(former).filter(|record| run.options.selects(&record.address));
        let option = records.find_map(|record| missing_guard(&spec, record))?;
        let error = Diagnostic::error(format!("it has `{option}`, which is not recorded yet"))
            .with_help("run `up` first, or remove the option");
        Some(locator.at(&format!("options.{option}"), error))
    };
    none(guarded.0.into_inner().into_iter().filter_map(refusal).collect())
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
