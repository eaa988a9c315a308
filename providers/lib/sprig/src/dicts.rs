//! Map functions. `set`, `unset` and the merges change their first argument.

use std::rc::Rc;

use isoform_template::{ListType, Map, MapType, Value, Walk};

use crate::Body::{Pure, Stateful};
use crate::{Function, Library, Outcome, ok, strings};

pub const FUNCTIONS: &[Function] = &[
    Function("dict", "a*", Stateful(|l, a, _| dict(l, a))),
    Function("get", "ms", Pure(|a| Ok(get(&a[0], &a[1]).unwrap_or_else(|| "".into())))),
    Function("hasKey", "ms", Pure(|a| ok(get(&a[0], &a[1]).is_some()))),
    Function("set", "msa", Stateful(|l, a, _| set(l, a))),
    Function("unset", "ms", Pure(unset)),
    Function(
        "pluck",
        "sm*",
        Pure(|a| Ok(Value::list(ListType::Any, a[1..].iter().filter_map(|m| get(m, &a[0]))))),
    ),
    // Go gives these two in a random order. Sorted is one such order, and is the same every time.
    Function(
        "keys",
        "m*",
        Stateful(|l, a, _| {
            let entries = a.iter().flat_map(|m| map(m).entries());
            Ok(Value::list(ListType::Strings, entries.map(|(key, _)| l.chance.secrets.key(key))))
        }),
    ),
    Function("values", "m", Pure(|a| Ok(Value::list(ListType::Any, map(&a[0]).read().values())))),
    Function("pick", "ms*", Stateful(|l, a, _| pick(l, a))),
    Function("omit", "ms*", Pure(omit)),
    Function("merge mustMerge", "mm*", Pure(|a| merge_all(a, false))),
    Function("mergeOverwrite mustMergeOverwrite", "mm*", Pure(|a| merge_all(a, true))),
    Function("dig", "aaaa*", Pure(dig)),
];

fn map(value: &Value) -> Map {
    value.as_map().cloned().unwrap_or_default()
}

fn get(map: &Value, key: &Value) -> Option<Value> {
    map.as_map()?.get(key.str())
}

/// The text of a value as a map's key, which stays secret if it is.
fn key(library: &mut Library<'_>, value: &Value) -> Outcome<Rc<str>> {
    let (secrets, text) = (&mut library.chance.secrets, strings::text(value)?);
    Ok(match secrets.masked(value)? {
        Some(masked) => secrets.as_key(&text, &strings::text(&masked)?),
        None => text,
    })
}

fn dict(library: &mut Library<'_>, a: &[Value]) -> Outcome {
    let map = Map::default();
    for pair in a.chunks(2) {
        map.set(key(library, &pair[0])?, pair.get(1).cloned().unwrap_or_else(|| "".into()));
    }
    ok(map)
}

fn set(library: &mut Library<'_>, a: &[Value]) -> Outcome {
    let map = a[0].as_map().ok_or("assignment to entry in nil map")?;
    map.set(key(library, &a[1])?, &a[2]);
    ok(map.clone())
}

fn unset(a: &[Value]) -> Outcome {
    let map = map(&a[0]);
    map.remove(a[1].str());
    ok(map)
}

fn pick(library: &mut Library<'_>, a: &[Value]) -> Outcome {
    let picked = Map::default();
    for name in &a[1..] {
        if let Some(value) = get(&a[0], name) {
            picked.set(key(library, name)?, value);
        }
    }
    ok(picked)
}

fn omit(a: &[Value]) -> Outcome {
    let copy: Map = map(&a[0]).entries().into_iter().collect();
    a[1..].iter().for_each(|key| copy.remove(key.str()));
    ok(copy)
}

fn dig(a: &[Value]) -> Outcome {
    let [keys @ .., default, start] = a else { return Ok(Value::Nil) };
    let mut value = start.clone();
    for key in keys {
        let (Value::Map(map, MapType::Any), Value::Str(key)) = (&value, key.bare()) else {
            return Err(format!("cannot look up a {} in a {}", key.type_name(), value.type_name()));
        };
        let Some(next) = map.get(key) else { return ok(default) };
        value = next;
    }
    Ok(value)
}

fn merge_all(a: &[Value], overwrite: bool) -> Outcome {
    let target = map(&a[0]);
    for source in a[1..].iter().filter_map(Value::as_map) {
        merge(&target, source, overwrite, &mut Walk::default())?;
    }
    ok(target)
}

/// What is taken from the source is shared with it, not copied.
fn merge(target: &Map, source: &Map, overwrite: bool, walk: &mut Walk) -> Outcome<()> {
    if target.is(source) {
        return Ok(());
    }
    for (key, new) in source.entries() {
        let old = target.get(&key).unwrap_or_default();
        if let (Value::Map(old, _), Value::Map(new, _)) = (&old, &new) {
            walk.enter(|walk| merge(old, new, overwrite, walk))?;
            if !old.read().is_empty() {
                continue;
            }
        }
        if overwrite || !old.is_true() && !matches!(new, Value::Nil) {
            target.set(key, new);
        }
    }
    Ok(())
}
