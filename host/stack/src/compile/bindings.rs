//! Finds, before anything is evaluated, each provider and cluster that a stack may use.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use isoform_model::program::NodeId;

use crate::expr::Nothing;
use crate::graph::{Bindings, Globals, Item, Module};
use crate::report::Report;
use crate::template::Evaluator;

/// For each item of the stack file, the providers and clusters that it or its children may need.
pub fn check(top: &Module, globals: &Globals, report: &mut Report) -> Vec<BTreeSet<NodeId>> {
    let mut walk = Walk { globals, report, visited: HashMap::new() };
    top.items.iter().map(|item| walk.item(item, &Bindings::default())).collect()
}

struct Walk<'a> {
    globals: &'a Globals,
    report: &'a mut Report,
    visited: HashMap<(*const Module, Bindings), BTreeSet<NodeId>>,
}

impl Walk<'_> {
    fn item(&mut self, item: &Item, outer: &Bindings) -> BTreeSet<NodeId> {
        let Some(resource) = item.resource() else { return BTreeSet::new() };
        // An expression here may be meant only for when `when` holds, so evaluation judges it.
        let mut deferred = Report::new();
        let spelt_out = resource.bindings.constant().is_some();
        let report = if spelt_out { &mut *self.report } else { &mut deferred };
        let chosen = Evaluator::new(&Nothing).value(&resource.bindings);
        let bindings = outer.inside(item, &chosen, self.globals, report);
        let Some(module) = item.component() else {
            report.extend(bindings.resolve(item, self.globals).err());
            return bindings.needs(item, self.globals).into_iter().collect();
        };
        let key = (Arc::as_ptr(module), bindings);
        if let Some(known) = self.visited.get(&key) {
            return known.clone();
        }
        let found: BTreeSet<_> =
            module.items.iter().flat_map(|child| self.item(child, &key.1)).collect();
        self.visited.insert(key, found.clone());
        found
    }
}
