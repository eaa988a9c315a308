//! Showing which hooks will run, and what has changed in them.

use isoform_kube::{Meta, Object, Table, relate, text};
use isoform_sdk::{Action, Json, MemberChange, Value};
use serde::{Deserialize, Serialize};

use super::hook;

/// A hook of the last revision. The release's record has it too, but not where its secrets are.
#[derive(Clone, Serialize, Deserialize)]
pub struct LastHook {
    template: String,
    manifest: Json,
    secret: Vec<String>,
    /// Only a preview has any.
    #[serde(skip)]
    unknown: Vec<String>,
}

impl LastHook {
    fn value(&self) -> Value {
        let (secret, unknown) = (self.secret.clone(), self.unknown.clone());
        Value { json: self.manifest.clone(), secret, unknown }
    }

    fn is_listed_as(&self, member: &MemberChange) -> bool {
        member.after.as_ref().is_some_and(|after| after.json == self.manifest)
    }
}

impl From<&Object> for LastHook {
    fn from(Object { manifest, origin }: &Object) -> Self {
        let template = origin.clone().unwrap_or_default();
        let Value { json, secret, unknown } = manifest.clone();
        Self { template, manifest: json, secret, unknown }
    }
}

impl From<&LastHook> for Object {
    fn from(hook: &LastHook) -> Self {
        Self { manifest: hook.value(), origin: Some(hook.template.clone()) }
    }
}

/// The hooks of one event, in their order, as if they were members.
///
/// A hook of an install, or one that is as it was, is shown as created, which spares the reader its
/// body. An upgrade's other hooks are shown as updated, and so with all that is new in them.
pub fn changes(
    record: &Json,
    hooks: &[Object],
    event: &str,
    last: &[LastHook],
) -> Vec<MemberChange> {
    let mut unlisted: Vec<&Object> = hooks.iter().collect();
    let (mut changes, mut ids) = (Vec::new(), Table::default());
    for (_, entry) in hook::recorded(record, event) {
        let objects = unlisted.extract_if(.., |object| is_from(object, entry));
        changes.extend(objects.map(|object| {
            let (reference, before) = (object.reference(), predecessor(object, last));
            let is_same = before.as_ref().is_some_and(|it| it.json == object.manifest.json);
            let is_brief = is_same || event.ends_with("install");
            MemberChange {
                id: unique(format!("{event}/{}", reference.id()), &mut ids),
                name: format!("{event} hook {}", reference.short_name()),
                action: if is_brief { Action::Create } else { Action::Update },
                before: before.filter(|_| !is_brief),
                after: Some(object.manifest.clone()),
            }
        }));
    }
    changes
}

/// The hooks that are not among the `running`, as members that stay the same. Policies must see
/// them now, since a later uninstall or rollback runs them as they are. Hooks of different events
/// may share a name, so they are told apart by their content.
pub fn idle(hooks: &[LastHook], running: &[MemberChange], last: &[LastHook]) -> Vec<MemberChange> {
    let (mut listed, mut ids) = (Vec::new(), Table::default());
    for hook in hooks.iter().filter(|hook| !running.iter().any(|it| hook.is_listed_as(it))) {
        let is_unchanged = last.iter().any(|it| it.manifest == hook.manifest);
        listed.push(MemberChange {
            id: unique(format!("idle/{}", hook.manifest.id()), &mut ids),
            name: format!("hook {}", hook.manifest.reference().short_name()),
            action: Action::Same,
            before: is_unchanged.then(|| hook.value()),
            after: Some(hook.value()),
        });
    }
    listed
}

/// The id of each of the `listed` hooks, with its template.
pub fn origins(hooks: &[LastHook], listed: &[MemberChange]) -> Vec<(String, String)> {
    let origin = |member: &MemberChange| {
        let hook = hooks.iter().find(|hook| hook.is_listed_as(member))?;
        Some((member.id.clone(), hook.template.clone()))
    };
    listed.iter().filter_map(origin).collect()
}

/// `id`, with a number if it is among the `taken`.
fn unique(id: String, taken: &mut Table<usize>) -> String {
    let count = taken.slot(&id).get_or_insert(0);
    *count += 1;
    if *count == 1 { id } else { format!("{id}#{count}") }
}

/// Whether the object is the one that an entry of the record holds, or is in the list there.
fn is_from(object: &Object, entry: &Json) -> bool {
    let is_unnamed = text(&entry["name"]).is_empty() && object.meta("generateName").is_string();
    let is_it = entry["kind"] == object.json()["kind"]
        && (entry["name"] == *object.meta("name") || is_unnamed);
    object.origin.as_deref() == entry["path"].as_str()
        && (is_it || text(&entry["kind"]).ends_with("List"))
}

/// The last hook of this name, or else of this kind and template: a name may hold the revision.
fn predecessor(object: &Object, last: &[LastHook]) -> Option<Value> {
    let own = object.reference();
    let is_namesake = |hook: &&LastHook| hook.manifest.id() == own.id();
    let is_akin = |hook: &&LastHook| {
        object.origin.as_ref() == Some(&hook.template) && hook.manifest["kind"] == *own.kind
    };
    last.iter().find(is_namesake).or_else(|| last.iter().find(is_akin)).map(LastHook::value)
}

/// The keys of what hooks need and do not make themselves, such as a Secret that a Job reads.
pub fn uses(hooks: &[LastHook]) -> Vec<String> {
    let objects: Vec<_> =
        hooks.iter().map(|hook| Object::new(hook.manifest.clone(), None)).collect();
    relate(&objects).uses
}

/// A line for each of a record's hooks that these events run.
pub fn announce(record: &Json, events: [&str; 2]) -> impl Iterator<Item = String> {
    events.into_iter().flat_map(move |event| {
        hook::recorded(record, event).into_iter().map(move |(_, hook)| {
            format!("its {event} hook {}/{} runs", text(&hook["kind"]), text(&hook["name"]))
        })
    })
}
