//! Keeping a provider from granting itself access through what it returns.

use isoform_model::description::Mark;
use isoform_model::{Path, Value};

use crate::context::CallContext;
use crate::properties::{Mode, Properties, parts, strings};

impl CallContext {
    /// The properties of returned `inputs` that would reach more than this call's do.
    ///
    /// What a provider returns comes back to it as the next call's inputs, so without this check it
    /// could name any file, host or command for itself.
    pub fn widened(&self, kind: &str, inputs: &Value) -> Vec<Path> {
        let manifest = &self.binding.manifest;
        let properties = manifest.inputs(kind, Mode::Read);
        let schema = &properties.schema;
        let granted = self.grants().http.iter().filter_map(|grant| grant.property_path());
        let granted = granted.filter(|path| manifest.means_input(properties, path, Mark::Url));
        let marked = |mark| schema.marked(mark).map(move |pattern| (mark, pattern.clone()));
        let patterns = [Mark::Path, Mark::Url, Mark::Command].into_iter().flat_map(marked);
        let mut found = Vec::new();
        for (mark, pattern) in patterns.chain(granted.map(|pattern| (Mark::Url, pattern))) {
            for (path, part) in parts(inputs, &pattern) {
                let as_given = |(own, given): &(Properties, Value)| {
                    std::ptr::eq(own.schema.json(), schema.json())
                        && given.get(&path).is_some_and(|given| given.same_data(&part))
                };
                let within = || match mark {
                    Mark::Path => strings(&part).iter().all(|text| self.opens_no_file(text)),
                    Mark::Url => strings(&part).iter().all(|url| self.opens_no_host(&pattern, url)),
                    _ => part.is_null() || part.has_unknown() || self.spells_out(&part),
                };
                if !self.inputs.iter().any(as_given) && !within() && !found.contains(&path) {
                    found.push(path);
                }
            }
        }
        found
    }
}
