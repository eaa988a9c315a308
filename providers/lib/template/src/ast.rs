//! The syntax tree. Variables are resolved to slots and functions to numbers when it is built.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use crate::Value;

pub struct Source {
    pub name: Rc<str>,
    pub text: Rc<str>,
    /// The masked form of each text that holds a secret, after its offset.
    pub masked: OnceCell<Vec<(usize, Box<str>)>>,
}

impl Source {
    pub fn new(name: &str, text: Rc<str>) -> Rc<Self> {
        Rc::new(Self { name: name.into(), text, masked: OnceCell::new() })
    }

    /// The masked form of the text at an offset, if it holds a secret.
    pub fn masked_at(&self, offset: usize) -> Option<&str> {
        self.masked.get()?.iter().find(|(own, _)| *own == offset).map(|(_, masked)| &**masked)
    }
}

/// A file, or one `define` in it.
pub struct Template {
    pub name: Rc<str>,
    pub source: Rc<Source>,
    pub start: usize,
    pub body: Vec<Node>,
    pub slots: usize,
}

/// The template of a whole source, and those that it defines.
pub type Unit = (Rc<Template>, Vec<Rc<Template>>);

pub enum Node {
    Text(Range<usize>),
    Action(Pipeline),
    /// The arms of an `if` or a `with` and their `else if`s, then the `else`.
    Choice {
        rebinds_dot: bool,
        arms: Vec<(Pipeline, Vec<Node>)>,
        otherwise: Vec<Node>,
    },
    Range {
        over: Box<Pipeline>,
        body: Vec<Node>,
        otherwise: Vec<Node>,
    },
    Template(Rc<str>, Box<Pipeline>),
    Break,
    Continue,
}

pub struct Pipeline {
    pub span: Range<usize>,
    /// The slots that receive the result.
    pub targets: Vec<usize>,
    /// Without any, as in `{{ template "name" }}`, the result is nil.
    pub commands: Vec<Command>,
}

pub struct Command {
    pub head: Expr,
    pub args: Vec<Expr>,
}

pub enum Expr {
    Dot,
    Constant(Value),
    Variable(usize),
    /// A variable that Go's parser lets through, to fail only if it is reached.
    Undefined(Box<str>),
    Function(Function),
    Group(Box<Pipeline>),
    /// Field names joined by dots, and what they are fields of.
    Fields(Box<Expr>, Box<str>),
}

#[derive(Clone, Copy)]
pub enum Function {
    And,
    Or,
    Include,
    Tpl,
    Host(usize),
}

impl Template {
    /// A blank definition does not replace an earlier one.
    pub fn is_blank(&self) -> bool {
        let is_space = |span| self.text(span).trim().is_empty();
        self.body.iter().all(|node| matches!(node, Node::Text(span) if is_space(span)))
    }

    pub fn text(&self, span: &Range<usize>) -> &str {
        self.source.text.get(span.clone()).unwrap_or_default()
    }
}
