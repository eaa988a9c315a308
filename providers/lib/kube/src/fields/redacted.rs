//! Members of a state that was read without the stack's key.

use isoform_sdk::{REDACTED, Value};

/// Gives `new` the stand-ins of `old` wherever it has a secret too. A checksum of a secret would
/// otherwise seem to change, and to restart the pods.
pub fn keep(old: &Value, new: &mut Value) {
    for pointer in &old.secret {
        let stays =
            || !new.get(pointer).is_null() && new.is_known(pointer) && new.has_secret(pointer);
        if old.str(pointer) == Some(REDACTED) && stays() {
            new.set(pointer, old.part(pointer));
        }
    }
}
