//! Functions whose first argument is a regular expression.

use isoform_template::{ListType, Result, Value, check_length};

use crate::function::{Context, Function, check_count, ok, pure, stateful};
use crate::go::regexp::quote;

pub const FUNCTIONS: &[Function] = &[
    stateful("regexMatch", "ss", |c, a| is_match(c, a).or_else(|_| ok(false))),
    stateful("mustRegexMatch", "ss", is_match),
    stateful("regexFind mustRegexFind", "ss", find),
    stateful("regexFindAll mustRegexFindAll", "ssi", find_all),
    stateful("regexReplaceAll mustRegexReplaceAll", "sss", |c, a| replace(c, a, true)),
    stateful("regexReplaceAllLiteral mustRegexReplaceAllLiteral", "sss", |c, a| {
        replace(c, a, false)
    }),
    stateful("regexSplit mustRegexSplit", "ssi", split),
    pure("regexQuoteMeta", "s", |a| ok(quote(a[0].str()))),
];

fn limit(value: &Value) -> usize {
    usize::try_from(value.int()).unwrap_or(usize::MAX)
}

/// With `nil`, no parts make a nil slice rather than an empty one.
fn strings(parts: Vec<&str>, nil: bool) -> Result {
    check_count(parts.len())?;
    Ok(Value::list(if nil && parts.is_empty() { ListType::Nil } else { ListType::Strings }, parts))
}

fn is_match(context: &mut Context<'_>, a: &[Value]) -> Result {
    ok(context.regexes.is_match(a[0].str(), a[1].str())?)
}

fn find(context: &mut Context<'_>, a: &[Value]) -> Result {
    ok(context.regexes.get(a[0].str())?.find(a[1].str()).map_or("", |found| found.as_str()))
}

fn find_all(context: &mut Context<'_>, a: &[Value]) -> Result {
    let matches = context.regexes.get(a[0].str())?.find_iter(a[1].str());
    strings(matches.take(limit(&a[2])).map(|found| found.as_str()).collect(), true)
}

fn replace(context: &mut Context<'_>, a: &[Value], expand: bool) -> Result {
    let (text, mut out, mut done) = (a[1].str(), String::new(), 0);
    for groups in context.regexes.get(a[0].str())?.captures_iter(text) {
        let Some(found) = groups.get(0) else { continue };
        out += &text[done..found.start()];
        match expand {
            true => groups.expand(a[2].str(), &mut out),
            false => out += a[2].str(),
        }
        done = found.end();
        check_length(out.len())?;
    }
    ok(out + &text[done..])
}

fn split(context: &mut Context<'_>, a: &[Value]) -> Result {
    let (text, limit) = (a[1].str(), limit(&a[2]));
    let (mut parts, mut start, mut end) = (Vec::new(), 0, 0);
    for found in context.regexes.get(a[0].str())?.find_iter(text).take(limit) {
        if parts.len() + 1 >= limit {
            break;
        }
        end = found.start();
        parts.extend((found.end() != 0).then(|| &text[start..end]));
        start = found.end();
    }
    if limit > 0 && (end != text.len() || text.is_empty() && !a[0].str().is_empty()) {
        parts.push(&text[start..]);
    }
    strings(parts, limit == 0)
}
