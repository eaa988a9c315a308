//! Random programs, and random runs of them.

use std::collections::BTreeMap;

use isoform_engine::{Mode, PlanOptions};
use isoform_model::Address;
use isoform_model::program::Wait;
use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::json;

use crate::cloud::Fault;
use crate::program::{Declared, SECRET, id, thing};

const SLOTS: usize = 5;

/// One resource. Its edges go to resources that come before it in the program's order.
#[derive(Clone, Debug)]
pub struct Shape {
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
    keep_previous: usize,
    keep: bool,
    no_wait: bool,
    per_cluster: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Aim {
    Up,
    Refresh,
    Destroy,
    /// To one of the revisions so far; an `up` if there is none.
    Rollback(Index),
}

#[derive(Clone, Debug)]
pub struct Round {
    pub shapes: Vec<Shape>,
    pub cluster: &'static str,
    pub aim: Aim,
    pub options: PlanOptions,
    /// A target, an exclusion and a replacement.
    pub selectors: [Option<Index>; 3],
    pub parallelism: usize,
    pub mishaps: Mishaps,
}

#[derive(Clone, Debug)]
pub struct Mishaps {
    pub faults: BTreeMap<usize, Fault>,
    pub crash_at: Option<usize>,
    /// A thing that is edited by hand beforehand, or deleted if true.
    pub drift: Option<(Index, bool)>,
    pub shuffle: u64,
}

fn rarely<T: Strategy>(chance: f64, strategy: T) -> impl Strategy<Value = Option<T::Value>> {
    prop::option::weighted(chance, strategy)
}

pub fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    let flag = prop::bool::weighted;
    let edge = |chance| rarely(chance, any::<Index>());
    let mostly_zero = || select(vec![0, 0, 0, 1]);
    let shape = (
        (rarely(0.15, any::<bool>()), rarely(0.5, mostly_zero()), 0..2u8, mostly_zero()),
        subsequence(vec![0, 1, 2], 0..3),
        [edge(0.3), edge(0.4), edge(0.2), edge(0.15), edge(0.1)],
        (flag(0.04), flag(0.05), flag(0.1), flag(0.15), select(vec![0, 0, 0, 0, 1, 2])),
    );
    let order = subsequence((0..SLOTS).collect::<Vec<_>>(), 1..=SLOTS).prop_shuffle();
    (order, prop::collection::vec(shape, SLOTS)).prop_map(|(order, shapes)| {
        let shape = |(slot, ((renamed, fixed_name, size, shape), parts, edges, flags))| {
            let (protect, keep, no_wait, per_cluster, keep_previous) = flags;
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
                keep_previous,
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
    pub fn rounds()(
        shapes in shapes(),
        cluster in select(vec!["a", "a", "a", "b"]),
        aim in prop_oneof![
            1 => Just(Aim::Destroy),
            1 => Just(Aim::Refresh),
            3 => any::<Index>().prop_map(Aim::Rollback),
            10 => Just(Aim::Up),
        ],
        mode in select([vec![Mode::Full; 4], vec![Mode::NoDelete, Mode::OnlyCreate]].concat()),
        continue_on_error in any::<bool>(),
        skip_refresh in prop::bool::weighted(0.1),
        selectors in prop::array::uniform3(rarely(0.1, any::<Index>())),
        parallelism in select(vec![1, 2, 8]),
        mishaps in mishaps(),
    ) -> Round {
        let options = PlanOptions { mode, continue_on_error, skip_refresh, ..<_>::default() };
        Round { shapes, cluster, aim, options, selectors, parallelism, mishaps }
    }
}

fn address(shape: &Shape) -> String {
    format!("{}{}", if shape.renamed.is_some() { "s" } else { "r" }, shape.slot)
}

pub fn declare(shapes: &[Shape]) -> Vec<Declared> {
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
            options.keep_previous = shape.keep_previous;
            options.wait = if shape.no_wait { Wait::Never } else { Wait::Provider };
        })
    };
    shapes.iter().enumerate().map(declare).collect()
}
