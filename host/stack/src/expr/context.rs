//! What an evaluation can reach, and what it may cost.
//!
//! Values share their storage, so a few steps can make one that takes for ever to walk. Whatever
//! is put together from other values is therefore weighed, and its weight counts as cost.

use std::cell::Cell;
use std::sync::Arc;

use isoform_model::Value;
use isoform_model::formula::Formula;

use super::error::{Error, ErrorKind, Result};
use crate::limits;

/// A name whose value depends on where and when the expression is evaluated.
#[derive(Clone, Copy)]
pub enum Root {
    Item(usize),
    Each,
    Inputs,
    /// `self`.
    Outputs,
}

/// What an expression reaches outside itself.
pub trait Roots {
    fn root(&self, root: Root) -> Value;

    /// How a root follows from resources' outputs; none if it does not.
    fn formula(&self, _: Root) -> Option<Formula> {
        None
    }

    /// A project file's content, or why not.
    fn file(&self, path: &str) -> std::result::Result<Arc<[u8]>, String>;
}

/// What is known before any node is evaluated.
pub struct Nothing;

impl Roots for Nothing {
    fn root(&self, _: Root) -> Value {
        Value::Unknown
    }

    fn file(&self, _: &str) -> std::result::Result<Arc<[u8]>, String> {
        Err("files are not read this early".to_owned())
    }
}

/// Shared by all the expressions of one declaration, which have one budget.
pub struct Context<'a> {
    pub(super) roots: &'a dyn Roots,
    spent: Cell<usize>,
}

impl<'a> Context<'a> {
    pub fn new(roots: &'a dyn Roots) -> Self {
        Self { roots, spent: Cell::new(0) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > limits::COST
    }

    pub(super) fn spend(&self, cost: usize) -> Result<()> {
        self.spent.set(self.spent.get().saturating_add(cost));
        if self.is_exhausted() {
            let message = format!("this takes more than {} steps to evaluate", limits::COST);
            let help = "look for loops inside loops, or a value that is doubled again and again";
            return Err(Error::new(ErrorKind::Limit, message).with_help(help));
        }
        Ok(())
    }

    pub(super) fn weigh(&self, value: &Value) -> Result<()> {
        self.weigh_at(value, 0)
    }

    fn weigh_at(&self, value: &Value, depth: usize) -> Result<()> {
        if depth > limits::VALUE_DEPTH {
            let message = format!("this value nests more than {} deep", limits::VALUE_DEPTH);
            return Err(Error::new(ErrorKind::Limit, message));
        }
        self.spend(1 + value.as_str().map_or(0, |text| text.len() / limits::TEXT_UNIT))?;
        match value.unwrapped() {
            Value::List(items) => items.iter().try_for_each(|item| self.weigh_at(item, depth + 1)),
            Value::Map(map) => map.iter().try_for_each(|(key, item)| {
                self.spend(key.len() / limits::TEXT_UNIT)?;
                self.weigh_at(item, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    /// Marks `value` if a secret chose it, and pays for the walk that this takes.
    pub(super) fn inherit(&self, value: Value, secret: bool) -> Result {
        if !secret {
            return Ok(value);
        }
        self.weigh(&value).map(|()| value.secret())
    }
}
