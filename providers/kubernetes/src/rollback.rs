//! The objects of a `Manifests` in a rollback: those on record, whatever its files say by now.

use isoform_kube::{Object, items};
use isoform_sdk::{Problem, Result, Value};

use crate::images;

/// The members in the option `restore`, with the images that `inputs` name.
pub fn objects(restore: &Value, inputs: &Value) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for index in 0..items(&restore.json["members"]).len() {
        let manifest = restore.part(&format!("/members/{index}/inputs"));
        objects.push(Object { manifest, origin: Some(String::new()) });
    }
    for input in ["files", "namespace", "images"] {
        let (then, now) = (&restore.json["inputs"][input], inputs.part(&format!("/{input}")));
        let is_same = *then == now.json && now.unknown.is_empty();
        if !(is_same || input == "images" && images::swap_again(&mut objects, then, &now)) {
            let message = format!("`{input}` differs from the revision's, whose files are needed");
            return Err(Problem::new(message).at(input).help("run `up` in its checkout").into());
        }
    }
    Ok(objects)
}
