//! From the files of a `Manifests` to objects in the order of their creation.

use isoform_kube::kinds::{self, CRD};
use isoform_kube::{Object, Table, items, text};
use isoform_sdk::host::files::{self, EntryKind};
use isoform_sdk::{Call, Json, Problem, Result, Value};

use crate::{images, single};

/// Reads, places and validates the objects, reporting all mistakes at once.
pub fn load(call: &Call, inputs: &Value, warnings: &mut Vec<Problem>) -> Result<Vec<Object>> {
    let (mut objects, mut problems) = (Vec::new(), Vec::new());
    let mut seen = Table::default();
    for (index, entry) in items(inputs.get("/files")).iter().enumerate() {
        let mut found = Vec::new();
        match expand(text(entry)) {
            Ok(paths) => {
                for path in paths.into_iter().filter(|path| seen.add(path)) {
                    match files::read(&path) {
                        Ok(bytes) => parse(&path, &bytes, &mut objects, &mut found, warnings),
                        Err(error) => found.push(Problem::new(error.message)),
                    }
                }
            }
            Err(error) => found = error.problems,
        }
        problems.extend(found.into_iter().map(|problem| problem.at(format!("files[{index}]"))));
    }
    if objects.is_empty() && problems.is_empty() {
        // More likely a generator that failed than a wish to delete everything.
        let help = "to delete its objects, remove the resource";
        problems.push(Problem::new("the files hold no objects").at("files").help(help));
    }
    place(call, &mut objects, inputs.str("/namespace").unwrap_or_default())?;
    problems.extend(mistakes(&objects).into_iter().map(|problem| problem.at("files")));
    if !problems.is_empty() {
        return Err(problems.into());
    }
    warnings.extend(images::swap(&mut objects, &inputs.part("/images")));
    if inputs.json.get("restart").is_some() {
        let workloads =
            objects.iter_mut().filter(|own| kinds::rolls_out(own.reference().group_kind()));
        workloads.for_each(|workload| workload.restart_on(inputs.part("/restart")));
    }
    Ok(kinds::in_order(objects, Object::reference))
}

/// The files that an entry names.
fn expand(entry: &str) -> Result<Vec<String>> {
    let paths = if entry.contains(['*', '?', '[']) {
        files::glob(entry)?
    } else if files::stat(entry)?.kind == EntryKind::Directory {
        let is_manifest =
            |name: &String| [".yaml", ".yml", ".json"].iter().any(|end| name.ends_with(end));
        let inside =
            files::entries(entry)?.into_iter().filter(|own| own.kind != EntryKind::Directory);
        let names = inside.map(|own| own.name).filter(is_manifest);
        names.map(|name| format!("{}/{name}", entry.trim_end_matches('/'))).collect()
    } else {
        vec![entry.to_owned()]
    };
    if paths.is_empty() {
        Err(Problem::new(format!("`{entry}` matches no file")).into())
    } else {
        Ok(paths)
    }
}

fn parse(
    path: &str,
    bytes: &[u8],
    objects: &mut Vec<Object>,
    problems: &mut Vec<Problem>,
    warnings: &mut Vec<Problem>,
) {
    let mut refuse = |error: &isoform_yaml::Error, help: &str| {
        let message = format!("{path}:{}:{}: {}", error.line, error.column, error.message);
        problems.push(Problem::new(message).help(help));
    };
    let source = match isoform_yaml::decode(bytes) {
        Ok(source) => source,
        Err(error) => return refuse(&error, "save the file as UTF-8"),
    };
    let documents = match isoform_kube::parse_manifests(&source) {
        Ok(documents) => documents,
        Err(error) => {
            return refuse(&error, isoform_yaml::remedy(&source, error.line, &error.message));
        }
    };
    for document in documents {
        flatten(document.value, &format!("{path}:{}", document.line), objects, problems);
    }
    // JSON says what type each value has.
    if !path.ends_with(".json") {
        warnings.extend(isoform_yaml::doubts(&source).into_iter().map(|(line, doubt)| {
            Problem::new(format!("{path}:{line}: {}", doubt.message)).help(doubt.help).at("files")
        }));
    }
}

/// Takes a document's object, or those in its list.
fn flatten(mut json: Json, origin: &str, objects: &mut Vec<Object>, problems: &mut Vec<Problem>) {
    if json.is_null() || json.as_object().is_some_and(|map| map.is_empty()) {
        return;
    }
    let kind = text(&json["kind"]);
    if kind == "List" || (kind.ends_with("List") && json["items"].is_array()) {
        if let Json::Array(list) = json["items"].take() {
            for mut item in list {
                isoform_kube::type_list_item(&json, &mut item);
                flatten(item, origin, objects, problems);
            }
        }
        return;
    }
    let required = [
        ("apiVersion", &json["apiVersion"]),
        ("kind", &json["kind"]),
        ("metadata.name", &json["metadata"]["name"]),
    ];
    let problem = match required.iter().find(|(_, value)| text(value).is_empty()) {
        _ if !json.is_object() => Problem::new(format!("{origin}: this document is not a map")),
        _ if text(&json["apiVersion"]).starts_with("kustomize.config.k8s.io/") => {
            Problem::new(format!("{origin}: a kustomization is no object"))
                .help("name the output of `kubectl kustomize` instead")
        }
        Some((field, Json::Null)) => Problem::new(format!("{origin}: `{field}` is missing")),
        Some((field, _)) => {
            Problem::new(format!("{origin}: `{field}` must be a string that is not empty"))
        }
        None => return objects.push(Object::new(json, Some(origin.into()))),
    };
    problems.push(problem);
}

fn place(call: &Call, objects: &mut [Object], namespace: &str) -> Result<()> {
    let mut scopes = Table::default();
    for definition in objects.iter().filter(|object| object.reference().group_kind() == CRD) {
        let spec = &definition.manifest.json["spec"];
        let kind = format!("{}/{}", text(&spec["group"]), text(&spec["names"]["kind"]));
        scopes.insert(kind, spec["scope"] != "Cluster");
    }
    for object in objects {
        let reference = object.reference();
        let kind = format!("{}/{}", reference.group(), reference.kind);
        let namespaced = match scopes.get(&kind) {
            Some(namespaced) => *namespaced,
            None => single::is_namespaced(call, &reference)?.unwrap_or(true),
        };
        scopes.insert(kind, namespaced);
        object.place(namespaced, namespace);
    }
    Ok(())
}

fn mistakes(objects: &[Object]) -> Vec<Problem> {
    let (mut problems, mut origins) = (Vec::new(), Table::default());
    for object in objects {
        problems.extend(object.validate().err().into_iter().flat_map(|error| error.problems));
        let (reference, origin) =
            (object.reference(), object.origin.as_deref().unwrap_or_default());
        if let Some(first) = origins.insert(reference.id(), origin) {
            problems.push(Problem::new(format!(
                "{origin}: {reference} is declared twice: at {first} too"
            )));
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> (Vec<String>, Vec<String>) {
        let (mut objects, mut problems) = (Vec::new(), Vec::new());
        parse("a.yaml", text.as_bytes(), &mut objects, &mut problems, &mut Vec::new());
        problems.extend(mistakes(&objects));
        let names = objects.iter().map(|object| object.reference().name).collect();
        (names, problems.into_iter().map(|problem| problem.message).collect())
    }

    const A: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";

    #[test]
    fn lists_are_flattened_and_empty_documents_skipped() {
        let text = format!("---\n# nothing\n---\nkind: List\nitems: [{A}]\n---\nkind: List\n");
        assert_eq!(parsed(&text), (vec!["a".to_owned()], Vec::new()));
    }

    #[test]
    fn every_mistake_has_its_line() {
        let expected = [
            "a.yaml:3: `kind` is missing",
            "a.yaml:5: this document is not a map",
            "a.yaml:7: ConfigMap a is declared twice: at a.yaml:1 too",
        ];
        assert_eq!(parsed(&format!("{A}\n---\napiVersion: v1\n---\n[1]\n---\n{A}")).1, expected);
    }
}
