//! The compiled stack, and the nodes that the engine gets from it.
//!
//! A file is compiled once into a [`Module`]. A [`Frame`] is one use of a module at an address,
//! and an [`Instance`](instance::Instance) is one item in a frame: both are a few pointers, so
//! ten thousand resources share one copy of their expressions.

mod cluster;
mod frame;
mod group;
mod instance;
mod narrowing;
mod options;
mod placement;
mod resource;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use isoform_model::description::Description;
use isoform_model::program::NodeKind;
use isoform_model::{Address, Path, ResourceType};

pub use cluster::{CLUSTER_KEYS, connection};
pub use frame::{Nothing, program};
pub use group::{bind_inputs, each_keys};
pub use options::{Reader, duration};
pub use placement::Placement;
pub use resource::condition;

use crate::config::Declarations;
use crate::expr::Uses;
use crate::files::Files;
use crate::template::{Hole, Template};
use crate::yaml::Entry;

/// What all of a stack's nodes share.
pub struct World {
    /// By name, declared or not.
    pub providers: BTreeMap<Arc<str>, Provider>,
    /// The declared ones.
    pub clusters: Vec<Arc<str>>,
    pub files: Arc<Files>,
    pub census: Mutex<Census>,
}

pub struct Provider {
    pub source: Arc<str>,
    pub description: Arc<Description>,
}

/// What each `forEach` added when it was last expanded, so that the limit is on their sum.
#[derive(Default)]
pub struct Census {
    pub added: HashMap<Address, usize>,
    pub total: usize,
}

/// The stack file or a component.
pub struct Module {
    /// Relative to the stack file's.
    pub directory: Arc<str>,
    pub inputs: Declarations,
    pub items: Vec<Item>,
    /// Its items and those of its components, each `forEach` taken as one.
    pub weight: usize,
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
    pub when: Option<Template>,
    /// `when` is asked of each instance, not of the whole `forEach`.
    pub when_each: bool,
    pub for_each: Option<Template>,
    pub properties: Template,
    /// `provider`, `cluster` and `perCluster`, as a map.
    pub placement: Template,
    /// The other options that are data, as a map.
    pub options: Template,
    /// `movedFrom` is asked of each instance, not of the whole `forEach`.
    pub moved_each: bool,
    /// A `wait` that refers to `self`.
    pub rule: Option<Hole>,
    pub depends_on: Vec<Target>,
    pub restart_on: Vec<Target>,
    pub replace_on: Vec<Target>,
}

pub enum Subject {
    /// With the patterns of the properties that are never interpolated.
    Managed(ResourceType, Vec<Path>),
    /// With whether it is optional.
    Lookup(ResourceType, Template),
    Component(Arc<Module>),
}

/// An address in `dependsOn`, `restartOn` or `replaceOn`.
pub struct Target {
    pub item: usize,
    /// What follows the item's name: `/child`, `[key]` or nothing.
    pub inside: Template,
}

impl Item {
    pub fn resource(&self) -> Option<&Resource> {
        if let Content::Resource(resource) = &self.content { Some(resource) } else { None }
    }

    pub fn component(&self) -> Option<&Arc<Module>> {
        match &self.resource()?.subject {
            Subject::Component(module) => Some(module),
            _ => None,
        }
    }

    pub fn weight(&self) -> usize {
        self.component().map_or(1, |module| module.weight.saturating_add(1))
    }
}

impl Subject {
    pub fn resource_type(&self) -> Option<&ResourceType> {
        match self {
            Self::Managed(resource_type, _) | Self::Lookup(resource_type, _) => Some(resource_type),
            Self::Component(_) => None,
        }
    }
}
