//! The fields that an object has from the tool that made it.

use isoform_sdk::{Json, json};

use crate::field::Field;
use crate::verify::means;
use crate::{Object, Owner, Reference, api, drift, fields, kinds, places, text};

/// The annotation in which `kubectl apply` keeps its manifest.
pub fn last_applied() -> Field {
    Field::at(&["metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration"])
}

/// That manifest, or else null.
pub fn applied_by_kubectl(live: &Json) -> Json {
    let manifest = api::parse(text(last_applied().get(live))).ok().filter(Json::is_object);
    manifest.map(|manifest| Object::new(manifest, None).wire()).unwrap_or_default()
}

/// The fields of an entry of `managedFields` that the manifest lacks.
pub fn undeclared(entry: &Json, declared: &Object) -> Vec<Field> {
    let mut tree = entry["fieldsV1"].clone();
    fields::move_string_data(&mut tree, &declared.manifest.json);
    // Only the manifest has placeholders, and only its wire form has a Secret's `data`.
    let rest = fields::split(&tree, &declared.manifest.json).1;
    fields::leaves(&fields::split(&rest, &declared.wire()).1)
}

/// The manifest of an import with the live values, plus what the object's previous manifest had
/// beyond it. An import then shows and removes those fields, as the old tool's next apply would.
pub fn as_found(wanted: &Object, live: &Json, owner: &Owner) -> Object {
    let declared = &drift::fold(wanted, &Json::Null, live, owner);
    let mut json = declared.manifest.json.clone();
    let (applied, creator) = (applied_by_kubectl(live), fields::creator(live, &declared.wire()));
    // Whoever declares none of the data means to leave it alone.
    let spares_data = kinds::holds_config(Reference::of(live).group_kind())
        && ["data", "stringData", "binaryData"]
            .iter()
            .all(|key| wanted.manifest.json[key].is_null());
    let is_spared = |field: &Field| {
        let is_mark = |(map, key, _)| *field == Field::at(&["metadata", map, key]);
        owner.marks().any(is_mark)
            || *field == last_applied()
            // The server gives every container this one.
            || (field.name() == "resources" && *field.get(live) == json!({}))
            || (spares_data && !Field::at(&["metadata"]).contains(field))
    };
    for entry in fields::managers(live).iter().filter(|entry| entry["subresource"].is_null()) {
        // The entry of an update has the server's defaults too, and so tells of no manifest.
        let is_manifest = entry["operation"] == "Apply"
            && (creator == Some(entry) || owner.overrides(text(&entry["manager"])));
        for field in undeclared(entry, declared) {
            let (was, now) = (field.get(&applied), field.get(live));
            let was_applied = is_manifest || (!was.is_null() && means(was, now));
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
    Object::new(places::with_secrets_of(&declared.manifest, json), declared.origin.clone())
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
}
