//! List functions. None changes its argument.

use std::collections::BTreeSet;

use isoform_template::{ListType, Value, Walk};

use crate::Body::Pure;
use crate::builtins::deep_equal;
use crate::numbers::to_int;
use crate::{Function, Outcome, check_count, ok, size, strings};

pub const FUNCTIONS: &[Function] = &[
    Function("list tuple", "a*", Pure(|a| list(a))),
    Function(
        "append push mustAppend mustPush",
        "la",
        Pure(|a| list(a[0].items().iter().chain(&a[1..]))),
    ),
    Function("prepend mustPrepend", "la", Pure(|a| list(a[1..].iter().chain(a[0].items())))),
    Function("first mustFirst", "l", Pure(|a| ok(a[0].items().first().unwrap_or(&Value::Nil)))),
    Function("last mustLast", "l", Pure(|a| ok(a[0].items().last().unwrap_or(&Value::Nil)))),
    Function(
        "rest mustRest",
        "l",
        Pure(|a| a[0].items().split_first().map_or_else(nil, |(_, rest)| list(rest))),
    ),
    Function(
        "initial mustInitial",
        "l",
        Pure(|a| a[0].items().split_last().map_or_else(nil, |(_, rest)| list(rest))),
    ),
    Function("reverse mustReverse", "l", Pure(|a| list(a[0].items().iter().rev()))),
    Function(
        "compact mustCompact",
        "l",
        Pure(|a| list(a[0].items().iter().filter(|v| v.is_true()))),
    ),
    Function("uniq mustUniq", "l", Pure(unique)),
    Function("without mustWithout", "la*", Pure(without)),
    Function("has mustHas", "aL", Pure(|a| ok(contains(a[1].items(), &a[0])?))),
    Function("concat", "l*", Pure(concat)),
    Function("slice mustSlice", "la*", Pure(slice)),
    Function("chunk mustChunk", "il", Pure(chunk)),
    Function("sortAlpha", "a", Pure(sorted)),
];

fn list<'a>(items: impl IntoIterator<Item = &'a Value>) -> Outcome {
    Ok(Value::list(ListType::Any, items))
}

fn nil() -> Outcome {
    Ok(Value::list::<Value>(ListType::Nil, []))
}

fn contains(items: &[Value], wanted: &Value) -> Outcome<bool> {
    for item in items {
        if deep_equal(item, wanted, &mut Walk::default())? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unique(a: &[Value]) -> Outcome {
    let (mut kept, mut strings) = (Vec::new(), BTreeSet::new());
    for item in a[0].items() {
        let new = if let Value::Str(text) = item.bare() {
            strings.insert(text)
        } else {
            !contains(&kept, item)?
        };
        kept.extend(new.then(|| item.clone()));
    }
    list(&kept)
}

fn without(a: &[Value]) -> Outcome {
    let mut kept = Vec::new();
    for item in a[0].items() {
        kept.extend((!contains(&a[1..], item)?).then_some(item));
    }
    list(kept)
}

fn concat(a: &[Value]) -> Outcome {
    match a.iter().map(|list| list.items().len()).sum() {
        0 => nil(),
        count => check_count(count).and_then(|()| list(a.iter().flat_map(Value::items))),
    }
}

fn slice(a: &[Value]) -> Outcome {
    let Value::List(items, kind) = &a[0] else { return Ok(Value::Nil) };
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let bound = |at: usize, absent| {
        a.get(at).map_or(absent, |v| usize::try_from(to_int(v.bare())).unwrap_or(usize::MAX))
    };
    let part = items.get(bound(1, 0)..bound(2, items.len())).ok_or("slice index out of bounds")?;
    Ok(Value::list(*kind, part))
}

fn chunk(a: &[Value]) -> Outcome {
    match size(&a[0])? {
        0 => Err("the size must be positive".into()),
        size => Ok(Value::list(
            ListType::Any,
            a[1].items().chunks(size).map(|part| Value::list(ListType::Any, part)),
        )),
    }
}

fn sorted(a: &[Value]) -> Outcome {
    let mut texts = if let Value::List(..) = a[0] {
        strings::texts(&a[0])?
    } else {
        vec![strings::text(&a[0])?]
    };
    texts.sort_unstable();
    Ok(Value::list(ListType::Strings, texts))
}
