//! Fields that the manifest lacks, and that another tool or a person has set.
//!
//! An import removes those that the object's previous manifest had. The others stay, since they may
//! be wanted, but each preview names them: otherwise half of a hotfix would outlive the deploy that
//! reverts the other half, unseen.

use isoform_sdk::path::Step;
use isoform_sdk::{Json, Options, Problem, json};

use super::{Field, drift, ignore, managed};
use crate::object::{Meta, Object, Owner, Tracked, kinds, values, with_secrets_of};
use crate::{json, text};

/// A map with more entries than this is named as a whole.
const MOST_ENTRIES: usize = 3;

/// The annotation in which `kubectl apply` keeps its manifest.
pub fn last_applied() -> Field {
    Field::at(&["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"])
}

/// That manifest, or else null.
fn applied_by_kubectl(live: &Json) -> Json {
    let manifest = json::parse(text(last_applied().get(live))).ok().filter(Json::is_object);
    manifest.map(|manifest| Object::new(manifest, None).wire()).unwrap_or_default()
}

/// The fields of an entry of `managedFields` that the manifest lacks.
fn undeclared(entry: &Json, declared: &Object) -> Vec<Field> {
    let mut tree = entry["fieldsV1"].clone();
    managed::move_string_data(&mut tree, declared.json());
    // Only the manifest has placeholders, and only its wire form has a Secret's `data`.
    let rest = managed::split(&tree, declared.json()).1;
    managed::leaves(&managed::split(&rest, &declared.wire()).1)
}

/// The manifest of an import with the live values, plus what the object's previous manifest had
/// beyond it. An import then shows and removes those fields, as the old tool's next apply would.
pub fn as_found(wanted: &Object, live: &Json, owner: &Owner) -> Object {
    let declared = &drift::fold(wanted, &Json::Null, live, owner);
    let mut json = declared.manifest.json.clone();
    let (applied, creator) = (applied_by_kubectl(live), managed::creator(live, &declared.wire()));
    // Whoever declares none of the data means to leave it alone.
    let lacks = |key: &&str| wanted.json()[key].is_null();
    let spares_data = kinds::holds_config(live.group_kind())
        && ["data", "stringData", "binaryData"].iter().all(lacks);
    let is_spared = |field: &Field| {
        let is_mark = |(map, key, _)| *field == Field::at(&["metadata", map, key]);
        owner.marks().any(is_mark)
            || *field == last_applied()
            // The server gives every container this one.
            || (field.name() == "resources" && *field.get(live) == json!({}))
            || (spares_data && !Field::at(&["metadata"]).contains(field))
    };
    for entry in managed::writers(live) {
        // The entry of an update has the server's defaults too, and so tells of no manifest.
        let is_manifest = entry["operation"] == "Apply"
            && (creator == Some(entry) || owner.overrides(text(&entry["manager"])));
        for field in undeclared(entry, declared) {
            let (was, now) = (field.get(&applied), field.get(live));
            let was_applied = is_manifest || (!was.is_null() && values::means(was, now));
            if was_applied && !now.is_null() && !is_spared(&field) {
                field.set(&mut json, if is_manifest { now } else { was }.clone());
            } else if let Some(map) = field.ancestors().find(|it| *it.get(&applied) == json!({}))
                && !map.is_open_map()
                && map.get(&json).is_null()
            {
                // The server has filled an empty map with defaults, as it does `behavior: {}`.
                map.set(&mut json, json!({}));
            }
        }
    }
    Object::new(with_secrets_of(&declared.manifest, json), declared.origin.clone())
}

/// The entries of `managedFields` that record edits by hand, cut down to the undeclared fields.
pub fn by_hand(live: &Json, declared: &Object) -> Vec<Json> {
    let cut = |entry: &Json| {
        let found = added_by_hand(entry, live, declared);
        let fields = (!found.is_empty()).then(|| managed::set_of(&found))?;
        Some(json!({"manager": entry["manager"], "fieldsV1": fields}))
    };
    managed::writers(live).filter_map(cut).collect()
}

/// The undeclared fields of one entry, if it records an edit by hand.
pub fn added_by_hand(entry: &Json, live: &Json, declared: &Object) -> Vec<Field> {
    let manager = text(&entry["manager"]);
    if !manager.starts_with("kubectl") || manager == "kubectl-create" {
        return Vec::new();
    }
    let mut found = undeclared(entry, declared);
    found.retain(|field| !is_bookkeeping(field));
    if manager == "kubectl-client-side-apply" && entry["operation"] == "Update" {
        // The rest are the server's defaults.
        let applied = applied_by_kubectl(live);
        found.retain(|field| !field.get(&applied).is_null());
    }
    found
}

impl Tracked {
    /// Names what was added by hand, as of the last read.
    pub fn additions(&self, options: &Options) -> Option<Problem> {
        let ignored = ignore::paths(options, &self.object, &self.name);
        warning(&self.live.json, &self.object, &ignored, &|_| false)
    }
}

/// Names the fields in `live`'s `managedFields` that are not declared, ignored or `explained`.
pub fn warning(
    live: &Json,
    declared: &Object,
    ignored: &[&[Step]],
    explained: &dyn Fn(&Field) -> bool,
) -> Option<Problem> {
    let mut parts = Vec::new();
    let is_cluster = |entry: &Json| text(&entry["manager"]).starts_with("kube-");
    for entry in managed::writers(live).filter(|entry| !is_cluster(entry)) {
        let mut found = undeclared(entry, declared);
        found.retain(|field| {
            !explained(field)
                && !field.get(live).is_null()
                && !is_bookkeeping(field)
                && !ignore::covers(ignored, field, live)
        });
        let names = names(&found, &declared.wire());
        if !names.is_empty() {
            parts.push(format!("{} (by `{}`)", names.join(", "), text(&entry["manager"])));
        }
    }
    let message = format!("undeclared fields are set, and stay: {}", parts.join("; "));
    let help = "declare them, remove them with kubectl, or list them in `options.ignoreChanges`";
    (!parts.is_empty()).then(|| declared.name_in(Problem::new(message).help(help)))
}

/// What users call these fields, which the manifest lacks.
pub fn names(fields: &[Field], declared: &Json) -> Vec<String> {
    let mut names = Vec::new();
    name(&Field::default(), &managed::set_of(fields), declared, &mut names);
    names
}

/// Names each item, small map's entry or large map that the manifest lacks.
fn name(field: &Field, tree: &Json, declared: &Json, names: &mut Vec<String>) {
    for (key, subtree) in managed::children(tree) {
        let child = field.child(key);
        let keys = || managed::children(subtree).map(|(key, _)| key);
        let is_large = keys().filter(|key| key.starts_with("f:")).count() > MOST_ENTRIES;
        let is_whole = child.is_item() || (is_large && !child.is_open_map());
        if keys().next().is_none() || (is_whole && child.get(declared).is_null()) {
            names.push(child.to_string());
        } else {
            name(&child, subtree, declared, names);
        }
    }
}

/// Whether it is one of the notes that tools keep for themselves.
fn is_bookkeeping(field: &Field) -> bool {
    let notes = [
        "kubectl.kubernetes.io/",
        "kubernetes.io/change-cause",
        "kubernetes.io/metadata.name",
        "deprecated.",
        "isoform/",
    ];
    notes.iter().any(|start| field.name().starts_with(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn imported(declared: Json, operation: &str, applied: &Json) -> Json {
        let fields = json!({"f:data": {"f:a": {}, "f:b": {}, "f:c": {}}});
        let entry = json!({"manager": "tool", "operation": operation, "fieldsV1": fields});
        let mut live = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"managedFields": [entry]},
            "data": {"a": "1", "b": "2", "c": "3"},
        });
        last_applied().set(&mut live, applied.to_string().into());
        let object = Object::new(json!({"data": declared}), None);
        as_found(&object, &live, &Owner::default()).manifest.json["data"].take()
    }

    #[test]
    fn only_what_a_manifest_had_is_inherited() {
        let (a, applied) = (json!({"a": "1"}), json!({"data": {"a": "1", "b": "2", "c": "old"}}));
        assert_eq!(imported(a.clone(), "Update", &Json::Null), a);
        assert_eq!(imported(a.clone(), "Update", &applied), json!({"a": "1", "b": "2"}));
        assert_eq!(imported(a, "Apply", &Json::Null), json!({"a": "1", "b": "2", "c": "3"}));
        let other = imported(json!({"z": "9"}), "Update", &applied);
        assert_eq!(other, json!({"a": "1", "b": "2"}));
        assert_eq!(imported(Json::Null, "Update", &applied), Json::Null);
    }

    #[test]
    fn an_item_is_named_once_and_only_if_a_person_added_it() {
        let item = |name: &str| Field::at(&["env"]).child(&format!(r#"k:{{"name":"{name}"}}"#));
        let entry = |manager, name| {
            let fields =
                managed::set_of(&[item(name).child("f:name"), item(name).child("f:value")]);
            json!({"manager": manager, "operation": "Update", "fieldsV1": fields})
        };
        let managers = [entry("kubectl-set", "A"), entry("kubectl-set", "B"), entry("mesh", "C")];
        let env = ["A", "B", "C"].map(|name| json!({"name": name, "value": "1"}));
        let mut live = json!({"metadata": {"managedFields": managers}, "env": env});
        let declared = Object::new(json!({"env": [env[0]]}), None);
        live["metadata"]["managedFields"] = by_hand(&live, &declared).into();
        let message = warning(&live, &declared, &[], &|_| false).unwrap().message;
        assert_eq!(message, "undeclared fields are set, and stay: env[name=B] (by `kubectl-set`)");
    }
}
