//! Go's own functions, and Sprig's for defaults and types.

use std::cmp::Ordering;

use isoform_template::text::to_bytes;
use isoform_template::{Result, Value, Walk};

use super::url;
use crate::function::{Function, ok, pure};
use crate::go::printf;

pub const FUNCTIONS: &[Function] = &[
    pure("not empty", "a", |a| ok(!a[0].is_true())),
    pure("len", "a", |a| length(&a[0])),
    pure("index", "aa*", |a| a[1..].iter().try_fold(a[0].clone(), index)),
    pure("call", "aa*", |a| Err(format!("non-function of type {}", a[0].type_name()))),
    pure("eq", "aaa*", any_equal),
    pure("ne", "aa", |a| ok(!equal(&a[0], &a[1])?)),
    pure("lt", "aa", |a| ok(order(a)?.is_lt())),
    pure("le", "aa", |a| ok(order(a)?.is_le())),
    pure("gt", "aa", |a| ok(order(a)?.is_gt())),
    pure("ge", "aa", |a| ok(order(a)?.is_ge())),
    pure("print", "a*", |a| ok(print(a, false)?)),
    pure("println", "a*", |a| ok(print(a, true)? + "\n")),
    pure("printf", "sa*", |a| ok(printf::format(a[0].str(), &a[1..])?)),
    pure("html", "a*", |a| escape(a, html)),
    pure("js", "a*", |a| escape(a, javascript)),
    pure("urlquery", "a*", |a| ok(url::escape(&text(a)?, " ").replace(' ', "+"))),
    pure("default", "aa*", |a| ok(a.get(1).filter(|v| v.is_true()).unwrap_or(&a[0]))),
    pure("coalesce", "a*", |a| ok(a.iter().find(|v| v.is_true()).unwrap_or(&Value::Nil))),
    pure("all", "a*", |a| ok(a.iter().all(Value::is_true))),
    pure("any", "a*", |a| ok(a.iter().any(Value::is_true))),
    pure("ternary", "aab", |a| ok(&a[usize::from(!a[2].is_true())])),
    pure("typeOf", "a", |a| ok(a[0].type_name())),
    pure("typeIs", "sa", |a| ok(a[0].str() == a[1].type_name())),
    pure("typeIsLike", "sa", is_like),
    pure("kindOf", "a", |a| ok(kind(&a[0]))),
    pure("kindIs", "sa", |a| ok(a[0].str() == kind(&a[1]))),
    pure("deepEqual", "aa", |a| ok(deep_equal(&a[0], &a[1], &mut Walk::default())?)),
    pure("deepCopy mustDeepCopy", "a", deep_copy),
];

fn is_like(a: &[Value]) -> Result {
    let name = a[1].type_name();
    ok(a[0].str() == name || Some(a[0].str()) == name.strip_prefix('*'))
}

fn deep_copy(a: &[Value]) -> Result {
    match &a[0] {
        Value::Nil => Err("cannot copy nil".into()),
        value => value.deep_copy(&mut Walk::default()),
    }
}

fn kind(value: &Value) -> &'static str {
    match value.bare() {
        Value::Nil => "invalid",
        Value::List(..) => "slice",
        Value::Map(..) => "map",
        Value::Struct(data) if data.type_name.starts_with('*') => "ptr",
        Value::Struct(_) => "struct",
        scalar => scalar.type_name(),
    }
}

fn length(value: &Value) -> Result {
    match value {
        Value::Str(text) => ok(to_bytes(text).len()),
        Value::List(items, _) => ok(items.len()),
        Value::Map(map, _) => ok(map.read().len()),
        other => Err(format!("len of type {}", other.type_name())),
    }
}

fn index(item: Value, key: &Value) -> Result {
    let found = match (&item, key) {
        (Value::Map(..), Value::Str(key)) => return Ok(item.entry(key)),
        (Value::List(..) | Value::Str(_), Value::Int(at) | Value::Int64(at)) => {
            usize::try_from(*at).ok().and_then(|at| match &item {
                Value::Str(text) => to_bytes(text).get(at).map(|&byte| Value::Int(byte.into())),
                _ => item.items().get(at).cloned(),
            })
        }
        (Value::Nil, _) => return Err("index of untyped nil".into()),
        _ => return Err(format!("cannot index {} with {}", item.type_name(), key.type_name())),
    };
    found.ok_or_else(|| format!("index out of range: {}", key.int()))
}

fn any_equal(a: &[Value]) -> Result {
    for other in &a[1..] {
        if equal(&a[0], other)? {
            return ok(true);
        }
    }
    ok(false)
}

fn equal(a: &Value, b: &Value) -> Result<bool> {
    match (a, b) {
        (Value::Nil, other) | (other, Value::Nil) => Ok(matches!(other, Value::Nil)),
        (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
        (Value::Struct(_), Value::Struct(_)) => deep_equal(a, b, &mut Walk::default()),
        _ => compare(a, b).map(|order| order == Some(Ordering::Equal)),
    }
}

fn compare(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    match (a, b) {
        (Value::Str(a), Value::Str(b)) => Ok(a.partial_cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Int(a) | Value::Int64(a), Value::Int(b) | Value::Int64(b)) => Ok(a.partial_cmp(b)),
        _ => {
            let (a, b) = (a.type_name(), b.type_name());
            Err(format!("incompatible types for comparison: {a} and {b}"))
        }
    }
}

fn order(a: &[Value]) -> Result<Ordering> {
    Ok(compare(&a[0], &a[1])?.unwrap_or(Ordering::Greater))
}

pub fn deep_equal(a: &Value, b: &Value, walk: &mut Walk) -> Result<bool> {
    let mut all = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        for (a, b) in pairs {
            if !walk.enter(|walk| deep_equal(a, b, walk))? {
                return Ok(false);
            }
        }
        Ok::<_, String>(true)
    };
    let (a, b) = (a.bare(), b.bare());
    Ok(match (a, b) {
        _ if a.type_name() != b.type_name() => false,
        (Value::List(a, x), Value::List(b, y)) => {
            x == y && a.len() == b.len() && all(&mut a.iter().zip(b.iter()))?
        }
        (Value::Map(a, _), Value::Map(b, _)) => {
            let (x, y) = (a.read(), b.read());
            a.is(b) || x.keys().eq(y.keys()) && all(&mut x.values().zip(y.values()))?
        }
        (Value::Struct(a), Value::Struct(b)) => {
            all(&mut a.fields.iter().zip(&b.fields).map(|(a, b)| (&a.value, &b.value)))?
        }
        _ => equal(a, b)?,
    })
}

/// Without `always`, a space goes only between operands of which neither is a string.
fn print(args: &[Value], always: bool) -> Result<String> {
    let mut out = String::new();
    let mut after_string = None;
    for arg in args {
        let string = matches!(arg, Value::Str(_));
        if after_string.replace(string).is_some_and(|after| always || !after && !string) {
            out.push(' ');
        }
        arg.print_to(&mut out)?;
    }
    Ok(out)
}

fn text(args: &[Value]) -> Result<String> {
    let shown = |arg: &Value| if let Value::Nil = arg { "<no value>".into() } else { arg.clone() };
    print(&args.iter().map(shown).collect::<Vec<_>>(), false)
}

fn escape(args: &[Value], one: fn(char) -> String) -> Result {
    ok(text(args)?.chars().map(one).collect::<String>())
}

fn html(c: char) -> String {
    match c {
        '"' | '\'' => format!("&#{};", u32::from(c)),
        '&' => "&amp;".into(),
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '\0' => '\u{fffd}'.into(),
        _ => c.into(),
    }
}

fn javascript(c: char) -> String {
    match c {
        '\\' | '\'' | '"' => format!("\\{c}"),
        _ if "<>&=".contains(c) || c != '\x7f' && !printf::is_printable(c) => {
            format!("\\u{:04X}", u32::from(c))
        }
        _ => c.into(),
    }
}
