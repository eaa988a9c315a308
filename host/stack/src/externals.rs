//! What a stack's resources are computed from, so that a saved plan can tell if that has changed.
//!
//! What only providers and clusters read is left out: a token or a kubeconfig may well differ
//! between the job that plans and the one that applies.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use isoform_model::Map;
use isoform_model::program::Externals;
use sha2::{Digest, Sha256};

use crate::expr::{External, ExternalKind, ExternalName};
use crate::files::Files;
use crate::yaml::{Entry, Kind, Node, Scalar};

pub struct StackExternals {
    /// The stack file, with what its `program` printed, and the components.
    pub documents: Vec<Node>,
    pub config: Map,
    pub env: Map,
    pub files: Arc<Files>,
    /// Each with the directory of the file that has it.
    pub reads: Vec<(Arc<External>, Arc<str>)>,
}

impl Externals for StackExternals {
    fn digests(&self) -> BTreeMap<String, String> {
        // All secret names share one label, so a label can have several digests.
        let mut digests = BTreeMap::<String, BTreeSet<String>>::new();
        let mut add = |label: String, content: &[u8]| {
            digests.entry(label).or_default().insert(hex::encode(Sha256::digest(content)));
        };
        for document in &self.documents {
            let mut canonical = Vec::new();
            write_canonical(document, &mut canonical);
            add(format!("what `{}` declares", document.span.file.name), &canonical);
        }
        let mut seen = BTreeSet::new();
        for (external, directory) in &self.reads {
            for ExternalName { text, is_secret } in self.names(external) {
                let label = label(external.kind, directory, &text);
                if seen.insert((label.clone(), is_secret))
                    && let Some(content) = self.content(external.kind, directory, &text)
                {
                    add(if is_secret { "what a secret names".into() } else { label }, &content);
                }
            }
        }
        digests.into_iter().map(|(label, parts)| (label, String::from_iter(parts))).collect()
    }
}

impl StackExternals {
    fn names(&self, external: &External) -> BTreeSet<ExternalName> {
        external.names().unwrap_or_else(|| {
            let keys = self.map(external.kind).into_iter().flat_map(Map::iter);
            keys.map(|(key, _)| ExternalName { text: key.into(), is_secret: false }).collect()
        })
    }

    fn map(&self, kind: ExternalKind) -> Option<&Map> {
        match kind {
            ExternalKind::Config => Some(&self.config),
            ExternalKind::Env => Some(&self.env),
            ExternalKind::File => None,
        }
    }

    fn content(&self, kind: ExternalKind, directory: &str, name: &str) -> Option<Arc<[u8]>> {
        match self.map(kind) {
            Some(map) => map.get(name).map(|value| value.to_json_text().as_bytes().into()),
            None => self.files.peek(directory, name).ok(),
        }
    }
}

/// Without comments, layout or the order of keys, which a `program` may well vary.
fn write_canonical(node: &Node, out: &mut Vec<u8>) {
    let begin = |out: &mut Vec<u8>, kind: &str, length: usize, text: &str| {
        out.extend_from_slice(kind.as_bytes());
        out.extend_from_slice(&(length as u32).to_le_bytes());
        out.extend_from_slice(text.as_bytes());
    };
    match &node.kind {
        Kind::Scalar(Scalar { value, text, .. }) => begin(out, value.kind(), text.len(), text),
        Kind::List(items) => {
            begin(out, "[", items.len(), "");
            items.iter().for_each(|item| write_canonical(item, out));
        }
        Kind::Map(entries) => {
            begin(out, "{", entries.len(), "");
            let mut entries = Vec::from_iter(entries.iter());
            entries.sort_unstable_by_key(|entry| &*entry.key);
            for Entry { key, value, .. } in entries {
                begin(out, ":", key.len(), key);
                write_canonical(value, out);
            }
        }
        Kind::Invalid => {}
    }
}

fn label(kind: ExternalKind, directory: &str, name: &str) -> String {
    match kind {
        ExternalKind::Config => format!("`config.{name}`"),
        ExternalKind::Env => format!("`env.{name}`"),
        ExternalKind::File => format!("the file `{}`", Path::new(directory).join(name).display()),
    }
}
