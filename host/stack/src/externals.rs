//! What a stack's resources are computed from, so that a saved plan can tell if that has changed.
//!
//! What only providers and clusters read is left out: a token or a kubeconfig may well differ
//! between the job that plans and the one that applies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Mutex};

use isoform_model::program::Externals;
use isoform_model::{Map, SourceFile, Value};
use isoform_system::lock;
use sha2::{Digest, Sha256};

use crate::expr::{External, ExternalKind};
use crate::files::Files;

pub struct StackExternals {
    pub sources: Vec<Arc<SourceFile>>,
    pub config: Map,
    pub env: Value,
    pub files: Arc<Files>,
    /// Each with the directory of the file that reads it.
    pub read: Mutex<BTreeSet<(External, Arc<str>)>>,
}

impl StackExternals {
    pub fn note(&self, external: External, directory: &Arc<str>) {
        lock(&self.read).insert((external, directory.clone()));
    }
}

impl Externals for StackExternals {
    fn digests(&self) -> BTreeMap<String, String> {
        let mut digests = BTreeMap::new();
        let mut add = |name: String, content: &[u8]| {
            digests.insert(name, hex::encode(Sha256::digest(content)));
        };
        for source in &self.sources {
            add(source.name.to_string(), source.text.as_bytes());
        }
        let read = lock(&self.read);
        let is_read = |kind: ExternalKind, key: &str| {
            let mut alike = read.iter().map(|(it, _)| it).filter(|it| it.kind == kind);
            alike.any(|it| it.name.as_ref().is_none_or(|name| name == key))
        };
        for (key, value) in self.config.iter() {
            if !value.has_secret() || is_read(ExternalKind::Config, key) {
                add(format!("config.{key}"), value.to_json_text().as_bytes());
            }
        }
        for (key, value) in self.env.as_map().into_iter().flat_map(Map::iter) {
            if is_read(ExternalKind::Env, key) {
                add(format!("env.{key}"), value.to_json_text().as_bytes());
            }
        }
        for (external, directory) in read.iter() {
            if let External { kind: ExternalKind::File, name: Some(path) } = external
                && let Ok(content) = self.files.peek(directory, path)
            {
                add(Path::new(&**directory).join(path).display().to_string(), &content);
            }
        }
        digests
    }
}
