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
        let (parent, view) = (&*self.parent, self.view(scope));
        let is_for_each = |item: usize| parent.module.items[item].has_for_each();
        // For each `forEach`, the instances so far; none once all of it is used.
        let mut used: BTreeMap<usize, Option<Vec<NodeId>>> = BTreeMap::new();
        let mut note = |item: usize, keyed: bool, address: Option<Address>| {
            match (used.entry(item).or_insert_with(|| Some(Vec::new())), address) {
                (Some(instances), Some(address)) if keyed => {
                    instances.push(NodeId::resource(address))
                }
                // A whole `forEach` has no `each`. Its instances report what they use themselves.
                (_, None) if keyed && self.is_for_each() => {}
                (instances, _) => *instances = None,
            }
        };
        for (item, selector) in self.item().uses.reads.iter().filter(|(it, _)| is_for_each(*it)) {
            let key = selector.as_ref().and_then(|selector| selector.key(&view));
            note(*item, selector.is_some(), key.map(|key| parent.ids[*item].address.keyed(&key)));
        }
        let lists = [&resource.depends_on, &resource.restart_on, &resource.replace_on];
        for reference in lists.into_iter().flatten().filter(|it| is_for_each(it.item)) {
            let group = &parent.ids[reference.item];
            let inside = Evaluator::new(&view).value(&reference.inside);
            let address = inside.as_str().map(|inside| Address::new(&format!("{group}{inside}")));
            note(reference.item, inside.as_str() != Some(""), address);
        }
        used.into_iter()
            .filter_map(|(item, used)| Some((parent.ids[item].clone(), used?)))
            .collect()
    }
}
