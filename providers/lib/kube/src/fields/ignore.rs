//! `ignoreChanges`: paths whose live values are kept.

use isoform_sdk::path::{Step, below};
use isoform_sdk::{Json, Options, Value};

use super::{Field, drift, managed};
use crate::object::pointers::{expand, translate};
use crate::object::{Meta, Object, Owner};

/// The ignored paths of a resource's only object, or of the member called `member`.
pub fn paths<'a>(options: &'a Options, object: &Object, member: &str) -> Vec<&'a [Step]> {
    let own = |steps: &'a Vec<Step>| match (&object.origin, steps.as_slice()) {
        (None, steps) => Some(steps),
        (_, steps) => steps.get(2..).filter(|_| is_about(steps, member)),
    };
    options.ignore_changes.iter().filter_map(own).collect()
}

/// Whether a path of a set leads into this member.
pub fn is_about(path: &[Step], member: &str) -> bool {
    matches!(path, [Step::Key(root), which, ..] if root == "objects"
        && (*which == Step::Any || matches!(which, Step::Key(name) if name == member)))
}

/// Whether not even the parent of the path's field is there, declared or live.
pub fn leads_nowhere(path: &[Step], object: &Object, live: &Json) -> bool {
    let Some((_, parent)) = path.split_last() else { return false };
    let is_label = matches!(parent.first(), Some(Step::Key(root)) if root == "metadata");
    !is_label && [object.json(), live].iter().all(|json| expand(json, parent).is_empty())
}

/// Whether a field of `live` is at one of the paths, or inside one.
pub fn covers(paths: &[&[Step]], field: &Field, live: &Json) -> bool {
    let is_in =
        |ignored: String| field.pointer(live).is_some_and(|it| below(&it, &ignored).is_some());
    paths.iter().flat_map(|steps| expand(live, steps)).any(is_in)
}

/// Makes `new` agree with `old` at the paths. A list item that only one of them has stays as it is.
pub fn keep(paths: &[&[Step]], old: &Value, new: &mut Value) {
    for steps in paths {
        for pointer in expand(&new.json, steps) {
            let there = translate(&pointer, &new.json, &old.json);
            if there.is_some_and(|there| old.json.pointer(&there).is_none()) {
                new.remove(&pointer);
            }
        }
        for pointer in expand(&old.json, steps) {
            if let Some(here) = translate(&pointer, &old.json, &new.json) {
                new.set(&here, old.part(&pointer));
            }
        }
    }
}

/// The object with live values at the paths, less the fields there that only others own.
/// Leaving out a field of its own would reset it, as `replicas` to 1.
pub fn pin(paths: &[&[Step]], object: &Object, live: &Json, owner: &Owner) -> Object {
    let mut pinned = object.clone();
    if paths.is_empty() {
        return pinned;
    }
    keep(paths, &drift::fold(object, &object.wire(), live, owner).manifest, &mut pinned.manifest);
    for pointer in paths.iter().flat_map(|steps| expand(object.json(), steps)) {
        let Some(there) = translate(&pointer, object.json(), live) else { continue };
        let is_holder = |entry: &&Json| managed::holds(entry, live, &there);
        let mut holders = live.managed_fields().iter().filter(is_holder).peekable();
        if holders.peek().is_some() && !holders.any(|entry| managed::is_own(entry, owner)) {
            pinned.manifest.remove(&pointer);
        }
    }
    pinned
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn replicas_are_sent_live_until_another_manager_owns_them() {
        let path = [Step::Key("spec".into()), Step::Key("replicas".into())];
        let owner = Owner { manager: "us".into(), ..Owner::default() };
        let object = Object::new(json!({"spec": {"replicas": 2}}), None);
        for (manager, sent) in [("us", json!({"replicas": 5})), ("autoscaler", json!({}))] {
            let fields = json!({"f:spec": {"f:replicas": {}}});
            let entry = json!({"manager": manager, "operation": "Apply", "fieldsV1": fields});
            let live = json!({"metadata": {"managedFields": [entry]}, "spec": {"replicas": 5}});
            assert_eq!(pin(&[&path], &object, &live, &owner).wire()["spec"], sent);
        }
    }

    #[test]
    fn a_new_item_keeps_its_declared_value() {
        let path = [Step::Key("c".into()), Step::Any, Step::Key("image".into())];
        let old = json!({"c": [{"name": "a", "image": "live"}]}).into();
        let mut new =
            json!({"c": [{"name": "b", "image": "1"}, {"name": "a", "image": "1"}]}).into();
        keep(&[&path], &old, &mut new);
        let expected = json!([{"name": "b", "image": "1"}, {"name": "a", "image": "live"}]);
        assert_eq!(new.json["c"], expected);
    }
}
