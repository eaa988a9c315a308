//! Fields that no manifest declares, and that someone has set all the same.
//!
//! They stay, since they may be wanted, but each preview names them: otherwise half of a hotfix
//! would outlive the deploy that reverts the other half, unseen.

use isoform_sdk::path::Step;
use isoform_sdk::{Json, Options, Problem, json};

use crate::field::Field;
use crate::import::{applied_by_kubectl, undeclared};
use crate::{Object, Tracked, fields, ignore, text};

/// A map with more entries than this is named as a whole.
const MOST_ENTRIES: usize = 3;

/// The entries of `managedFields` that record edits by hand, cut down to the undeclared fields.
pub fn by_hand(live: &Json, declared: &Object) -> Vec<Json> {
    let cut = |entry: &Json| {
        let manager = text(&entry["manager"]);
        let is_edit = manager.starts_with("kubectl") && manager != "kubectl-create";
        if !is_edit || !entry["subresource"].is_null() {
            return None;
        }
        let mut found = undeclared(entry, declared);
        found.retain(|field| !is_bookkeeping(field));
        if manager == "kubectl-client-side-apply" && entry["operation"] == "Update" {
            // The rest are the server's defaults.
            let applied = applied_by_kubectl(live);
            found.retain(|field| !field.get(&applied).is_null());
        }
        (!found.is_empty()).then(|| json!({"manager": manager, "fieldsV1": tree(&found)}))
    };
    fields::managers(live).iter().filter_map(cut).collect()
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
    let writers = fields::managers(live).iter().filter(|entry| entry["subresource"].is_null());
    for entry in writers.filter(|entry| !is_cluster(entry)) {
        let mut found = undeclared(entry, declared);
        found.retain(|field| {
            !explained(field)
                && !field.get(live).is_null()
                && !is_bookkeeping(field)
                && !ignore::covers(ignored, field, live)
        });
        let mut names = Vec::new();
        name(&Field::default(), &tree(&found), &declared.wire(), &mut names);
        if !names.is_empty() {
            parts.push(format!("{} (by `{}`)", names.join(", "), text(&entry["manager"])));
        }
    }
    let message = format!("undeclared fields are set, and stay: {}", parts.join("; "));
    let help = "declare them, remove them with kubectl, or list them in `options.ignoreChanges`";
    (!parts.is_empty()).then(|| declared.unplaced().locate(Problem::new(message).help(help)))
}

/// Names each item, small map's entry or large map that the manifest lacks.
fn name(field: &Field, tree: &Json, declared: &Json, names: &mut Vec<String>) {
    for (key, subtree) in fields::children(tree) {
        let child = field.child(key);
        let keys = || fields::children(subtree).map(|(key, _)| key);
        let is_large = keys().filter(|key| key.starts_with("f:")).count() > MOST_ENTRIES;
        let is_whole = child.is_item() || (is_large && !child.is_open_map());
        if keys().next().is_none() || (is_whole && child.get(declared).is_null()) {
            names.push(child.to_string());
        } else {
            name(&child, subtree, declared, names);
        }
    }
}

fn tree(found: &[Field]) -> Json {
    let mut tree = json!({});
    found.iter().for_each(|field| fields::merge(&mut tree, &field.tree()));
    tree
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

    #[test]
    fn an_item_is_named_once_and_only_if_a_person_added_it() {
        let item = |name: &str| Field::at(&["env"]).child(&format!(r#"k:{{"name":"{name}"}}"#));
        let entry = |manager, name| {
            let fields = tree(&[item(name).child("f:name"), item(name).child("f:value")]);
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
