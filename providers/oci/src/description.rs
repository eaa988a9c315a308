//! What the types have in common: their description, their outputs, and that none is imported.

use isoform_sdk::{Error, Json, Problem, Value, json, serde_json};

/// One part of the provider's description.
pub fn described(part: &str) -> Json {
    let all = serde_json::from_slice::<Json>(include_bytes!("description.json"));
    all.unwrap_or_default()[part].take()
}

/// The description of a type that gives [`outputs`].
pub fn describe(part: &str) -> Json {
    let mut description = described(part);
    description["outputs"] = described("outputs");
    description
}

/// The outputs of the image with this digest, or of one whose digest is not known yet.
pub fn outputs(inputs: &Value, digest: Option<&str>) -> Value {
    let repository = inputs.str("/repository");
    let known = |text: Option<String>| text.map_or_else(Value::unknown, |text| json!(text).into());
    let mut outputs = Value::default();
    outputs.set("/ref", known(repository.zip(digest).map(|(name, own)| format!("{name}@{own}"))));
    outputs.set("/digest", known(digest.map(str::to_owned)));
    outputs.set("/repository", inputs.part("/repository"));
    outputs.set("/tag", inputs.part("/tag"));
    outputs
}

/// The answer to an import: declaring is enough, since creating reuses what is there.
pub fn nothing_to_import() -> Error {
    let problem = Problem::new("an image needs no import");
    problem.help("declare it; what the registry has already is used as it is").into()
}
