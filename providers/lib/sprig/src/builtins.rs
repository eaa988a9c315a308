//! Go's own functions, and Sprig's for defaults and types.

use std::cmp::Ordering;

use isoform_template::text::to_bytes;
use isoform_template::{Value, Walk};

use crate::Body::Pure;
use crate::{Function, Outcome, ok, printf, url};

pub const FUNCTIONS: &[Function] = &[
    Function("not empty", "a", Pure(|a| ok(!a[0].is_true()))),
    Function("len", "a", Pure(|a| length(&a[0]))),
    Function("index", "aa*", Pure(|a| a[1..].iter().try_fold(a[0].clone(), index))),
    Function("call", "aa*", Pure(|a| Err(format!("non-function of type {}", a[0].type_name())))),
    Function("eq", "aaa*", Pure(any_equal)),
    Function("ne", "aa", Pure(|a| ok(!equal(&a[0], &a[1])?))),
    Function("lt", "aa", Pure(|a| ok(order(a)?.is_lt()))),
    Function("le", "aa", Pure(|a| ok(order(a)?.is_le()))),
    Function("gt", "aa", Pure(|a| ok(order(a)?.is_gt()))),
    Function("ge", "aa", Pure(|a| ok(order(a)?.is_ge()))),
    Function("print", "a*", Pure(|a| ok(print(a, false)?))),
    Function("println", "a*", Pure(|a| ok(print(a, true)? + "\n"))),
    Function("printf", "sa*", Pure(|a| ok(printf::format(a[0].str(), &a[1..])?))),
    Function("html", "a*", Pure(|a| escape(a, html))),
    Function("js", "a*", Pure(|a| escape(a, javascript))),
    Function("urlquery", "a*", Pure(|a| ok(url::escape(&text(a)?, " ").replace(' ', "+")))),
    Function("default", "aa*", Pure(|a| ok(a.get(1).filter(|v| v.is_true()).unwrap_or(&a[0])))),
    Function("coalesce", "a*", Pure(|a| ok(a.iter().find(|v| v.is_true()).unwrap_or(&Value::Nil)))),
    Function("all", "a*", Pure(|a| ok(a.iter().all(Value::is_true)))),
    Function("any", "a*", Pure(|a| ok(a.iter().any(Value::is_true)))),
    Function("ternary", "aab", Pure(|a| ok(&a[usize::from(!a[2].is_true())]))),
    Function("typeOf", "a", Pure(|a| ok(a[0].type_name()))),
    Function("typeIs", "sa", Pure(|a| ok(a[0].str() == a[1].type_name()))),
    Function("typeIsLike", "sa", Pure(is_like)),
    Function("kindOf", "a", Pure(|a| ok(kind(&a[0])))),
    Function("kindIs", "sa", Pure(|a| ok(a[0].str() == kind(&a[1])))),
    Function("deepEqual", "aa", Pure(|a| ok(deep_equal(&a[0], &a[1], &mut Walk::default())?))),
    Function("deepCopy mustDeepCopy", "a", Pure(deep_copy)),
];

fn is_like(a: &[Value]) -> Outcome {
    let name = a[1].type_name();
    ok(a[0].str() == name || Some(a[0].str()) == name.strip_prefix('*'))
}

fn deep_copy(a: &[Value]) -> Outcome {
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

fn length(value: &Value) -> Outcome {
    match value {
        Value::Str(text) => ok(to_bytes(text).len()),
        Value::List(items, _) => ok(items.len()),
        Value::Map(map, _) => ok(map.read().len()),
        other => Err(format!("len of type {}", other.type_name())),
    }
}

fn index(item: Value, key: &Value) -> Outcome {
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

fn any_equal(a: &[Value]) -> Outcome {
    for other in &a[1..] {
        if equal(&a[0], other)? {
            return ok(true);
        }
    }
    ok(false)
}

fn equal(a: &Value, b: &Value) -> Outcome<bool> {
    match (a, b) {
        (Value::Nil, other) | (other, Value::Nil) => Ok(matches!(other, Value::Nil)),
        (Value::Bool(a), Value::Bool(b)) => Ok(a == b),
        (Value::Struct(_), Value::Struct(_)) => deep_equal(a, b, &mut Walk::default()),
        _ => compare(a, b).map(|order| order == Some(Ordering::Equal)),
    }
}

fn compare(a: &Value, b: &Value) -> Outcome<Option<Ordering>> {
    match (a, b) {
        (Value::Str(a), Value::Str(b)) => Ok(a.partial_cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Int(a) | Value::Int64(a), Value::Int(b) | Value::Int64(b)) => Ok(a.partial_cmp(b)),
        _ => Err(format!(
            "incompatible types for comparison: {} and {}",
            a.type_name(),
            b.type_name()
        )),
    }
}

fn order(a: &[Value]) -> Outcome<Ordering> {
    Ok(compare(&a[0], &a[1])?.unwrap_or(Ordering::Greater))
}

pub fn deep_equal(a: &Value, b: &Value, walk: &mut Walk) -> Outcome<bool> {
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
fn print(args: &[Value], always: bool) -> Outcome<String> {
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

fn text(args: &[Value]) -> Outcome<String> {
    let shown = |arg: &Value| if let Value::Nil = arg { "<no value>".into() } else { arg.clone() };
    print(&args.iter().map(shown).collect::<Vec<_>>(), false)
}

fn escape(args: &[Value], one: fn(char) -> String) -> Outcome {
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
