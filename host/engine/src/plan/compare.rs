//! Holding what is decided later to the plan that was shown. Nothing here does I/O.

use std::collections::{BTreeMap, HashMap, HashSet};

use isoform_model::provider::{Action, MemberChange};
use isoform_model::record::Key;
use isoform_model::{Address, Path, Value};

use super::{Kind, Operation, Plan, Planned, Step};
use crate::values::{FieldChange, changes};

impl Plan {
    /// Why this plan, made just now, cannot stand in for the `stored` one, by resource. `exists`
    /// says whether the object of a record is still there.
    pub(crate) fn departures_from(
        &self,
        stored: &Self,
        exists: impl Fn(&Key) -> bool,
    ) -> BTreeMap<Address, &'static str> {
        let (now, then) = (self.declared(), stored.declared());
        let mut found = BTreeMap::new();
        let mut depart = |address: &Address, why: &'static str| {
            found.entry(address.clone()).or_insert(why);
        };
        let is_due = |(step, _): &&(&Step, &Planned)| step.effective() != Operation::Same;
        for new @ (step, _) in now.values().filter(is_due) {
            match then.get(&step.address) {
                None => depart(&step.address, "it has no step for this resource"),
                Some((old, _)) if !step.effective().is_within(old.effective()) => {
                    depart(&step.address, "more must be done by now");
                }
                Some(old) if !have_one_result(old, new) => {
                    depart(&step.address, "other changes would be made by now");
                }
                Some((old, _)) if !step.fields().is_subset(&old.fields()) => {
                    depart(&step.address, "it would overwrite a field that has drifted since");
                }
                Some(_) => {}
            }
        }
        // The steps are what was approved, and the keys tell two objects of one address apart.
        let (deleted, shown) = (self.deleted(), stored.deleted());
        let other_objects =
            self.deletes.iter().filter(|(key, _)| !stored.deletes.contains_key(key));
        for address in other_objects.map(|(_, at)| at).chain(deleted.difference(&shown).copied()) {
            depart(address, "it did not delete this resource");
        }
        for (address, _) in self.losses().difference(&stored.losses()) {
            depart(address, "it did not show all the data that would be lost");
        }
        if self.kind == Kind::Refresh {
            let mut shown: HashMap<&Address, Vec<&Step>> = HashMap::new();
            stored.steps.iter().for_each(|it| shown.entry(&it.address).or_default().push(it));
            for step in self.steps.iter().filter(|step| step.is_change()) {
                if !shown.get(&step.address).is_some_and(|steps| steps.contains(&step)) {
                    depart(&step.address, "other drift would be recorded by now");
                }
            }
        }
        // Doing less would report success for a change that was approved and never made.
        for old @ (step, _) in then.values().filter(is_due) {
            if now.get(&step.address).is_none_or(|new| !have_one_result(old, new)) {
                depart(&step.address, "its change is no longer asked for");
            }
        }
        for (key, address) in &stored.deletes {
            if !self.deletes.contains_key(key) && exists(key) && now.contains_key(address) {
                depart(address, "it would no longer be deleted");
            }
        }
        for address in self.incomplete.iter().filter(|at| !stored.incomplete.contains(at)) {
            depart(address, "this part is no longer known before apply");
        }
        found
    }

    /// Something that the program is computed from, and that has changed since `stored` was made.
    pub(crate) fn changed_external<'a>(&'a self, stored: &'a Self) -> Option<&'a String> {
        let mut names = self.externals.keys().chain(stored.externals.keys());
        names.find(|name| self.externals.get(*name) != stored.externals.get(*name))
    }

    fn deleted(&self) -> HashSet<&Address> {
        let deletes = self.steps.iter().filter(|step| step.effective() == Operation::Delete);
        deletes.map(|step| &step.address).collect()
    }

    fn losses(&self) -> HashSet<(&Address, &String)> {
        let steps = self.steps.iter();
        steps.flat_map(|step| step.losses.iter().map(|loss| (&step.address, loss))).collect()
    }
}

/// Whether two steps lead to the same object, in the same place.
fn have_one_result((step, a): &(&Step, &Planned), (other, b): &(&Step, &Planned)) -> bool {
    let same = |(a, b): (&MemberChange, &MemberChange)| {
        let [after, other] = [a, b].map(|member| member.after.clone().unwrap_or_default());
        a.id == b.id && a.action == b.action && after.same_data(&other)
    };
    step.resource_type == other.resource_type
        && step.operation.creates() == other.operation.creates()
        && a.place == b.place
        && a.inputs.same_data(&b.inputs)
        && a.members.len() == b.members.len()
        && a.members.iter().zip(&b.members).all(same)
}

impl Step {
    /// The fields that it changes: the name of the member, if any, the path, and the value lost.
    fn fields(&self) -> HashSet<(&str, &Path, Option<String>)> {
        let members = self.members.iter().map(|member| (&*member.name, &member.changes));
        let mut fields = HashSet::new();
        for (name, changes) in members.chain([("", &self.changes)]) {
            for FieldChange { path, before, .. } in changes {
                fields.insert((name, path, before.as_ref().map(Value::to_json_text)));
            }
        }
        fields
    }

    /// What a step that apply has decided anew would do beyond this one, in words; none if it is
    /// within it. A `stored` plan was approved by someone who does not see it being applied.
    pub(crate) fn excess(
        &self,
        shown: &Planned,
        operation: Operation,
        now: &Planned,
        stored: bool,
    ) -> Option<Vec<String>> {
        let is_known = !self.uncertain && !shown.inputs.has_unknown();
        // A move that did not come about leaves the object where it is.
        let stayed = shown.moving && !operation.replaces();
        // Whether a successor can stand beside it may turn on a name that was unknown.
        let reordered = !is_known && operation.replaces() && self.operation.replaces();
        let is_covered = operation.is_within(self.effective()) || stayed || reordered;

        let mut lines = self.unshown_members(shown, now, stored);
        if is_covered && operation != Operation::Same {
            lines.extend(unshown_values(shown, now, operation == self.operation));
        }
        (!is_covered || !lines.is_empty()).then_some(lines)
    }

    /// A plan that could not tell which members there are has said so. One that is applied at once
    /// may repair what earlier steps changed, and may do more where it said "may", short of deleting.
    fn unshown_members(&self, shown: &Planned, now: &Planned, stored: bool) -> Vec<String> {
        let unknown = shown.inputs.has_unknown() || shown.offline;
        if unknown && shown.members.is_empty() {
            return Vec::new();
        }
        let actions: HashMap<_, _> = shown.members.iter().map(|it| (&it.id, it.action)).collect();
        let open = !stored && (unknown || self.uncertain);
        let unshown = |member: &MemberChange| {
            let done = match (member.action, actions.get(&member.id)) {
                (Action::Same, _) | (Action::Create | Action::Update, Some(_)) => return None,
                (_, Some(Action::Delete | Action::Replace)) => return None,
                (Action::Delete | Action::Replace, _) if self.operation.creates() => return None,
                (Action::Create | Action::Replace, _) if open => return None,
                (Action::Update, None) if !stored => return None,
                (Action::Create, None) => "created",
                (Action::Update, None) => "changed",
                (Action::Replace, _) => "replaced",
                (Action::Delete, _) => "deleted",
            };
            Some(format!("its {} would be {done}", member.name))
        };
        now.members.iter().filter_map(unshown).collect()
    }
}

/// A value that the plan showed is the value that is written. The properties always count. What
/// the provider made of them counts if its answer was final, and if the operation is the same: an
/// update that was planned as a replacement keeps its old generated name.
fn unshown_values(shown: &Planned, now: &Planned, same_operation: bool) -> Vec<String> {
    let line = |path: &Path, of: &str| format!("`{path}`{of} would get another value");
    let mut own = differing(&shown.properties, &now.properties);
    let is_comparable = shown.is_final && same_operation;
    if own.is_empty() && is_comparable {
        own = differing(&shown.inputs, &now.inputs);
    }
    let mut lines: Vec<String> = own.iter().map(|change| line(&change.path, "")).collect();
    let members = shown.members.iter().filter(|_| is_comparable);
    let members: HashMap<_, _> =
        members.filter_map(|it| Some((&it.id, it.after.as_ref()?))).collect();
    for member in &now.members {
        let (Some(shown), Some(after)) = (members.get(&member.id), &member.after) else { continue };
        for FieldChange { path, .. } in differing(shown, after) {
            // Leaving a field as it is does less than was shown, not more.
            let data = |side: &Value| side.get(&path).map(|part| part.revealed());
            if member.before.as_ref().is_none_or(|before| data(before) != data(after)) {
                lines.push(line(&path, &format!(" of {}", member.name)));
            }
        }
    }
    lines
}

/// The fields that are known in `shown`, and are otherwise `now`.
fn differing(shown: &Value, now: &Value) -> Vec<FieldChange> {
    let mut found = changes(Some(now), Some(shown));
    found.retain(|change| !change.after.as_ref().is_some_and(Value::has_unknown));
    found
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn planned(properties: Json, before: Json, after: Json) -> Planned {
        let (before, after) = (Some(before.into()), Some(after.into()));
        let member = MemberChange { name: "web".into(), before, after, ..<_>::default() };
        let (properties, members) = (Value::from(properties), vec![member]);
        Planned { properties, members, is_final: true, ..<_>::default() }
    }

    #[test]
    fn an_unknown_admits_any_value_and_its_siblings_do_not() {
        let mut shown = planned(json!({"size": 1}), json!({}), json!({}));
        shown.properties.set(&"ip".parse().unwrap(), Value::Unknown);
        let lines = |now| unshown_values(&shown, &planned(now, json!({}), json!({})), true);
        assert_eq!(lines(json!({"size": 1, "ip": ["a"]})), [""; 0]);
        assert_eq!(lines(json!({"size": 2, "ip": "a"})), ["`size` would get another value"]);
        assert_eq!(lines(json!({"size": 1, "tier": 1})), ["`tier` would get another value"]);
    }

    #[test]
    fn a_member_may_leave_a_field_as_it_is_but_not_give_it_a_third_value() {
        let replicas = |n: u8| planned(json!({}), json!({"replicas": 3}), json!({"replicas": n}));
        assert_eq!(unshown_values(&replicas(1), &replicas(3), true), [""; 0]);
        let third = ["`replicas` of web would get another value"];
        assert_eq!(unshown_values(&replicas(1), &replicas(2), true), third);
        let provisional = Planned { is_final: false, ..replicas(1) };
        assert_eq!(unshown_values(&provisional, &replicas(2), true), [""; 0]);
    }
}
