//! Evaluates an [`Expr`].

use cel::common::ast::operators as op;
use isoform_model::Value;

use super::ast::{Access, Expr, Expression, Selector};
use super::context::{Context, Roots};
use super::error::{Error, ErrorKind, Result};
use super::values::{MapBuilder, as_text, decide, marked, truth};
use crate::report::suggest;

impl Expression {
    pub fn evaluate(&self, context: &Context) -> Result {
        let value = Interpreter::new(context, Vec::new()).eval(&self.expr)?;
        context.weigh(&value).map(|()| value)
    }
}

impl Expr {
    /// Evaluates it where the variables in scope have these values.
    pub(super) fn evaluate_with(&self, context: &Context, locals: &[Value]) -> Result {
        Interpreter::new(context, locals.to_vec()).eval(self)
    }
}

impl Selector {
    /// None if the key is unknown or has a mistake.
    pub fn key(&self, roots: &dyn Roots) -> Option<String> {
        Some(as_text(&self.value(roots)?)?.into_owned())
    }

    pub(super) fn value(&self, roots: &dyn Roots) -> Option<Value> {
        Interpreter::new(&Context::new(roots), Vec::new()).eval(&self.0).ok()
    }
}

/// Evaluates a part that uses none of the `depth` locals around it.
pub(super) fn closed(context: &Context, expr: &Expr, depth: usize) -> Result {
    Interpreter::new(context, vec![Value::Null; depth]).eval(expr)
}

struct Interpreter<'a> {
    context: &'a Context<'a>,
    locals: Vec<Value>,
    /// How many parts so far have given a [stand-in](Value::redacted).
    stand_ins: usize,
}

impl<'a> Interpreter<'a> {
    fn new(context: &'a Context<'a>, locals: Vec<Value>) -> Self {
        Self { context, locals, stand_ins: 0 }
    }

    /// What follows from a stand-in is one too, whatever became of its text: `int()` fails on that,
    /// and so does reading a key of it.
    fn eval(&mut self, expr: &Expr) -> Result {
        let before = self.stand_ins;
        let result = self.compute(expr);
        if tests_setting_for_null(expr) {
            self.stand_ins = before;
        }
        let follows = match &result {
            Ok(value) if value.is_redacted() => true,
            _ if self.stand_ins == before => false,
            Ok(value) => value.is_secret() && !value.has_unknown(),
            Err(error) => error.kind != ErrorKind::Limit,
        };
        self.stand_ins += usize::from(follows);
        if follows { Ok(Value::redacted()) } else { result }
    }

    fn compute(&mut self, expr: &Expr) -> Result {
        let context = self.context;
        context.spend(1)?;
        match expr {
            Expr::Literal(value) | Expr::Environment(value) => Ok(value.clone()),
            Expr::ExternalName(external, name) => self.eval(name).inspect(|it| external.note(it)),
            Expr::Root(root) => Ok(context.roots.root(*root)),
            Expr::Local(position) => Ok(self.locals.get(*position).cloned().unwrap_or_default()),
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Get(from, key, access) => {
                let (container, key) = (self.eval(from)?, self.eval(key)?);
                get(&container, &key, *access).map_err(|error| match **from {
                    Expr::Environment(_) if error.is_missing() => unset_variable(&key),
                    _ => error,
                })
            }
            Expr::If(parts) => self.choose(parts),
            Expr::Logic(deciding, sides) => decide(*deciding, sides.iter().map(|it| self.eval(it))),
            Expr::Else(sides) => match self.eval(&sides[0])? {
                first if first.is_null() => {
                    context.inherit(self.eval(&sides[1])?, first.is_secret())
                }
                first => Ok(first),
            },
            Expr::Bind(parts) => {
                let value = self.eval(&parts[0])?;
                self.eval_with(&[value], &parts[1])
            }
            Expr::Call(function, args) => function
                .call(context, args.iter().map(|arg| self.eval(arg)).collect::<Result<_>>()?),
            Expr::Loop(comprehension) => {
                comprehension.run(context, &mut |locals, expr| self.eval_with(locals, expr))
            }
        }
    }

    fn eval_with(&mut self, locals: &[Value], expr: &Expr) -> Result {
        let outer = self.locals.len();
        self.locals.extend_from_slice(locals);
        let result = self.eval(expr);
        self.locals.truncate(outer);
        result
    }

    fn list(&mut self, items: &[(Expr, bool)]) -> Result {
        let (mut list, mut unknown, mut secret) = (Vec::new(), false, false);
        for (item, optional) in items {
            let item = self.eval(item)?;
            unknown |= *optional && item.is_unknown();
            if *optional && item.is_null() {
                secret |= item.is_secret();
            } else {
                list.push(item);
            }
        }
        let list = if unknown { Value::Unknown } else { list.into() };
        self.context.weigh(&list)?;
        Ok(marked(list, secret))
    }

    fn map(&mut self, entries: &[(Expr, Expr, bool)]) -> Result {
        let mut builder = MapBuilder::default();
        for (key, value, optional) in entries {
            let (key, value) = (self.eval(key)?, self.eval(value)?);
            match *optional {
                true if value.is_null() => {}
                true if value.is_unknown() => builder.add(&Value::Unknown, value)?,
                _ => builder.add(&key, value)?,
            }
        }
        let map = builder.finish()?;
        self.context.weigh(&map)?;
        Ok(map)
    }

    fn choose(&mut self, [test, yes, no]: &[Expr; 3]) -> Result {
        let test = self.eval(test)?;
        let value = match truth(&test)? {
            Some(true) => self.eval(yes)?,
            Some(false) => self.eval(no)?,
            None => Value::Unknown,
        };
        self.context.inherit(value, test.is_secret())
    }
}

/// Whether it is like `config.token != null`, which a stand-in answers as its secret would.
fn tests_setting_for_null(expr: &Expr) -> bool {
    let is_setting = |expr: &Expr| match expr {
        Expr::Get(from, ..) => matches!(**from, Expr::Literal(_)),
        other => matches!(other, Expr::Literal(_)),
    };
    let Expr::Call(function, args) = expr else { return false };
    matches!(&args[..], [one, Expr::Literal(Value::Null)] | [Expr::Literal(Value::Null), one] if is_setting(one))
        && [op::EQUALS, op::NOT_EQUALS].contains(&function.name())
}

fn unset_variable(name: &Value) -> Error {
    let spelt = name.as_str().filter(|_| !name.is_secret()).unwrap_or("NAME");
    Error::new(ErrorKind::Missing, format!("the environment variable {name} is not set"))
        .with_help(format!("set it, or give a fallback: env.?{spelt}.orValue('...')"))
}

fn get(container: &Value, key: &Value, access: Access) -> Result {
    let secret = container.is_secret() || key.is_secret();
    let part = match (container.unwrapped(), key.unwrapped()) {
        (Value::Unknown, _) | (_, Value::Unknown) => return Ok(marked(Value::Unknown, secret)),
        (Value::Map(map), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
            let name = as_text(key).unwrap_or_default();
            match map.get(&name) {
                None if map.may_gain(&name) => return Ok(marked(Value::Unknown, secret)),
                found => found,
            }
        }
        (Value::List(items), Value::Number(index)) if !index.is_f64() => {
            index.as_u64().and_then(|index| items.get(usize::try_from(index).ok()?))
        }
        (Value::Null, _) => None,
        _ => {
            let message = format!("cannot read {key} of {}", container.kind());
            return Err(Error::new(ErrorKind::Type, message));
        }
    };
    let value = match (part, access) {
        // What is unknown may turn out null, and then its key is dropped.
        (Some(part), Access::Presence) if part.is_unknown() => Value::Unknown,
        (_, Access::Presence) => part.is_some().into(),
        (Some(part), _) => part.clone(),
        (None, Access::Optional) => Value::Null,
        (None, Access::Required) => return Err(missing(container, key)),
    };
    Ok(marked(value, secret))
}

fn missing(container: &Value, key: &Value) -> Error {
    let optional = "if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`";
    let (message, help) = match (container, key) {
        (Value::Map(map), Value::String(name)) if !map.is_empty() => (
            format!("there is no key {key}"),
            suggest(name, map.iter().map(|(key, _)| key), "keys"),
        ),
        (Value::List(items), _) => {
            (format!("there is no item {key} in a list of {}", items.len()), optional.to_owned())
        }
        (Value::Null, _) => (
            format!("cannot read {key} of null"),
            format!("what `when` turns off is null; {optional}"),
        ),
        _ => (format!("there is no key or item {key}"), optional.to_owned()),
    };
    Error::new(ErrorKind::Missing, message).with_help(help)
}
