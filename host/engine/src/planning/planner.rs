//! The plan's visit to each resource.

use std::collections::HashMap;
use std::sync::Arc;

use isoform_model::program::{Program, ResourceSpec};
use isoform_model::{Address, Diagnostic};
use parking_lot::Mutex;

use super::{Decisions, decide};
use crate::diagnostics::{Fallible, none};
use crate::run::Run;
use crate::walk::{NodeContext, NodeResult, Phase, Visitor, Walked, walk};

struct Planner(Mutex<Decisions>);

/// Decides on every selected resource. `renamed` are the renames that the run has already made.
pub(super) async fn decide_all(
    run: &Run,
    program: &Program,
    renamed: HashMap<Address, Address>,
) -> Fallible<(Decisions, Walked)> {
    let planner = Planner(Mutex::new(Decisions { renamed, ..Decisions::default() }));
    let mut walked = walk(run, &planner, program, |_| true, &HashMap::new()).await;
    none(std::mem::take(&mut walked.errors))?;
    let incomplete = std::mem::take(&mut walked.incomplete);
    Ok((Decisions { incomplete, ..planner.0.into_inner() }, walked))
}

impl Visitor for Planner {
    const PHASE: Phase = Phase::Plan;

    async fn resource(&self, node: &NodeContext<'_>, spec: ResourceSpec) -> Fallible<NodeResult> {
        let (state, address) = (&node.run.state, node.address());
        self.0.lock().order.push(address.clone());
        // Renames come before all else, so that the rest of the plan sees the records in place.
        self.0.lock().former.add(node, &spec.options.moved_from)?;
        let former = spec.options.moved_from.iter().find(|former| state.knows(former));
        if let Some(former) = former.filter(|_| !state.knows(address)) {
            self.0.lock().renamed.insert(address.clone(), former.clone());
            state.rename(former, address).await?;
        }
        if !node.run.options.selects(address) {
            return node.as_recorded(state.current(address)).await;
        }
        let Some(provider) = node.provider(&spec.subject).await? else {
            return Ok(NodeResult::unknown(node.upstream.clone()));
        };
        let decision = decide(node, &spec, &provider).await?;
        let result = match decision.withheld {
            true => node.as_recorded(decision.stored().cloned()).await?,
            false => decision.result(state),
        };
        self.0.lock().by_address.insert(address.clone(), Arc::new(decision));
        Ok(result)
    }

    fn blocked(&self, node: &NodeContext, cause: &Address) -> Fallible<()> {
        let (options, address) = (&node.run.options, node.address());
        let aimed_at = options.targets.iter().any(|t| t.contains(address) || address.contains(t));
        if aimed_at && !options.selects(cause) && !options.excludes.contains(address) {
            let message = format!("it needs `{cause}`, which is not selected and not ready");
            let error = Diagnostic::mistake(message).with_help(format!("add `--target '{cause}'`"));
            return Err(node.locator.at("", error).into());
        }
        self.0.lock().blocked.push((address.clone(), cause.clone()));
        Ok(())
    }
}
