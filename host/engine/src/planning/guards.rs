//! Reasons to refuse, or to warn of, a plan that is otherwise complete.

use std::collections::{HashMap, HashSet};

use isoform_model::record::{Record, Status};
use isoform_model::{Address, Diagnostic};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::Decision;
use super::context::Context;
use super::orphans::Orphans;
use crate::Operation;
use crate::targets::Targets;

/// A selector that matches nothing is most likely a typing mistake.
pub(super) fn selectors(cx: &Context) -> Vec<Diagnostic> {
    let (options, decisions) = (cx.options, cx.decisions);
    let flags = [
        ("target", &options.targets),
        ("exclude", &options.excludes),
        ("replace", &options.replace),
        ("rerun", &options.rerun),
    ];
    let stored: Vec<Address> =
        cx.state.view(|state| state.records_and_intended().map(|r| r.address.clone()).collect());
    // A rollback selects both addresses of a rename, and the plan has only one of them.
    let former = || cx.revision.into_iter().flat_map(|_| decisions.renamed.values());
    let known = || decisions.order.iter().chain(&stored).chain(decisions.unclear()).chain(former());
    let matches = |selector: &Address| {
        known().any(|address| selector.contains(address))
            || decisions.unclear().any(|at| at.contains(selector))
    };
    let selectors = flags.iter().flat_map(|(flag, all)| all.iter().map(move |one| (flag, one)));
    let unmatched = selectors.filter(|(_, selector)| !matches(selector)).map(|(flag, selector)| {
        Diagnostic::mistake(format!("`--{flag} {selector}` matches no resource"))
            .suggesting(selector.as_str(), known().map(Address::as_str))
    });
    unmatched.collect()
}

/// A former address must be free, or two resources would mean one record.
pub(super) fn former_addresses(cx: &Context) -> Vec<Diagnostic> {
    let declared: HashSet<&Address> = cx.decisions.order.iter().collect();
    let taken = cx.decisions.former.0.iter().filter(|(former, _)| declared.contains(former));
    let errors = taken.map(|(former, address)| {
        let error =
            Diagnostic::mistake(format!("it was moved from `{former}`, which is still declared"));
        match cx.decisions.get(address) {
            Some(decision) => decision.locator.at("options.movedFrom", error),
            None => error.about(address),
        }
    });
    errors.collect()
}

/// A warning for each import whose YAML has not been added to the program, and for each resource
/// that follows one which the run leaves missing or unready.
pub(super) fn left_alone(cx: &Context) -> Vec<Diagnostic> {
    let imports = cx.unwanted().into_iter().filter(|record| cx.decisions.lack_import(record));
    let imports = imports.map(|record| {
        let address = &record.address;
        let help = format!(
            "add the YAML that `isoform import` printed, or run `isoform state rm '{address}'`"
        );
        let message = "it was imported but is not declared, so it is left as it is";
        Diagnostic::warning(message).with_help(help).about(address)
    });
    let blocked = cx.decisions.blocked.iter().filter(|(address, _)| cx.options.selects(address));
    let blocked = blocked.map(|(address, cause)| {
        Diagnostic::warning(format!("left alone, since `{cause}` is missing or not ready"))
            .about(address)
    });
    imports.chain(blocked).collect()
}

/// An error for each resource that would be made on another target than the one that it is on.
pub(super) fn moves(cx: &Context, targets: &Targets) -> Vec<Diagnostic> {
    let check = |decision: &Decision| {
        let Decision { draft: new, planned, .. } = decision;
        let old = cx.state.current(&new.address).filter(|old| old.status == Status::Current)?;
        let stays =
            decision.operation != Operation::Create && decision.old.as_ref()?.key == old.key;
        if stays || planned.offline || planned.moving || old.package != new.package {
            return None;
        }
        targets.check_move(decision.provider.name(), &old.place.target(), &new.place.target()).err()
    };
    cx.decisions.iter().filter_map(check).flatten().collect()
}

/// An edge cannot turn round while the record at its other end is left as it is: the two objects
/// would use each other, and no order would delete them.
pub(super) fn turned_edges(cx: &Context, orphans: &Orphans) -> Vec<Diagnostic> {
    let records = cx.state.all();
    let is_frozen = |record: &Record| orphans.is_frozen(cx, record);
    if !records.iter().any(|record| is_frozen(record)) {
        return Vec::new();
    }
    // Nothing orders a step after what a frozen record follows, so stored edges count from there.
    let mut graph = DiGraph::<(&Record, Option<&Decision>), ()>::new();
    let stored: HashMap<_, _> =
        records.iter().map(|record| (&record.key, graph.add_node((record, None)))).collect();
    let drafts = cx.decisions.taken();
    let drafts: HashMap<_, _> =
        drafts.map(|it| (&it.draft.key, graph.add_node((&it.draft, Some(it))))).collect();
    for node in graph.node_indices() {
        let (record, decision) = graph[node];
        let target = |key| match decision {
            Some(_) => drafts.get(key).or(stored.get(key).filter(|on| is_frozen(graph[**on].0))),
            None => stored.get(key),
        };
        let own_draft = drafts.get(&record.key).filter(|_| decision.is_none());
        let targets = record.dependencies.iter().filter_map(target).chain(own_draft);
        for on in targets.copied().collect::<Vec<_>>() {
            graph.add_edge(node, on, ());
        }
    }
    let cycles = kosaraju_scc(&graph).into_iter().filter_map(|cycle| {
        let cycle = || cycle.iter().map(|node| graph[*node]);
        let (left, _) =
            cycle().find(|(record, decision)| decision.is_none() && is_frozen(record))?;
        let written = cycle().filter_map(|(_, d)| d).find(|d| d.operation != Operation::Same)?;
        let message =
            format!("it would follow `{}`, which this run leaves following it", left.address);
        Some(written.error("", message, "apply both in one run"))
    });
    cycles.collect()
}
