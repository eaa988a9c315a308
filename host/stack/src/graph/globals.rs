//! What all of a stack's nodes share.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use isoform_model::Address;
use isoform_model::description::Description;
use isoform_system::lock;

use crate::files::Files;
use crate::limits;

pub struct Globals {
    /// By name, declared or not.
    pub providers: BTreeMap<Arc<str>, Provider>,
    /// The declared ones, or else `default`, which is the ambient one.
    pub clusters: Vec<Arc<str>>,
    pub files: Arc<Files>,
    pub size: Mutex<Size>,
}

pub struct Provider {
    pub source: Arc<str>,
    pub description: Arc<Description>,
}

/// How many items the stack has, as far as it is expanded.
#[derive(Default)]
pub struct Size {
    total: usize,
    /// What each part added when it was last expanded, since that may happen again.
    added: HashMap<Address, usize>,
}

impl Globals {
    /// The providers that can serve types that start with `prefix`; the one of that name first.
    pub fn serving<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Arc<str>> {
        let named = self.providers.get_key_value(prefix);
        let others = self.providers.iter().filter(move |(name, provider)| {
            let alike = named.is_some_and(|(_, named)| named.source == provider.source);
            &***name != prefix && (alike || provider.description.name == prefix)
        });
        named.into_iter().chain(others).map(|(name, _)| name)
    }

    pub fn uses_cluster(&self, provider: &str) -> bool {
        self.providers.get(provider).is_some_and(|provider| provider.description.uses_cluster())
    }

    /// Counts the items that the expansion of `address` adds. False if that passes the limit.
    pub fn try_grow(&self, address: &Address, added: usize) -> bool {
        let mut size = lock(&self.size);
        let before = size.added.get(address).copied().unwrap_or_default();
        let total = (size.total - before).saturating_add(added);
        if total <= limits::RESOURCES {
            size.added.insert(address.clone(), added);
            size.total = total;
        }
        total <= limits::RESOURCES
    }
}
