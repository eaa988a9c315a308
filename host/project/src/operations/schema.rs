use std::collections::BTreeMap;
use std::sync::Arc;

use futures::future::join_all;

use crate::{Error, Project, Result};

impl Project {
    /// A JSON Schema of the stack file, with the types of every bundled or declared provider.
    pub async fn schema(&self) -> Result<serde_json::Value> {
        let bundled = self.settings.bundled_names().into_iter().map(|name| (name, name));
        let declared = self.file().into_iter().flat_map(|file| file.sources());
        let sources: BTreeMap<_, _> = bundled.chain(declared).collect();
        let loads = join_all(sources.values().map(|source| self.providers.declared(source)));
        let loaded = self.wait("loading providers", async { Ok::<_, Error>(loads.await) }).await?;
        let mut descriptions = BTreeMap::new();
        for (name, provider) in sources.into_keys().zip(loaded) {
            let description = Arc::new(provider?.description().clone());
            // A type starts with the name of an entry, or with the provider's own.
            descriptions.entry(description.name.to_string()).or_insert_with(|| description.clone());
            descriptions.insert(name.to_owned(), description);
        }
        Ok(isoform_stack::schema(&descriptions))
    }
}
