//! Holding the stack file's own policies to the providers that it can use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use isoform_model::description::Description;

use crate::load::Stack;
use crate::policy::{Pattern, fits};
use crate::report::{Report, mistake, suggest};

impl Stack {
    /// A mistake for each pattern in a `for` that names no provider, or none of its types.
    pub(super) fn unmatchable_patterns(
        &self,
        descriptions: &BTreeMap<String, Arc<Description>>,
    ) -> Report {
        let types = descriptions.values().flat_map(|provider| provider.resources.values());
        let of_members = types.map(|it| &*it.member_provider).filter(|name| !name.is_empty());
        let providers: BTreeSet<&str> = (self.providers.keys().map(|name| &**name))
            .chain(self.bundled.iter().map(String::as_str))
            .chain(descriptions.values().map(|provider| &*provider.name))
            .chain(of_members)
            .collect();
        let remedy = |pattern: &Pattern| {
            let (provider, kind) = pattern.text.split_once(':')?;
            if !providers.iter().any(|name| fits(provider, name)) {
                return Some(suggest(provider, providers.iter().copied(), "providers"));
            }
            let used = self.providers.get(provider).and_then(Option::as_ref);
            let described = used.and_then(|used| descriptions.get(&used.source));
            let described = described.or(descriptions.values().find(|it| it.name == provider))?;
            let kinds = described.resources.keys().map(String::as_str);
            let is_known =
                |own: &str| own == "*" || fits(kind, own) || fits(kind, &format!("{own}/member"));
            (!kinds.clone().any(is_known)).then(|| suggest(kind, kinds, "resource types"))
        };
        let patterns = self.policies.iter().flat_map(|rule| &rule.patterns);
        let problems = patterns.filter_map(|pattern| {
            let help = remedy(pattern)?;
            Some(mistake(&pattern.span, format!("`{}` can match no type", pattern.text), help))
        });
        problems.collect()
    }
}
