//! An expression with every name resolved.

use std::collections::BTreeSet;
use std::sync::Arc;

use isoform_model::Value;

use super::context::Root;
use super::external::External;
use super::functions::Function;

/// One `${...}`, ready to evaluate any number of times.
pub struct Expression {
    pub(super) expr: Expr,
    pub uses: Uses,
}

/// What expressions refer to.
#[derive(Clone, Default)]
pub struct Uses {
    /// Resources, lookups and variables, by their position in the file's module.
    pub items: BTreeSet<usize>,
    /// Each time that an expression reads one of them, with the key if it reads one entry only.
    pub reads: Vec<(usize, Option<Selector>)>,
    pub externals: Vec<Arc<External>>,
    pub each: bool,
    pub inputs: bool,
    /// `self`.
    pub outputs: bool,
}

impl Uses {
    pub fn add(&mut self, other: &Self) {
        self.items.extend(&other.items);
        self.reads.extend_from_slice(&other.reads);
        self.externals.extend_from_slice(&other.externals);
        self.each |= other.each;
        self.inputs |= other.inputs;
        self.outputs |= other.outputs;
    }
}

/// The key in `name[key]` or `name.key`, which can be evaluated by itself.
#[derive(Clone)]
pub struct Selector(pub(super) Arc<Expr>);

impl Selector {
    /// `each.key`
    pub fn each_key() -> Self {
        let (each, key) = (Expr::Root(Root::Each), Expr::Literal("key".into()));
        Self(Arc::new(Expr::Get(Box::new(each), Arc::new(key), Access::Required)))
    }
}

impl Expression {
    /// Whether it is nothing but the name of a resource, lookup or variable.
    pub fn is_name(&self) -> bool {
        matches!(self.expr, Expr::Root(Root::Item(_)))
    }
}

/// An empty optional is null here, which is also what drops a key from a map.
pub enum Expr {
    Literal(Value),
    /// `env`, apart from other literals so that its errors can speak of variables.
    Environment(Value),
    /// A key of `config` or `env`, or a file's path, which the [`External`] is told of.
    ExternalName(Arc<External>, Arc<Expr>),
    Root(Root),
    /// A loop's or a binding's variable, counted from the outermost.
    Local(usize),
    /// Each item with whether null drops it.
    List(Vec<(Expr, bool)>),
    /// Each entry with whether null drops it.
    Map(Vec<(Expr, Expr, bool)>),
    Get(Box<Expr>, Arc<Expr>, Access),
    If(Box<[Expr; 3]>),
    /// `||` if the deciding value is true, `&&` if it is false.
    Logic(bool, Box<[Expr; 2]>),
    /// The first, or the second if that is null.
    Else(Box<[Expr; 2]>),
    /// The second, with the first as a new local.
    Bind(Box<[Expr; 2]>),
    Call(&'static Function, Vec<Expr>),
    Loop(Box<Loop>),
}

/// What a field selection or an index gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// The part, which must be there.
    Required,
    /// The part or null.
    Optional,
    /// Whether it is there.
    Presence,
}

/// A comprehension, such as `list.map(x, test, result)`.
pub struct Loop {
    pub kind: Kind,
    pub source: Expr,
    /// It has two variables: the key or index, and the value.
    pub paired: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

/// What a [`Loop`] gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    Map,
    MapEntry,
    SortBy,
}
