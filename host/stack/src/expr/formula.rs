//! From an expression to a [`Formula`], by partial evaluation, and back.
//!
//! States store the operators' names, and those of functions, so none may change its meaning.

use std::sync::Arc;

use isoform_model::formula::{Formula, Outputs};
use isoform_model::{Diagnostic, Value};

use super::ast::{Access, Expr, Expression, Kind, Loop};
use super::context::{Context, Nothing, Roots};
use super::values::{as_text, whole_number};
use super::{eval, functions};

/// Text that is joined from its operands.
pub const TEXT: &str = "$text";
/// A map, from keys and values in turn.
pub const MAP: &str = "$map";
/// Marks an item or an entry's value that null drops.
pub const OPTIONAL: &str = "$optional";
/// A field or an index that must be there.
pub const GET: &str = "$get";
/// Stands for a branch that has a mistake, and for `env`, which is not to be stored.
const UNAVAILABLE: &str = "$unavailable";

const ACCESSES: [(Access, &str); 3] =
    [(Access::Required, GET), (Access::Optional, "$tryGet"), (Access::Presence, "$has")];
const LOOPS: [(Kind, &str); 8] = [
    (Kind::All, "$all"),
    (Kind::Exists, "$exists"),
    (Kind::ExistsOne, "$existsOne"),
    (Kind::Filter, "$filter"),
    (Kind::List, "$transformList"),
    (Kind::Map, "$transformMap"),
    (Kind::MapEntry, "$transformMapEntry"),
    (Kind::SortBy, "$sortBy"),
];

pub fn apply(operator: &str, operands: impl IntoIterator<Item = Formula>) -> Formula {
    Formula::Apply(operator.into(), operands.into_iter().collect())
}

impl Expression {
    /// Evaluates all of it that does not come from a resource.
    pub fn formula(&self, roots: &dyn Roots) -> Formula {
        match (Folder { roots, context: Context::new(roots) }).fold(&self.expr, 0).formula {
            Formula::Value(value) => Formula::Value(whole_number(value)),
            other => other,
        }
    }
}

struct Folder<'a> {
    roots: &'a dyn Roots,
    context: Context<'a>,
}

struct Folded {
    formula: Formula,
    /// The outermost thing that it needs: 0 for a resource, or a local's position counted from 1.
    needs: usize,
}

impl From<Formula> for Folded {
    fn from(formula: Formula) -> Self {
        Self { needs: if formula.constant().is_some() { usize::MAX } else { 0 }, formula }
    }
}

fn node(operator: &str, operands: Vec<Folded>) -> Folded {
    let needs = operands.iter().map(|operand| operand.needs).min().unwrap_or(usize::MAX);
    Folded { formula: apply(operator, operands.into_iter().map(|it| it.formula)), needs }
}

fn constant(value: impl Into<Value>) -> Folded {
    Formula::Value(value.into()).into()
}

fn name_of<T: PartialEq>(table: &[(T, &'static str)], wanted: &T) -> &'static str {
    table.iter().find(|(own, _)| own == wanted).map_or(UNAVAILABLE, |(_, name)| name)
}

fn named<T: Copy>(table: &[(T, &str)], name: &str) -> Option<T> {
    table.iter().find(|(_, own)| *own == name).map(|(found, _)| *found)
}

impl Folder<'_> {
    /// `depth` counts the locals around `expr`.
    fn fold(&self, expr: &Expr, depth: usize) -> Folded {
        let folded = self.translate(expr, depth);
        let is_final = folded.formula.constant().is_some() || matches!(expr, Expr::Environment(_));
        if is_final || folded.needs <= depth {
            return folded;
        }
        let value = eval::closed(&self.context, expr, depth);
        value.map_or_else(|_| node(UNAVAILABLE, Vec::new()), constant)
    }

    fn translate(&self, expr: &Expr, depth: usize) -> Folded {
        let fold = |expr: &Expr| self.fold(expr, depth);
        let all = |operator, operands: &[Expr]| node(operator, operands.iter().map(fold).collect());
        let item =
            |expr, optional| if optional { node(OPTIONAL, vec![fold(expr)]) } else { fold(expr) };
        match expr {
            Expr::Literal(value) => constant(value.clone()),
            Expr::Environment(_) => node(UNAVAILABLE, Vec::new()),
            Expr::ExternalName(_, name) => fold(name),
            Expr::Root(root) => self
                .roots
                .formula(*root)
                .map_or_else(|| constant(self.roots.root(*root)), Into::into),
            // Counted from the innermost, so that a variable's formula fits into any loop.
            Expr::Local(position) => {
                let distance = depth.saturating_sub(position + 1) as i64;
                Folded { needs: position + 1, ..node("$local", vec![constant(distance)]) }
            }
            Expr::List(items) => {
                node("$list", items.iter().map(|(it, optional)| item(it, *optional)).collect())
            }
            Expr::Map(entries) => {
                let entries = entries.iter().flat_map(|(k, v, opt)| [fold(k), item(v, *opt)]);
                node(MAP, entries.collect())
            }
            Expr::Get(from, key, access) => get(fold(from), fold(key), *access),
            Expr::If(parts) => all("$if", &parts[..]),
            Expr::Logic(deciding, sides) => all(if *deciding { "$or" } else { "$and" }, &sides[..]),
            Expr::Else(sides) => all("$else", &sides[..]),
            Expr::Bind(parts) => {
                node("$bind", vec![fold(&parts[0]), self.fold(&parts[1], depth + 1)])
            }
            Expr::Call(function, operands) => all(function.name(), operands),
            Expr::Loop(comprehension) => {
                let Loop { kind, source, paired, filter, body } = &**comprehension;
                let inner = |expr| self.fold(expr, depth + 1 + usize::from(*paired));
                let filter = filter.as_ref().map_or_else(|| constant(true), inner);
                let (source, body) = (fold(source), inner(body));
                let table = source.formula.constant().filter(|_| body.needs == 0);
                let table =
                    table.and_then(|it| unrolled(*kind, it, &filter.formula, &body.formula));
                table.map_or_else(
                    || node(name_of(&LOOPS, kind), vec![constant(*paired), source, filter, body]),
                    Into::into,
                )
            }
        }
    }
}

/// Picks the entry at once where it can, or `servers[key].ip` would hold all of `servers`.
fn get(from: Folded, key: Folded, access: Access) -> Folded {
    let name = key.formula.constant().filter(|it| !it.is_secret() && access != Access::Presence);
    let entry = name.and_then(as_text).and_then(|name| from.formula.field(&name));
    entry.map_or_else(|| node(name_of(&ACCESSES, &access), vec![from, key]), Into::into)
}

/// A loop that makes a map from constants, as that map. Each instance of a `forEach` over it then
/// stores its own entry, and not the whole table.
fn unrolled(kind: Kind, source: &Value, filter: &Formula, body: &Formula) -> Option<Formula> {
    let known = |formula: Formula| interpret(&formula, &|_| Value::Unknown).ok();
    let iterations: Vec<(Value, &Value)> = match source {
        Value::Map(map) => map.iter().map(|(key, item)| (key.into(), item)).collect(),
        Value::List(items) => (0_i64..).map(Value::from).zip(&**items).collect(),
        _ => return None,
    };
    let (name, body) = match (kind, body) {
        (Kind::Map, _) => (None, body),
        (Kind::MapEntry, Formula::Apply(operator, entry)) if **operator == *MAP => {
            let [name, value] = &entry[..] else { return None };
            (Some(name), value)
        }
        _ => return None,
    };
    let mut entries = Vec::new();
    for (key, item) in iterations {
        let bind = |value: &Value, body| apply("$bind", [Formula::Value(value.clone()), body]);
        let bound = |part: &Formula| bind(&key, bind(item, part.clone()));
        if known(bound(filter))?.as_bool()? {
            let name = name.map_or(Some(key.clone()), |name| known(bound(name)))?;
            entries.push((as_text(&name)?.into_owned(), bound(body)));
        }
    }
    Some(Formula::map(entries))
}

/// The stack file's [`Interpreter`](isoform_model::formula::Interpreter).
pub fn interpret(formula: &Formula, outputs: Outputs<'_>) -> Result<Value, Diagnostic> {
    let unreadable = || Diagnostic::error("the state holds an expression that cannot be read");
    let expr = expression(formula, outputs, 0).ok_or_else(unreadable)?;
    Ok(whole_number(eval::closed(&Context::new(&Nothing), &expr, 0)?))
}

fn expression(formula: &Formula, outputs: Outputs<'_>, depth: usize) -> Option<Expr> {
    let part = |formula: &Formula| expression(formula, outputs, depth);
    let computed = |formula: &Formula| Some((part(formula)?, formula.constant().is_none()));
    let item = |formula: &Formula| match formula {
        Formula::Apply(operator, item) if **operator == *OPTIONAL => {
            Some((part(item.first()?)?, true))
        }
        _ => Some((part(formula)?, false)),
    };
    let (operator, operands) = match formula {
        Formula::Value(value) => return Some(Expr::Literal(value.clone())),
        Formula::Outputs(key) => return Some(Expr::Literal(outputs(key))),
        Formula::List(items) => {
            return items.iter().map(computed).collect::<Option<_>>().map(Expr::List);
        }
        Formula::Map(entries) => {
            let entry = |(key, value): (&String, _)| {
                computed(value)
                    .map(|(it, optional)| (Expr::Literal(key.as_str().into()), it, optional))
            };
            return entries.iter().map(entry).collect::<Option<_>>().map(Expr::Map);
        }
        Formula::Apply(operator, operands) => (&**operator, &operands[..]),
    };
    Some(match (operator, operands) {
        (UNAVAILABLE, _) => Expr::Call(&functions::UNAVAILABLE, Vec::new()),
        (TEXT, _) => {
            Expr::Call(&functions::TEXT, operands.iter().map(part).collect::<Option<_>>()?)
        }
        ("$local", [Formula::Value(Value::Number(distance))]) => Expr::Local(
            depth.checked_sub(usize::try_from(distance.as_u64()?).ok()?)?.checked_sub(1)?,
        ),
        // Alone, it is an entry of an unrolled loop, which its `Formula::Map` drops.
        (OPTIONAL, [item]) => part(item)?,
        ("$list", _) => Expr::List(operands.iter().map(item).collect::<Option<_>>()?),
        (MAP, _) => {
            let entry = |[key, value]: &[Formula; 2]| {
                item(value).and_then(|(value, optional)| Some((part(key)?, value, optional)))
            };
            Expr::Map(operands.as_chunks().0.iter().map(entry).collect::<Option<_>>()?)
        }
        ("$if", [test, yes, no]) => Expr::If(Box::new([part(test)?, part(yes)?, part(no)?])),
        ("$or" | "$and", [a, b]) => Expr::Logic(operator == "$or", Box::new([part(a)?, part(b)?])),
        ("$else", [first, second]) => Expr::Else(Box::new([part(first)?, part(second)?])),
        ("$bind", [value, body]) => {
            Expr::Bind(Box::new([part(value)?, expression(body, outputs, depth + 1)?]))
        }
        (_, [from, key]) if let Some(access) = named(&ACCESSES, operator) => {
            Expr::Get(Box::new(part(from)?), Arc::new(part(key)?), access)
        }
        (_, [paired, source, filter, body]) if let Some(kind) = named(&LOOPS, operator) => {
            let paired = paired.constant()?.as_bool()?;
            let inner = |formula| expression(formula, outputs, depth + 1 + usize::from(paired));
            let (source, filter, body) = (part(source)?, Some(inner(filter)?), inner(body)?);
            Expr::Loop(Box::new(Loop { kind, source, paired, filter, body }))
        }
        _ => {
            let function = functions::find(operator).filter(|it| it.takes(operands.len()))?;
            Expr::Call(function, operands.iter().map(part).collect::<Option<_>>()?)
        }
    })
}
