//! Resolves the addresses in `dependsOn`, `restartOn` and `replaceOn`.

use std::sync::Arc;

use isoform_model::Diagnostic;
use isoform_model::program::NodeKind;

use super::interpolate::{INVALID, Interpolator, Place};
use super::types::Symbol;
use crate::graph::{Module, Reference, Subject};
use crate::report::{mistake, suggest};
use crate::yaml::{Entry, Node};

impl Interpolator<'_> {
    /// Also enters each address in the uses of the item that is being compiled.
    pub fn references(&mut self, list: Option<&Node>, place: Place) -> Vec<Reference> {
        let nodes = list.filter(|list| !list.is_null()).map(Node::items).unwrap_or_default();
        nodes.iter().filter_map(|node| self.reference(node, place)).collect()
    }

    fn reference(&mut self, node: &Node, place: Place) -> Option<Reference> {
        let names = self.names;
        let text =
            node.expect_text("an address", "write names: [db, \"dns[www]\"]", self.report)?;
        let (name, inside) = text.split_at(text.find(['/', '[']).unwrap_or(text.len()));
        let variable = || names.variables.get(text.strip_prefix("vars.")?);
        let Some(&item) = names.resources.get(name).or_else(variable) else {
            let help = match text.strip_prefix("${") {
                Some(rest) => {
                    let name = rest.split(['.', '}']).next().unwrap_or_default().trim();
                    format!("write the address itself, with no `${{ }}`: `{name}`")
                }
                None => {
                    suggest(name, names.resources.keys().map(|own| &**own), "names in this file")
                }
            };
            self.report.push(mistake(&node.span, format!("unknown address `{text}`"), help));
            return None;
        };
        self.uses.items.insert(item);
        let Symbol { entry, subject, kind, .. } = &self.symbols[item];
        if *kind == NodeKind::Resource && subject.is_none() {
            return Some(Reference { item, inside: INVALID });
        }
        let problem = check_suffix(entry, subject.as_ref().and_then(Subject::component), inside);
        self.report.extend(problem.map(|problem| problem.at(node.span.clone())));
        Some(Reference { item, inside: self.text(inside, &node.span, place) })
    }
}

/// Checks what follows the name of `entry` in an address, as far as it is written out.
fn check_suffix(entry: &Entry, module: Option<&Arc<Module>>, suffix: &str) -> Option<Diagnostic> {
    let (name, several) = (&entry.key, entry.value.entry("forEach").is_some());
    let refuse = |problem: &str, help: String| {
        Some(Diagnostic::mistake(format!("`{name}` {problem}")).with_help(help))
    };
    let rest = match suffix.strip_prefix('[') {
        Some(_) if !several => return refuse("has no `forEach`", format!("write `{name}`")),
        Some(keyed) if keyed.contains("${") || keyed.starts_with('"') => return None,
        Some(keyed) if keyed.starts_with('\'') || !keyed.contains(']') => {
            let help = format!("write `{name}[KEY]`, with no quotes inside");
            return refuse("has no such key", help);
        }
        Some(keyed) => keyed.split_once(']')?.1,
        None if several && !suffix.is_empty() => {
            return refuse("has a `forEach`", format!("write `{name}[KEY]{suffix}`"));
        }
        None => suffix,
    };
    match (rest.strip_prefix('/'), module) {
        _ if rest.is_empty() => None,
        (Some(child), Some(module)) => check_inside(module, child),
        _ => refuse("has nothing inside it", format!("write `{name}`")),
    }
}

/// Checks an address that is relative to a component.
pub fn check_inside(module: &Module, address: &str) -> Option<Diagnostic> {
    let (name, suffix) = address.split_at(address.find(['/', '[']).unwrap_or(address.len()));
    let children = module.items.iter().filter(|item| item.kind == NodeKind::Resource);
    match children.clone().find(|item| &*item.entry.key == name) {
        Some(child) => check_suffix(&child.entry, child.component(), suffix),
        None if name.contains("${") => None,
        None => {
            let help = suggest(name, children.map(|item| &*item.entry.key), "names in it");
            Some(Diagnostic::mistake(format!("the component has no `{name}`")).with_help(help))
        }
    }
}
