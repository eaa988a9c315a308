//! Finds items that need one another.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};

use isoform_model::Address;
use isoform_model::program::{NodeId, NodeKind};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::expr::Uses;
use crate::graph::{Content, Item, Module};
use crate::report::{Report, mistake};

/// Reports each cycle and marks its items as broken. `bound` has the providers and clusters of
/// each item; the result tells whether one of those lies on a cycle.
pub fn refuse(module: &mut Module, bound: &[BTreeSet<NodeId>], report: &mut Report) -> bool {
    let id = |item: &Item| item.id(&Address::default());
    let is_shared = |item: &Item| matches!(item.kind, NodeKind::Provider | NodeKind::Cluster);
    let shared = module.items.iter().enumerate().filter(|(_, item)| is_shared(item));
    let shared: HashMap<_, _> = shared.map(|(index, item)| (id(item), index)).collect();
    let mut graph = DiGraph::<(), ()>::new();
    let nodes: Vec<_> = module.items.iter().map(|_| graph.add_node(())).collect();
    for (index, item) in module.items.iter().enumerate() {
        let bound = bound.get(index).into_iter().flatten().filter_map(|id| shared.get(id));
        for &needed in item.uses.items.iter().chain(bound) {
            graph.add_edge(nodes[index], nodes[needed], ());
        }
    }
    let mut through_shared = false;
    // Kosaraju's does not recurse, so a long chain of references is no danger.
    for connected in petgraph::algo::kosaraju_scc(&graph) {
        let Some(chain) = shortest_cycle(&graph, &connected) else { continue };
        let items = || chain.iter().map(|node| &module.items[node.index()]);
        let names: Vec<_> = items().map(|item| id(item).to_string()).collect();
        let help = match items().find(|item| is_shared(item)) {
            Some(item) => format!("`{}` cannot be computed from what runs through it", id(item)),
            None if chain.len() == 2 => {
                "move the value that it reads of itself into a variable".into()
            }
            None => "remove a reference or a `dependsOn`; put what they share in a variable".into(),
        };
        let span = &module.items[chain[0].index()].entry.key_span;
        report.push(mistake(span, format!("these need each other: {}", names.join(" -> ")), help));
        for node in connected {
            let item = &mut module.items[node.index()];
            through_shared |= is_shared(item);
            (item.uses, item.content) = (Uses::default(), Content::Broken);
        }
    }
    through_shared
}

/// From the first node of a strongly connected component back to it, with that node at both ends.
fn shortest_cycle(graph: &DiGraph<(), ()>, nodes: &[NodeIndex]) -> Option<Vec<NodeIndex>> {
    let (start, inside) = (*nodes.iter().min()?, nodes.iter().collect::<HashSet<_>>());
    let (mut reached_from, mut queue) = (HashMap::new(), VecDeque::from([start]));
    while !reached_from.contains_key(&start) {
        let node = queue.pop_front()?;
        for next in graph.neighbors(node).filter(|next| inside.contains(next)) {
            reached_from.entry(next).or_insert_with(|| {
                queue.push_back(next);
                node
            });
        }
    }
    let mut chain = vec![start];
    while chain.len() == 1 || chain.last() != Some(&start) {
        chain.push(*reached_from.get(chain.last()?)?);
    }
    chain.reverse();
    Some(chain)
}
