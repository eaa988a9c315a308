//! Evaluates what is inside an action.

use std::mem::take;

use super::Run;
use crate::ast::{Expr, Function, Pipeline};
use crate::{Result, Site, Value};

/// The arguments of a command: those written after it, and then the one piped into it.
#[derive(Default)]
struct Arguments<'a> {
    written: &'a [Expr],
    piped: Option<Value>,
}

impl Arguments<'_> {
    fn is_empty(&self) -> bool {
        self.written.is_empty() && self.piped.is_none()
    }
}

impl Run<'_> {
    pub(super) fn pipeline(&mut self, pipeline: &Pipeline, dot: &Value) -> Result {
        let mut piped = None;
        for command in &pipeline.commands {
            let args = Arguments { written: &command.args, piped };
            piped = Some(self.evaluate(&command.head, args, dot)?);
        }
        let value = piped.unwrap_or_default();
        for slot in &pipeline.targets {
            self.stack[self.base + slot] = value.clone();
        }
        Ok(value)
    }

    fn evaluate(&mut self, expr: &Expr, args: Arguments<'_>, dot: &Value) -> Result {
        match expr {
            Expr::Function(function) => self.call(*function, None, args, dot),
            Expr::Fields(base, names) => self.fields(base, names, args, dot),
            Expr::Undefined(name) => Err(format!("undefined variable: {name}")),
            _ if !args.is_empty() => Err("can't give argument to non-function".into()),
            Expr::Dot => Ok(dot.clone()),
            Expr::Constant(value) => Ok(value.clone()),
            Expr::Variable(slot) => Ok(self.stack[self.base + slot].clone()),
            Expr::Group(pipeline) => {
                self.descend()?;
                let value = self.pipeline(pipeline, dot)?;
                self.depth -= 1;
                Ok(value)
            }
        }
    }

    fn fields(&mut self, base: &Expr, names: &str, mut args: Arguments<'_>, dot: &Value) -> Result {
        let mut value = self.evaluate(base, Arguments::default(), dot)?;
        // `(.Values.missing).x` is nil, while `.Values.missing.x` is an error.
        if matches!(value, Value::Nil) {
            return Ok(value);
        }
        let mut path = names.split('.').peekable();
        while let Some(name) = path.next() {
            let args = if path.peek().is_none() { take(&mut args) } else { Arguments::default() };
            value = match self.host.method(&value, name) {
                Some(method) => self.call(Function::Host(method), Some(value), args, dot)?,
                None => field(&value, name, names, &args)?,
            };
        }
        Ok(value)
    }

    fn call(
        &mut self,
        function: Function,
        receiver: Option<Value>,
        args: Arguments<'_>,
        dot: &Value,
    ) -> Result {
        let start = self.stack.len();
        self.stack.extend(receiver);
        for arg in args.written {
            let value = self.evaluate(arg, Arguments::default(), dot)?;
            if matches!(function, Function::And | Function::Or)
                && value.is_true() == matches!(function, Function::Or)
            {
                self.stack.truncate(start);
                return Ok(value);
            }
            self.stack.push(value);
        }
        self.stack.extend(args.piped);
        let value = match (function, &self.stack[start..]) {
            (Function::Host(number), args) => self.host.call(number, args, Site(&self.frames))?,
            (Function::And | Function::Or, args) => {
                args.last().ok_or("and and or need at least one argument")?.clone()
            }
            (Function::Include | Function::Tpl, args) => {
                let ((text, data), start) = (text_and_data(args)?, self.out.text.len());
                match function {
                    Function::Tpl => self.tpl(&text, &data)?,
                    _ => self.include(&text, &data)?,
                }
                self.out.take(start, matches!(function, Function::Tpl))
            }
        };
        self.stack.truncate(start);
        Ok(value)
    }
}

/// A map's entry or a struct's field. `names` is the whole chain of fields, for messages.
fn field(value: &Value, name: &str, names: &str, args: &Arguments<'_>) -> Result {
    match (value, value.field(name)) {
        (Value::Nil, _) => Err(format!("nil pointer evaluating interface {{}}.{name} in .{names}")),
        _ if !args.is_empty() => Err(format!("{name} is not a method but has arguments")),
        (Value::Map(..), _) => Ok(value.entry(name)),
        (_, Some(field)) if name.starts_with(char::is_uppercase) => Ok(field.clone()),
        _ => Err(format!("can't evaluate field {name} in type {}", value.type_name())),
    }
}

/// Checks the arguments of `include` and `tpl`.
fn text_and_data(args: &[Value]) -> Result<(Value, Value)> {
    match args {
        [text, data] if matches!(text.bare(), Value::Str(_)) => Ok((text.clone(), data.clone())),
        [other, _] => {
            Err(format!("wrong type for value; expected string; got {}", other.type_name()))
        }
        _ => Err(format!("wrong number of args for include or tpl: want 2 got {}", args.len())),
    }
}
