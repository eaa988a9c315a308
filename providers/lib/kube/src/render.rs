//! Objects as YAML, with a stand-in for each unknown.
//!
//! An unknown has no type, and without a cluster there is no schema to give one. So the field's
//! name decides. Most unknowns are addresses, ids and names, and so text.

use isoform_sdk::{Json, Value, json};

use crate::object::{Object, with_secrets_of};
use crate::{provider, take};

/// Stands for unknown text. It is valid as a name, a label, an image and base64.
pub const STAND_IN: &str = "notknown";

// The endings of JSON pointers, with spaces between them.

/// Maps whose entries are text, whatever their keys.
const TEXT_MAPS: &str = "/data Data abels /annotations";
/// Whole numbers and quantities.
const NUMBERS: &str = "/port Port /number eplicas Seconds Limit Threshold /weight \
    AsUser AsGroup fsGroup /cpu /memory /storage";
/// Lists of maps that have names.
const LISTS: &str = "/env /volumes ontainers Secrets";
/// What else text cannot stand for.
const NO_TEXT: &str = "/data Data abels /annotations elector /spec /resources /args /command \
    /envFrom /ports Mounts /rules /tolerations IP /enabled /suspend /readOnly";

/// The reply to a `render`: the manifests as they would be applied, less the owner's mark.
pub fn render(objects: Vec<Object>) -> Value {
    let (mut text, mut shown) = (String::new(), String::new());
    for mut object in objects {
        while let Some(pointer) = object.manifest.unknown.pop() {
            fill(&mut object.manifest.json, &pointer);
        }
        let document = with_secrets_of(&object.manifest, object.wire());
        text += &format!("---\n{}", isoform_yaml::to_string(&document.json));
        shown += &format!("---\n{}", isoform_yaml::to_string(&provider::masked(&document)));
    }
    provider::rendered(text, shown)
}

/// Puts a stand-in at `pointer`, or takes the field out if none would be valid.
fn fill(manifest: &mut Json, pointer: &str) {
    let ends = |pointer: &str, endings: &str| endings.split(' ').any(|end| pointer.ends_with(end));
    let parent = &pointer[..pointer.rfind('/').unwrap_or_default()];
    // A map that may gain keys is marked too.
    let Some(part) = manifest.pointer_mut(pointer).filter(|part| part.is_null()) else { return };
    *part = match () {
        () if ends(parent, TEXT_MAPS) => STAND_IN.into(),
        () if ends(pointer, NUMBERS) => 1.into(),
        // Taking an item out would move the others from under their secret marks.
        () if ends(parent, LISTS) => json!({"name": STAND_IN}),
        () if ends(pointer, LISTS) || ends(pointer, NO_TEXT) => {
            return drop(take(manifest, pointer));
        }
        () => STAND_IN.into(),
    };
}
