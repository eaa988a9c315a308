//! What a delete takes along, as a namespace does its objects.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use isoform_model::record::{Metadata, Record, Status};
use isoform_model::{Address, Diagnostic};

use super::deletion::Deletions;
use super::{Fate, Leftovers, Notes};
use crate::run::{Blame, Run};
use crate::{Mode, Operation};

/// A key, with the target that it is on.
type Placed<'a> = (&'a Option<Arc<str>>, &'a str, &'a str);

fn placed<'a>(record: &'a Record, keys: &'a [String]) -> impl Iterator<Item = Placed<'a>> {
    keys.iter().map(|key| (&record.place.cluster, &*record.place.target, key.as_str()))
}

/// The keys whose users the run would take along, and the resource that each goes with.
fn going<'a>(
    run: &Run,
    notes: &'a Notes,
    leftovers: &'a Leftovers,
) -> HashMap<Placed<'a>, &'a Address> {
    let drafts = notes.decisions.values().map(|decision| &decision.draft);
    let declared: HashSet<_> = drafts.flat_map(|it| placed(it, &it.metadata.contains)).collect();
    let deleted = leftovers.fates.values().filter(|(_, fate)| matches!(fate, Fate::Delete));
    let deleted = deleted.map(|(record, _)| (&**record, false));
    let changed = notes.decisions.values().filter(|decision| {
        !decision.uncertain && !decision.draft.metadata.retain && run.options.mode == Mode::Full
    });
    let changed = changed.filter_map(|decision| {
        Some((&**decision.live()?, decision.effective() == Operation::DeleteThenCreate))
    });
    let keys = deleted.chain(changed).flat_map(|(record, anew)| {
        placed(record, &record.metadata.contains).map(move |key| (key, &record.address, anew))
    });
    keys.filter(|(key, _, anew)| *anew || !declared.contains(key)).map(|it| (it.0, it.1)).collect()
}

/// Errors for what is to stay and would go along.
pub(super) fn review(run: &Run, notes: &Notes, leftovers: &Leftovers) -> Vec<Diagnostic> {
    let (going, mut found) = (going(run, notes, leftovers), Vec::new());
    if going.is_empty() {
        return found;
    }
    let cause = |record: &Record, uses: &[String]| {
        placed(record, uses).find_map(|key| going.get(&key).map(|address| (*address).clone()))
    };
    for decision in notes.decisions.values().filter(|it| !it.effective().creates()) {
        if let Some(cause) = cause(&decision.draft, &decision.details.uses) {
            let error = Diagnostic::error(format!("it would be deleted along with `{cause}`"));
            let help = "keep that, or else remove or `--replace` this resource too";
            found.push(decision.blame.at("", error.with_help(help)));
        }
    }
    for record in run.ledger.all().iter().filter(|record| record.status != Status::Gone) {
        let undecided = !notes.decisions.contains_key(&record.address);
        let Some(cause) = cause(record, &record.metadata.uses).filter(|_| undecided) else {
            continue;
        };
        found.extend(overruled(record, &cause));
    }
    found
}

/// The same for what a provider says a step takes along, as an owner does its claims.
pub(super) fn review_contents(run: &Run, notes: &Notes, deletions: &Deletions) -> Vec<Diagnostic> {
    let deleted = deletions.values().map(|(it, effects)| (&*it.record, &effects.losses));
    let changed = notes.decisions.values().filter(|decision| !decision.withheld);
    let mut found = Vec::new();
    for (record, losses) in deleted.chain(changed.map(|it| (it.holder(), &it.details.losses))) {
        let contents = losses.iter().flat_map(|loss| &loss.contents);
        let owners = contents.flat_map(|id| run.ledger.other_owners(record, id));
        found.extend(owners.filter_map(|owner| overruled(&owner, &record.address)));
    }
    found
}

/// The error for a record that would go with `cause`, if an option says that it must stay.
fn overruled(record: &Record, cause: &Address) -> Option<Diagnostic> {
    let option = match record.metadata {
        Metadata { protect: true, .. } => "protect",
        Metadata { retain: true, .. } => "retainOnDelete",
        _ => return None,
    };
    let message = format!("it would be deleted along with `{cause}`, in spite of `{option}`");
    let help = format!(
        "keep `{cause}` too: first apply `retainOnDelete` to it, or run \
         `isoform state rm --force '{cause}'`"
    );
    Some(Blame::record(record).at("", Diagnostic::error(message).with_help(help)))
}
