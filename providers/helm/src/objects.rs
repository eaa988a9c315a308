//! From a chart's documents to the objects that are applied.

use isoform_chart::File;
use isoform_kube::api::Served;
use isoform_kube::kinds::{self, CRD};
use isoform_kube::{Object, Reference, Table, items, text};
use isoform_sdk::{Error, Json, Result, Value, path};

use crate::release::Release;
use crate::secrets;

const POLICY: &str = "helm.sh/resource-policy";

/// Adds a document's object, or those in its list.
pub fn add(objects: &mut Vec<Object>, mut document: Value, origin: &str) -> Result<()> {
    let json = &document.json;
    if json.is_null() || json.as_object().is_some_and(|map| map.is_empty()) {
        return Ok(());
    }
    if text(&json["kind"]).ends_with("List") && json.get("items").is_some() {
        let item = |index| {
            let mut item = document.part(&format!("/items/{index}"));
            isoform_kube::type_list_item(json, &mut item.json);
            // `helm uninstall` reads the policy of the document, and we that of each object.
            if is_kept(json) && item.json.is_object() {
                item.set(&path::pointer("/metadata/annotations", POLICY), Json::from("keep"));
            }
            item
        };
        return (0..items(&json["items"]).len()).try_for_each(|at| add(objects, item(at), origin));
    }
    let Reference { api_version, kind, name, .. } = Reference::of(json);
    for (field, value) in [("apiVersion", api_version), ("kind", kind), ("metadata.name", name)] {
        if value.is_empty() {
            return Err(Error::new(format!("{origin}: an object has no `{field}`")));
        }
    }
    secrets::show_names(&mut document);
    objects.push(Object::new(document, Some(origin.into())));
    Ok(())
}

fn add_stream(objects: &mut Vec<Object>, stream: &str, origin: &str) -> Result<()> {
    let documents = isoform_kube::parse_manifests(stream);
    let documents = documents.map_err(|error| Error::new(format!("{origin}: {error}")))?;
    documents.into_iter().try_for_each(|document| add(objects, document.value.into(), origin))
}

/// The objects in the files of `crds/`. Subcharts often bring the same ones; the first counts.
pub fn definitions(release: &Release, files: &[File]) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for file in files {
        let source = isoform_yaml::decode(&file.data);
        let source = source.map_err(|error| Error::new(format!("{}: {error}", file.name)))?;
        add_stream(&mut objects, &source, &file.name)?;
    }
    Scopes::of(&objects).place(release, &mut objects)?;
    let mut seen = Table::default();
    objects.retain(|object| seen.add(object.reference().id()));
    Ok(objects)
}

/// The objects in a release record's manifest.
pub fn recorded(release: &Release, record: &Json, restart: &Value) -> Result<Vec<Object>> {
    let mut objects = Vec::new();
    for document in text(&record["manifest"]).split("\n---") {
        add_stream(&mut objects, document.trim_end(), "the release's manifest")?;
    }
    Scopes::of(&objects).place(release, &mut objects)?;
    finish(objects, restart)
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
    let policy = text(&object["metadata"]["annotations"][POLICY]);
    policy.trim().eq_ignore_ascii_case("keep")
}

/// The key that a definition provides.
pub fn kind_key(object: &Object) -> Option<String> {
    let spec = object.manifest.get("/spec");
    let key = || format!("{}/{}//", text(&spec["group"]), text(&spec["names"]["kind"]));
    (object.reference().group_kind() == CRD).then(key)
}

/// Which kinds live in namespaces.
#[derive(Default)]
pub struct Scopes(Table<bool>);

impl Scopes {
    pub fn of(objects: &[Object]) -> Self {
        let mut scopes = Self::default();
        scopes.learn(objects);
        scopes
    }

    /// Takes in the kinds that these objects define.
    pub fn learn(&mut self, objects: &[Object]) {
        for object in objects {
            if let Some(key) = kind_key(object) {
                self.0.insert(key, object.manifest.get("/spec/scope") != "Cluster");
            }
        }
    }

    /// Puts those that name no namespace in the release's.
    pub fn place(&mut self, release: &Release, objects: &mut [Object]) -> Result<()> {
        for object in objects {
            let reference = object.reference();
            let known = self.0.slot(format!("{}/{}//", reference.group(), reference.kind));
            if known.is_none() && !release.options.offline {
                let served = match release.options.applying {
                    true => Served::find_current(&reference)?,
                    false => Served::find(&reference, false)?,
                };
                *known = served.map(|served| served.namespaced);
            }
            let guess = kinds::is_namespaced(reference.group_kind()).unwrap_or(true);
            object.place(*known.get_or_insert(guess), &release.namespace);
        }
        Ok(())
    }
}

/// Marks as unknown the parts of `value` where a second render has something else.
pub fn blur(value: &mut Value, other: &Json, pointer: &str) {
    let own = value.get(pointer);
    let parts: Vec<(String, &Json)> = match (own, other) {
        _ if own == other => return,
        (Json::Object(own), Json::Object(other)) if own.keys().eq(other.keys()) => {
            other.iter().map(|(key, part)| (path::pointer(pointer, key), part)).collect()
        }
        (Json::Array(own), _) if own.len() == items(other).len() => items(other)
            .iter()
            .enumerate()
            .map(|(at, part)| (format!("{pointer}/{at}"), part))
            .collect(),
        // An object needs these to be listed at all.
        _ if ["", "/kind", "/apiVersion", "/metadata", "/metadata/name", "/metadata/namespace"]
            .contains(&pointer) =>
        {
            return;
        }
        _ => {
            let secret = if value.has_secret(pointer) { vec![String::new()] } else { Vec::new() };
            return value.set(pointer, Value { secret, ..Value::unknown() });
        }
    };
    parts.into_iter().for_each(|(pointer, part)| blur(value, part, &pointer));
}
