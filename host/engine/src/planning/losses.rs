//! Data goes only by name: what a plan would lose, and whether the user has named it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use isoform_model::provider::Loss;
use isoform_model::record::{Key, Place, Record};
use isoform_model::{Address, Diagnostic};

use super::Decision;
use super::deletion::{Deletions, Effects};
use crate::PlanOptions;
use crate::run::Blame;

/// How many of a container's objects a message names.
const MOST_NAMED: usize = 10;

/// The data that one resource loses.
#[derive(Clone)]
pub(crate) struct DataLoss {
    blame: Blame,
    messages: Vec<String>,
    replaced: bool,
}

impl DataLoss {
    /// None if nothing is lost.
    pub(crate) fn new(blame: Blame, messages: Vec<String>, replaced: bool) -> Option<Self> {
        (!messages.is_empty()).then_some(Self { blame, messages, replaced })
    }

    pub(crate) fn address(&self) -> &Address {
        &self.blame.address
    }

    pub(crate) fn is_allowed(&self, options: &PlanOptions) -> bool {
        let mut named = options.allow_data_loss.iter().chain(&options.replace);
        named.any(|name| name.contains(self.address()))
    }

    /// The error of a run in which nothing names the resource.
    pub(crate) fn refusal(&self) -> Diagnostic {
        let address = self.address();
        let message = format!("data would be lost\n{}", self.messages.join("\n"));
        let or_replace =
            if self.replaced { format!(" or `--replace '{address}'`") } else { String::new() };
        let help = format!(
            "if that is meant, pass `--allow-data-loss '{address}'`{or_replace}\n\
             if it was renamed, say so with `options.movedFrom`\n\
             to leave it in place, first apply `options.retainOnDelete`, or run \
             `isoform state rm '{address}'`"
        );
        self.blame.at("", Diagnostic::error(message).with_help(help))
    }
}

/// Objects, each by its target and its id there.
#[derive(Default)]
pub(crate) struct ObjectSet(HashSet<(Option<Arc<str>>, Arc<str>, String)>);

impl ObjectSet {
    fn insert(&mut self, place: &Place, id: &str) {
        self.0.insert((place.cluster.clone(), place.target.clone(), id.into()));
    }

    fn contains(&self, place: &Place, id: &str) -> bool {
        self.0.contains(&(place.cluster.clone(), place.target.clone(), id.into()))
    }
}

/// The losses in words. A container is none if all that is in it is `deleted` in its own right.
pub(crate) fn in_words(losses: &[Loss], place: &Place, deleted: &ObjectSet) -> Vec<String> {
    let words = |Loss { message, contents }: &Loss| {
        let others = contents.iter().filter(|id| !deleted.contains(place, id));
        let others: Vec<&str> = others.map(String::as_str).collect();
        match others.split_at(others.len().min(MOST_NAMED)) {
            ([], _) => contents.is_empty().then(|| message.clone()),
            (named, []) => Some(format!("{message}: {}", named.join(", "))),
            (named, more) => {
                Some(format!("{message}: {} and {} more", named.join(", "), more.len()))
            }
        }
    };
    losses.iter().filter_map(words).collect()
}

/// What the step loses, with the `effects` of the delete that belongs to it.
pub(crate) fn of_step(
    decision: &Decision,
    effects: Option<&Effects>,
    deleted: &ObjectSet,
) -> Vec<String> {
    if decision.withheld {
        return Vec::new();
    }
    let old = decision.holder();
    let deleting = effects.map_or(&[][..], |effects| &effects.losses);
    let mut messages = in_words(deleting, &old.place, deleted);
    for message in in_words(&decision.details.losses, &old.place, deleted) {
        messages.extend((!messages.contains(&message)).then_some(message));
    }
    let needs_consent = decision.details.needs_consent && decision.operation.replaces();
    if needs_consent && messages.is_empty() {
        messages.push("it would be replaced, and what it holds would be lost".into());
    }
    messages
}

/// All that a plan loses.
#[derive(Default)]
pub(crate) struct Losses {
    /// In words, by the record that holds the data.
    pub(super) by_record: BTreeMap<Key, Vec<String>>,
    /// Those that stop the run unless they are named.
    pub(crate) guarded: Vec<DataLoss>,
    /// What the plan deletes in its own right.
    pub(crate) deleted: ObjectSet,
}

impl Losses {
    /// `destroy` is consent, but not to losing what a provider is told to leave in place.
    pub(super) fn of<'a>(
        decisions: impl Iterator<Item = &'a Decision>,
        deletions: &Deletions,
        destroying: bool,
    ) -> Self {
        let (mut losses, mut spared) = (Self::default(), ObjectSet::default());
        for (deletion, effects) in deletions.values() {
            for id in deletion.ids() {
                let set =
                    if effects.spared.contains(id) { &mut spared } else { &mut losses.deleted };
                set.insert(&deletion.record.place, id);
            }
        }
        for decision in decisions.filter(|decision| !decision.withheld) {
            let old = decision.holder();
            let effects = deletions.get(&old.key).map(|(_, effects)| effects);
            let messages = of_step(decision, effects, &losses.deleted);
            // A replacement that may not come about is held to the rule once it does.
            let replaced = decision.operation.replaces();
            let guarded = !(replaced && decision.uncertain);
            losses.add(old, DataLoss::new(decision.blame.clone(), messages, replaced), guarded);
        }
        for (key, (deletion, effects)) in deletions {
            let record = &deletion.record;
            if losses.by_record.contains_key(key) {
                continue;
            }
            let messages = in_words(&effects.losses, &record.place, &losses.deleted);
            let mut contents = effects.losses.iter().flat_map(|loss| &loss.contents);
            let guarded = !destroying || contents.any(|id| spared.contains(&record.place, id));
            losses.add(record, DataLoss::new(Blame::record(record), messages, false), guarded);
        }
        losses.guarded.sort_by(|a, b| a.address().cmp(b.address()));
        losses
    }

    fn add(&mut self, record: &Record, loss: Option<DataLoss>, guarded: bool) {
        let Some(loss) = loss else { return };
        self.by_record.insert(record.key.clone(), loss.messages.clone());
        self.guarded.extend(guarded.then_some(loss));
    }
}
