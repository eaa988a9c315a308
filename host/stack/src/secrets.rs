//! The secrets that a stack's own files spell out.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::description::{Description, Schema};
use isoform_model::{ResourceType, Scrubber};

use crate::Stack;
use crate::report::Report;
use crate::yaml::{Entry, Node};

impl Stack {
    /// Teaches `scrubber` the text that stands where a provider's schema has a secret. An error
    /// that quotes such a line can come before the engine has seen the resource.
    pub fn learn_written_secrets(
        &self,
        descriptions: &BTreeMap<String, Arc<Description>>,
        scrubber: &Scrubber,
    ) {
        let described = |name: &str| descriptions.get(&self.providers.get(name)?.as_ref()?.source);
        let learn = |written: Option<&Node>, schema: Option<&Schema>| {
            let (Some(written), Some(schema)) = (written, schema) else { return };
            let mut value = written.to_value("", &mut Report::new());
            schema.conceal(&mut value);
            value.visit_secrets(&mut |text| {
                if !text.contains("${") {
                    scrubber.add(text);
                }
            });
        };
        for document in self.top.iter().chain(&self.components) {
            let section = |key| document.node.get(key).map(Node::entries).unwrap_or_default();
            for Entry { key, value, .. } in section("providers") {
                learn(value.get("config"), described(key).map(|provider| &provider.config));
            }
            for (key, is_lookup) in [("resources", false), ("lookups", true)] {
                for Entry { value, .. } in section(key) {
                    let written = value.get("type").and_then(Node::text);
                    let own = written.and_then(ResourceType::parse).and_then(|own| {
                        let provider = described(&own.provider)?;
                        if is_lookup {
                            provider.lookup(&own.kind)
                        } else {
                            provider.resource(&own.kind)
                        }
                    });
                    learn(value.get("properties"), own.map(|own| &own.inputs));
                }
            }
        }
    }
}
