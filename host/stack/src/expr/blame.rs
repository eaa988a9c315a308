//! Finding the fields that give a condition its outcome.
//!
//! `pod.containers.all(c, c.image != 'x')` is false because of `containers[1].image`. To find that,
//! the condition is evaluated again part by part, with the origin of each variable beside its
//! value. That is slow, so it is done only for a condition that does not hold.

use isoform_model::{Path, Step, Value};

use super::ast::{Expr, Expression, Kind, Loop};
use super::context::{Context, Nothing};
use super::error::Result;
use super::values::{marked, truth};

impl Expression {
    /// The fields of the parameters `traced` that each make it false, unknown or an error.
    pub fn blame(&self, arguments: &[Value], traced: &[usize]) -> Vec<Path> {
        let origin = |position| match traced.contains(&position) {
            true => Origin::Field(Path::default()),
            false => Origin::Computed,
        };
        let (values, origins) = (arguments.to_vec(), (0..arguments.len()).map(origin).collect());
        let mut tracer = Tracer { context: &Context::new(&Nothing), values, origins };
        let fields = tracer.blame(&self.expr);
        // What is left of a search that ran out of steps points anywhere.
        if tracer.context.is_exhausted() { Vec::new() } else { fields }
    }
}

/// Where a value comes from.
#[derive(Clone)]
enum Origin {
    Computed,
    Field(Path),
    /// A list that was put together, with the origin of each item.
    Items(Vec<Origin>),
}

impl Origin {
    /// That of the part under `key`. A secret key must not become part of a path.
    fn part(&self, key: &Value) -> Self {
        let index = if let Value::Number(index) = key { index.as_u64() } else { None };
        match (self, key, index.and_then(|index| usize::try_from(index).ok())) {
            (Self::Field(path), Value::String(key), _) => {
                Self::Field(path.join(Step::Key(key.to_string())))
            }
            (Self::Field(path), _, Some(index)) => Self::Field(path.join(Step::Index(index))),
            (Self::Items(items), _, Some(index)) if index < items.len() => items[index].clone(),
            _ => Self::Computed,
        }
    }

    fn paths(self) -> Vec<Path> {
        match self {
            Self::Field(path) if !path.0.is_empty() => vec![path],
            Self::Items(items) => items.into_iter().flat_map(Self::paths).collect(),
            _ => Vec::new(),
        }
    }
}

/// A value and where it comes from.
type Traced = (Value, Origin);

#[derive(Clone, Copy, PartialEq)]
enum Outcome {
    Is(bool),
    Unknown,
    Failed,
}

struct Tracer<'a> {
    context: &'a Context<'a>,
    values: Vec<Value>,
    origins: Vec<Origin>,
}

impl Tracer<'_> {
    fn blame(&mut self, expr: &Expr) -> Vec<Path> {
        let outcome = self.outcome(expr);
        match expr {
            Expr::Logic(deciding, sides) => {
                let causes: Vec<_> =
                    sides.iter().filter(|it| self.outcome(it) == outcome).collect();
                let causes = causes.into_iter().map(|side| self.blame(side));
                // `a && b` is false for each side that is; `a || b` only for both together.
                match outcome == Outcome::Is(!deciding) {
                    true => deepest(causes),
                    false => causes.flatten().collect(),
                }
            }
            Expr::Call(function, operand) if function.name() == "!_" => self.blame(&operand[0]),
            Expr::If(parts) => {
                let fields = self.branch(parts).map(|it| self.blame(it)).unwrap_or_default();
                if fields.is_empty() { self.blame(&parts[0]) } else { fields }
            }
            Expr::Bind(parts) => self.bound(parts, Self::blame),
            Expr::Loop(it) if matches!(it.kind, Kind::All | Kind::Exists) => {
                let is_unanimous = outcome == Outcome::Is(it.kind == Kind::All);
                let fields = if is_unanimous { Vec::new() } else { self.blame_items(it, outcome) };
                if fields.is_empty() { self.fields(&it.source) } else { fields }
            }
            _ => self.fields(expr),
        }
    }

    /// Takes in the items whose test fails, which would only show once the others are mended.
    fn blame_items(&mut self, quantifier: &Loop, outcome: Outcome) -> Vec<Path> {
        let mut found = Vec::new();
        for (variables, item) in self.iterations(quantifier) {
            found.extend(self.with(variables, |tracer| {
                if ![outcome, Outcome::Failed].contains(&tracer.outcome(&quantifier.body)) {
                    return Vec::new();
                }
                let fields = tracer.blame(&quantifier.body);
                if fields.is_empty() { item.paths() } else { fields }
            }));
        }
        found
    }

    /// The fields that a value is, or else is computed from.
    fn fields(&mut self, expr: &Expr) -> Vec<Path> {
        let own = self.origin(expr).paths();
        match expr {
            _ if !own.is_empty() => own,
            Expr::Bind(parts) => self.bound(parts, Self::fields),
            Expr::Loop(it) => self.fields(&it.source),
            _ => {
                let is_known = |it: &&Expr| self.eval(it).is_ok_and(|value| !value.is_unknown());
                let (known, others): (Vec<_>, _) = expr.operands().into_iter().partition(is_known);
                let causes = if others.is_empty() { known } else { others };
                deepest(causes.into_iter().map(|operand| self.fields(operand)))
            }
        }
    }

    fn origin(&mut self, expr: &Expr) -> Origin {
        match expr {
            Expr::Local(at) => self.origins.get(*at).cloned().unwrap_or(Origin::Computed),
            Expr::Get(from, key, _) => self.origin(from).part(&self.eval(key).unwrap_or_default()),
            Expr::If(parts) => self.branch(parts).map_or(Origin::Computed, |it| self.origin(it)),
            Expr::Bind(parts) => self.bound(parts, Self::origin),
            // A default, as in `a.?b.orValue(0)`, stands in for the field that is missing.
            Expr::Else(sides) => match (self.eval(&sides[0]), self.origin(&sides[1])) {
                (Ok(first), second @ Origin::Field(_)) if first.is_null() => second,
                _ => self.origin(&sides[0]),
            },
            _ if self.eval(expr).is_ok_and(|value| value.as_list().is_some()) => {
                self.item_origins(expr).map_or(Origin::Computed, Origin::Items)
            }
            _ => Origin::Computed,
        }
    }

    /// Those of a list that `expr` puts together.
    fn item_origins(&mut self, expr: &Expr) -> Option<Vec<Origin>> {
        let mut origins = Vec::new();
        match expr {
            Expr::List(items) => {
                for (item, optional) in items {
                    let (value, origin) = self.traced(item);
                    origins.extend((!(*optional && value.is_null())).then_some(origin));
                }
            }
            Expr::Call(function, sides) if function.name() == "_+_" => {
                origins.extend(sides.iter().flat_map(|it| items(&self.traced(it))).map(|it| it.1));
            }
            Expr::Call(function, list) if function.name() == "flatten" => {
                for item in items(&self.traced(&list[0])) {
                    let inner = if item.0.as_list().is_some() { items(&item) } else { vec![item] };
                    origins.extend(inner.into_iter().map(|it| it.1));
                }
            }
            Expr::Loop(it) if matches!(it.kind, Kind::Filter | Kind::List) => {
                let filters = it.kind == Kind::Filter;
                let test = if filters { Some(&it.body) } else { it.filter.as_ref() };
                for (variables, item) in self.iterations(it) {
                    origins.extend(self.with(variables, |tracer| {
                        let passes = test.is_none_or(|it| tracer.outcome(it) == Outcome::Is(true));
                        passes.then(|| if filters { item } else { tracer.origin(&it.body) })
                    }));
                }
            }
            _ => return None,
        }
        Some(origins)
    }

    /// The variables of each iteration, and the origin of its item.
    fn iterations(&mut self, comprehension: &Loop) -> Vec<(Vec<Traced>, Origin)> {
        let source = self.traced(&comprehension.source);
        let iteration = |key: Value, (item, origin): Traced, is_map: bool| {
            let key = (key, if is_map { origin.clone() } else { Origin::Computed });
            let variables = match (comprehension.paired, is_map) {
                (true, _) => vec![key, (item, origin.clone())],
                (false, true) => vec![key],
                (false, false) => vec![(item, origin.clone())],
            };
            (variables, origin)
        };
        let Some(map) = source.0.as_map() else {
            let numbered = (0..).zip(items(&source));
            return numbered.map(|(index, item)| iteration(index.into(), item, false)).collect();
        };
        let mark = |value: Value| marked(value, source.0.is_secret());
        let entries = map.iter().map(|(key, value)| {
            iteration(mark(key.into()), (mark(value.clone()), source.1.part(&key.into())), true)
        });
        entries.collect()
    }

    /// The branch of a conditional that is taken.
    fn branch<'e>(&self, [test, yes, no]: &'e [Expr; 3]) -> Option<&'e Expr> {
        let Outcome::Is(holds) = self.outcome(test) else { return None };
        Some(if holds { yes } else { no })
    }

    fn bound<T>(&mut self, [value, body]: &[Expr; 2], visit: fn(&mut Self, &Expr) -> T) -> T {
        let variable = self.traced(value);
        self.with(vec![variable], |tracer| visit(tracer, body))
    }

    fn with<T>(&mut self, variables: Vec<Traced>, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.values.len();
        for (value, origin) in variables {
            self.values.push(value);
            self.origins.push(origin);
        }
        let result = work(self);
        self.values.truncate(outer);
        self.origins.truncate(outer);
        result
    }

    fn traced(&mut self, expr: &Expr) -> Traced {
        (self.eval(expr).unwrap_or_default(), self.origin(expr))
    }

    fn outcome(&self, expr: &Expr) -> Outcome {
        match self.eval(expr).and_then(|value| truth(&value)) {
            Ok(known) => known.map_or(Outcome::Unknown, Outcome::Is),
            Err(_) => Outcome::Failed,
        }
    }

    fn eval(&self, expr: &Expr) -> Result {
        expr.evaluate_with(self.context, &self.values)
    }
}

/// The items of a list; none for anything else.
fn items((list, origin): &Traced) -> Vec<Traced> {
    let numbered = (0..).zip(list.as_list().unwrap_or_default());
    let item = |(index, item): (i64, &Value)| {
        (marked(item.clone(), list.is_secret()), origin.part(&index.into()))
    };
    numbered.map(item).collect()
}

/// Of causes that count only together, the most specific, and of those the last. The others are
/// mostly guards and exemptions, as in `self.metadata.namespace == 'test' || ...`.
fn deepest(causes: impl Iterator<Item = Vec<Path>>) -> Vec<Path> {
    causes.max_by_key(|paths| paths.iter().map(|path| path.0.len()).max()).unwrap_or_default()
}
