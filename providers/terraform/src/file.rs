//! A state in a file.

use isoform_sdk::host::{DoorErrorKind, files};
use isoform_sdk::{Problem, Value};

use crate::failure::{Failure, unreadable};
use crate::state;

/// How a zip archive starts, which is what `plan -out` writes.
const ZIP: &[u8] = b"PK\x03\x04";

pub fn outputs(path: &str, inputs: &Value) -> Result<Value, Failure> {
    check(path, inputs)?;
    let bytes = files::read(path).map_err(|error| match error.kind {
        DoorErrorKind::NotFound => Failure::Missing(
            Problem::new(format!("there is no state file `{path}`")).at("path").help(
                "the path is relative to this file; for a state in an S3 backend, set `bucket` \
                 and `key` instead",
            ),
        ),
        _ => Problem::new(error.message).at("path").into(),
    })?;
    Ok(parse(&bytes).map_err(|problem| unreadable(&format!("`{path}`"), problem).at("path"))?)
}

fn check(path: &str, inputs: &Value) -> Result<(), Problem> {
    if path.contains("://") {
        let problem = Problem::new("`path` must be a file, not an address").at("path");
        return Err(problem.help("for a state in an S3 backend, set `bucket` and `key` instead"));
    }
    let mut keys = inputs.json.as_object().into_iter().flat_map(|inputs| inputs.keys());
    let Some(key) = keys.find(|key| *key != "path") else { return Ok(()) };
    let help = match key.as_str() {
        "workspace" => "a local workspace's state is terraform.tfstate.d/NAME/terraform.tfstate",
        _ => "remove it",
    };
    Err(Problem::new(format!("`{key}` goes with `bucket`, not with `path`")).at(key).help(help))
}

fn parse(bytes: &[u8]) -> Result<Value, Problem> {
    if bytes.starts_with(ZIP) {
        return Err(state::not_a_state("a saved plan or another zip archive"));
    }
    // Windows PowerShell saves `terraform state pull > FILE` as UTF-16.
    let text = isoform_yaml::decode(bytes).map_err(|error| Problem::new(error.to_string()))?;
    state::outputs(&mut text.as_bytes())
}
