//! From a chart's documents to the objects that are applied.

use isoform_chart::File;
use isoform_kube::{Meta, Object, Scopes, Table, Tracked, at, documents, json, kinds, text};
use isoform_sdk::{Error, Json, Result, Value, path};

use crate::release::Release;
use crate::secrets;

const POLICY: &str = "helm.sh/resource-policy";

/// Adds a document's object, or those in its list.
pub fn add(objects: &mut Vec<Object>, mut document: Value, origin: &str) -> Result<()> {
    let json = &document.json;
    let is_list = text(&json["kind"]).ends_with("List") && json.get("items").is_some();
    if is_list || documents::is_blank(json) {
        return documents::list_items(&document).try_for_each(|mut item| {
            // `helm uninstall` reads the policy of the document, and we that of each object.
            if is_kept(json) && item.json.is_object() {
                item.set(&path::pointer("/metadata/annotations", POLICY), Json::from("keep"));
            }
            add(objects, item, origin)
        });
    }
    if let Some((field, _)) = documents::missing_name(json) {
        return Err(Error::new(format!("{origin}: an object has no `{field}`")));
    }
    secrets::show_names(&mut document);
    objects.push(Object::new(document, Some(origin.into())));
    Ok(())
}

fn add_stream(objects: &mut Vec<Object>, stream: &str, origin: &str) -> Result<()> {
    let all = documents::parse_manifests(stream);
    let all = all.map_err(|error| Error::new(format!("{origin}: {error}")))?;
    all.into_iter().try_for_each(|document| add(objects, document.value.into(), origin))
}

/// The objects in the files of `crds/`. Subcharts often bring the same ones; the first counts.
pub fn definitions(release: &Release, files: &[File]) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for file in files {
        let source = isoform_yaml::decode(&file.data);
        let source = source.map_err(|error| Error::new(format!("{}: {error}", file.name)))?;
        add_stream(&mut objects, &source, &file.name)?;
    }
    release.place(&mut Scopes::default(), &mut objects)?;
    let mut seen = Table::default();
    objects.retain(|object| seen.add(object.id()));
    Ok(objects)
}

/// The objects in a release record's manifest.
pub fn recorded(release: &Release, record: &Json, restart: &Value) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for document in text(&record["manifest"]).split("\n---") {
        add_stream(&mut objects, document.trim_end(), "the release's manifest")?;
    }
    release.place(&mut Scopes::default(), &mut objects)?;
    finish(objects, restart)
}

/// The id of each object in a release record's manifest, with the template that it is from.
pub fn templates(release: &Release, record: &Json) -> Result<Vec<(String, String)>> {
    let mut objects = Vec::new();
    for document in text(&record["manifest"]).split("\n---") {
        let source = document.lines().find_map(|line| line.strip_prefix("# Source: "));
        // A record that was rebuilt from the state names no real file.
        if let Some(template) = source.filter(|path| path.contains("/templates/")) {
            add_stream(&mut objects, document.trim_end(), template)?;
        }
    }
    release.place(&mut Scopes::default(), &mut objects)?;
    Ok(objects.iter().filter_map(origin).collect())
}

/// An object's id and the file that it is from, if that is known.
pub fn origin(object: &Object) -> Option<(String, String)> {
    Some((object.id(), object.origin.clone().filter(|origin| !origin.is_empty())?))
}

/// Drops repetitions, and stamps the workloads with the digest of `restartOn`, if there is one.
pub fn finish(all: Vec<Object>, restart: &Value) -> Result<Vec<Object>> {
    let (mut objects, mut positions) = (Vec::<Object>::new(), Table::default());
    for mut object in all {
        let reference = object.reference();
        if *restart != Value::default() && kinds::rolls_out(reference.group_kind()) {
            object.restart_on(restart.clone());
        }
        let position = *positions.slot(reference.id()).get_or_insert(objects.len());
        match objects.get(position) {
            None => objects.push(object),
            Some(first) if first.manifest == object.manifest => {}
            Some(first) => {
                let [one, other] = [first, &object].map(|o| o.origin.as_deref().unwrap_or(""));
                return Err(Error::new(format!("{reference} is rendered twice: {one}, {other}")));
            }
        }
    }
    Ok(objects)
}

/// Whether `helm.sh/resource-policy` spares the object from deletion.
pub fn is_kept(object: &Json) -> bool {
    text(object.annotation(POLICY)).trim().eq_ignore_ascii_case("keep")
}

/// The same for a member, by its manifest or by its last live view.
pub fn is_member_kept(member: &Tracked) -> bool {
    is_kept(member.json()) || is_kept(&member.live.json)
}

/// Marks as unknown the parts of `value` where a second render has something else.
pub fn mark_unknown(value: &mut Value, other: &Json, pointer: &str) {
    let own = value.get(pointer);
    let is_alike = match (own, other) {
        _ if own == other => return,
        (Json::Object(own), Json::Object(other)) => own.keys().eq(other.keys()),
        (Json::Array(own), Json::Array(other)) => own.len() == other.len(),
        (Json::Array(own), _) if own.is_empty() => return,
        _ => false,
    };
    // An object needs its names to be listed at all.
    let is_name = ["", "/metadata"].contains(&pointer) || secrets::NAMES.contains(&pointer);
    if is_alike {
        json::parts(other, pointer).iter().for_each(|(at, part)| mark_unknown(value, part, at));
    } else if !is_name {
        let secret = if value.has_secret(pointer) { vec![String::new()] } else { Vec::new() };
        value.set(pointer, Value { secret, ..Value::unknown() });
    }
}

/// The same for an object's name and namespace, which keep their text so that it can be listed.
pub fn mark_unknown_names(object: &mut Value, other: &Json) {
    for pointer in ["/metadata/name", "/metadata/namespace"] {
        if object.get(pointer) != at(other, pointer) {
            object.unknown.push(pointer.into());
        }
    }
}
