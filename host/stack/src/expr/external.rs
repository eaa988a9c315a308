//! What an expression reads from outside the stack's source.

use std::collections::BTreeSet;
use std::sync::Mutex;

use isoform_model::Value;
use isoform_system::lock;

use super::values::as_text;

/// One place that reads from `config`, `env` or a file.
pub struct External {
    pub kind: ExternalKind,
    /// None if it takes the whole of `config` or `env`.
    names: Option<Mutex<BTreeSet<ExternalName>>>,
}

#[derive(Clone, Copy)]
pub enum ExternalKind {
    Config,
    Env,
    File,
}

/// A key or a path.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExternalName {
    pub text: String,
    pub is_secret: bool,
}

impl External {
    pub(super) fn whole(kind: ExternalKind) -> Self {
        Self { kind, names: None }
    }

    pub(super) fn by_name(kind: ExternalKind) -> Self {
        Self { kind, names: Some(Mutex::default()) }
    }

    pub(super) fn note(&self, name: &Value) {
        if let (Some(names), Some(text)) = (&self.names, as_text(name)) {
            lock(names).insert(ExternalName { text: text.into(), is_secret: name.is_secret() });
        }
    }

    /// Those that it has been evaluated with so far: several, for `env[each.key]`.
    pub fn names(&self) -> Option<BTreeSet<ExternalName>> {
        self.names.as_ref().map(|names| lock(names).clone())
    }
}
