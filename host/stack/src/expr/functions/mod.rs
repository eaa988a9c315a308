//! The function library. `x.f(y)` and `f(x, y)` are the same call.
//!
//! Marks are handled here, once, so that a function cannot forget them.

mod collections;
mod encoding;
mod numbers;
mod text;

use std::borrow::Cow;
use std::ops::RangeInclusive;

use isoform_model::{Map, Value};

pub use text::slug;

use super::eval::{FaultKind, Outcome, marked};
use super::{Fault, Machine, operators};
use crate::limits;

pub struct Function {
    /// Its name and parameters.
    pub usage: &'static str,
    pub arity: RangeInclusive<usize>,
    marks: Marks,
    run: Run,
}

type Run = fn(&mut Call) -> Outcome;

/// Which marks of the arguments make the whole result unknown or secret.
#[derive(PartialEq, Eq)]
enum Marks {
    /// Those at any depth. The function sees none.
    Deep,
    /// Those on an argument itself. The function carries the inner ones along.
    Outer,
    /// None: the function sees them all.
    Raw,
}

pub const fn deep(usage: &'static str, arity: RangeInclusive<usize>, run: Run) -> Function {
    Function { usage, arity, marks: Marks::Deep, run }
}

pub const fn outer(usage: &'static str, arity: RangeInclusive<usize>, run: Run) -> Function {
    Function { usage, arity, marks: Marks::Outer, run }
}

pub const fn raw(usage: &'static str, arity: RangeInclusive<usize>, run: Run) -> Function {
    Function { usage, arity, marks: Marks::Raw, run }
}

/// Every function that has a name.
pub fn all() -> impl Iterator<Item = &'static Function> {
    [text::FUNCTIONS, collections::FUNCTIONS, numbers::FUNCTIONS, encoding::FUNCTIONS]
        .into_iter()
        .flatten()
}

pub fn find(name: &str) -> Option<&'static Function> {
    operators::OPERATORS.iter().chain(all()).find(|function| function.name() == name)
}

/// Whether some function is called `word.something`.
pub fn is_namespace(word: &str) -> bool {
    all().any(|function| function.name().split_once('.').is_some_and(|(space, _)| space == word))
}

/// A string, number or boolean as it reads in text.
pub fn as_text(value: &Value) -> Option<Cow<'_, str>> {
    match value.unwrapped() {
        Value::String(text) => Some(Cow::Borrowed(text)),
        Value::Number(number) if number.is_f64() => Some(number.as_f64()?.to_string().into()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string().into()),
        _ => None,
    }
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    pub fn call(&'static self, machine: &mut Machine, mut args: Vec<Value>) -> Outcome {
        let (mut secret, mut unknown) = (false, false);
        for arg in &mut args {
            if self.marks == Marks::Deep {
                machine.weigh(arg)?;
                (secret, unknown) = (secret || arg.has_secret(), unknown || arg.has_unknown());
                *arg = arg.revealed();
            } else if self.marks == Marks::Outer {
                (secret, unknown) = (secret || arg.is_secret(), unknown || arg.is_unknown());
                *arg = arg.unwrapped().clone();
            }
        }
        if unknown {
            return Ok(marked(Value::Unknown, secret));
        }
        let result = (self.run)(&mut Call { function: self, args, machine }).map_err(|fault| {
            if secret && fault.kind == FaultKind::Data {
                let name = self.name().trim_matches('_');
                Fault::data(format!("`{name}` cannot use this value, which is secret"))
            } else {
                fault
            }
        })?;
        machine.weigh(&result)?;
        Ok(marked(result, secret))
    }
}

/// A function's view of one call. There are as many arguments as its arity allows.
pub struct Call<'c, 'm> {
    function: &'static Function,
    pub args: Vec<Value>,
    pub machine: &'c mut Machine<'m>,
}

impl Call<'_, '_> {
    fn wrong(&self, position: usize, wanted: &str) -> Fault {
        let what = format!("argument {} of `{}`", position + 1, self.function.name());
        Fault::expected(&what, wanted, &self.args[position])
            .with_help(format!("it is called as {}", self.function.usage))
    }

    fn text(&self, position: usize) -> Outcome<&str> {
        self.args[position].as_str().ok_or_else(|| self.wrong(position, "a string"))
    }

    fn list(&self, position: usize) -> Outcome<&[Value]> {
        self.args[position].as_list().ok_or_else(|| self.wrong(position, "a list"))
    }

    fn map(&self, position: usize) -> Outcome<&Map> {
        self.args[position].as_map().ok_or_else(|| self.wrong(position, "a map"))
    }

    /// A whole number from zero up, or `default` if the argument is left out.
    fn count(&self, position: usize, default: usize) -> Outcome<usize> {
        let count = match self.args.get(position) {
            None => Some(default),
            Some(Value::Number(number)) => number.as_u64().and_then(|n| n.try_into().ok()),
            Some(_) => None,
        };
        count.ok_or_else(|| self.wrong(position, "a whole number from 0 up"))
    }

    /// Pays for a text before it is made, where it may be far longer than the arguments.
    fn reserve(&mut self, bytes: usize) -> Outcome<()> {
        self.machine.spend(bytes / limits::TEXT_UNIT)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_function() {
        let manual = include_str!("../../../../../docs/expressions.md");
        for usage in super::all().map(|function| function.usage) {
            assert!(manual.contains(&format!("`{usage}`")), "{usage}");
        }
    }
}
