//! What follows from providers' keys: orderings, clashes, and warnings.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use isoform_model::program::NodeId;
use isoform_model::provider::{KeyedProblem, Problem};
use isoform_model::{Address, Diagnostic};
use petgraph::algo::{has_path_connecting, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Decision, Decisions, restart};
use crate::Operation;
use crate::walk::{ImplicitEdges, Walked};

type ByKey<'a> = HashMap<(&'a str, &'a str), Vec<&'a Decision>>;

fn by_key(decisions: &Decisions, keys: fn(&Decision) -> &[String]) -> ByKey<'_> {
    let mut index = ByKey::new();
    for decision in decisions.iter() {
        for key in keys(decision) {
            index.entry((&decision.scope, key)).or_default().push(decision);
        }
    }
    index
}

/// Errors for names that are claimed twice and for needs that nothing can meet; warnings for
/// workloads that will not see a change.
pub(super) fn review(decisions: &Decisions, walked: &Walked) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for ((_, name), mut claimants) in by_key(decisions, |decision| &decision.details().claims) {
        claimants.sort_by_key(|decision| &decision.draft.address);
        for pair in claimants.windows(2) {
            let message = format!("`{name}` is declared twice: by `{}` too", pair[0].draft.address);
            let error = Diagnostic::mistake(message).with_help("give each a name of its own");
            found.push(pair[1].locator.at("", error));
        }
    }

    let provided = by_key(decisions, |decision| &decision.details().provides);
    let changed = by_key(decisions, |decision| match decision.effective() {
        Operation::Same => &[],
        _ => &decision.details().changed,
    });
    let follows_change = following_a_change(walked);
    for decision in decisions.iter() {
        let (scope, locator) = (&*decision.scope, &decision.locator);
        let unmet = decision.details().needs.iter();
        for need in unmet.filter(|need| !provided.contains_key(&(scope, &need.key))) {
            // An operator or a command that runs first may well supply it.
            let hope = follows_change.contains(&decision.draft.address);
            let make = if hope { Diagnostic::warning } else { Diagnostic::error };
            found.push(locator.explain("properties", need.problem.clone(), make));
        }
        found.extend(unseen_changes(decision, &changed));
        found.extend(decision.details().warnings.iter().map(|warning| locator.warning(warning)));
    }
    found
}

/// A warning for each change that the resource will not see, with what would make it restart.
fn unseen_changes(decision: &Decision, changed: &ByKey) -> Vec<Diagnostic> {
    let stale = decision.details().stale.iter().filter_map(|stale| {
        Some((stale, &changed.get(&(&*decision.scope, &*stale.key))?.first()?.draft.address))
    });
    let (stale, mut unlisted): (Vec<_>, Vec<_>) = stale.unzip();
    let (user, listed) = (&decision.draft.address, &decision.draft.metadata.restart_on);
    unlisted.retain(|address| !listed.keys().any(|own| own.contains(address)));
    let advice = restart::advice(user, &unlisted, !listed.is_empty());
    let warning = |KeyedProblem { problem, .. }: &KeyedProblem| {
        let help = problem.help.clone().or_else(|| advice.clone());
        decision.locator.warning(&Problem { help, ..problem.clone() })
    };
    stale.into_iter().map(warning).collect()
}

/// The resources that need something with a step in this run.
fn following_a_change(walked: &Walked) -> HashSet<&Address> {
    let changing = |id| walked.results.get(id).is_some_and(|result| result.upstream.changing);
    let mut found: HashSet<&NodeId> =
        walked.edges.iter().filter(|(_, need)| changing(need)).map(|(node, _)| node).collect();
    // The start of a group has no result of its own. It is noted before the nodes that follow it.
    for (node, need) in &walked.edges {
        if !walked.results.contains_key(need) && found.contains(need) {
            found.insert(node);
        }
    }
    found.into_iter().map(|id| &id.address).collect()
}

/// Whether `user` can make the key itself, in place of waiting for `provider`. A Secret does so
/// with the namespace of a release whose pods read that Secret.
fn can_make_for(user: &Decision, provider: &Decision, key: &String) -> bool {
    user.details().can_ensure && provider.ensured().contains(key)
}

/// The keys that the steps in each scope ensure.
pub(super) fn ensured(decisions: &Decisions) -> HashMap<Arc<str>, BTreeSet<String>> {
    let mut keys: HashMap<_, BTreeSet<_>> = HashMap::new();
    for decision in decisions.iter().filter(|decision| !decision.ensured().is_empty()) {
        keys.entry(decision.scope.clone()).or_default().extend(decision.ensured().iter().cloned());
    }
    keys
}

/// The orderings that keys imply, and the `after` that the caller wants, less any that would
/// close a cycle.
pub(super) fn orderings(
    decisions: &Decisions,
    after: impl Iterator<Item = (Address, Address)>,
    walked: &Walked,
) -> HashMap<NodeId, ImplicitEdges> {
    let provided = by_key(decisions, |decision| &decision.details().provides);
    let mut uses = BTreeSet::new();
    for user in decisions.iter() {
        let needs = user.details().needs.iter().map(|need| &need.key);
        for key in user.details().uses.iter().chain(needs) {
            let providers = provided.get(&(&*user.scope, &**key)).into_iter().flatten();
            let providers = providers.filter(|other| !can_make_for(user, other, key));
            let pair =
                |other: &&Decision| (user.draft.address.clone(), other.draft.address.clone());
            uses.extend(providers.map(pair));
        }
    }
    let wanted = uses.into_iter().map(|pair| (pair, true)).chain(after.map(|p| (p, false)));
    let wanted: Vec<_> = wanted
        .filter(|((from, to), _)| from != to)
        .map(|((from, to), used)| (NodeId::resource(from), NodeId::resource(to), used))
        .collect();
    if wanted.is_empty() {
        return HashMap::new();
    }

    let mut graph = DiGraph::<(), ()>::new();
    let mut indexes: HashMap<&NodeId, NodeIndex> = HashMap::new();
    let stated = walked.edges.iter().map(|(from, to)| (from, to));
    for (from, to) in stated.chain(wanted.iter().map(|(from, to, _)| (from, to))) {
        let [from, to] =
            [from, to].map(|id| *indexes.entry(id).or_insert_with(|| graph.add_node(())));
        graph.add_edge(from, to, ());
    }
    // Only an edge within a component can close a cycle, so only those few need a search.
    let components = kosaraju_scc(&graph).into_iter().enumerate();
    let component: HashMap<NodeIndex, usize> =
        components.flat_map(|(at, nodes)| nodes.into_iter().map(move |node| (node, at))).collect();
    let is_suspect = |from, to| component[&indexes[from]] == component[&indexes[to]];
    graph.clear_edges();
    for (from, to) in walked.edges.iter().filter(|(from, to)| is_suspect(from, to)) {
        graph.add_edge(indexes[from], indexes[to], ());
    }

    let mut implicit: HashMap<NodeId, ImplicitEdges> = HashMap::new();
    for (from, to, used) in &wanted {
        if is_suspect(from, to) {
            if has_path_connecting(&graph, indexes[to], indexes[from], None) {
                continue;
            }
            graph.add_edge(indexes[from], indexes[to], ());
        }
        let entry = implicit.entry(from.clone()).or_default();
        if *used { &mut entry.uses } else { &mut entry.after }.push(to.clone());
    }
    implicit
}
