//! Reading many objects in few requests.

use isoform_sdk::host::report;
use isoform_sdk::{Json, Result};

use crate::api::{self, Served};
use crate::marks::Marks;
use crate::readiness;
use crate::{
    Inventory, Reference, Session, Table, Tracked, additions, drift, import, text, visible,
};

/// From this many objects on, one list call is cheaper than a GET for each.
const WORTH_LISTING: usize = 4;

/// What a read found.
#[derive(Clone, Debug, PartialEq)]
pub enum Seen {
    /// It exists; with the reason if it is not healthy.
    Found(Option<String>),
    /// It does not exist, or someone else's object has taken its name.
    Missing,
}

/// Brings each object's live view up to date and folds drift into its manifest.
pub fn refresh(session: &Session, objects: &mut [Tracked]) -> Vec<Result<Seen>> {
    let references: Vec<_> = objects.iter().map(|tracked| tracked.object.reference()).collect();
    let mut kinds: Table<Vec<usize>> = Table::default();
    for (index, reference) in references.iter().enumerate() {
        kinds
            .slot(format!("{}/{}", reference.api_version, reference.kind))
            .get_or_insert_default()
            .push(index);
    }
    let mut results = vec![Ok(Seen::Missing); objects.len()];
    for (_, indexes) in kinds.into_entries() {
        let served = match Served::find_any_version(&references[indexes[0]]) {
            Ok(Some(served)) => served,
            Ok(None) => continue,
            Err(error) => {
                indexes.iter().for_each(|index| results[*index] = Err(error.clone()));
                continue;
            }
        };
        let wanted = indexes.iter().map(|index| (*index, &references[*index]));
        read_kind(session, &served, wanted.collect(), &mut |index, live| {
            results[index] = live.map(|live| absorb(session, &mut objects[index], live));
        });
    }
    results
}

impl Inventory {
    /// Refreshes the members and drops those that are gone. Returns why they are not healthy.
    pub fn refresh(&mut self, session: &Session) -> Result<Option<String>> {
        let seen: Vec<_> = refresh(session, &mut self.0).into_iter().collect::<Result<_>>()?;
        let trouble = seen.iter().find_map(|seen| match seen {
            Seen::Found(trouble) => trouble.clone(),
            Seen::Missing => None,
        });
        let mut seen = seen.into_iter();
        self.0.retain(|_| seen.next() != Some(Seen::Missing));
        Ok(trouble)
    }
}

fn read_kind(
    session: &Session,
    served: &Served,
    wanted: Vec<(usize, &Reference)>,
    deliver: &mut dyn FnMut(usize, Result<Option<Json>>),
) {
    let mut namespaces: Table<usize> = Table::default();
    // Two records may name one object for a while; the second is left to a GET.
    let mut unlisted = Table::default();
    let mut rest = Vec::new();
    for &(index, reference) in &wanted {
        *namespaces.slot(&reference.namespace).get_or_insert(0) += 1;
        rest.extend(unlisted.insert(reference.qualified_name(), (index, reference)));
    }
    let query = api::label_query(session.owner.labels.iter().map(|(k, v)| (&**k, &**v)));
    let mut list = |namespace: &str| {
        let listed = api::list(&served.collection(namespace), &query, &mut |mut live| {
            if let Some((index, reference)) =
                unlisted.remove(&Reference::of(&live).qualified_name())
            {
                live["apiVersion"] = served.api_version.as_str().into();
                live["kind"] = reference.kind.as_str().into();
                deliver(index, Ok(Some(live)));
            }
        });
        listed.is_ok()
    };
    let namespaces: Vec<_> = namespaces.into_entries().collect();
    if namespaces.len() < WORTH_LISTING || !list("") {
        for (namespace, _) in namespaces.into_iter().filter(|(_, count)| *count >= WORTH_LISTING) {
            list(&namespace);
        }
    }
    // What a list left out may only lack the label, or the list may have been forbidden.
    for (index, reference) in unlisted.into_entries().map(|(_, wanted)| wanted).chain(rest) {
        deliver(index, served.get(reference));
    }
}

fn absorb(session: &Session, tracked: &mut Tracked, live: Option<Json>) -> Seen {
    let ours =
        |live: &Json| session.options.import || session.owner.recognises(live, tracked.uid());
    let Some(live) = live.filter(ours) else {
        // A Job that has done its work must not run again.
        let expired = readiness::has_expired(&tracked.live.json, !session.options.skip_readiness);
        return if expired { Seen::Found(None) } else { Seen::Missing };
    };
    let is_recorded = !tracked.uid().is_empty();
    let accepted = Marks::of(if is_recorded { &tracked.live.json } else { &live });
    if let Some(owner) = session.new_owner(&live, &accepted) {
        report::warn(&format!("{} now {owner}", Reference::of(&live)));
        if !is_recorded {
            return Seen::Missing;
        }
        // What its new owner does to it is no drift. Without a version, a delete looks first.
        tracked.live.set("/metadata/resourceVersion", Json::from(""));
        return Seen::Found(None);
    }
    let before = &tracked.live.json;
    let trouble = readiness::trouble(&live).map(|why| format!("{}: {why}", Reference::of(&live)));
    let same = |field| text(&before["metadata"][field]) == text(&live["metadata"][field]);
    let is_as_seen = same("uid") && same("resourceVersion") && !tracked.uid().is_empty();
    if is_as_seen && additions::by_hand(&live, &tracked.object).is_empty() {
        return Seen::Found(trouble);
    }
    // Fields of another version cannot be compared.
    if live["apiVersion"] == tracked.object.manifest.json["apiVersion"] {
        let comparable = same("uid") && before["apiVersion"] == live["apiVersion"];
        let baseline = if comparable { before } else { &Json::Null };
        tracked.object = if session.options.import && !is_recorded {
            import::as_found(&tracked.object, &live, &session.owner)
        } else {
            drift::fold(&tracked.object, baseline, &live, &session.owner)
        };
    }
    tracked.live = visible(live, &tracked.object, &session.owner);
    Seen::Found(trouble)
}
