//! What a target calls an object.

use std::fmt;
use std::ops::Deref;

use serde::{Deserialize, Serialize};

use crate::{MASK, Value};

/// An object's id. One that was made from a secret input is secret: it is stored encrypted, and
/// `Display` masks it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Id(pub(crate) Value);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Public(String),
    Secret(Value),
}

impl From<Stored> for Id {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Public(text) => text.into(),
            Stored::Secret(value) => Self(value),
        }
    }
}

impl From<Id> for Stored {
    fn from(id: Id) -> Self {
        if id.0.is_secret() { Self::Secret(id.0) } else { Self::Public(id.as_str().into()) }
    }
}

impl Id {
    /// The text, secret or not.
    pub fn as_str(&self) -> &str {
        self.0.as_str().unwrap_or_default()
    }

    /// The text with its mark.
    pub fn value(&self) -> &Value {
        &self.0
    }

    /// Marks it as secret.
    pub fn conceal(&mut self) {
        self.0 = self.0.clone().secret();
    }
}

impl Default for Id {
    fn default() -> Self {
        "".into()
    }
}

impl From<&str> for Id {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl From<String> for Id {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Deref for Id {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.0.is_secret() { MASK } else { self })
    }
}
