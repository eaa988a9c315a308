//! Which instances of a `forEach` a resource uses, where that is not all of them.

use std::collections::BTreeMap;

use isoform_model::Address;
use isoform_model::program::{NodeId, Scope};

use super::instance::Instance;
use crate::template::Evaluator;

impl Instance {
    /// Each `forEach` that it uses only by key, as in `dns[each.key].id`, with those instances.
    pub fn instances_used(&self, scope: &dyn Scope) -> Vec<(NodeId, Vec<NodeId>)> {
        let Some(resource) = self.item().resource() else { return Vec::new() };
        let (frame, view) = (&*self.frame, self.view(scope));
        let is_for_each = |item: usize| {
            frame.module.items[item].resource().is_some_and(|used| used.for_each.is_some())
        };
        // For each `forEach`, the instances so far; none once all of it is used.
        let mut used: BTreeMap<usize, Option<Vec<NodeId>>> = BTreeMap::new();
        let mut note = |item: usize, keyed: bool, address: Option<Address>| {
            let instances = used.entry(item).or_insert_with(|| Some(Vec::new()));
            match address {
                Some(address) if keyed => {
                    instances
                        .iter_mut()
                        .for_each(|all| all.push(NodeId::resource(address.clone())));
                }
                // A whole `forEach` has no `each`. Its instances answer for themselves.
                None if keyed && self.is_for_each() => {}
                _ => *instances = None,
            }
        };
        for (item, selector) in self.item().uses.reads.iter().filter(|(it, _)| is_for_each(*it)) {
            let key = selector.as_ref().and_then(|selector| selector.key(&view));
            note(*item, selector.is_some(), key.map(|key| frame.ids[*item].address.keyed(&key)));
        }
        let targets = [&resource.depends_on, &resource.restart_on, &resource.replace_on];
        for target in targets.into_iter().flatten().filter(|target| is_for_each(target.item)) {
            let (group, inside) =
                (&frame.ids[target.item], Evaluator::new(&view).value(&target.inside));
            let address = inside.as_str().map(|inside| Address::new(&format!("{group}{inside}")));
            note(target.item, inside.as_str() != Some(""), address);
        }
        used.into_iter().filter_map(|(item, used)| Some((frame.ids[item].clone(), used?))).collect()
    }
}
