//! Data sources.

use super::{Client, Error, Field, Result, plain};
use crate::Json;

/// A data source.
pub struct Lookup {
    /// What it finds, for users.
    pub description: &'static str,
    /// What users say of it.
    pub inputs: &'static [Field],
    /// The fields of the found object that they get.
    pub outputs: &'static [Field],
    /// Finds the object, given the inputs.
    pub find: fn(&Client, &Json) -> Result<Option<Json>>,
}

/// The one object that has all the fields of `wanted`. Several are an error, never a guess.
pub fn only_match(mut objects: Vec<Json>, wanted: &Json) -> Result<Option<Json>> {
    let fields = || wanted.as_object().into_iter().flatten();
    objects.retain(|object| fields().all(|(name, value)| object[name] == *value));
    if objects.len() > 1 {
        let ids: Vec<_> = objects.iter().take(5).map(|object| plain(&object["id"])).collect();
        let message = format!("{} objects match, among them {}", objects.len(), ids.join(", "));
        return Err(Error::new(message).help("say more of the one that is wanted"));
    }
    Ok(objects.pop())
}
