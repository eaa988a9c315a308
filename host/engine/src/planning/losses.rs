//! Data goes only by name: what a plan would lose, and the error if the user has not named it.

use std::collections::{BTreeMap, HashSet};

use isoform_model::Diagnostic;
use isoform_model::provider::Loss;
use isoform_model::record::{Key, Record, Target};

use super::deletion::{Deletions, Effects};
use super::{Decision, Decisions};
use crate::diagnostics::{Locator, with_details};

/// How many of a container's objects a message names.
const MOST_NAMED: usize = 10;

/// Objects, each by its target and its id there.
type Objects = HashSet<(Target, String)>;

/// All that a plan loses.
#[derive(Default)]
pub(crate) struct Losses {
    /// In words, by the record that holds the data.
    pub(super) by_record: BTreeMap<Key, Vec<String>>,
    /// The errors that stop the run unless their resources are named.
    pub(super) refusals: Vec<Diagnostic>,
    /// What the plan deletes in its own right.
    deleted: Objects,
}

impl Losses {
    /// `destroy` is consent, but not to losing what a provider is told to leave in place.
    pub(super) fn of(decisions: &Decisions, deletions: &Deletions, destroying: bool) -> Self {
        let (mut losses, mut spared) = (Self::default(), Objects::new());
        for (deletion, effects) in deletions.values() {
            for id in deletion.ids() {
                let set =
                    if effects.spared.contains(id) { &mut spared } else { &mut losses.deleted };
                set.insert((deletion.record.place.target(), id.into()));
            }
        }
        for decision in decisions.taken() {
            let (old, replaced) = (decision.affected(), decision.operation.replaces());
            let lost =
                losses.of_step(decision, deletions.get(&old.key).map(|(_, effects)| effects));
            // A replacement that may not come about is held to the rule once it does.
            if !(replaced && decision.uncertain) {
                losses.refusals.extend(refusal(&decision.locator, &lost, replaced));
            }
            losses.by_record.extend((!lost.is_empty()).then(|| (old.key.clone(), lost)));
        }
        for (key, (deletion, effects)) in deletions {
            let record = &deletion.record;
            let lost = losses.in_words(record, &effects.losses);
            if lost.is_empty() || losses.by_record.contains_key(key) {
                continue;
            }
            let mut contents = effects.losses.iter().flat_map(|loss| &loss.contents);
            if !destroying
                || contents.any(|id| spared.contains(&(record.place.target(), id.clone())))
            {
                losses.refusals.extend(refusal(&Locator::record(record), &lost, false));
            }
            losses.by_record.insert(key.clone(), lost);
        }
        losses.refusals.sort_by(|a, b| a.address.cmp(&b.address));
        losses
    }

    /// What a step loses, with the `effects` of the delete that belongs to it.
    pub(crate) fn of_step(&self, decision: &Decision, effects: Option<&Effects>) -> Vec<String> {
        let (old, details) = (decision.affected(), decision.details());
        let mut lost = effects.map(|it| self.in_words(old, &it.losses)).unwrap_or_default();
        for message in self.in_words(old, &details.losses) {
            lost.extend((!lost.contains(&message)).then_some(message));
        }
        if details.needs_consent && decision.operation.replaces() && lost.is_empty() {
            lost.push("it would be replaced, and what it holds would be lost".into());
        }
        lost
    }

    /// A container is no loss if the plan deletes all that is in it in its own right.
    pub(crate) fn in_words(&self, record: &Record, losses: &[Loss]) -> Vec<String> {
        let is_deleted = |id: &str| self.deleted.contains(&(record.place.target(), id.into()));
        let words = |Loss { message, contents }: &Loss| {
            let others: Vec<&str> =
                contents.iter().map(String::as_str).filter(|id| !is_deleted(id)).collect();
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
}

/// The error of a run in which nothing names the resource; none if nothing is `lost`.
pub(crate) fn refusal(locator: &Locator, lost: &[String], replaced: bool) -> Option<Diagnostic> {
    lost.first()?;
    let address = &locator.address;
    let or_replace = if replaced { format!(" or `--replace '{address}'`") } else { String::new() };
    let help = format!(
        "if that is meant, pass `--allow-data-loss '{address}'`{or_replace}\n\
         if it was renamed, say so with `options.movedFrom`\n\
         to leave it in place, first apply `options.retainOnDelete`, or run \
         `isoform state rm '{address}'`"
    );
    let message = with_details("data would be lost", lost.iter().cloned());
    Some(locator.at("", Diagnostic::error(message).with_help(help)))
}
