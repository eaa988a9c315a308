//! `semver`, `semverCompare` and the methods of a version.

use isoform_semver::{Range, Version};
use isoform_template::{Field, Result, Struct, Value};

use crate::function::{Function, ok, pure};

pub const FUNCTIONS: &[Function] = &[
    pure("semver", "s", |a| wrap(a[0].str())),
    pure("semverCompare", "ss", compare),
    pure("Version.Major", "v", |a| number(&a[0], 0)),
    pure("Version.Minor", "v", |a| number(&a[0], 1)),
    pure("Version.Patch", "v", |a| number(&a[0], 2)),
    pure("Version.Prerelease", "v", |a| ok(version(&a[0])?.prerelease)),
    pure("Version.Metadata", "v", |a| ok(version(&a[0])?.metadata)),
    pure("Version.Original", "v", |a| ok(original(&a[0]))),
    pure("Version.String", "v", |a| ok(a[0].print()?)),
    pure("Version.Compare", "vv", |a| Ok(Value::Int(order(a)?))),
    pure("Version.Equal", "vv", |a| ok(order(a)? == 0)),
    pure("Version.LessThan", "vv", |a| ok(order(a)? < 0)),
    pure("Version.LessThanEqual", "vv", |a| ok(order(a)? <= 0)),
    pure("Version.GreaterThan", "vv", |a| ok(order(a)? > 0)),
    pure("Version.GreaterThanEqual", "vv", |a| ok(order(a)? >= 0)),
    pure("Version.IncMajor", "v", |a| increment(&a[0], 0)),
    pure("Version.IncMinor", "v", |a| increment(&a[0], 1)),
    pure("Version.IncPatch", "v", |a| increment(&a[0], 2)),
];

fn wrap(original: &str) -> Result {
    let text = Version::parse(original)?.to_string();
    let version = Struct::new("*semver.Version", [Field::new("original", original)]);
    ok(Struct { json: Some(text.as_str().into()), text: Some(text), ..version })
}

fn original(value: &Value) -> &str {
    value.field("original").map_or("", Value::str)
}

fn version(value: &Value) -> Result<Version> {
    Version::parse(original(value))
}

fn number(value: &Value, index: usize) -> Result {
    Ok(Value::Int64(version(value)?.numbers[index] as i64))
}

fn order(a: &[Value]) -> Result<i64> {
    Ok(version(&a[0])?.compare(&version(&a[1])?) as i64)
}

fn compare(a: &[Value]) -> Result {
    ok(Range::parse(a[0].str())?.admits(&Version::parse(a[1].str())?))
}

fn increment(value: &Value, index: usize) -> Result {
    let Version { mut numbers, prerelease, .. } = version(value)?;
    numbers[index] = numbers[index].saturating_add(u64::from(index < 2 || prerelease.is_empty()));
    numbers[index + 1..].fill(0);
    let prefix = if original(value).starts_with('v') { "v" } else { "" };
    wrap(&format!("{prefix}{}", Version { numbers, ..Version::default() }))
}
