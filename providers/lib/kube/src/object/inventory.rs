//! The objects of one resource, as the state keeps them.

use isoform_sdk::{Action, Json, Member, MemberChange, State, Value, json, path};
use serde::{Deserialize, Serialize};

use super::{Marks, Meta, Object, health};
use crate::stored::stored;
use crate::{Table, text};

/// A declared object and what was last seen of it.
#[derive(Clone, Debug, Default)]
pub struct Tracked {
    /// What users call it among the members: `Kind/name`.
    pub name: String,
    /// As it was last written, with drift folded in.
    pub object: Object,
    /// Its outputs; null if it is not known to have been written.
    pub live: Value,
}

stored!(Tracked: name, object, live.json, live.secret);

/// Reads the manifest.
impl Meta for Tracked {
    fn json(&self) -> &Json {
        self.object.json()
    }
}

impl Tracked {
    /// The uid that was last seen; empty if none was.
    pub(crate) fn uid(&self) -> &str {
        text(self.live.json.meta("uid"))
    }

    /// Whether it is known to have been written.
    pub fn is_written(&self) -> bool {
        !self.uid().is_empty()
    }

    /// The resource version that was last seen; empty if the view is known to be out of date.
    pub(crate) fn version(&self) -> &str {
        text(self.live.json.meta("resourceVersion"))
    }

    /// Whether it was last seen being deleted. It must then be written anew, once it has gone.
    pub fn is_going(&self) -> bool {
        health::is_going(&self.live.json)
    }

    /// Whether it is a Job whose view shows that it has run, so that it is not missed if it is gone.
    pub fn may_expire(&self) -> bool {
        health::has_expired(&self.live.json, false)
    }

    /// The marks that it bore when it was last written or imported. An object that was adopted
    /// from a release keeps Helm's annotations, which then say nothing of who owns it.
    pub(crate) fn accepted_marks(&self) -> Marks {
        Marks::of(if self.is_written() { &self.live.json } else { self.json() })
    }

    /// How a plan lists a member that leaves its resource and is not deleted.
    pub fn left_in_place(&self) -> MemberChange {
        let (id, name) = (self.id(), self.name.clone());
        MemberChange { id, name, action: Action::Same, before: None, after: None }
    }
}

/// The objects of one resource, in the order of their creation.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inventory(pub Vec<Tracked>);

impl Inventory {
    /// Objects that have not been written yet.
    pub fn of(objects: Vec<Object>) -> Self {
        let names = member_names(&Vec::from_iter(&objects)).into_iter();
        let track = |(name, object)| Tracked { name, object, live: Value::default() };
        Self(names.zip(objects).map(track).collect())
    }

    /// Takes the members and the output `objects` out of a state.
    pub fn take_from(state: &mut State) -> Self {
        let mut secrets: Table<Vec<String>> = Table::default();
        for mark in state.outputs.secret.iter().filter_map(|mark| mark.strip_prefix("/objects/")) {
            let (name, rest) = mark.split_at(mark.find('/').unwrap_or(mark.len()));
            secrets.slot(format!("/{name}")).get_or_insert_default().push(rest.into());
        }
        let mut objects = state.outputs.remove("/objects").unwrap_or_default();
        let track = |member: Member| {
            let json = objects.get_mut(&member.name).map(Json::take).unwrap_or_default();
            let secret = secrets.remove(&path::pointer("", &member.name)).unwrap_or_default();
            // A dropped member's name may since have passed to an object in another namespace.
            let live = match json.id() == member.id {
                true => Value { secret, ..json.into() },
                false => Value::default(),
            };
            let object = Object { manifest: member.inputs, origin: Some(String::new()) };
            Tracked { name: member.name, object, live }
        };
        Self(std::mem::take(&mut state.members).into_iter().map(track).collect())
    }

    /// Makes these a state's members and its output `objects`.
    pub fn store_in(self, state: &mut State) {
        let mut outputs = Vec::new();
        state.members.clear();
        for Tracked { name, object, live } in self.0 {
            if !live.json.is_null() {
                outputs.push((name.clone(), live));
            }
            state.members.push(Member { id: object.id(), name, inputs: object.manifest });
        }
        state.outputs.set("/objects", by_name(outputs));
    }

    /// The position of each object, by id.
    pub(crate) fn positions(&self) -> Table<usize> {
        self.0.iter().enumerate().map(|(index, own)| (own.id(), index)).collect()
    }
}

/// One object of these values.
pub fn by_name(values: Vec<(String, Value)>) -> Value {
    let mut all = Value::from(json!({}));
    for (name, value) in values {
        let pointer = path::pointer("", &name);
        all.unknown.extend(value.unknown.iter().map(|mark| format!("{pointer}{mark}")));
        all.secret.extend(value.secret.iter().map(|mark| format!("{pointer}{mark}")));
        all.json[name] = value.json;
    }
    all
}

/// `Kind/name`; where that is ambiguous `Kind/namespace/name`, and failing that the id.
pub(super) fn member_names(objects: &[&Object]) -> Vec<String> {
    let forms = |object: &&Object| {
        let own = object.reference();
        [own.short_name(), format!("{}/{}", own.kind, own.qualified_name()), own.id()]
    };
    let all: Vec<_> = objects.iter().map(forms).collect();
    let mut counts: Table<usize> = Table::default();
    for forms in &all {
        // Without a namespace or a group, an object's forms coincide.
        for (index, form) in forms.iter().enumerate() {
            *counts.slot(form).get_or_insert(0) += usize::from(!forms[..index].contains(form));
        }
    }
    let unique = |form: &&String| counts.get(form.as_str()) == Some(&1);
    all.iter().map(|forms| forms.iter().find(unique).unwrap_or(&forms[2]).clone()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::reference::Reference;

    fn secret(namespace: &str, name: &str) -> Object {
        let mut json = Reference::new("v1", "Secret", namespace, name).manifest();
        json["data"] = json!({"a": ""});
        Object::new(json, Some(String::new()))
    }

    #[test]
    fn a_cluster_wide_object_has_its_short_name() {
        let json = Reference::new("v1", "Namespace", "", "shop").manifest();
        assert_eq!(member_names(&[&Object::new(json, None)]), ["Namespace/shop"]);
    }

    #[test]
    fn members_keep_their_names_and_secrets_through_a_state() {
        let mut inventory =
            Inventory::of(vec![secret("n", "a"), secret("m", "a"), secret("n", "b")]);
        inventory.0[2].live = secret("n", "b").manifest;
        let mut state = State::default();
        inventory.store_in(&mut state);
        assert_eq!(state.outputs.secret, ["/objects/Secret~1b/data/a"]);
        let back = Inventory::take_from(&mut state).0;
        let names: Vec<_> = back.iter().map(|tracked| tracked.name.as_str()).collect();
        assert_eq!(names, ["Secret/n/a", "Secret/m/a", "Secret/b"]);
        assert_eq!(back[2].live, secret("n", "b").manifest);
    }
}
