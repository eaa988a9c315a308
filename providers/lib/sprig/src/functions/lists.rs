//! List functions. None changes its argument.

use std::collections::BTreeSet;

use isoform_template::{ListType, Result, Value, Walk};

use super::builtins::deep_equal;
use super::numbers::to_int;
use super::strings::texts;
use crate::function::{Function, check_count, ok, pure, size};

pub const FUNCTIONS: &[Function] = &[
    pure("list tuple", "a*", |a| list(a)),
    pure("append push mustAppend mustPush", "la", |a| list(a[0].items().iter().chain(&a[1..]))),
    pure("prepend mustPrepend", "la", |a| list(a[1..].iter().chain(a[0].items()))),
    pure("first mustFirst", "l", |a| ok(a[0].items().first().unwrap_or(&Value::Nil))),
    pure("last mustLast", "l", |a| ok(a[0].items().last().unwrap_or(&Value::Nil))),
    pure("rest mustRest", "l", |a| {
        a[0].items().split_first().map_or_else(nil, |(_, rest)| list(rest))
    }),
    pure("initial mustInitial", "l", |a| {
        a[0].items().split_last().map_or_else(nil, |(_, rest)| list(rest))
    }),
    pure("reverse mustReverse", "l", |a| list(a[0].items().iter().rev())),
    pure("compact mustCompact", "l", |a| list(a[0].items().iter().filter(|v| v.is_true()))),
    pure("uniq mustUniq", "l", unique),
    pure("without mustWithout", "la*", without),
    pure("has mustHas", "aL", |a| ok(contains(a[1].items(), &a[0])?)),
    pure("concat", "l*", concat),
    pure("slice mustSlice", "la*", slice),
    pure("chunk mustChunk", "il", chunk),
    pure("sortAlpha", "a", sorted),
];

fn list<'a>(items: impl IntoIterator<Item = &'a Value>) -> Result {
    Ok(Value::list(ListType::Any, items))
}

fn nil() -> Result {
    Ok(Value::list::<Value>(ListType::Nil, []))
}

fn contains(items: &[Value], wanted: &Value) -> Result<bool> {
    for item in items {
        if deep_equal(item, wanted, &mut Walk::default())? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unique(a: &[Value]) -> Result {
    let (mut kept, mut strings) = (Vec::new(), BTreeSet::new());
    for item in a[0].items() {
        let new = match item.bare() {
            Value::Str(text) => strings.insert(text),
            _ => !contains(&kept, item)?,
        };
        kept.extend(new.then(|| item.clone()));
    }
    list(&kept)
}

fn without(a: &[Value]) -> Result {
    let mut kept = Vec::new();
    for item in a[0].items() {
        kept.extend((!contains(&a[1..], item)?).then_some(item));
    }
    list(kept)
}

fn concat(a: &[Value]) -> Result {
    match a.iter().map(|list| list.items().len()).sum() {
        0 => nil(),
        count => check_count(count).and_then(|()| list(a.iter().flat_map(Value::items))),
    }
}

fn slice(a: &[Value]) -> Result {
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

fn chunk(a: &[Value]) -> Result {
    let size = Some(size(&a[0])?).filter(|size| *size > 0).ok_or("the size must be positive")?;
    let chunks = a[1].items().chunks(size).map(|part| Value::list(ListType::Any, part));
    Ok(Value::list(ListType::Any, chunks))
}

fn sorted(a: &[Value]) -> Result {
    let mut texts = if let Value::List(..) = a[0] { texts(&a[0])? } else { vec![a[0].text()?] };
    texts.sort_unstable();
    Ok(Value::list(ListType::Strings, texts))
}
