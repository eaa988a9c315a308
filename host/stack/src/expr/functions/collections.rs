//! Functions of lists, maps and optionals. Most leave inner marks where they are.

use std::collections::{BTreeMap, HashSet};

use isoform_model::{Map, Value};

use super::call::{Call, Function, deep, outer, raw};
use super::operators::sorted;
use crate::expr::error::{Error, ErrorKind, Result};
use crate::expr::values::marked;

pub const FUNCTIONS: &[Function] = &[
    outer("size(value)", size),
    outer("keys(map)", |call| entries(call, |key, _| key.into())),
    outer("values(map)", |call| entries(call, |_, value| value.clone())),
    raw("merge(maps...)", |call| merge_all(call, false)),
    raw("deepMerge(maps...)", |call| merge_all(call, true)),
    outer("pick(map, keys)", |call| select(call, true)),
    outer("omit(map, keys)", |call| select(call, false)),
    outer("first(list)", |call| Ok(call.list(0)?.first().cloned().unwrap_or_default())),
    outer("last(list)", |call| Ok(call.list(0)?.last().cloned().unwrap_or_default())),
    outer("slice(list, start, end)", |call| {
        let (list, start, end) = (call.list(0)?, call.count(1, 0)?, call.count(2, 0)?);
        let outside = || format!("{start} to {end} lies outside a list of {}", list.len());
        Ok(Value::List(list.get(start..end).ok_or_else(|| Error::data(outside()))?.into()))
    }),
    outer("reverse(list)", |call| Ok(Value::List(call.list(0)?.iter().rev().cloned().collect()))),
    outer("flatten(list)", flatten),
    deep("sort(list)", |call| {
        sorted(call.list(0)?.iter().map(|item| (item.clone(), item.clone())).collect())
    }),
    deep("distinct(list)", |call| {
        let mut seen = HashSet::new();
        let items = call.list(0)?.iter().filter(|item| seen.insert(item.to_json_text()));
        Ok(Value::List(items.cloned().collect()))
    }),
    deep("lists.range(count)", |call| {
        let count = call.count(0, 0)?;
        call.context.spend(count)?;
        Ok(Value::List((0..count).map(|index| Value::Number(index.into())).collect()))
    }),
    outer("hasValue(optional)", |call| Ok((!call.args[0].is_null()).into())),
    raw("value(optional)", |call| match &call.args[0] {
        empty if empty.is_null() => Err(Error::new(ErrorKind::Missing, "there is no value")
            .with_help("give a fallback with .orValue(...)")),
        value => Ok(value.clone()),
    }),
    raw("optional.of(value)", |call| Ok(call.args[0].clone())),
    raw("optional.none()", |_| Ok(Value::Null)),
    outer("optional.ofNonZeroValue(value)", |call| {
        let zeros = [false.into(), 0.into(), "".into(), Vec::new().into(), Map::default().into()];
        Ok(match &call.args[0] {
            Value::Map(map) if map.is_empty() && map.is_open() => Value::Unknown,
            value if zeros.iter().any(|zero| value.same_data(zero)) => Value::Null,
            value => value.clone(),
        })
    }),
    raw("secret(value)", |call| Ok(call.args[0].clone().secret())),
];

fn size(call: &Call) -> Result {
    let size = match &call.args[0] {
        Value::String(text) => text.chars().count(),
        Value::List(items) => items.len(),
        Value::Map(map) if map.is_open() => return Ok(Value::Unknown),
        Value::Map(map) => map.len(),
        _ => return Err(call.wrong(0, "a string, a list or a map")),
    };
    call.reserve(call.args[0].as_str().map_or(0, str::len))?;
    Ok(Value::Number(size.into()))
}

fn entries(call: &Call, part: fn(&str, &Value) -> Value) -> Result {
    let map = call.map(0)?;
    if map.is_open() {
        return Ok(Value::Unknown);
    }
    Ok(Value::List(map.iter().map(|(key, value)| part(key, value)).collect()))
}

fn select(call: &Call, keep: bool) -> Result {
    let (map, keys) = (call.map(0)?, call.list(1)?);
    let secret = keys.iter().any(Value::is_secret);
    if keys.iter().any(Value::is_unknown) {
        return Ok(marked(Value::Unknown, secret));
    }
    let keys: Option<HashSet<&str>> = keys.iter().map(Value::as_str).collect();
    let keys = keys.ok_or_else(|| call.wrong(1, "a list of strings"))?;
    let kept = map.iter().filter(|(key, _)| keys.contains(key) == keep);
    let kept: Map = kept.map(|(key, value)| (key, value.clone())).collect();
    let open = map.is_open() && !(keep && kept.len() == keys.len());
    Ok(marked(if open { kept.opened() } else { kept }.into(), secret))
}

fn flatten(call: &Call) -> Result {
    let (mut flat, mut secret) = (Vec::new(), false);
    for item in call.list(0)? {
        match item.as_list() {
            _ if item.is_unknown() => return Ok(item.clone()),
            Some(items) => {
                secret |= item.is_secret();
                flat.extend_from_slice(items);
            }
            None => flat.push(item.clone()),
        }
    }
    Ok(marked(flat.into(), secret))
}

fn merge_all(call: &Call, deeply: bool) -> Result {
    let mut result = Value::Map(Map::default());
    for (position, next) in call.args.iter().enumerate() {
        match next.unwrapped() {
            Value::Null => result = marked(result, next.is_secret()),
            Value::Map(_) | Value::Unknown => {
                call.context.weigh(next)?;
                result = merge(&result, next, deeply);
            }
            _ => return Err(call.wrong(position, "a map or null")),
        }
    }
    Ok(result)
}

/// Each side is a map or unknown.
fn merge(under: &Value, over: &Value, deeply: bool) -> Value {
    let secret = under.is_secret() || over.is_secret();
    let anything = Map::default().opened();
    let (under, over) = (under.as_map().unwrap_or(&anything), over.as_map().unwrap_or(&anything));
    // What an open map gains may override any key below it.
    let kept = |value: &Value| if over.is_open() { Value::Unknown } else { value.clone() };
    let mut entries: BTreeMap<_, _> = under.iter().map(|(k, value)| (k, kept(value))).collect();
    for (key, value) in over.iter() {
        let below = under.get(key).or(under.is_open().then_some(&Value::Unknown));
        let mergeable = |below: &&Value| below.as_map().is_some() || below.is_unknown();
        let merged = match below.filter(mergeable) {
            Some(below) if deeply && value.as_map().is_some() => merge(below, value, true),
            _ => value.clone(),
        };
        entries.insert(key, merged);
    }
    let map: Map = entries.into_iter().collect();
    marked(if under.is_open() || over.is_open() { map.opened() } else { map }.into(), secret)
}
