//! Nulls in a manifest. Templates leave them where they mean "not set", but a custom resource may
//! have a field in which null is a value, such as one that turns a default off.

use isoform_sdk::{Json, Problem};

/// In a map of strings the server reads null as an empty string.
pub fn blank(map: &mut Json) {
    let values = map.as_object_mut().into_iter().flat_map(|map| map.values_mut());
    values.filter(|value| value.is_null()).for_each(|value| *value = "".into());
}

/// Drops those in metadata, or `everywhere`: an apply would claim their fields.
pub fn drop_unset(json: &mut Json, everywhere: bool) {
    match json {
        Json::Object(map) => map.retain(|key, value| {
            let is_metadata = key == "metadata";
            for field in ["labels", "annotations"].into_iter().filter(|_| is_metadata) {
                value.get_mut(field).into_iter().for_each(blank);
            }
            drop_unset(value, everywhere || is_metadata);
            !value.is_null() || !(everywhere || is_metadata)
        }),
        Json::Array(list) => list.iter_mut().for_each(|item| drop_unset(item, everywhere)),
        _ => {}
    }
}

/// Drops those that the server objects to, and says whether there were any. It prunes them from
/// what kubectl creates, but not from an apply.
pub fn drop_rejected(body: &mut Json, problems: &[Problem]) -> bool {
    let paths = problems.iter().filter_map(|problem| problem.path.as_deref());
    let rejected: Vec<_> = paths.map(letters).collect();
    drop_at(body, "", &rejected)
}

fn drop_at(json: &mut Json, path: &str, rejected: &[String]) -> bool {
    let mut dropped = false;
    match json {
        Json::Object(map) => map.retain(|key, value| {
            let path = format!("{path}{}", letters(key));
            let goes = value.is_null() && rejected.contains(&path);
            dropped |= goes || drop_at(value, &path, rejected);
            !goes
        }),
        Json::Array(list) => list.iter_mut().for_each(|it| dropped |= drop_at(it, path, rejected)),
        _ => {}
    }
    dropped
}

/// A path without its items and punctuation. The server does not quote keys, and counts the items
/// of the merged list.
fn letters(path: &str) -> String {
    let steps = path.split('[').map(|step| match step.split_once(']') {
        Some((item, rest)) if !item.starts_with(['\'', '"']) => rest,
        _ => step,
    });
    steps.flat_map(str::chars).filter(|letter| letter.is_alphanumeric()).collect()
}

#[cfg(test)]
mod tests {
    use isoform_sdk::json;

    use super::*;

    #[test]
    fn only_the_nulls_that_the_server_names_go() {
        let mut body = json!({"a": [{"b": null, "c": null}], "m": {"x.y/z": null}, "b": null});
        let problems = ["a[3].b", "m.x['y/z']"].map(|path| Problem::new("").at(path));
        assert!(drop_rejected(&mut body, &problems));
        assert_eq!(body, json!({"a": [{"c": null}], "m": {}, "b": null}));
        assert!(!drop_rejected(&mut body, &problems));
    }
}
