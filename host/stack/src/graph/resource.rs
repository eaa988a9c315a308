//! Evaluates one resource or lookup to its spec.

use std::sync::Arc;

use isoform_model::formula::Formula;
use isoform_model::program::{
    Condition, Evaluation, LookupSpec, NodeId, Options, ResourceSpec, Scope, Subject, Wait,
};
use isoform_model::{Address, Diagnostic, Path, ResourceType, Step, Value};

use super::checks::condition;
use super::instance::{Instance, Values, View};
use super::module::{Reference, Resource};
use super::module_instance::Inherited;
use super::options::OptionReader;
use crate::expr::Context;
use crate::limits;
use crate::report::{Report, mistake};
use crate::template::{Evaluator, Placeholder, Template};

impl Instance {
    /// None while an option is unknown.
    pub fn spec(
        &self,
        resource: &Resource,
        resource_type: &ResourceType,
        literals: &[Path],
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Option<Evaluation> {
        let (item, parent) = (self.item(), &*self.parent);
        let merged = self.options(resource, evaluator);
        let properties = self.map("properties", &resource.properties, evaluator);
        if resource.optional.is_none() {
            self.check_literals(&resource.properties, literals, &properties, &mut evaluator.report);
        }
        let Inherited { bindings, mut options, renames, .. } = merged?;
        let bound = bindings.resolve(item, &parent.globals);
        let (provider, cluster) =
            bound.map_err(|problem| evaluator.report.push(problem)).ok()??;
        let (resource_type, directory) = (resource_type.clone(), parent.module.directory.clone());
        let subject = Subject { resource_type, properties, provider, cluster, directory };
        if let Some(optional) = &resource.optional {
            let optional = evaluator.value(optional);
            let optional = condition(&item.entry, "optional", &optional, &mut evaluator.report)?;
            return Some(Evaluation::Lookup(LookupSpec { subject, optional }));
        }
        if let Some(test) = resource.wait_until.clone() {
            let (instance, values) = (self.clone(), self.capture(scope));
            options.wait = Wait::Until(Arc::new(WaitCondition { test, instance, values }));
        }
        options.moved_from = self.former_addresses(&renames, &mut evaluator.report);
        Some(Evaluation::Resource(Box::new(ResourceSpec { subject, options })))
    }

    /// Its own options, and the inherited ones as overruled by those. None while any is unknown.
    pub fn options(&self, resource: &Resource, evaluator: &mut Evaluator) -> Option<Inherited> {
        let (item, parent, outer) = (self.item(), &*self.parent, &self.parent.inherited);
        let written = evaluator.value(&resource.options);
        let mut reader = OptionReader::new(&item.entry, &written, &mut evaluator.report);
        let (moves, own) = (reader.moves(), reader.options());
        let chosen = evaluator.value(&resource.bindings);
        let bindings = outer.bindings.inside(item, &chosen, &parent.globals, &mut evaluator.report);
        let restart_on = self.node_ids(&resource.restart_on, evaluator);
        let replace_on = self.node_ids(&resource.replace_on, evaluator);
        let watched = resource.restart_on.iter().chain(&resource.replace_on);
        let needs = watched.map(|reference| parent.ids[reference.item].clone());
        let needs = outer.needs.iter().cloned().chain(needs).collect();
        let renames = moves.into_iter().map(|(child, former)| {
            let present = match child {
                Some(child) => self.address.child(&child),
                None if resource.moved_each => self.address.clone(),
                None => parent.ids[self.index].address.clone(),
            };
            let absolute = former.strip_prefix('/').map(Address::new);
            (present, absolute.unwrap_or_else(|| parent.address.child(&former)))
        });
        let renames = renames.chain(outer.renames.iter().cloned()).collect();
        let flag = |key| written.field(key).and_then(Value::as_bool);
        let options = Options {
            restart_on: [&outer.options.restart_on[..], &restart_on?].concat(),
            replace_on: [&outer.options.replace_on[..], &replace_on?].concat(),
            protect: flag("protect").unwrap_or(outer.options.protect),
            retain_on_delete: flag("retainOnDelete").unwrap_or(outer.options.retain_on_delete),
            timeout: own.timeout.or(outer.options.timeout),
            per_cluster: bindings.per_cluster(),
            ..own
        };
        let is_known = bindings.is_decided() && !written.has_unknown();
        is_known.then_some(Inherited { bindings, options, needs, renames })
    }

    fn node_ids(&self, references: &[Reference], evaluator: &mut Evaluator) -> Option<Vec<NodeId>> {
        let ids = references.iter().map(|Reference { item, inside }| {
            let NodeId { kind, address } = &self.parent.ids[*item];
            let inside = evaluator.value(inside);
            if inside.is_secret() {
                let span = self.item().entry.at(&["options"]);
                let help = "name the resource with plain text";
                evaluator.report.push(mistake(&span, "an address cannot be secret", help));
            }
            let address = Address::new(&format!("{address}{}", inside.as_str()?));
            Some(NodeId { kind: *kind, address })
        });
        ids.collect()
    }

    /// Its addresses under every mix of its own renames and its components'.
    fn former_addresses(
        &self,
        renames: &[(Address, Address)],
        report: &mut Report,
    ) -> Vec<Address> {
        let mut addresses = vec![self.address.clone()];
        for (present, former) in renames {
            for position in 0..addresses.len() {
                let earlier = addresses[position].rebased(present, former);
                addresses.extend(earlier.filter(|earlier| !addresses.contains(earlier)));
            }
            if addresses.len() > limits::FORMER_ADDRESSES {
                let message = format!("it has over {} former addresses", limits::FORMER_ADDRESSES);
                let help = "remove each `movedFrom` that all stacks have applied";
                report.push(mistake(&self.item().entry.key_span, message, help));
                break;
            }
        }
        addresses.split_off(1)
    }

    /// Keeps an expression further up, such as `properties: ${...}`, from computing a shell command.
    fn check_literals(
        &self,
        written: &Template,
        literals: &[Path],
        properties: &Value,
        report: &mut Report,
    ) {
        for path in literals.iter().flat_map(|pattern| properties.expand(pattern)) {
            let is_text = properties.get(&path).is_some_and(|part| part.as_str().is_some());
            if is_text && !written.spells_out(&path.0) {
                let message = format!("`{path}` must be written out, not computed");
                let place = Path([&[Step::Key("properties".into())], &path.0[..]].concat());
                let help = "write it under `properties`, and pass values to it in other properties";
                report.push(mistake(&self.item().entry.locate(&place), message, help));
            }
        }
    }
}

/// A `wait` that refers to `self`, with the values that the other names in it had.
struct WaitCondition {
    test: Placeholder,
    instance: Instance,
    values: Values,
}

impl Condition for WaitCondition {
    fn holds(&self, outputs: &Value) -> Result<bool, Diagnostic> {
        let Placeholder { expression, span } = &self.test;
        let view = View { outputs: Some(outputs), ..self.instance.view(&self.values) };
        match expression.evaluate(&Context::new(&view)) {
            Ok(value) if value.is_unknown() || value.is_null() => Ok(false),
            Ok(value) => value.as_bool().ok_or_else(|| {
                let message = format!("`wait` must be true or false, but is {}", value.kind());
                mistake(span, message, "compare it with something, or write has(self.FIELD)")
            }),
            Err(error) if error.is_missing() => Ok(false),
            Err(error) => Err(error.at(span)),
        }
    }

    fn text(&self) -> &str {
        let options = self.instance.item().entry.value.get("options");
        let text = options.and_then(|options| options.get("wait")?.text()).unwrap_or_default();
        text.strip_prefix("${").and_then(|text| text.strip_suffix('}')).unwrap_or(text).trim()
    }

    fn formula(&self) -> Formula {
        self.test.expression.formula(&self.instance.view(&self.values))
    }
}
