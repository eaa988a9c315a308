//! Map functions. `set`, `unset` and the merges change their first argument.

use std::rc::Rc;

use isoform_template::{ListType, Map, MapType, Result, Value, Walk};

use crate::function::{Context, Function, ok, pure, stateful};

pub const FUNCTIONS: &[Function] = &[
    stateful("dict", "a*", dict),
    pure("get", "ms", |a| Ok(get(&a[0], &a[1]).unwrap_or_else(|| "".into()))),
    pure("hasKey", "ms", |a| ok(get(&a[0], &a[1]).is_some())),
    stateful("set", "msa", set),
    pure("unset", "ms", unset),
    pure("pluck", "sm*", |a| {
        Ok(Value::list(ListType::Any, a[1..].iter().filter_map(|m| get(m, &a[0]))))
    }),
    // Go gives these two in a random order. Sorted is one such order, and is the same every time.
    stateful("keys", "m*", |c, a| {
        let entries = a.iter().flat_map(|m| m.to_map().entries());
        Ok(Value::list(ListType::Strings, entries.map(|(key, _)| c.chance.secrets.key(key))))
    }),
    pure("values", "m", |a| Ok(Value::list(ListType::Any, a[0].to_map().read().values()))),
    stateful("pick", "ms*", pick),
    pure("omit", "ms*", omit),
    pure("merge mustMerge", "mm*", |a| merge_all(a, false)),
    pure("mergeOverwrite mustMergeOverwrite", "mm*", |a| merge_all(a, true)),
    pure("dig", "aaaa*", dig),
];

pub fn get(map: &Value, key: &Value) -> Option<Value> {
    map.as_map()?.get(key.str())
}

/// The text of a value as a map's key, which stays secret if it is.
fn key(context: &mut Context<'_>, value: &Value) -> Result<Rc<str>> {
    let (secrets, text) = (&mut context.chance.secrets, value.text()?);
    Ok(match secrets.masked(value)? {
        Some(masked) => secrets.as_key(&text, &masked.text()?),
        None => text,
    })
}

fn dict(context: &mut Context<'_>, a: &[Value]) -> Result {
    let map = Map::default();
    for pair in a.chunks(2) {
        map.set(key(context, &pair[0])?, pair.get(1).cloned().unwrap_or_else(|| "".into()));
    }
    ok(map)
}

fn set(context: &mut Context<'_>, a: &[Value]) -> Result {
    let map = a[0].as_map().ok_or("assignment to entry in nil map")?;
    map.set(key(context, &a[1])?, &a[2]);
    ok(map.clone())
}

fn unset(a: &[Value]) -> Result {
    let map = a[0].to_map();
    map.remove(a[1].str());
    ok(map)
}

fn pick(context: &mut Context<'_>, a: &[Value]) -> Result {
    let picked = Map::default();
    for name in &a[1..] {
        if let Some(value) = get(&a[0], name) {
            picked.set(key(context, name)?, value);
        }
    }
    ok(picked)
}

fn omit(a: &[Value]) -> Result {
    let copy: Map = a[0].to_map().entries().into_iter().collect();
    a[1..].iter().for_each(|key| copy.remove(key.str()));
    ok(copy)
}

fn dig(a: &[Value]) -> Result {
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

fn merge_all(a: &[Value], overwrite: bool) -> Result {
    let target = a[0].to_map();
    for source in a[1..].iter().filter_map(Value::as_map) {
        merge(&target, source, overwrite, &mut Walk::default())?;
    }
    ok(target)
}

/// What is taken from the source is shared with it, not copied.
fn merge(target: &Map, source: &Map, overwrite: bool, walk: &mut Walk) -> Result<()> {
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
