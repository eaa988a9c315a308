//! Which fields an apply is to remove, and the `managedFields` that make it do so.
//!
//! An apply removes a field only if the applier owns it and nobody else does. So whatever must go
//! is first moved to the applier's entry in `managedFields`, and whatever must stay is taken out.

use isoform_sdk::{Json, json};

use super::field::is_leaf;
use super::superseded::Superseded;
use super::{Field, Shape, Views, managed, replicas};
use crate::object::{Meta, Owner, PREDECESSOR};
use crate::text;

/// Structures whose other parts make no sense, or are invalid, without the declared ones.
const INDIVISIBLE: &str = "livenessProbe readinessProbe startupProbe postStart preStop httpGet \
    grpc valueFrom strategy updateStrategy conversion webhook clientConfig configMap secret";

/// What becomes of the fields that a new manifest drops or supersedes.
pub struct Pruning<'a> {
    owner: &'a Owner,
    object: Views<'a>,
    /// The object is not yet the owner's, so its declared fields are taken from everyone.
    adopting: bool,
    /// The manager that made the object, until the owner has taken its place.
    creator: Option<&'a str>,
    /// The owner has not applied to the object before.
    pub is_first: bool,
    pub shape: Shape,
    /// The fields that go.
    pub removed: Vec<Field>,
    /// Those that stay, each with the manager or the autoscaler that has taken it over.
    pub retained: Vec<(Field, String)>,
    /// Those that cannot go, since another manager has set the same value.
    pub shared: Vec<(Field, String)>,
    /// Those of `removed` that leave a map or list which is now declared empty.
    pub emptying: Vec<Field>,
}

impl<'a> Pruning<'a> {
    pub fn new(owner: &'a Owner, object: Views<'a>, adopting: bool) -> Self {
        let is_first = !object.live.managed_fields().iter().any(|it| managed::is_own(it, owner));
        let creator = (adopting || (is_first && !object.old.is_null()))
            .then(|| managed::creator(object.live, object.new))
            .flatten()
            .map(|entry| text(&entry["manager"]))
            .filter(|manager| *manager != owner.manager);
        let mut pruning = Self {
            owner,
            object,
            adopting,
            creator,
            is_first,
            shape: Shape::of(object.live),
            removed: Vec::new(),
            retained: Vec::new(),
            shared: Vec::new(),
            emptying: Vec::new(),
        };
        pruning.compare(&Field::default(), object);
        let Superseded { mut colliding, defaults } = Superseded::find(&pruning.shape, object);
        colliding.retain(|field| !pruning.is_held(field));
        for field in colliding.into_iter().chain(defaults) {
            if !pruning.removes(&field) {
                pruning.removed.push(field);
            }
        }
        pruning
    }

    /// Whether fields are taken from this manager unasked.
    pub fn overrides(&self, manager: &str) -> bool {
        self.owner.overrides(manager) || self.creator == Some(manager)
    }

    /// Whether the field goes, alone or with what holds it.
    pub fn removes(&self, field: &Field) -> bool {
        self.removed.iter().any(|removed| removed.contains(field))
    }

    /// Spares the removed fields that pass the test. A preview says that they are left to `whom`.
    pub fn retain(&mut self, whom: &str, test: &dyn Fn(&Field) -> bool) {
        let kept = self.removed.extract_if(.., |field| test(field));
        self.retained.extend(kept.map(|field| (field, whom.into())));
    }

    /// Whether a manager that does not yield owns the field, or something in it.
    pub fn is_held(&self, field: &Field) -> bool {
        self.holder(|tree| field.subtree(tree).is_some()).is_some()
    }

    /// Whether the apply would not remove this field without help.
    pub fn must_take(&self, field: &Field) -> bool {
        let holders = self.entries().filter(|entry| field.subtree(&entry["fieldsV1"]).is_some());
        let own: Vec<_> = holders.map(|entry| managed::is_own(entry, self.owner)).collect();
        own != [true]
    }

    /// `managedFields` as the apply needs them, or none if they are so already.
    pub fn managers(&self) -> Option<Vec<Json>> {
        let new = self.object.new;
        let mut taken = self.removed.clone();
        taken.retain(|field| self.must_take(field));
        let (mut all, mut gained) = (Vec::new(), managed::set_of(&taken));
        let mut needed = !taken.is_empty();
        for mut entry in self.entries().cloned() {
            let mut tree = entry["fieldsV1"].take();
            if managed::is_own(&entry, self.owner) {
                for (field, _) in &self.retained {
                    needed |= field.is_in(&tree);
                    field.remove_from_tree(&mut tree);
                }
            } else {
                taken.iter().for_each(|field| field.remove_from_tree(&mut tree));
                let is_creator = self.creator.is_some_and(|creator| entry["manager"] == creator);
                if entry["subresource"].is_null() && (self.adopting || is_creator) {
                    // Otherwise the tool that made the object would contest each later change.
                    let (declared, rest) = managed::split(&tree, new);
                    managed::merge(&mut gained, &declared);
                    (needed, tree) = (needed || !is_leaf(&declared), rest);
                    // What it keeps is mostly defaults, which a later manifest may well declare.
                    if is_creator {
                        entry["manager"] = PREDECESSOR.into();
                        entry["operation"] = "Update".into();
                    }
                }
            }
            entry["fieldsV1"] = tree;
            managed::add(&mut all, entry);
        }
        let version = self.entries().find(|entry| managed::is_own(entry, self.owner));
        let version = &version.unwrap_or(new)["apiVersion"];
        managed::add(&mut all, managed::applied_by(self.owner, version, &gained));
        all.retain(|entry| !is_leaf(&entry["fieldsV1"]));
        needed.then_some(all)
    }

    fn entries(&self) -> impl Iterator<Item = &'a Json> {
        self.object.live.managed_fields().iter()
    }

    /// A manager that does not yield, and whose fields pass the test.
    pub fn holder(&self, test: impl Fn(&Json) -> bool) -> Option<&'a str> {
        let yields = |entry: &Json| {
            self.overrides(text(&entry["manager"]))
                || (self.adopting && entry["subresource"].is_null())
        };
        let holder = self.entries().find(|entry| !yields(entry) && test(&entry["fieldsV1"]));
        holder.map(|entry| text(&entry["manager"]))
    }

    /// Finds what the new manifest drops from a part that both manifests have.
    fn compare(&mut self, field: &Field, here: Views) {
        let alike = here.old.is_object() == here.new.is_object()
            && here.old.is_array() == here.new.is_array();
        if !alike || here.old == here.new {
            return;
        }
        let earlier = self.removed.len();
        let is_emptied = *here.new == json!({}) || *here.new == json!([]);
        for key in self.shape.parts(field, here.old).unwrap_or_default() {
            let part = field.child(&key);
            let is_stored = || part.pointer(self.object.live).is_some();
            match here.part(&key) {
                // A null that the server has stored is an entry like any other.
                inner if is_emptied && inner.live.is_null() && is_stored() => {
                    self.drop_whole(&part)
                }
                inner if inner.new.is_null() => self.drop_part(&part, inner),
                inner => self.compare(&part, inner),
            }
        }
        if is_emptied {
            self.emptying.extend_from_slice(&self.removed[earlier..]);
        }
    }

    /// Decides what goes of a part that only the old manifest has.
    fn drop_part(&mut self, field: &Field, here: Views) {
        if here.old.is_null() || here.live.is_null() {
            return;
        }
        let parts = self.shape.parts(field, here.old).filter(|_| !field.is_item());
        let Some(keys) = parts else { return self.drop_whole(field) };
        let (earlier, kept) = (self.removed.len(), self.retained.len() + self.shared.len());
        keys.iter().for_each(|key| self.drop_part(&field.child(key), here.part(key)));

        let live = self.shape.parts(field, here.live).unwrap_or_default();
        let mut others: Vec<_> = live.iter().map(|key| field.child(key)).collect();
        others.retain(|other| !self.removed[earlier..].contains(other));
        let is_open = here.old.is_array() || field.is_open_map();
        let is_held = |other: &Field| self.is_held(other);
        let is_indivisible = INDIVISIBLE.split(' ').any(|name| name == field.name());
        let goes_whole =
            others.is_empty() || (!is_open && (is_indivisible || !others.iter().any(is_held)));
        if goes_whole && kept == self.retained.len() + self.shared.len() {
            self.removed.truncate(earlier);
            self.removed.push(field.clone());
        }
    }

    fn drop_whole(&mut self, field: &Field) {
        let Some(manager) = self.holder(|tree| field.is_in(tree)) else {
            return self.removed.push(field.clone());
        };
        let is_own = |entry: &Json| managed::is_own(entry, self.owner);
        let is_shared = self.entries().any(|it| is_own(it) && field.is_in(&it["fieldsV1"]));
        // Sharing `replicas` is how Kubernetes advises to hand them over.
        match is_shared && *field != replicas() {
            true => self.shared.push((field.clone(), manager.to_owned())),
            false => self.retained.push((field.clone(), format!("the field manager `{manager}`"))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(manager: &str, fields: &Json) -> Json {
        let operation = if manager == "us" { "Apply" } else { "Update" };
        json!({"manager": manager, "operation": operation, "fieldsV1": fields})
    }

    fn us() -> Owner {
        Owner { manager: "us".into(), ..Owner::default() }
    }

    #[test]
    fn fields_move_only_when_they_must_and_may() {
        let (both, one) = (json!({"data": {"a": "", "b": ""}}), json!({"data": {"a": ""}}));
        let moved = |manager, new, adopting| {
            let theirs = entry(manager, &json!({"f:data": {"f:b": {}, "f:theirs": {}}}));
            let managers = [theirs, entry("us", &json!({"f:data": {"f:a": {}}}))];
            let data = json!({"a": "", "b": "", "theirs": ""});
            let live = json!({"metadata": {"managedFields": managers}, "data": data});
            Pruning::new(&us(), Views { old: &both, new, live: &live }, adopting).managers()
        };
        assert_eq!(moved("kubectl-edit", &both, false), None);
        assert_eq!(moved("operator", &one, false), None);
        for (manager, new, adopting) in [("kubectl-edit", &one, false), ("operator", &both, true)] {
            let moved = moved(manager, new, adopting).unwrap();
            assert_eq!(moved[0]["fieldsV1"], json!({"f:data": {"f:theirs": {}}}));
            assert_eq!(moved[1]["fieldsV1"], json!({"f:data": {"f:a": {}, "f:b": {}}}));
        }
    }

    #[test]
    fn a_controllers_part_of_a_dropped_map_stays_unless_it_cannot_stand_alone() {
        for (name, manager, removed) in [
            ("resources", "operator", "spec.resources.ours"),
            ("resources", "kubectl-edit", "spec.resources"),
            ("conversion", "operator", "spec.conversion"),
        ] {
            let part = |key| Field::at(&["spec", name, key]).tree();
            let managers = [entry("us", &part("ours")), entry(manager, &part("theirs"))];
            let spec = json!({name: {"ours": 1, "theirs": 1}});
            let live = json!({"metadata": {"managedFields": managers}, "spec": spec});
            let (old, new) = (json!({"spec": {name: {"ours": 1}}}), json!({"spec": {}}));
            let owner = us();
            let pruning = Pruning::new(&owner, Views { old: &old, new: &new, live: &live }, false);
            assert_eq!(Vec::from_iter(pruning.removed.iter().map(Field::to_string)), [removed]);
        }
    }
}
