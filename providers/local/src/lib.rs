//! Commands, files and random values, on the machine that runs Isoform.

mod command;
mod file;
mod random;

use isoform_sdk::{Catalog, Json, Resource, json};

struct Local;

impl Catalog for Local {
    const RESOURCES: &[(&str, &dyn Resource)] = &[
        ("Command", &command::Command),
        ("File", &file::File),
        ("Password", &random::Random::Password),
        ("RandomId", &random::Random::Id),
    ];

    fn manifest() -> Json {
        json!({
            "name": "local",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Commands, files and random values, on the machine that runs Isoform.",
            "config": {"type": "object", "additionalProperties": false},
            "plansDeletes": true,
            "grants": {"files": "write", "exec": {"commands": true}},
        })
    }
}

isoform_sdk::export!(Local);
