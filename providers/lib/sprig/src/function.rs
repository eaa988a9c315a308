//! What a function is, and what it can reach.

use isoform_template::{Result, Site, Value};

use crate::generated::chance::Chance;
use crate::go::regexp::Regexes;

pub struct Function {
    /// With spaces between them. A method is named `Type.Method`.
    pub names: &'static str,
    /// See [`crate::signature`]. It is checked first, so the body may index its arguments freely.
    pub signature: &'static str,
    pub body: Body,
}

pub enum Body {
    Pure(Pure),
    Stateful(Stateful),
}

type Pure = fn(&[Value]) -> Result;
type Stateful = fn(&mut Context<'_>, &[Value]) -> Result;

pub const fn pure(names: &'static str, signature: &'static str, body: Pure) -> Function {
    Function { names, signature, body: Body::Pure(body) }
}

pub const fn stateful(names: &'static str, signature: &'static str, body: Stateful) -> Function {
    Function { names, signature, body: Body::Stateful(body) }
}

/// The state of the render, as one call sees it.
pub struct Context<'a> {
    pub chance: &'a mut Chance,
    pub regexes: &'a mut Regexes,
    pub cluster: Option<&'a mut dyn Cluster>,
    pub site: Site<'a>,
}

impl Function {
    pub fn run(&self, context: &mut Context<'_>, args: &[Value]) -> Result {
        match self.body {
            Body::Pure(body) => body(args),
            Body::Stateful(body) => body(context, args),
        }
    }
}

/// Answers a template's `lookup`.
pub trait Cluster {
    /// The object, the list object if `name` is empty, or `None` if it is not found. An empty
    /// `namespace` means all namespaces, or a kind that has none.
    fn lookup(
        &mut self,
        api_version: &str,
        kind: &str,
        namespace: &str,
        name: &str,
    ) -> Result<Option<serde_json::Value>>;

    /// Learns that a template has asked `.Capabilities` for an API that is not served.
    fn note_unserved(&mut self, _api: &str) {}
}

pub fn ok(value: impl Into<Value>) -> Result {
    Ok(value.into())
}

/// Refuses a list of this many items if it is too long to be meant.
pub fn check_count(count: usize) -> Result<()> {
    const MAX_ITEMS: usize = 1_000_000;
    if count > MAX_ITEMS {
        return Err(format!("the list would have more than {MAX_ITEMS} items"));
    }
    Ok(())
}

/// A count or a length given by a template.
pub fn size(value: &Value) -> Result<usize> {
    match value.int() {
        ..0 => Err("negative count".into()),
        count => Ok(usize::try_from(count).unwrap_or(usize::MAX)),
    }
}
