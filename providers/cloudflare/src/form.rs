//! The multipart forms in which a Worker's modules travel.

use sha2::{Digest, Sha256};

#[derive(Debug, PartialEq)]
pub struct Part {
    pub name: String,
    pub content_type: String,
    pub content: Vec<u8>,
}

pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn split_once<'a>(bytes: &'a [u8], delimiter: &str) -> Option<(&'a [u8], &'a [u8])> {
    let at = bytes.windows(delimiter.len()).position(|window| window == delimiter.as_bytes())?;
    Some((&bytes[..at], &bytes[at + delimiter.len()..]))
}

/// The parts of a form. They need not be text: a module may be WebAssembly.
pub fn parse(mut form: &[u8], boundary: &str) -> Vec<Part> {
    let (delimiter, mut parts) = (format!("\r\n--{boundary}"), Vec::new());
    while let Some((part, rest)) = split_once(form, &delimiter) {
        form = rest;
        let Some((head, content)) = split_once(part, "\r\n\r\n") else { continue };
        let head = String::from_utf8_lossy(head);
        let name = head.split(" name=\"").nth(1).and_then(|rest| rest.split('"').next());
        let mut headers = head.lines().filter_map(|line| line.split_once(':'));
        let content_type = headers.find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        parts.push(Part {
            name: name.unwrap_or_default().to_owned(),
            content_type: content_type.map_or("text/plain", |(_, value)| value.trim()).to_owned(),
            content: content.to_vec(),
        });
    }
    parts
}

/// The boundary and body of an upload.
pub fn encode(metadata: &str, modules: &[Part]) -> (String, Vec<u8>) {
    // No bytes contain their own digest.
    let contents = modules.iter().flat_map(|module| &module.content).chain(metadata.as_bytes());
    let boundary = digest(&contents.copied().collect::<Vec<_>>());
    let head = |disposition: &str, content_type: &str| {
        format!(
            "--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\
             Content-Type: {content_type}\r\n\r\n"
        )
    };
    let mut body = (head("name=\"metadata\"", "application/json") + metadata + "\r\n").into_bytes();
    for Part { name, content_type, content } in modules {
        let head = head(&format!("name=\"{name}\"; filename=\"{name}\""), content_type);
        body.extend([head.as_bytes(), content, b"\r\n"].concat());
    }
    body.extend(format!("--{boundary}--\r\n").as_bytes());
    (boundary, body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_binary_module_comes_back_as_it_went() {
        let module = [Part {
            name: "lib/add.wasm".into(),
            content_type: "application/wasm".into(),
            content: b"\0asm\xff\r\n\r\n--\xfe\r\n".to_vec(),
        }];
        let (boundary, body) = encode("{}", &module);
        assert_eq!(parse(&body, &boundary)[1..], module);
    }
}
