//! Expressions over [parameters](super::Names::parameters), each of which goes by its position.

use isoform_model::Value;

use super::ast::{Expr, Expression};
use super::context::{Context, Nothing};
use super::error::Result;

impl Expression {
    /// Evaluates it with these values for its parameters.
    pub fn call(&self, arguments: &[Value]) -> Result {
        self.expr.evaluate_with(&Context::new(&Nothing), arguments)
    }

    pub fn reads(&self, parameter: usize) -> bool {
        self.parts().iter().any(|part| part.is_local(parameter))
    }

    /// The keys that it reads of a parameter, as far as they are spelt out.
    pub fn keys_read(&self, parameter: usize) -> Vec<&Value> {
        let keys = self.parts().into_iter().filter_map(|part| match part {
            Expr::Get(from, key, _) if from.is_local(parameter) => key.literal(),
            _ => None,
        });
        keys.collect()
    }

    /// The literals that it compares a parameter with, by `==`, `!=` or `in`.
    pub fn comparisons(&self, parameter: usize) -> Vec<&Value> {
        let mut found = Vec::new();
        for part in self.parts() {
            let Expr::Call(function, arguments) = part else { continue };
            match (function.name(), &arguments[..]) {
                ("_==_" | "_!=_", [own, other] | [other, own]) if own.is_local(parameter) => {
                    found.extend(other.literal());
                }
                ("@in", [own, Expr::List(items)]) if own.is_local(parameter) => {
                    found.extend(items.iter().filter_map(|(item, _)| item.literal()));
                }
                _ => {}
            }
        }
        found
    }

    /// The whole of it, and every expression inside.
    fn parts(&self) -> Vec<&Expr> {
        let (mut parts, mut queue) = (Vec::new(), vec![&self.expr]);
        while let Some(part) = queue.pop() {
            queue.extend(part.operands());
            parts.push(part);
        }
        parts
    }
}

impl Expr {
    /// The expressions directly inside it.
    pub(super) fn operands(&self) -> Vec<&Self> {
        match self {
            Self::Literal(_) | Self::Environment(_) | Self::Root(_) | Self::Local(_) => Vec::new(),
            Self::ExternalName(_, name) => vec![name],
            Self::List(items) => items.iter().map(|(item, _)| item).collect(),
            Self::Map(entries) => entries.iter().flat_map(|(key, value, _)| [key, value]).collect(),
            Self::Get(from, key, _) => vec![from, key],
            Self::If(parts) => parts.iter().collect(),
            Self::Logic(_, sides) | Self::Else(sides) | Self::Bind(sides) => sides.iter().collect(),
            Self::Call(_, arguments) => arguments.iter().collect(),
            Self::Loop(it) => {
                [&it.source].into_iter().chain(&it.filter).chain([&it.body]).collect()
            }
        }
    }

    fn is_local(&self, position: usize) -> bool {
        matches!(self, Self::Local(own) if *own == position)
    }

    fn literal(&self) -> Option<&Value> {
        if let Self::Literal(value) = self { Some(value) } else { None }
    }
}
