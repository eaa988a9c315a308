//! Comprehensions: `list.map(x, ...)` and its kin. A map is visited in the order of its keys.

use isoform_model::Value;

use super::ast::{Expr, Kind, Loop};
use super::context::Context;
use super::error::{Error, Result};
use super::functions::sorted;
use super::values::{MapBuilder, decide, marked, truth};

/// One way to write a loop.
pub struct Form {
    pub usage: &'static str,
    pub kind: Kind,
    /// The numbers of variables that it takes.
    counts: &'static [usize],
    /// Whether a condition may stand before the body.
    filters: bool,
}

const fn form(usage: &'static str, kind: Kind, counts: &'static [usize], filters: bool) -> Form {
    Form { usage, kind, counts, filters }
}

const FORMS: &[Form] = &[
    form("list.all(x, test)", Kind::All, &[1, 2], false),
    form("list.exists(x, test)", Kind::Exists, &[1, 2], false),
    form("list.exists_one(x, test)", Kind::ExistsOne, &[1, 2], false),
    form("list.existsOne(x, test)", Kind::ExistsOne, &[1, 2], false),
    form("list.filter(x, test)", Kind::Filter, &[1], false),
    form("list.map(x, result)", Kind::List, &[1], true),
    form("list.sortBy(x, key)", Kind::SortBy, &[1], false),
    form("map.transformList(k, v, result)", Kind::List, &[2], true),
    form("map.transformMap(k, v, result)", Kind::Map, &[2], true),
    form("map.transformMapEntry(k, v, {key: result})", Kind::MapEntry, &[2], true),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FORMS.iter().map(Form::name)
}

pub fn find(name: &str) -> Option<&'static Form> {
    FORMS.iter().find(|form| form.name() == name)
}

impl Form {
    pub fn name(&self) -> &'static str {
        self.usage.split(['.', '(']).nth(1).unwrap_or_default()
    }

    /// How many of so many arguments, the source included, are variables.
    pub fn variables(&self, arguments: usize) -> Option<usize> {
        let fits = |count: &usize| arguments == count + 2 || self.filters && arguments == count + 3;
        self.counts.iter().copied().find(fits)
    }
}

/// Evaluates an expression with further locals.
type Eval<'a> = &'a mut dyn FnMut(&[Value], &Expr) -> Result;

/// The key or index of one iteration, and its item.
type Iteration = [Value; 2];

impl Loop {
    pub fn run(&self, context: &Context, eval: Eval) -> Result {
        let source = eval(&[], &self.source)?;
        let secret = source.is_secret();
        let mark = |value: &Value| marked(value.clone(), secret);
        let iterations: Vec<Iteration> = match source.unwrapped() {
            Value::List(items) => {
                (0..).zip(&**items).map(|(index, item)| [Value::from(index), mark(item)]).collect()
            }
            Value::Map(map) if !map.is_open() => {
                // With one variable, a loop visits the keys of a map.
                let item =
                    |key: &str, value| if self.paired { mark(value) } else { mark(&key.into()) };
                map.iter().map(|(key, value)| [mark(&key.into()), item(key, value)]).collect()
            }
            Value::Map(_) | Value::Unknown => return Ok(marked(Value::Unknown, secret)),
            other => return Err(Error::expected("what a loop visits", "a list or a map", other)),
        };
        context.spend(iterations.len())?;
        let result = match self.kind {
            Kind::All | Kind::Exists => {
                let tests = iterations.iter().map(|it| eval(self.locals(it), &self.body));
                decide(self.kind == Kind::Exists, tests)?
            }
            _ => self.collect(context, iterations, eval)?,
        };
        context.weigh(&result)?;
        Ok(marked(result, secret))
    }

    fn locals<'a>(&self, iteration: &'a Iteration) -> &'a [Value] {
        if self.paired { iteration } else { &iteration[1..] }
    }

    fn collect(&self, context: &Context, iterations: Vec<Iteration>, eval: Eval) -> Result {
        let tests_only = matches!(self.kind, Kind::Filter | Kind::ExistsOne);
        let test = if tests_only { Some(&self.body) } else { self.filter.as_ref() };
        let (mut kept, mut secret) = (Vec::new(), false);
        for iteration in iterations {
            let locals = self.locals(&iteration);
            if let Some(test) = test {
                let verdict = eval(locals, test)?;
                secret |= verdict.is_secret();
                match truth(&verdict)? {
                    Some(true) => {}
                    Some(false) => continue,
                    None => return Ok(marked(Value::Unknown, secret)),
                }
            }
            let result = if tests_only { iteration[1].clone() } else { eval(locals, &self.body)? };
            kept.push((iteration, result));
        }
        let result = match self.kind {
            Kind::ExistsOne => (kept.len() == 1).into(),
            Kind::Map | Kind::MapEntry => self.entries(context, kept)?,
            Kind::SortBy => {
                secret |= kept.iter().any(|(_, key)| key.is_secret());
                sorted(kept.into_iter().map(|([_, item], key)| (key, item)).collect())?
            }
            _ => Value::List(kept.into_iter().map(|(_, result)| result).collect()),
        };
        context.inherit(result, secret)
    }

    fn entries(&self, context: &Context, kept: Vec<(Iteration, Value)>) -> Result {
        let mut map = MapBuilder::default();
        for ([key, _], result) in kept {
            if self.kind == Kind::Map {
                // The keys of a secret map stay inside one, as the result is secret too.
                map.add(key.unwrapped(), result)?;
                continue;
            }
            let entries = match &result {
                Value::Map(entries) if !entries.is_open() => entries,
                Value::Map(_) | Value::Unknown | Value::Secret(_) => {
                    map.add(&marked(Value::Unknown, result.is_secret()), Value::Null)?;
                    continue;
                }
                other => return Err(Error::expected("each entry", "a map", other)),
            };
            context.weigh(&result)?;
            entries.iter().try_for_each(|(key, value)| map.add(&key.into(), value.clone()))?;
        }
        map.finish()
    }
}
