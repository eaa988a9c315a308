//! Evaluates an [`Expr`].
//!
//! Values share their storage, so a few steps can make one that takes for ever to walk. Whatever
//! is put together from other values is therefore weighed, and its weight counts as cost.

use std::sync::Arc;

use isoform_model::{Map, Value};

use super::{Access, Expr, Expression, Root};
use crate::limits;
use crate::report::suggest;

/// What an expression reaches outside itself.
pub trait Roots {
    fn root(&self, root: Root) -> Value;

    /// A project file's content, or why not.
    fn file(&self, path: &str) -> Result<Arc<[u8]>, String>;
}

/// Why an expression has no value. It never quotes a secret.
#[derive(Debug)]
pub struct Fault {
    pub message: String,
    pub help: Option<String>,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// The message speaks of types alone.
    Type,
    /// The message may quote an argument.
    Data,
    /// A field or an item is not there.
    Missing,
    /// A limit was reached; no operator recovers from that.
    Limit,
}

impl Fault {
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { message: message.into(), help: None, kind }
    }

    pub fn expected(what: &str, wanted: &str, found: &Value) -> Self {
        Self::new(FaultKind::Type, format!("{what} must be {wanted}, but is {}", found.kind()))
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Data, message)
    }

    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    pub fn is_missing(&self) -> bool {
        self.kind == FaultKind::Missing
    }
}

pub type Outcome<T = Value> = Result<T, Fault>;

pub(super) fn marked(value: Value, secret: bool) -> Value {
    if secret { value.secret() } else { value }
}

/// Evaluates any number of expressions against one budget.
pub struct Machine<'a> {
    pub(super) roots: &'a dyn Roots,
    pub(super) locals: Vec<Value>,
    spent: usize,
}

impl<'a> Machine<'a> {
    pub fn new(roots: &'a dyn Roots) -> Self {
        Self { roots, locals: Vec::new(), spent: 0 }
    }

    pub fn run(&mut self, expression: &Expression) -> Outcome {
        let value = self.eval(&expression.expr)?;
        self.weigh(&value)?;
        Ok(value)
    }

    pub fn is_exhausted(&self) -> bool {
        self.spent > limits::COST
    }

    pub(super) fn spend(&mut self, cost: usize) -> Outcome<()> {
        self.spent = self.spent.saturating_add(cost);
        if self.is_exhausted() {
            let message = format!("this takes more than {} steps to evaluate", limits::COST);
            let help = "look for loops inside loops, or a value that is doubled again and again";
            return Err(Fault::new(FaultKind::Limit, message).with_help(help));
        }
        Ok(())
    }

    pub(super) fn weigh(&mut self, value: &Value) -> Outcome<()> {
        self.weigh_at(value, 0)
    }

    fn weigh_at(&mut self, value: &Value, depth: usize) -> Outcome<()> {
        if depth > limits::VALUE_DEPTH {
            let message = format!("this value nests more than {} deep", limits::VALUE_DEPTH);
            return Err(Fault::new(FaultKind::Limit, message));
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

    pub(super) fn eval(&mut self, expr: &Expr) -> Outcome {
        self.spend(1)?;
        match expr {
            Expr::Literal(value) | Expr::Environment(value) => Ok(value.clone()),
            Expr::Root(root) => Ok(self.roots.root(*root)),
            Expr::Local(position) => Ok(self.locals.get(*position).cloned().unwrap_or_default()),
            Expr::List(items) => self.list(items),
            Expr::Map(entries) => self.map(entries),
            Expr::Get(from, key, access) => {
                let (container, key) = (self.eval(from)?, self.eval(key)?);
                get(&container, &key, *access).map_err(|fault| match **from {
                    Expr::Environment(_) if fault.is_missing() => unset_variable(&key),
                    _ => fault,
                })
            }
            Expr::If(parts) => self.choose(parts),
            Expr::Logic(deciding, sides) => {
                self.decide(*deciding, sides.iter(), |machine, side| machine.eval(side))
            }
            Expr::Else(sides) => match self.eval(&sides[0])? {
                first if first.is_null() => {
                    let second = self.eval(&sides[1])?;
                    self.inherit(second, first.is_secret())
                }
                first => Ok(first),
            },
            Expr::Bind(parts) => {
                let value = self.eval(&parts[0])?;
                self.with_locals([value], |machine| machine.eval(&parts[1]))
            }
            Expr::Call(function, args) => {
                let args = args.iter().map(|arg| self.eval(arg)).collect::<Outcome<_>>()?;
                function.call(self, args)
            }
            Expr::Loop(comprehension) => comprehension.run(self),
        }
    }

    pub(super) fn with_locals<T>(
        &mut self,
        locals: impl IntoIterator<Item = Value>,
        run: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = self.locals.len();
        self.locals.extend(locals);
        let result = run(self);
        self.locals.truncate(outer);
        result
    }

    /// Marks `value` if a secret chose it, and pays for the walk that this takes.
    fn inherit(&mut self, value: Value, secret: bool) -> Outcome {
        if secret {
            self.weigh(&value)?;
        }
        Ok(marked(value, secret))
    }

    fn list(&mut self, items: &[(Expr, bool)]) -> Outcome {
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
        self.weigh(&list)?;
        Ok(marked(list, secret))
    }

    fn map(&mut self, entries: &[(Expr, Expr, bool)]) -> Outcome {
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
        self.weigh(&map)?;
        Ok(map)
    }

    fn choose(&mut self, [test, yes, no]: &[Expr; 3]) -> Outcome {
        let test = self.eval(test)?;
        let value = match truth(&test)? {
            Some(true) => self.eval(yes)?,
            Some(false) => self.eval(no)?,
            None => Value::Unknown,
        };
        self.inherit(value, test.is_secret())
    }

    /// `||` over `parts` if `deciding` is true, else `&&`. As in CEL, one deciding part outweighs
    /// unknowns and errors on either side of it.
    pub(super) fn decide<T>(
        &mut self,
        deciding: bool,
        parts: impl Iterator<Item = T>,
        mut test: impl FnMut(&mut Self, T) -> Outcome,
    ) -> Outcome {
        let (mut secret, mut unknown, mut failure) = (false, false, None);
        for part in parts {
            let found = test(self, part).and_then(|value| {
                secret |= value.is_secret();
                truth(&value)
            });
            match found {
                Ok(Some(found)) if found == deciding => return Ok(marked(found.into(), secret)),
                Ok(found) => unknown |= found.is_none(),
                Err(fault) if fault.kind == FaultKind::Limit => return Err(fault),
                Err(fault) => failure = failure.or(Some(fault)),
            }
        }
        match failure {
            _ if unknown => Ok(marked(Value::Unknown, secret)),
            Some(fault) => Err(fault),
            None => Ok(marked((!deciding).into(), secret)),
        }
    }
}

/// A condition's value; none while it is unknown.
pub(super) fn truth(value: &Value) -> Outcome<Option<bool>> {
    match value.as_bool() {
        None if !value.is_unknown() => Err(Fault::expected("a condition", "a boolean", value)
            .with_help("compare it with something, such as `!= null` or `!= ''`")),
        known => Ok(known),
    }
}

fn unset_variable(name: &Value) -> Fault {
    let spelt = name.as_str().filter(|_| !name.is_secret()).unwrap_or("NAME");
    Fault::new(FaultKind::Missing, format!("the environment variable {name} is not set"))
        .with_help(format!("set it, or give a fallback: env.?{spelt}.orValue('...')"))
}

fn get(container: &Value, key: &Value, access: Access) -> Outcome {
    let secret = container.is_secret() || key.is_secret();
    let part = match (container.unwrapped(), key.unwrapped()) {
        (Value::Unknown, _) | (_, Value::Unknown) => return Ok(marked(Value::Unknown, secret)),
        (Value::Map(map), Value::String(_) | Value::Number(_) | Value::Bool(_)) => {
            let name = super::as_text(key).unwrap_or_default();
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
            return Err(Fault::new(FaultKind::Type, message));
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

fn missing(container: &Value, key: &Value) -> Fault {
    let optional = "if it may be missing, write `.?name` or `[?key]`, then `.orValue(...)`";
    let (message, help) = match (container, key) {
        (Value::Map(map), Value::String(name)) if !map.is_empty() => (
            format!("there is no key {key}"),
            suggest(name, map.iter().map(|(key, _)| key).collect::<Vec<_>>(), "keys"),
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
    Fault::new(FaultKind::Missing, message).with_help(help)
}

/// Collects entries whose keys are computed.
#[derive(Default)]
pub struct MapBuilder {
    entries: Vec<(Arc<str>, Value)>,
    open: bool,
}

impl MapBuilder {
    pub fn add(&mut self, key: &Value, value: Value) -> Outcome<()> {
        match key {
            Value::Secret(_) => {
                let help = "keys are shown and stored in the clear; make the secret a value";
                return Err(Fault::new(FaultKind::Type, "a key cannot be secret").with_help(help));
            }
            Value::Unknown => self.open = true,
            Value::String(key) => self.entries.push((key.clone(), value)),
            _ => {
                let text = super::as_text(key).ok_or_else(|| Fault::expected("a key", "text", key));
                self.entries.push((text?.into(), value));
            }
        }
        Ok(())
    }

    pub fn finish(mut self) -> Outcome {
        self.entries.sort_by(|a, b| a.0.cmp(&b.0));
        if let Some([(key, _), _]) = self.entries.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let fault = Fault::data(format!("duplicate key `{key}`"));
            return Err(fault.with_help("make the keys differ, or let one win with merge(a, b)"));
        }
        let map: Map = self.entries.into_iter().collect();
        Ok(if self.open { map.opened() } else { map }.into())
    }
}
