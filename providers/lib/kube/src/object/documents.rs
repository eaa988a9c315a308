//! Files of manifests or values: their documents, and the lines of what is in them.

use isoform_sdk::host::files;
use isoform_sdk::{Json, Problem, Result, Value, path};
use isoform_yaml::{Document, Error, parse_stream};

use super::{Meta, pointers};
use crate::{items, text};

/// Decodes a file and reads it with `parse`. The problem has the line, and says how to mend it.
pub fn parse_file(
    path: &str,
    bytes: &[u8],
    parse: fn(&str) -> Result<Vec<Document>, Error>,
) -> Result<Vec<Document>, Problem> {
    let located = |error: &Error, help: &str| {
        Problem::new(format!("{path}:{}:{}: {}", error.line, error.column, error.message))
            .help(help)
    };
    let source = isoform_yaml::decode(bytes);
    let source = source.map_err(|error| located(&error, "save the file as UTF-8"))?;
    let remedy = |error: &Error| isoform_yaml::remedy(&source, error.line, &error.message);
    parse(&source).map_err(|error| located(&error, remedy(&error)))
}

/// Warnings, at the input `property`, of YAML that may not mean what its writer did: `1.10`, say.
pub fn doubts(path: &str, bytes: &[u8], property: &str) -> Vec<Problem> {
    // JSON says what type each value has.
    let source = isoform_yaml::decode(bytes).ok().filter(|_| !path.ends_with(".json"));
    let warning = |(line, doubt): (usize, isoform_yaml::Doubt)| {
        Problem::new(format!("{path}:{line}: {}", doubt.message)).help(doubt.help).at(property)
    };
    isoform_yaml::doubts(&source.unwrap_or_default()).into_iter().map(warning).collect()
}

/// Reads a file as kubectl does: JSON objects one after another, or else YAML documents, each of
/// which may have a byte-order mark and has its last line ended.
pub fn parse_manifests(text: &str) -> Result<Vec<Document>, Error> {
    if let Some(documents) = json_documents(text) {
        return Ok(documents);
    }
    let mut text = text.replace("\n\u{feff}", "\n");
    if !text.ends_with('\n') {
        text.push('\n');
    }
    parse_stream(&text)
}

fn json_documents(text: &str) -> Option<Vec<Document>> {
    let (mut documents, mut line, mut rest) = (Vec::new(), 1, text);
    let lines = |text: &str| text.bytes().filter(|byte| *byte == b'\n').count();
    loop {
        let object = rest.trim_ascii_start();
        if !object.starts_with('{') {
            return (object.is_empty() && !documents.is_empty()).then_some(documents);
        }
        line += lines(&rest[..rest.len() - object.len()]);
        let mut values = serde_json::Deserializer::from_slice(object.as_bytes()).into_iter();
        documents.push(Document { line, value: values.next()?.ok()? });
        let (read, after) = object.split_at_checked(values.byte_offset())?;
        (line, rest) = (line + lines(read), after);
    }
}

/// Whether a document holds nothing, and is skipped.
pub fn is_blank(document: &Json) -> bool {
    document.is_null() || document.as_object().is_some_and(|map| map.is_empty())
}

/// The items of a list. Those of a typed one, such as a `ConfigMapList`, may leave out their type.
pub fn list_items(list: &Value) -> impl Iterator<Item = Value> {
    (0..items(&list.json["items"]).len()).map(|index| {
        let mut item = list.part(&format!("/items/{index}"));
        let json = &mut item.json;
        if json.is_object() && json["apiVersion"].is_null() && json["kind"].is_null() {
            let kind = text(&list.json["kind"]).strip_suffix("List").filter(|it| !it.is_empty());
            (json["apiVersion"], json["kind"]) = (list.json["apiVersion"].clone(), kind.into());
        }
        item
    })
}

/// The first of `apiVersion`, `kind` and `metadata.name` that holds no text, with what it holds.
pub fn missing_name(object: &Json) -> Option<(&'static str, &Json)> {
    let (api_version, kind, name) = (&object["apiVersion"], &object["kind"], object.meta("name"));
    let required = [("apiVersion", api_version), ("kind", kind), ("metadata.name", name)];
    required.into_iter().find(|(_, value)| text(value).is_empty())
}

/// `FILE:LINE` of the field at the user's `path`, if the object's `origin` has that form, or is
/// like `k8s.yaml:1, items[3]`.
/// The file is read again, since keeping every field's line would slow the runs without mistakes.
pub(crate) fn line_of_field(origin: &str, object: &Json, path: &str) -> Option<String> {
    let (file, place) = origin.rsplit_once(':')?;
    let mut place = place.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
    let start = place.next()?;
    let (start, bytes) = (start.parse().ok()?, files::read(file).ok()?);
    // The server quotes no keys: `data.a..b` is good only up to `a`, and `data[80]` is no list.
    let readable = (0..=path.len()).rev().find_map(|end| path.get(..end)?.parse().ok());
    let path::Path(mut steps) = readable?;
    for step in &mut steps {
        if let path::Step::Index(index) = step {
            *step = path::Step::Key(index.to_string());
        }
    }
    let deepest = |kept| pointers::expand(object, &steps[..kept]).pop();
    let pointer = (0..=steps.len()).rev().find_map(deepest)?;
    let source = isoform_yaml::decode(&bytes).ok()?;
    let keys: Vec<_> = place.map(String::from).chain(path::keys(&pointer)).collect();
    Some(format!("{file}:{}", isoform_yaml::line_of(&source, start, &keys)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn manifests_are_read_as_kubectl_reads_them() {
        for (file, expected) in [
            ("a: |\n  x", &[(1, "x\n")][..]),
            ("a: x\n---\n\u{feff}a: z", &[(1, "x"), (3, "z")]),
            ("{\"a\":\n\"\\ud83d\\ude00\"}\n{\"a\": \"z\"}", &[(1, "😀"), (3, "z")]),
            ("{a: x}", &[(1, "x")]),
        ] {
            let read = super::parse_manifests(file).unwrap();
            let read = read.into_iter().map(|document| (document.line, document.value));
            let expected = expected.iter().map(|(line, a)| (*line, serde_json::json!({"a": a})));
            assert_eq!(Vec::from_iter(read), Vec::from_iter(expected));
        }
    }
}
