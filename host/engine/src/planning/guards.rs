//! Reasons to refuse a plan that is otherwise complete.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Record, Status};
use isoform_model::{Address, Diagnostic, closest};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;

use super::leftovers::unwanted;
use super::{Decision, Leftovers, Notes};
use crate::Operation;
use crate::run::Run;

/// A selector that matches nothing is most likely a typing mistake.
pub(super) fn selectors(run: &Run, notes: &Notes) -> Vec<Diagnostic> {
    let options = &run.options;
    let flags = [
        ("target", &options.targets),
        ("exclude", &options.excludes),
        ("replace", &options.replace),
    ];
    if flags.iter().all(|(_, selectors)| selectors.is_empty()) {
        return Vec::new();
    }
    let stored: Vec<Address> =
        run.ledger.view(|state| state.records_and_intended().map(|r| r.address.clone()).collect());

    let known = || notes.order.iter().chain(&stored).chain(notes.unclear());
    let matches = |selector: &Address| {
        known().any(|address| selector.contains(address))
            || notes.unclear().any(|at| at.contains(selector))
    };
    let unmatched = flags.iter().flat_map(|(flag, all)| all.iter().map(move |one| (flag, one)));
    let unmatched = unmatched.filter(|(_, selector)| !matches(selector)).map(|(flag, selector)| {
        let near = closest(selector.as_str(), known().map(Address::as_str));
        let help = near.map(|near| format!("did you mean `{near}`?"));
        Diagnostic {
            help,
            ..Diagnostic::mistake(format!("`--{flag} {selector}` matches no resource"))
        }
    });
    unmatched.collect()
}

/// A former address must be free, or two resources would mean one record.
pub(super) fn former_addresses(notes: &Notes) -> Vec<Diagnostic> {
    let declared: HashSet<&Address> = notes.order.iter().collect();
    let taken = notes.former.iter().filter(|(former, _)| declared.contains(former));
    taken
        .map(|(former, address)| {
            let error = Diagnostic::mistake(format!(
                "it was moved from `{former}`, which is still declared"
            ));
            match notes.decisions.get(address) {
                Some(decision) => decision.blame.at("options.movedFrom", error),
                None => error.about(address),
            }
        })
        .collect()
}

/// A warning for each import whose YAML has not been added to the program.
pub(super) fn undeclared_imports(run: &Run, notes: &Notes) -> Vec<Diagnostic> {
    let warn = |record: Arc<Record>| {
        let address = &record.address;
        let help = format!(
            "add the YAML that `isoform import` printed, or run `isoform state rm '{address}'`"
        );
        let message = "it was imported but is not declared, so it is left as it is";
        Diagnostic::warning(message).with_help(help).about(address)
    };
    let mut records = unwanted(run, notes);
    records.retain(|record| notes.lacks_import(record));
    records.into_iter().map(warn).collect()
}

/// A resource does not slip to another account or cluster unnoticed. The names of clusters are
/// checked on connecting; this catches a name that is new, and providers' targets.
pub(super) fn place(run: &Run, decision: &Decision) -> Option<Diagnostic> {
    let new = &decision.draft;
    let old = run.ledger.current(&new.address).filter(|old| old.status == Status::Current)?;
    let stays = decision.operation != Operation::Create && decision.old.as_ref()?.key == old.key;
    if stays
        || run.options.allow_move
        || decision.session.offline
        || decision.moving
        || old.package != new.package
    {
        return None;
    }
    let label = |id: &str| {
        let known = run.ledger.view(|state| state.clusters.get(id).map(|c| c.label.clone()));
        format!("{} (id {id})", known.unwrap_or_default())
    };
    let (what, before, now) = match (&old.place.cluster, &new.place.cluster) {
        (Some(before), Some(now)) if before != now && !run.clusters.may_leave(before) => {
            ("the stack leads to another cluster".to_owned(), label(before), label(now))
        }
        _ if old.place.target != new.place.target => {
            let what =
                format!("provider `{}` leads somewhere else", decision.session.setup.record.name);
            (what, old.place.target.to_string(), new.place.target.to_string())
        }
        _ => return None,
    };
    let message = format!("{what} than last time\nbefore: {before}\nnow:    {now}");
    Some(Diagnostic::error(message).with_help("switch back, or move the stack with `up --move`"))
}

/// An edge cannot turn round while the record at its other end is left as it is: the two objects
/// would use each other, and no order would delete them.
pub(super) fn turned_edges(run: &Run, notes: &Notes, leftovers: &Leftovers) -> Vec<Diagnostic> {
    let records = run.ledger.all();
    let is_frozen = |record: &Record| leftovers.is_frozen(notes, record);
    if !records.iter().any(|record| is_frozen(record)) {
        return Vec::new();
    }
    // Nothing orders a step after what a frozen record follows, so stored edges count from there.
    let mut graph = DiGraph::<(&Record, Option<&Decision>), ()>::new();
    let stored: HashMap<_, _> =
        records.iter().map(|record| (&record.key, graph.add_node((record, None)))).collect();
    let taken = notes.decisions.values().filter(|decision| !decision.withheld);
    let drafts: HashMap<_, _> =
        taken.map(|it| (&it.draft.key, graph.add_node((&it.draft, Some(it))))).collect();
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
    let rings = kosaraju_scc(&graph).into_iter().filter_map(|ring| {
        let ring = || ring.iter().map(|node| graph[*node]);
        let (left, _) =
            ring().find(|(record, decision)| decision.is_none() && is_frozen(record))?;
        let written = ring().filter_map(|(_, d)| d).find(|d| d.operation != Operation::Same)?;
        let message =
            format!("it would follow `{}`, which this run leaves following it", left.address);
        Some(written.blame.at("", Diagnostic::error(message).with_help("apply both in one run")))
    });
    rings.collect()
}
