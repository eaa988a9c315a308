//! The `images` of a `Manifests`.

use isoform_kube::kinds::CRD;
use isoform_kube::{Meta, Object, Table, entries, items};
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
}
