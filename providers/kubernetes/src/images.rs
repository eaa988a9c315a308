//! The `images` of a `Manifests`.

use isoform_kube::kinds::CRD;
use isoform_kube::{Meta, Object, Table, entries, items, text};
use isoform_sdk::{Json, Problem, Value, path};

/// Swaps the images of all containers, and warns of entries that match none.
pub fn swap(objects: &mut [Object], images: &Value) -> Vec<Problem> {
    if images.json.is_null() && images.unknown.is_empty() {
        return Vec::new();
    }
    let mut used = Table::default();
    for object in objects.iter_mut().filter(|object| object.group_kind() != CRD) {
        let mut found = Vec::new();
        find(object.json(), "", &mut found);
        for (pointer, image) in found {
            let is_listed = |key: &&str| {
                images.json.get(key).is_some() || !images.is_known(&path::pointer("", key))
            };
            if let Some(key) = [&image, repository(&image)].into_iter().find(is_listed) {
                object.manifest.set(&pointer, images.part(&path::pointer("", key)));
                used.add(key);
            }
        }
    }
    let unused = entries(&images.json).filter(|(key, _)| !used.contains(key));
    let warn = |(key, _): (&String, _)| {
        Problem::new(format!("no container has the image `{key}`")).at(path::field("images", key))
    };
    unused.map(warn).collect()
}

/// Puts the images of `now` where [`swap`] has put those of `then`. False if there is no telling
/// which entry a container's image came from.
pub fn swap_again(objects: &mut [Object], then: &Json, now: &Value) -> bool {
    let mut swaps = Value::default();
    for (key, old) in entries(then) {
        let (old, new) = (text(old), now.part(&path::pointer("", key)));
        let is_gone = new.json.is_null() && new.unknown.is_empty();
        let is_ambiguous = swaps.json[old].is_string() && swaps.json[old] != new.json;
        // Without a tag, it would match the containers that have one too.
        if is_gone || is_ambiguous || repository(old) == old {
            return false;
        }
        swaps.set(&path::pointer("", old), new);
    }
    swap(objects, &swaps);
    entries(&now.json).all(|(key, _)| then[key].is_string())
}

/// The pointer and image of each container, wherever it is: custom resources embed pods too.
fn find(json: &Json, pointer: &str, found: &mut Vec<(String, String)>) {
    for (key, entry) in entries(json).filter(|(_, entry)| entry.is_object() || entry.is_array()) {
        find(entry, &path::pointer(pointer, key), found);
    }
    let holds_containers = pointer.ends_with("/containers") || pointer.ends_with("/initContainers");
    for (index, item) in items(json).iter().enumerate() {
        match item["image"].as_str().filter(|_| holds_containers) {
            Some(image) => found.push((format!("{pointer}/{index}/image"), image.into())),
            None => find(item, &format!("{pointer}/{index}"), found),
        }
    }
}

/// A reference without its tag and digest.
fn repository(image: &str) -> &str {
    let image = image.split_once('@').map_or(image, |(name, _)| name);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn an_exact_reference_wins_over_a_repository() {
        let pod = |images: [&str; 4]| json!({"containers": images.map(|i| json!({"image": i}))});
        let declared = pod(["r:5000/a:1", "r:5000/a:2@sha256:0", "r:5000/a", "r:5000/ab"]);
        let mut objects = [Object::new(declared, None)];
        let images = json!({"r:5000/a": "new", "r:5000/a:1": "exact", "typo": "x"});
        let warnings = swap(&mut objects, &images.into());
        assert_eq!(objects[0].manifest.json, pod(["exact", "new", "new", "r:5000/ab"]));
        assert_eq!(warnings, [Problem::new("no container has the image `typo`").at("images.typo")]);
    }

    #[test]
    fn images_are_swapped_again_only_if_their_entry_is_certain() {
        let pod = |images: [&str; 2]| json!({"containers": images.map(|i| json!({"image": i}))});
        let again = |then: Json, now: Json| {
            let mut objects = [Object::new(pod(["a:1", "a:2"]), None)];
            swap_again(&mut objects, &then, &now.into()).then(|| objects[0].manifest.json.clone())
        };
        assert_eq!(again(json!({"x": "a:1"}), json!({"x": "b:1"})), Some(pod(["b:1", "a:2"])));
        assert_eq!(again(json!({"x": "a:1", "y": "a:1"}), json!({"x": "a:1", "y": "b:1"})), None);
        assert_eq!(again(json!({"x": "a"}), json!({"x": "b"})), None);
        assert_eq!(again(json!({"x": "a:1"}), json!({"y": "a:1"})), None);
        assert_eq!(again(Json::Null, json!({"a": "b:1"})), None);
    }
}
