//! How a function is declared and called. Marks are handled here, once, so that a function cannot
//! forget them.

use isoform_model::{Map, Value};

use crate::expr::context::Context;
use crate::expr::error::{Error, ErrorKind, Result};
use crate::expr::values::marked;
use crate::limits;

pub struct Function {
    /// Its name and parameters. `end?` may be left out, and `maps...` may be repeated.
    pub usage: &'static str,
    marks: Marks,
    run: Run,
}

type Run = fn(&Call) -> Result;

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

pub const fn deep(usage: &'static str, run: Run) -> Function {
    Function { usage, marks: Marks::Deep, run }
}

pub const fn outer(usage: &'static str, run: Run) -> Function {
    Function { usage, marks: Marks::Outer, run }
}

pub const fn raw(usage: &'static str, run: Run) -> Function {
    Function { usage, marks: Marks::Raw, run }
}

impl Function {
    pub fn name(&self) -> &'static str {
        self.usage.split('(').next().unwrap_or_default()
    }

    /// Whether it can be called with so many arguments.
    pub fn takes(&self, count: usize) -> bool {
        let parameters = self.usage.split(['(', ',', ')']).skip(1).filter(|name| !name.is_empty());
        let required = parameters.clone().filter(|name| !name.ends_with('?')).count();
        count >= required && (count <= parameters.count() || self.usage.ends_with("...)"))
    }

    pub fn call(&'static self, context: &Context, mut args: Vec<Value>) -> Result {
        let (mut secret, mut unknown) = (false, false);
        for arg in &mut args {
            if self.marks == Marks::Deep {
                context.weigh(arg)?;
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
        if secret && self.marks == Marks::Deep && args.iter().any(Value::has_redacted) {
            return Ok(Value::redacted());
        }
        let result = (self.run)(&Call { function: self, args, context }).map_err(|error| {
            if secret && error.kind == ErrorKind::Data {
                let name = self.name().trim_matches('_');
                Error::data(format!("`{name}` cannot use this value, which is secret"))
            } else {
                error
            }
        })?;
        context.weigh(&result)?;
        Ok(marked(result, secret))
    }
}

/// A function's view of one call. There are as many arguments as its usage allows.
pub struct Call<'a> {
    pub function: &'static Function,
    pub args: Vec<Value>,
    pub context: &'a Context<'a>,
}

impl Call<'_> {
    pub fn wrong(&self, position: usize, wanted: &str) -> Error {
        let what = format!("argument {} of `{}`", position + 1, self.function.name());
        Error::expected(&what, wanted, &self.args[position])
            .with_help(format!("it is called as {}", self.function.usage))
    }

    pub fn text(&self, position: usize) -> Result<&str> {
        self.args[position].as_str().ok_or_else(|| self.wrong(position, "a string"))
    }

    pub fn list(&self, position: usize) -> Result<&[Value]> {
        self.args[position].as_list().ok_or_else(|| self.wrong(position, "a list"))
    }

    pub fn map(&self, position: usize) -> Result<&Map> {
        self.args[position].as_map().ok_or_else(|| self.wrong(position, "a map"))
    }

    /// A whole number from zero up, or `default` if the argument is left out.
    pub fn count(&self, position: usize, default: usize) -> Result<usize> {
        let count = match self.args.get(position) {
            None => Some(default),
            Some(Value::Number(number)) => number.as_u64().and_then(|n| n.try_into().ok()),
            Some(_) => None,
        };
        count.ok_or_else(|| self.wrong(position, "a whole number from 0 up"))
    }

    /// Pays for a text before it is made, where it may be far longer than the arguments.
    pub fn reserve(&self, bytes: usize) -> Result<()> {
        self.context.spend(bytes / limits::TEXT_UNIT)
    }
}
