//! The invariants, over random programs, edits, options, faults and crashes.
//!
//! `PROPTEST_CASES=100000` makes a long run of it, and `ISOFORM_TEST_SEED` another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isoform_engine::{Goal, Mode, Operation, Plan, PlanOptions, Step};
use isoform_model::Address;
use isoform_model::program::Wait;
use isoform_model::record::{Health, Status};
use isoform_model::state::Intent;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::cloud::Fault;
use crate::program::{Declared, SECRET, id, thing};
use crate::stack::{Ending, NONE, Stack};

const SLOTS: usize = 5;

/// One resource. Its edges go to resources that come before it in the program's order.
#[derive(Clone, Debug)]
struct Shape {
    slot: usize,
    /// It goes by the slot's second address, and says so if true.
    renamed: Option<bool>,
    fixed_name: Option<u8>,
    size: u8,
    shape: u8,
    parts: Vec<u8>,
    /// For each of: anchor, reference, ordering, restartOn, replaceOn.
    edges: [Option<Index>; 5],
    protect: bool,
    keep: bool,
    no_wait: bool,
    per_cluster: bool,
}

#[derive(Clone, Debug)]
struct Round {
    shapes: Vec<Shape>,
    cluster: &'static str,
    goal: u8,
    options: PlanOptions,
    /// A target, an exclusion and a replacement.
    selectors: [Option<Index>; 3],
    parallelism: usize,
    mishaps: Mishaps,
}

#[derive(Clone, Debug)]
struct Mishaps {
    faults: BTreeMap<usize, Fault>,
    crash_at: Option<usize>,
    /// A thing that is edited by hand beforehand, or deleted if true.
    drift: Option<(Index, bool)>,
    shuffle: u64,
}

fn rarely<T: Strategy>(chance: f64, strategy: T) -> impl Strategy<Value = Option<T::Value>> {
    prop::option::weighted(chance, strategy)
}

fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    let flag = prop::bool::weighted;
    let edge = |chance| rarely(chance, any::<Index>());
    let mostly_zero = || select(vec![0, 0, 0, 1]);
    let shape = (
        (rarely(0.15, any::<bool>()), rarely(0.5, mostly_zero()), 0..2u8, mostly_zero()),
        subsequence(vec![0, 1, 2], 0..3),
        [edge(0.3), edge(0.4), edge(0.2), edge(0.15), edge(0.1)],
        (flag(0.04), flag(0.05), flag(0.1), flag(0.15)),
    );
    let order = subsequence((0..SLOTS).collect::<Vec<_>>(), 1..=SLOTS).prop_shuffle();
    (order, prop::collection::vec(shape, SLOTS)).prop_map(|(order, shapes)| {
        let shape = |(slot, ((renamed, fixed_name, size, shape), parts, edges, flags))| {
            let (protect, keep, no_wait, per_cluster) = flags;
            Shape {
                slot,
                renamed,
                fixed_name,
                size,
                shape,
                parts,
                edges,
                protect,
                keep,
                no_wait,
                per_cluster,
            }
        };
        order.into_iter().zip(shapes).map(shape).collect()
    })
}

fn mishaps() -> impl Strategy<Value = Mishaps> {
    let kinds = vec![Fault::Refused, Fault::ReplyLost, Fault::RequestLost, Fault::NeverReady];
    let faults = prop::collection::btree_map(1..10usize, select(kinds), 0..2);
    (faults, rarely(0.4, 1..70usize), rarely(0.15, any::<(Index, bool)>()), any::<u64>())
        .prop_map(|(faults, crash_at, drift, shuffle)| Mishaps { faults, crash_at, drift, shuffle })
}

prop_compose! {
    fn rounds()(
        shapes in shapes(),
        cluster in select(vec!["a", "a", "a", "b"]),
        goal in 0..12u8,
        mode in select([vec![Mode::Full; 4], vec![Mode::NoDelete, Mode::OnlyCreate]].concat()),
        continue_on_error in any::<bool>(),
        skip_refresh in prop::bool::weighted(0.1),
        selectors in prop::array::uniform3(rarely(0.1, any::<Index>())),
        parallelism in select(vec![1, 2, 8]),
        mishaps in mishaps(),
    ) -> Round {
        let options = PlanOptions { mode, continue_on_error, skip_refresh, ..<_>::default() };
        Round { shapes, cluster, goal, options, selectors, parallelism, mishaps }
    }
}

fn address(shape: &Shape) -> String {
    format!("{}{}", if shape.renamed.is_some() { "s" } else { "r" }, shape.slot)
}

fn declare(shapes: &[Shape]) -> Vec<Declared> {
    let declare = |(position, shape): (usize, &Shape)| {
        let earlier = |edge: &Option<Index>| {
            Some(address(edge.filter(|_| position > 0)?.get(&shapes[..position])))
        };
        let [anchor, reference, after, restart_on, replace_on] =
            shape.edges.each_ref().map(earlier);
        let on_cluster = shape.slot % 2 == 1;
        let mut properties = json!({"size": shape.size, "shape": shape.shape, "password": SECRET});
        // What is retained stays for good, so it may hold on to nothing that others need. One
        // slot is always so, as the option applies to the old objects of an address too.
        let keep = shape.slot == 4 && shape.keep;
        if shape.slot == 4 {
            properties["keep"] = true.into();
        } else {
            let name = shape.fixed_name.map(|n| format!("n{}-{n}", shape.slot));
            name.into_iter().for_each(|name| properties["name"] = name.into());
            anchor.iter().for_each(|to| properties["anchor"] = format!("@{to}.id").into());
            reference.iter().for_each(|to| properties["refs"] = json!([format!("@{to}.id")]));
        }
        if on_cluster {
            properties["parts"] =
                shape.parts.iter().map(|part| format!("p{}-{part}", shape.slot)).collect();
        }
        let mut declared = thing(&address(shape), properties);
        declared.kind = if on_cluster { "kube:Thing" } else { "cloud:Thing" };
        declared.after.extend(after);
        declared.with(|options| {
            options.restart_on.extend(restart_on.as_deref().map(id));
            options.replace_on.extend(replace_on.as_deref().map(id));
            let former = Address::new(&format!("r{}", shape.slot));
            options.moved_from.extend((shape.renamed == Some(true)).then_some(former));
            options.per_cluster = (shape.per_cluster && shape.slot == 4).then(|| "main".into());
            (options.protect, options.retain_on_delete) = (shape.protect, keep);
            options.wait = if shape.no_wait { Wait::Never } else { Wait::Provider };
        })
    };
    shapes.iter().enumerate().map(declare).collect()
}

/// How many writes of each kind a plan allows.
fn allowance(plan: &Plan) -> [usize; 3] {
    use Operation::{Create, Delete, DeleteThenCreate, Replace, Update, Wait};
    let count = |operations: &[Operation]| {
        let unsure = |step: &Step| step.uncertain && operations.contains(&Update);
        let taken = plan.steps.iter().filter(|step| !step.withheld);
        taken.filter(|step| operations.contains(&step.operation) || unsure(step)).count()
    };
    [
        count(&[Create, Replace, DeleteThenCreate]),
        count(&[Update, Wait]),
        count(&[Delete, Replace, DeleteThenCreate]),
    ]
}

async fn play(stack: &mut Stack, round: &Round) {
    let resources = declare(&round.shapes);
    (stack.kubeconfig, stack.parallelism) = (round.cluster.into(), round.parallelism);
    {
        let Mishaps { faults, crash_at, drift, shuffle } = round.mishaps.clone();
        let mut drifted = false;
        let mut inner = stack.cloud.lock();
        let ids: Vec<String> = inner.things.keys().cloned().collect();
        match drift.filter(|_| !ids.is_empty()) {
            Some((index, true)) => drifted = inner.delete(&ids[index.index(ids.len())]).is_ok(),
            Some((index, false)) => {
                inner.things.get_mut(index.get(&ids)).unwrap().inputs["size"] = 9.into()
            }
            None => {}
        }
        // A thing takes its parts along.
        let things = inner.things.clone();
        inner.parts.retain(|_, owner| !drifted || things.contains_key(owner));
        (inner.faults, inner.crash_at, inner.shuffle) = (faults, crash_at, shuffle);
    }
    let selected = |index: Index| Address::new(&index.get(&resources).name);
    let [targets, excludes, replace] = round.selectors.map(|it| Vec::from_iter(it.map(selected)));
    let options =
        PlanOptions { targets, excludes, replace, allow_move: true, ..round.options.clone() };
    let goal = match round.goal {
        0 => Goal::Destroy(None),
        1 => Goal::Refresh(None),
        _ => stack.goal(&resources),
    };

    let (before, things) = (stack.state(), stack.cloud.lock().things.clone());
    let (mut allowed, mut renamed) = ([0; 3], BTreeSet::new());
    let ending = stack
        .attempt(goal, options.clone(), |plan| {
            assert!(!format!("{:?} {plan}", plan.steps).contains(SECRET));
            let stored: Plan = serde_json::from_str(&serde_json::to_string(plan).unwrap()).unwrap();
            assert!(stored.steps == plan.steps, "a step did not read back as it was");
            allowed = allowance(plan);
            renamed.extend(plan.steps.iter().filter_map(|step| step.moved_from.clone()));
        })
        .await;
    stack.assert_no_leak();
    if let Ending::Failed(errors) | Ending::Refused(errors) = &ending {
        assert!(!errors.contains("in use by"), "{errors}");
        assert!(!errors.contains("more than the plan"), "{errors}");
    }

    let writes = stack.writes();
    let count =
        |verb| writes.iter().filter(|w| w.starts_with(verb) && !w.contains("part/")).count();
    let done = [count("create"), count("update"), count("delete")];
    let is_allowed = done.iter().zip(allowed).all(|(done, allowed)| *done <= allowed);
    assert!(is_allowed, "{writes:?} exceed {allowed:?}");
    if round.goal == 1 || matches!(ending, Ending::Refused(_)) {
        assert_eq!(writes, NONE);
    }
    let deletes = writes.iter().any(|write| write.starts_with("delete"));
    assert!(options.mode == Mode::Full || !deletes, "{writes:?}");
    let current = before.records.values().filter(|record| record.status == Status::Current);
    for record in current.filter(|record| things.contains_key(record.object.id.as_str())) {
        let address = &record.address;
        let unselected = options.excludes.contains(address)
            || !(options.targets.is_empty() || options.targets.contains(address));
        let declared = round.goal > 1 && resources.iter().any(|r| r.name == address.as_str());
        // A replacement that a crash cut short has lifted the option, as it would have undisturbed.
        let lifted = before.intents.values().any(|intent| {
            matches!(intent, Intent::Create { record: successor, .. }
                if successor.address == *address && !successor.metadata.retain)
        });
        let retained = record.metadata.retain && !declared && !lifted;
        if record.metadata.protect || ((unselected || retained) && !renamed.contains(address)) {
            let exists = stack.cloud.lock().things.contains_key(record.object.id.as_str());
            assert!(exists, "{address} was deleted: {writes:?}");
        }
    }
}

async fn converge(stack: &mut Stack, shapes: &[Shape]) {
    let shapes: Vec<_> =
        shapes.iter().map(|shape| Shape { protect: false, ..shape.clone() }).collect();
    let resources = declare(&shapes);
    let mut unprotected = stack.state();
    for record in unprotected.records.values_mut() {
        Arc::make_mut(record).metadata.protect = false;
    }
    for intent in unprotected.intents.values_mut() {
        if let Intent::Create { record, .. } = intent {
            Arc::make_mut(record).metadata.protect = false;
        }
    }
    *stack.state.lock() = unprotected;
    stack.up_with(&resources, PlanOptions { allow_move: true, ..<_>::default() }).await;

    let (state, things) = (stack.state(), stack.cloud.lock().things.clone());
    assert!(state.intents.is_empty(), "{:?}", state.intents);
    assert_eq!(state.records.len(), resources.len(), "{:#?}", state.records);
    let id_of = |name: &str| {
        state.records.values().find(|r| r.address.as_str() == name).unwrap().object.id.to_string()
    };
    for record in state.records.values() {
        assert_eq!((record.status, &record.health), (Status::Current, &Health::Ready));
    }
    let mut parts = BTreeSet::new();
    for resource in &resources {
        let mut wanted = resource.properties.to_string();
        for Declared { name, .. } in &resources {
            wanted = wanted.replace(&format!("@{name}.id"), &id_of(name));
        }
        let (wanted, live): (serde_json::Value, _) =
            (wanted.parse().unwrap(), &things[&id_of(&resource.name)]);
        for (key, value) in wanted.as_object().unwrap() {
            assert_eq!(live.inputs[key], *value, "{key} of {}", resource.name);
        }
        let own = wanted["parts"].as_array().into_iter().flatten();
        parts.extend(own.map(|part| (stack.kubeconfig.clone(), part.as_str().unwrap().to_owned())));
    }
    assert_eq!(stack.cloud.lock().parts.keys().cloned().collect::<BTreeSet<_>>(), parts);
    assert_eq!(stack.preview(&resources).await, NONE);
    assert_eq!(stack.up(&resources).await, NONE);

    stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
    let refreshed = stack.state();
    stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
    assert_eq!(stack.state(), refreshed, "a second refresh changed the state");

    stack.destroy().await;
    let (state, inner) = (stack.state(), stack.cloud.lock());
    assert!(state.records.is_empty() && state.providers.is_empty() && state.clusters.is_empty());
    assert!(inner.parts.is_empty());
    assert!(inner.things.values().all(|thing| thing.inputs["keep"] == true));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(isoform_test_support::seed()),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_happened_the_next_up_converges(rounds in prop::collection::vec(rounds(), 1..5), last in prop::option::of(shapes())) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
        runtime.block_on(async {
            let mut stack = Stack::new();
            for round in &rounds {
                play(&mut stack, round).await;
            }
            converge(&mut stack, last.as_ref().unwrap_or(&rounds[rounds.len() - 1].shapes)).await;
        });
    }
}
