//! Evaluates a resource, a lookup or the use of a component.

use std::sync::Arc;

use isoform_model::program::{
    self, Condition, Evaluation, LookupSpec, NodeId, Options, ResourceSpec, Scope, Wait,
};
use isoform_model::{Address, Diagnostic, Path, ResourceType, Step, Value};

use super::frame::Inherited;
use super::instance::{Instance, View};
use super::options::Reader;
use super::{Placement, Resource, Subject, Target};
use crate::expr::Machine;
use crate::limits;
use crate::report::{Report, mistake};
use crate::template::Evaluator;
use crate::yaml::Entry;

/// The value of `when` or `optional`; none while it is unknown.
pub fn condition(entry: &Entry, key: &str, value: &Value, report: &mut Report) -> Option<bool> {
    if value.as_bool().is_none() && !value.is_unknown() {
        let message = format!("`{key}` must be true or false, but is {}", value.kind());
        report.push(mistake(&entry.at(&[key]), message, "write a test: ${config.mode == 'live'}"));
    }
    value.as_bool()
}

impl Instance {
    pub fn resource(
        &self,
        resource: &Resource,
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Evaluation {
        let asked_here = resource.when_each == self.each.is_some();
        if let Some(when) = resource.when.as_ref().filter(|_| asked_here) {
            match condition(
                &self.item().entry,
                "when",
                &evaluator.value(when),
                &mut evaluator.report,
            ) {
                Some(true) => {}
                Some(false) => return Evaluation::Value(Value::Null),
                None => return Evaluation::Undetermined,
            }
        }
        let evaluation = match &resource.for_each {
            Some(collection) if self.each.is_none() => self.for_each(collection, scope, evaluator),
            _ => self.single(resource, scope, evaluator),
        };
        evaluation.unwrap_or(Evaluation::Undetermined)
    }

    fn single(
        &self,
        resource: &Resource,
        scope: &dyn Scope,
        evaluator: &mut Evaluator,
    ) -> Option<Evaluation> {
        let entry = &self.item().entry;
        let written = evaluator.value(&resource.options);
        let mut options = Reader::new(entry, &written, &mut evaluator.report).options();
        let handed = self.handed_down(resource, &written, &options, evaluator);
        let (resource_type, literals, optional) = match &resource.subject {
            Subject::Component(module) => return Some(self.component(module, handed?, scope)),
            Subject::Managed(resource_type, literals) => (resource_type, &literals[..], None),
            Subject::Lookup(resource_type, optional) => (resource_type, &[][..], Some(optional)),
        };
        let properties = self.map("properties", &resource.properties, evaluator);
        self.check_literals(resource, literals, &properties, &mut evaluator.report);
        let handed = handed?;
        let subject = self.subject(resource_type, properties, &handed.placement, evaluator)?;
        if let Some(optional) = optional {
            let optional = evaluator.value(optional);
            let optional = condition(entry, "optional", &optional, &mut evaluator.report)?;
            return Some(Evaluation::Lookup(LookupSpec { subject, optional }));
        }
        if resource.rule.is_some() {
            let known = |id: NodeId| scope.value(&id).map(|value| (id, value));
            let values = self.references().into_iter().filter_map(known).collect();
            options.wait = Wait::Until(Arc::new(Rule { instance: self.clone(), values }));
        }
        let options = Options {
            moved_from: self.former_addresses(&handed.renames, &mut evaluator.report),
            per_cluster: handed.placement.per_cluster(),
            restart_on: handed.restart_on,
            replace_on: handed.replace_on,
            timeout: handed.timeout,
            protect: handed.protect,
            retain_on_delete: handed.retain_on_delete,
            ..options
        };
        Some(Evaluation::Resource(Box::new(ResourceSpec { subject, options })))
    }

    /// Its own options over those that it inherits. None while any of them is unknown.
    fn handed_down(
        &self,
        resource: &Resource,
        written: &Value,
        own: &Options,
        evaluator: &mut Evaluator,
    ) -> Option<Inherited> {
        let (item, frame) = (self.item(), &*self.frame);
        let outer = &frame.inherited;
        let chosen = evaluator.value(&resource.placement);
        let placement = outer.placement.inside(item, &chosen, &frame.world, &mut evaluator.report);
        let restart_on = self.targets(&resource.restart_on, evaluator);
        let replace_on = self.targets(&resource.replace_on, evaluator);
        let targets = resource.restart_on.iter().chain(&resource.replace_on);
        let needs = targets.map(|target| frame.ids[target.item].clone());
        let renamed =
            if resource.moved_each { &self.address } else { &frame.ids[self.index].address };
        let former = |text: &str| match text.strip_prefix('/') {
            Some(absolute) => Address::new(absolute),
            None => frame.address.child(text),
        };
        // Its problems were reported with those of the other options.
        let moves = Reader::new(&item.entry, written, &mut Report::new()).moves();
        let renames = moves.into_iter().map(|(child, text)| {
            (
                child.map_or_else(|| renamed.clone(), |child| self.address.child(&child)),
                former(&text),
            )
        });
        let flag =
            |key, inherited| written.field(key).and_then(Value::as_bool).unwrap_or(inherited);
        (placement.is_decided() && !written.has_unknown()).then_some(Inherited {
            placement,
            restart_on: [&outer.restart_on[..], &restart_on?].concat(),
            replace_on: [&outer.replace_on[..], &replace_on?].concat(),
            needs: outer.needs.iter().cloned().chain(needs).collect(),
            protect: flag("protect", outer.protect),
            retain_on_delete: flag("retainOnDelete", outer.retain_on_delete),
            timeout: own.timeout.or(outer.timeout),
            renames: renames.chain(outer.renames.iter().cloned()).collect(),
        })
    }

    fn targets(&self, targets: &[Target], evaluator: &mut Evaluator) -> Option<Vec<NodeId>> {
        let ids = targets.iter().map(|Target { item, inside }| {
            let NodeId { kind, address } = &self.frame.ids[*item];
            let inside = evaluator.value(inside);
            if inside.is_secret() {
                let span = self.item().entry.at(&["options"]);
                let help = "name the resource with plain text";
                evaluator.report.push(mistake(&span, "an address cannot be secret", help));
            }
            Some(NodeId {
                kind: *kind,
                address: Address::new(&format!("{address}{}", inside.as_str()?)),
            })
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

    fn subject(
        &self,
        resource_type: &ResourceType,
        properties: Value,
        placement: &Placement,
        evaluator: &mut Evaluator,
    ) -> Option<program::Subject> {
        let placed = placement.settle(self.item(), &self.frame.world);
        let (provider, cluster) =
            placed.map_err(|problem| evaluator.report.push(problem)).ok()??;
        let (resource_type, directory) =
            (resource_type.clone(), self.frame.module.directory.clone());
        Some(program::Subject { resource_type, properties, provider, cluster, directory })
    }

    /// Keeps an expression further up, such as `properties: ${...}`, from computing a shell command.
    fn check_literals(
        &self,
        resource: &Resource,
        literals: &[Path],
        properties: &Value,
        report: &mut Report,
    ) {
        for path in literals.iter().flat_map(|pattern| properties.expand(pattern)) {
            let is_text = properties.get(&path).is_some_and(|part| part.as_str().is_some());
            if is_text && !resource.properties.spells_out(&path.0) {
                let message = format!("`{path}` must be written out, not computed");
                let place = Path([&[Step::Key("properties".into())], &path.0[..]].concat());
                let help = "write it under `properties`, and pass values to it in other properties";
                report.push(mistake(&self.item().entry.locate(&place), message, help));
            }
        }
    }
}

/// A `wait` rule, with the values that the names in it had.
struct Rule {
    instance: Instance,
    values: Vec<(NodeId, Value)>,
}

impl Scope for Rule {
    fn value(&self, id: &NodeId) -> Option<Value> {
        self.values.iter().find(|(own, _)| own == id).map(|(_, value)| value.clone())
    }
}

impl Rule {
    fn hole(&self) -> Option<&crate::template::Hole> {
        self.instance.item().resource()?.rule.as_ref()
    }
}

impl Condition for Rule {
    fn holds(&self, outputs: &Value) -> Result<bool, Diagnostic> {
        let Some(hole) = self.hole() else { return Ok(true) };
        let view = View { outputs: Some(outputs), ..self.instance.view(self) };
        match Machine::new(&view).run(&hole.expression) {
            Ok(value) if value.is_unknown() || value.is_null() => Ok(false),
            Ok(value) => value.as_bool().ok_or_else(|| {
                let message = format!("`wait` must be true or false, but is {}", value.kind());
                mistake(&hole.span, message, "compare it with something, or write has(self.FIELD)")
            }),
            Err(fault) if fault.is_missing() => Ok(false),
            Err(fault) => Err(hole.blame(fault)),
        }
    }

    fn text(&self) -> &str {
        let written =
            self.instance.item().entry.value.get("options").and_then(|own| own.get("wait"));
        let text = written.and_then(|wait| wait.text()).unwrap_or_default();
        text.strip_prefix("${").and_then(|text| text.strip_suffix('}')).unwrap_or(text).trim()
    }
}
