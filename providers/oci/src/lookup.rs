//! The `oci:Image` lookup.

use isoform_sdk::{Call, Json, Lookup, Result, Value};

use crate::description;
use crate::reference::{self, Repository};

pub struct ImageLookup;

impl Lookup for ImageLookup {
    fn describe(&self) -> Json {
        description::describe("lookup")
    }

    fn lookup(&self, _: &Call, inputs: Value) -> Result<Option<Value>> {
        reference::check(&inputs)?;
        let digest = Repository::of(&inputs)?.resolve(inputs.str("/tag").unwrap_or_default())?;
        Ok(digest.map(|digest| description::outputs(&inputs, Some(&digest))))
    }
}
