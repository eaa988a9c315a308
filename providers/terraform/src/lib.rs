//! The outputs of Terraform and OpenTofu, read from their states.

mod failure;
mod file;
mod json;
mod s3;
mod state;

use isoform_sdk::{Call, Catalog, Json, Lookup, Problem, Resource, Result, Value, serde_json};

use crate::failure::Failure;

struct Terraform;

impl Catalog for Terraform {
    const RESOURCES: &[(&str, &dyn Resource)] = &[];
    const LOOKUPS: &[(&str, &dyn Lookup)] = &[("State", &State)];

    fn manifest() -> Json {
        let mut manifest = described("provider");
        manifest["version"] = env!("CARGO_PKG_VERSION").into();
        manifest
    }
}

struct State;

impl Lookup for State {
    fn describe(&self) -> Json {
        described("State")
    }

    fn lookup(&self, call: &Call, inputs: Value) -> Result<Option<Value>> {
        let outputs = match (inputs.str("/path"), inputs.str("/bucket")) {
            (Some(path), None) => file::outputs(path, &inputs),
            (None, Some(bucket)) => {
                s3::outputs(bucket, &inputs, &serde_json::from_slice(call.context.as_bytes())?)
            }
            _ => Err(Problem::new("set either `path`, or `bucket` and `key`").into()),
        };
        match outputs {
            Ok(outputs) => {
                let mut found = Value::default();
                found.set("/outputs", outputs);
                Ok(Some(found))
            }
            Err(Failure::Missing(_)) if call.options.optional => Ok(None),
            Err(Failure::Missing(problem) | Failure::Other(problem)) => Err(problem.into()),
        }
    }
}

fn described(part: &str) -> Json {
    let all = serde_json::from_slice::<Json>(include_bytes!("description.json"));
    all.unwrap_or_default()[part].take()
}

isoform_sdk::export!(Terraform);
