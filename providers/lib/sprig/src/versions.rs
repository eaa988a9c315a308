//! `semver`, `semverCompare` and the methods of a version.

use isoform_semver::{Range, Version};
use isoform_template::{Field, Struct, Value};

use crate::Body::Pure;
use crate::{Function, Outcome, ok};

pub const FUNCTIONS: &[Function] = &[
    Function("semver", "s", Pure(|a| wrap(a[0].str()))),
    Function("semverCompare", "ss", Pure(compare)),
    Function("Version.Major", "v", Pure(|a| number(&a[0], 0))),
    Function("Version.Minor", "v", Pure(|a| number(&a[0], 1))),
    Function("Version.Patch", "v", Pure(|a| number(&a[0], 2))),
    Function("Version.Prerelease", "v", Pure(|a| ok(version(&a[0])?.prerelease))),
    Function("Version.Metadata", "v", Pure(|a| ok(version(&a[0])?.metadata))),
    Function("Version.Original", "v", Pure(|a| ok(original(&a[0])))),
    Function("Version.String", "v", Pure(|a| ok(a[0].print()?))),
    Function("Version.Compare", "vv", Pure(|a| Ok(Value::Int(order(a)?)))),
    Function("Version.Equal", "vv", Pure(|a| ok(order(a)? == 0))),
    Function("Version.LessThan", "vv", Pure(|a| ok(order(a)? < 0))),
    Function("Version.LessThanEqual", "vv", Pure(|a| ok(order(a)? <= 0))),
    Function("Version.GreaterThan", "vv", Pure(|a| ok(order(a)? > 0))),
    Function("Version.GreaterThanEqual", "vv", Pure(|a| ok(order(a)? >= 0))),
    Function("Version.IncMajor", "v", Pure(|a| increment(&a[0], 0))),
    Function("Version.IncMinor", "v", Pure(|a| increment(&a[0], 1))),
    Function("Version.IncPatch", "v", Pure(|a| increment(&a[0], 2))),
];

fn parse(text: &str) -> Outcome<Version> {
    Version::parse(text).map_err(|error| error.to_string())
}

fn wrap(original: &str) -> Outcome {
    let text = parse(original)?.to_string();
    let fields = vec![Field::new("original", original)];
    ok(Struct {
        type_name: "*semver.Version",
        fields,
        json: Some(text.as_str().into()),
        text: Some(text),
    })
}

fn original(value: &Value) -> &str {
    value.field("original").map_or("", Value::str)
}

fn version(value: &Value) -> Outcome<Version> {
    parse(original(value))
}

fn number(value: &Value, index: usize) -> Outcome {
    Ok(Value::Int64(version(value)?.numbers[index] as i64))
}

fn order(a: &[Value]) -> Outcome<i64> {
    Ok(version(&a[0])?.cmp(&version(&a[1])?) as i64)
}

fn compare(a: &[Value]) -> Outcome {
    ok(Range::parse(a[0].str()).map_err(|error| error.to_string())?.admits(&parse(a[1].str())?))
}

fn increment(value: &Value, index: usize) -> Outcome {
    let Version { mut numbers, prerelease, .. } = version(value)?;
    numbers[index] = numbers[index].saturating_add(u64::from(index < 2 || prerelease.is_empty()));
    numbers[index + 1..].fill(0);
    let prefix = if original(value).starts_with('v') { "v" } else { "" };
    wrap(&format!("{prefix}{}", Version { numbers, ..Version::default() }))
}
