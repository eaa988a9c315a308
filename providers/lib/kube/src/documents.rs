//! The documents in a file of manifests.

use isoform_sdk::Json;
use isoform_yaml::{Document, Error, parse_stream};

use crate::text;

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

/// Gives an item of a typed list, such as a `ConfigMapList`, the type that it may leave out.
pub fn type_list_item(list: &Json, item: &mut Json) {
    if item.is_object() && item["apiVersion"].is_null() && item["kind"].is_null() {
        let kind = text(&list["kind"]).strip_suffix("List").filter(|kind| !kind.is_empty());
        (item["apiVersion"], item["kind"]) = (list["apiVersion"].clone(), kind.into());
    }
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

#[cfg(test)]
mod tests {
    #[test]
    fn manifests_are_read_as_kubectl_reads_them() {
        let read = |text| -> Vec<_> {
            crate::parse_manifests(text)
                .unwrap()
                .into_iter()
                .map(|it| (it.line, it.value))
                .collect()
        };
        let a = |value: &str| serde_json::json!({"a": value});
        assert_eq!(read("a: |\n  x"), [(1, a("x\n"))]);
        assert_eq!(read("a: x\n---\n\u{feff}a: z"), [(1, a("x")), (3, a("z"))]);
        assert_eq!(
            read("{\"a\":\n\"\\ud83d\\ude00\"}\n{\"a\": \"z\"}"),
            [(1, a("😀")), (3, a("z"))]
        );
        assert_eq!(read("{a: x}"), [(1, a("x"))]);
    }
}
