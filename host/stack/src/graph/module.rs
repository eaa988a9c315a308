//! One compiled file.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::program::{NodeId, NodeKind};
use isoform_model::{Address, Path, ResourceType};

use crate::config::Declarations;
use crate::expr::{External, Uses};
use crate::template::{Placeholder, Template};
use crate::yaml::Entry;

/// The stack file or a component.
pub struct Module {
    /// Relative to the stack file's.
    pub directory: Arc<str>,
    pub inputs: Declarations,
    pub items: Vec<Item>,
    /// Its items and those of its components, each `forEach` taken as one.
    pub size: usize,
}

/// One named thing in a file.
pub struct Item {
    pub kind: NodeKind,
    /// As written.
    pub entry: Entry,
    /// What it refers to or must follow, in its own file.
    pub uses: Uses,
    pub content: Content,
}

pub enum Content {
    /// A variable or an output.
    Value(Template),
    Provider(Template),
    Cluster {
        settings: Template,
        computed: bool,
    },
    Resource(Box<Resource>),
    /// It has a mistake, so the stack is rejected.
    Broken,
}

/// A resource, a lookup, or the use of a component.
pub struct Resource {
    pub subject: Subject,
    /// Exactly for a lookup: whether it may find nothing.
    pub optional: Option<Template>,
    pub when: Option<Template>,
    /// `when` is asked of each instance, not of the whole `forEach`.
    pub when_each: bool,
    pub for_each: Option<Template>,
    pub properties: Template,
    /// `provider`, `cluster` and `perCluster`, as a map.
    pub bindings: Template,
    /// The other options that are data, as a map.
    pub options: Template,
    /// `movedFrom` is asked of each instance, not of the whole `forEach`.
    pub moved_each: bool,
    /// A `wait` that refers to `self`.
    pub wait_until: Option<Placeholder>,
    pub depends_on: Vec<Reference>,
    pub restart_on: Vec<Reference>,
    pub replace_on: Vec<Reference>,
}

/// What a `type` names.
#[derive(Clone)]
pub enum Subject {
    /// With the patterns of the properties that are never interpolated.
    Provided(ResourceType, Vec<Path>),
    Component(Arc<Module>),
}

/// An address in `dependsOn`, `restartOn` or `replaceOn`.
pub struct Reference {
    pub item: usize,
    /// What follows the item's name: `/child`, `[key]` or nothing.
    pub inside: Template,
}

impl Module {
    /// What its resources, lookups and outputs read, themselves or through variables. Each comes
    /// with the module's directory.
    pub fn externals(&self) -> impl Iterator<Item = (Arc<External>, Arc<str>)> {
        let is_start = |item: &Item| matches!(item.kind, NodeKind::Resource | NodeKind::Output);
        let mut queue: Vec<&Item> = self.items.iter().filter(|item| is_start(item)).collect();
        let mut seen = BTreeSet::new();
        let reached = std::iter::from_fn(move || {
            let item = queue.pop()?;
            let used = item.uses.items.iter().filter(|&&index| seen.insert(index));
            queue.extend(used.map(|&index| &self.items[index]).filter(|item| !is_start(item)));
            Some(item)
        });
        let externals = reached.flat_map(|item| &item.uses.externals);
        externals.map(|external| (external.clone(), self.directory.clone()))
    }
}

impl Subject {
    pub fn component(&self) -> Option<&Arc<Module>> {
        if let Self::Component(module) = self { Some(module) } else { None }
    }
}

impl Item {
    /// Its node, where its module is used at `parent`.
    pub fn id(&self, parent: &Address) -> NodeId {
        let address = match self.kind {
            NodeKind::Value => parent.child(&format!("vars.{}", self.entry.key)),
            _ => parent.child(&self.entry.key),
        };
        NodeId { kind: self.kind, address }
    }

    pub fn resource(&self) -> Option<&Resource> {
        if let Content::Resource(resource) = &self.content { Some(resource) } else { None }
    }

    pub fn component(&self) -> Option<&Arc<Module>> {
        self.resource()?.subject.component()
    }

    pub fn resource_type(&self) -> Option<&ResourceType> {
        if let Subject::Provided(own, _) = &self.resource()?.subject { Some(own) } else { None }
    }

    pub fn has_for_each(&self) -> bool {
        self.resource().is_some_and(|resource| resource.for_each.is_some())
    }

    pub fn size(&self) -> usize {
        self.component().map_or(1, |module| module.size.saturating_add(1))
    }
}
