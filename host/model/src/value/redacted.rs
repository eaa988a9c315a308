//! The stand-in for a secret that there is no key to.
//!
//! It is a secret text, and not an unknown. So it equals the stand-in that the state has in the same
//! place, and a resource that holds one is seen to be unchanged.

use isoform_protocol::REDACTED;

use super::Value;

impl Value {
    /// What stands in the place of a secret that cannot be decrypted, or is computed from one.
    pub fn redacted() -> Self {
        Self::from(REDACTED).secret()
    }

    /// Whether it is a stand-in as a whole.
    pub fn is_redacted(&self) -> bool {
        self.as_str().is_some_and(|text| text.starts_with(REDACTED))
    }

    /// Whether any part is a stand-in.
    pub fn has_redacted(&self) -> bool {
        self.is_redacted() || self.children().any(Self::has_redacted)
    }

    /// The paths of the stand-ins.
    pub fn redacted_paths(&self) -> Vec<crate::Path> {
        self.paths_where(Self::is_redacted)
    }

    /// This value with an unknown for each stand-in, for where that must not pass for the real thing.
    #[must_use]
    pub fn redacted_as_unknown(mut self) -> Self {
        for path in self.redacted_paths() {
            self.set(&path, Self::Unknown.secret());
        }
        self
    }
}
