//! Encodings, digests and project files.

use std::sync::Arc;

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use isoform_model::Value;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use sha2::{Digest, Sha256, Sha512};

use super::call::{Call, Function, deep};
use crate::expr::error::{Error, Result};

const RESERVED_IN_URLS: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub const FUNCTIONS: &[Function] = &[
    // Bytes are strings here; this lets CEL's usual `base64.encode(bytes(x))` stand.
    deep("bytes(text)", |call| Ok(call.text(0)?.into())),
    deep("base64.encode(text)", |call| Ok(STANDARD.encode(call.text(0)?).into())),
    deep("base64.decode(text)", |call| {
        let text: String = call.text(0)?.split_ascii_whitespace().collect();
        let bytes = STANDARD_NO_PAD.decode(text.trim_end_matches('='));
        let text = String::from_utf8(bytes.map_err(|_| Error::data("the text is not base64"))?);
        Ok(text.map_err(|_| Error::data("what the base64 holds is not UTF-8 text"))?.into())
    }),
    deep("json.encode(value)", |call| Ok(call.args[0].to_json_text().into())),
    deep("json.decode(text)", |call| {
        Value::from_json_text(call.text(0)?)
            .map_err(|error| Error::data(format!("the text is not JSON: {error}")))
    }),
    deep("yaml.encode(value)", |call| Ok(isoform_yaml::to_string(&call.args[0].to_json()).into())),
    deep("yaml.decode(text)", |call| match &documents(call)?[..] {
        [] => Ok(Value::Null),
        [only] => Ok(only.clone()),
        _ => Err(Error::data("the text holds several YAML documents")
            .with_help("yaml.decodeAll(text) gives them as a list")),
    }),
    deep("yaml.decodeAll(text)", |call| Ok(documents(call)?.into())),
    deep("url.encode(text)", |call| {
        Ok(utf8_percent_encode(call.text(0)?, RESERVED_IN_URLS).to_string().into())
    }),
    deep("sha256(text)", |call| Ok(hex::encode(Sha256::digest(call.text(0)?)).into())),
    deep("sha512(text)", |call| Ok(hex::encode(Sha512::digest(call.text(0)?)).into())),
    // UTF-8, unless a byte-order mark says otherwise.
    deep("file(path)", |call| match encoding_rs::UTF_8.decode(&content(call)?) {
        (text, _, false) => Ok((*text).into()),
        _ => Err(Error::data(format!("{} is not UTF-8 text", call.args[0]))
            .with_help("fileBase64(path) reads any file")),
    }),
    deep("fileBase64(path)", |call| Ok(STANDARD.encode(content(call)?).into())),
    deep("fileSha256(path)", |call| Ok(hex::encode(Sha256::digest(content(call)?)).into())),
    deep("dockerConfig(registry, username, password)", |call| {
        let (username, password) = (call.text(1)?, call.text(2)?);
        let auth = STANDARD.encode(format!("{username}:{password}"));
        let entry = json!({"auth": auth, "password": password, "username": username});
        Ok(Value::from(json!({"auths": {call.text(0)?: entry}}).to_string()).secret())
    }),
];

fn documents(call: &Call) -> Result<Vec<Value>> {
    let documents = isoform_yaml::parse_stream(call.text(0)?)
        .map_err(|error| Error::data(format!("the text is not YAML: {error}")))?;
    let values = documents.into_iter().map(|document| Value::from(document.value));
    Ok(values.filter(|value| !value.is_null()).collect())
}

fn content(call: &Call) -> Result<Arc<[u8]>> {
    let unreadable = |why| Error::data(format!("cannot read {}: {why}", call.args[0]));
    let content = call.context.roots.file(call.text(0)?).map_err(unreadable)?;
    call.reserve(content.len())?;
    Ok(content)
}
