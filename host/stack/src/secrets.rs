//! The secrets that a stack's own files spell out.

use std::collections::BTreeMap;
use std::sync::Arc;

use isoform_model::description::{Description, Schema};
use isoform_model::{ResourceType, Scrubber};

use crate::load::{Document, Stack};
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
        let type_of = |entry: &Entry| {
            let written = ResourceType::parse(entry.value.get("type")?.text()?)?;
            Some((described(&written.provider)?, written.kind))
        };
        for Document { node, .. } in self.top.iter().chain(&self.components) {
            for Entry { key, value, .. } in node.entries_of("providers") {
                learn(value.get("config"), described(key).map(|provider| &provider.config));
            }
            for entry in node.entries_of("resources") {
                let own = type_of(entry).and_then(|(provider, kind)| provider.resource(&kind));
                learn(entry.value.get("properties"), own.map(|own| &own.inputs));
            }
            for entry in node.entries_of("lookups") {
                let own = type_of(entry).and_then(|(provider, kind)| provider.lookup(&kind));
                learn(entry.value.get("properties"), own.map(|own| &own.inputs));
            }
        }
    }
}
