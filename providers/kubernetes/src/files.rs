//! From the files of a `Manifests` to objects in the order of their creation.

use isoform_kube::{Meta, Object, Scopes, Table, documents, items, kinds, text};
use isoform_sdk::host::files::{self, EntryKind};
use isoform_sdk::{Call, Error, Json, Problem, Result, Value};
use isoform_yaml::Document;

use crate::images;

/// Reads, places and validates the objects, reporting all mistakes at once.
pub fn load(call: &Call, inputs: &Value, warnings: &mut Vec<Problem>) -> Result<Vec<Object>> {
    let (mut objects, mut problems) = (Vec::new(), Vec::new());
    let mut seen = Table::default();
    for (index, entry) in items(inputs.get("/files")).iter().enumerate() {
        let mut found = Vec::new();
        let paths = expand(text(entry)).map_err(|error| found = error.problems).unwrap_or_default();
        for path in paths.into_iter().filter(|path| seen.add(path)) {
            match files::read(&path) {
                Ok(bytes) => {
                    found.extend(parse(&path, &bytes, &mut objects));
                    warnings.extend(documents::doubts(&path, &bytes, "files"));
                }
                Err(error) => found.push(Problem::new(error.message)),
            }
        }
        problems.extend(found.into_iter().map(|problem| problem.at(format!("files[{index}]"))));
    }
    if objects.is_empty() && problems.is_empty() {
        // More likely a generator that failed than a wish to delete everything.
        let help = "to delete its objects, remove the resource";
        problems.push(Problem::new("the files hold no objects").at("files").help(help));
    }
    Scopes::default().place(&call.options, &mut objects, text(inputs.get("/namespace")))?;
    problems.extend(mistakes(&objects).into_iter().map(|problem| problem.at("files")));
    if !problems.is_empty() {
        return Err(problems.into());
    }
    warnings.extend(images::swap(&mut objects, &inputs.part("/images")));
    Ok(kinds::in_order(objects, Object::group_kind))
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
    if paths.is_empty() { Err(Error::new(format!("`{entry}` matches no file"))) } else { Ok(paths) }
}

/// Adds a file's objects, and returns its mistakes.
fn parse(path: &str, bytes: &[u8], objects: &mut Vec<Object>) -> Vec<Problem> {
    let add = |it: Document| add(it.value.into(), &format!("{path}:{}", it.line), objects);
    match documents::parse_file(path, bytes, documents::parse_manifests) {
        Ok(all) => all.into_iter().flat_map(add).collect(),
        Err(problem) => vec![problem],
    }
}

/// Adds a document's object, or those in its list, and returns its mistakes.
fn add(document: Value, origin: &str, objects: &mut Vec<Object>) -> Vec<Problem> {
    let (json, kind) = (&document.json, text(&document.json["kind"]));
    let is_list = kind == "List" || (kind.ends_with("List") && json["items"].is_array());
    if is_list || documents::is_blank(json) {
        let (mut problems, joint) = (Vec::new(), if origin.ends_with(']') { "." } else { ", " });
        for (index, item) in documents::list_items(&document).enumerate() {
            problems.extend(add(item, &format!("{origin}{joint}items[{index}]"), objects));
        }
        return problems;
    }
    let problem = |what: &str| Problem::new(format!("{origin}: {what}"));
    vec![match documents::missing_name(json) {
        _ if !json.is_object() => problem("this document is not a map"),
        _ if text(&json["apiVersion"]).starts_with("kustomize.config.k8s.io/") => {
            let help = "name the output of `kubectl kustomize` instead";
            problem("a kustomization is no object").help(help)
        }
        Some((field, Json::Null)) => problem(&format!("`{field}` is missing")),
        Some((field, _)) => problem(&format!("`{field}` must be a string that is not empty")),
        None => {
            objects.push(Object::new(document, Some(origin.into())));
            return Vec::new();
        }
    }]
}

fn mistakes(objects: &[Object]) -> Vec<Problem> {
    let (mut problems, mut origins) = (Vec::new(), Table::default());
    for object in objects {
        problems.extend(object.validate().err().into_iter().flat_map(|error| error.problems));
        let origin = object.origin.as_deref().unwrap_or_default();
        if let Some(first) = origins.insert(object.id(), origin) {
            let twice = format!("{} is declared twice: at {first} too", object.reference());
            problems.push(Problem::new(format!("{origin}: {twice}")));
        }
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str) -> (Vec<String>, Vec<String>) {
        let mut objects = Vec::new();
        let mut problems = parse("a.yaml", text.as_bytes(), &mut objects);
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
