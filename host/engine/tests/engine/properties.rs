//! The invariants, over random programs, edits, options, faults and crashes.
//!
//! `PROPTEST_CASES=100000` makes a long run of it, and `ISOFORM_TEST_SEED` another.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_engine::{Goal, Mode, Operation, Plan, PlanOptions, Step};
use isoform_model::Address;
use isoform_model::record::{Health, Status};
use isoform_model::state::{Intent, State};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::program::{Declared, SECRET, rollback};
use crate::rounds::{Aim, Mishaps, Round, Shape, declare, rounds, shapes};
use crate::stack::{Ending, NONE, Stack};

/// What a run that did all of its program left, with that program and its cluster.
#[derive(Clone)]
struct Revision {
    state: State,
    resources: Vec<Declared>,
    cluster: String,
}

/// How many writes of each kind a plan allows.
fn allowance(plan: &Plan) -> [usize; 3] {
    use Operation::{Create, Delete, DeleteThenCreate, Import, Replace, Update, Wait};
    let count = |operations: &[Operation]| {
        let unsure = |step: &Step| step.uncertain && operations.contains(&Update);
        let taken = plan.steps.iter().filter(|step| !step.withheld);
        taken.filter(|step| operations.contains(&step.operation) || unsure(step)).count()
    };
    [
        count(&[Create, Replace, DeleteThenCreate]),
        count(&[Import, Update, Wait]),
        count(&[Delete, Replace, DeleteThenCreate]),
    ]
}

async fn play(stack: &mut Stack, round: &Round, history: &mut Vec<Revision>) {
    let earlier = match round.aim {
        Aim::Rollback(index) if !history.is_empty() => Some(index.get(history).clone()),
        _ => None,
    };
    let resources = earlier.as_ref().map_or(declare(&round.shapes), |it| it.resources.clone());
    let converges = matches!(round.aim, Aim::Up | Aim::Rollback(_));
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
    let goal = match (round.aim, &earlier) {
        (Aim::Destroy, _) => Goal::Destroy(None),
        (Aim::Refresh, _) => Goal::Refresh(None),
        (_, Some(earlier)) => rollback(&earlier.state),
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
    if matches!(round.aim, Aim::Refresh) || matches!(ending, Ending::Refused(_)) {
        assert_eq!(writes, NONE);
    }
    let deletes = writes.iter().any(|write| write.starts_with("delete"));
    assert!(options.mode == Mode::Full || !deletes, "{writes:?}");
    let current = before.records.values().filter(|record| record.status == Status::Current);
    for record in current.filter(|record| things.contains_key(record.object.id.as_str())) {
        let address = &record.address;
        let unselected = options.excludes.contains(address)
            || !(options.targets.is_empty() || options.targets.contains(address));
        let declared = converges && resources.iter().any(|r| r.name == address.as_str());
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
    let is_whole =
        options.mode == Mode::Full && options.targets.is_empty() && options.excludes.is_empty();
    // One that trusts the state may have passed over an object that was deleted by hand.
    if converges && is_whole && !options.skip_refresh && matches!(ending, Ending::Succeeded) {
        let cluster = earlier.map_or(stack.kubeconfig.clone(), |it| it.cluster);
        history.push(Revision { state: stack.state(), resources, cluster });
    }
}

fn unprotected(shapes: &[Shape]) -> Vec<Declared> {
    declare(shapes).into_iter().map(|it| it.with(|options| options.protect = false)).collect()
}

fn lift_protection(stack: &Stack) {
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
}

/// Asserts that the world is as `resources` declare it, and that `destroy` then leaves nothing.
async fn assert_converged(stack: &Stack, resources: &[Declared]) {
    let (state, things) = (stack.state(), stack.cloud.lock().things.clone());
    assert!(state.intents.is_empty(), "{:?}", state.intents);
    let (current, old): (Vec<_>, Vec<_>) =
        state.records.values().partition(|it| it.status == Status::Current);
    assert_eq!(current.len(), resources.len(), "{:#?}", state.records);
    assert!(current.iter().all(|record| record.health == Health::Ready));
    for record in &old {
        let declared = resources.iter().find(|it| it.name == record.address.as_str()).unwrap();
        let count = old.iter().filter(|other| other.address == record.address).count();
        assert_eq!(record.status, Status::Deposed);
        assert!(count <= declared.options.keep_previous, "{:#?}", state.records);
    }
    let id_of = |name: &str| {
        current.iter().find(|r| r.address.as_str() == name).unwrap().object.id.to_string()
    };
    let mut parts = BTreeSet::new();
    for resource in resources {
        let mut wanted = resource.properties.to_string();
        for Declared { name, .. } in resources {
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
    assert_eq!(stack.preview(resources).await, NONE);
    assert_eq!(stack.up(resources).await, NONE);

    stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
    let refreshed = stack.state();
    stack.reach(Goal::Refresh(None), PlanOptions::default()).await;
    assert_eq!(stack.state(), refreshed, "a second refresh changed the state");

    lift_protection(stack);
    stack.destroy().await;
    let (state, inner) = (stack.state(), stack.cloud.lock());
    assert!(state.records.is_empty() && state.providers.is_empty() && state.clusters.is_empty());
    assert!(inner.parts.is_empty());
    assert!(inner.things.values().all(|thing| thing.inputs["keep"] == true));
}

fn block_on(test: impl Future<Output = ()>) {
    tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap().block_on(test);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(isoform_test_support::seed()),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn whatever_happened_the_next_up_converges(rounds in prop::collection::vec(rounds(), 1..5), last in prop::option::of(shapes())) {
        block_on(async {
            let (mut stack, mut history) = (Stack::new(), Vec::new());
            for round in &rounds {
                play(&mut stack, round, &mut history).await;
            }
            let resources = unprotected(last.as_ref().unwrap_or(&rounds[rounds.len() - 1].shapes));
            lift_protection(&stack);
            stack.up_with(&resources, PlanOptions { allow_move: true, ..<_>::default() }).await;
            assert_converged(&stack, &resources).await;
        });
    }

    #[test]
    fn whatever_happened_a_rollback_gives_the_world_of_its_revision(first in shapes(), rounds in prop::collection::vec(rounds(), 1..5), chosen in any::<Index>()) {
        block_on(async {
            let resources = declare(&first);
            let mut stack = Stack::deployed(&resources).await;
            let mut history = vec![Revision { state: stack.state(), resources, cluster: "a".into() }];
            for round in &rounds {
                play(&mut stack, round, &mut history).await;
            }
            let Revision { state, resources, cluster } = chosen.get(&history);
            lift_protection(&stack);
            stack.reach(rollback(state), PlanOptions::default()).await;
            stack.kubeconfig.clone_from(cluster);
            assert_converged(&stack, resources).await;
        });
    }
}
