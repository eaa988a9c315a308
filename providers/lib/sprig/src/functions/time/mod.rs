//! Dates and durations. The local time zone is UTC.

mod duration;
mod layout;

use isoform_template::{Field, Result, Struct, Value};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime, civil};

use crate::function::{Context, Function, ok, pure, stateful};

const SECOND: i64 = 1_000_000_000;
const DAY: &str = "2006-01-02";
/// Go's zero time, the start of the year 1, in Unix seconds.
const ZERO: i64 = -62_135_596_800;
const RANGE: &str = "the time is out of range";

pub const FUNCTIONS: &[Function] = &[
    stateful("now", "", |c, _| value(&now(c)?)),
    stateful("date", "sa", |c, a| date(c, a[0].str(), &a[1], "")),
    stateful("dateInZone date_in_zone", "sas", |c, a| date(c, a[0].str(), &a[1], a[2].str())),
    stateful("htmlDate", "a", |c, a| date(c, DAY, &a[0], "")),
    stateful("htmlDateInZone", "as", |c, a| date(c, DAY, &a[0], a[1].str())),
    pure("dateModify date_modify", "st", |a| modify(a).or_else(|_| ok(&a[1]))),
    pure("mustDateModify must_date_modify", "st", modify),
    pure("toDate", "ss", |a| parse(a).or_else(|_| value(&at(ZERO)?))),
    pure("mustToDate", "ss", parse),
    pure("unixEpoch", "t", |a| ok(instant(&a[0])?.as_second().to_string())),
    stateful("ago", "a", |c, a| ok(duration::format(age(c, &a[0])? / SECOND * SECOND))),
    pure("duration", "a", |a| ok(duration::format(seconds(&a[0]).wrapping_mul(SECOND)))),
    stateful("durationRound", "a", round),
    pure("Time.Format", "ts", |a| ok(layout::format(&time(&a[0])?, a[1].str()))),
    pure("Time.String Duration.String", "a", |a| ok(a[0].print()?)),
    pure("Time.UTC Time.Local", "t", |a| value(&time(&a[0])?.with_time_zone(TimeZone::UTC))),
    pure("Time.Unix", "t", |a| Ok(Value::Int64(instant(&a[0])?.as_second()))),
    pure("Time.UnixMilli", "t", |a| Ok(Value::Int64(instant(&a[0])?.as_millisecond()))),
    pure("Time.UnixNano", "t", |a| Ok(Value::Int64(instant(&a[0])?.as_nanosecond() as i64))),
    pure("Time.Year", "t", |a| Ok(Value::Int(time(&a[0])?.year().into()))),
    pure("Time.YearDay", "t", |a| Ok(Value::Int(time(&a[0])?.day_of_year().into()))),
    pure("Time.Day", "t", |a| Ok(Value::Int(time(&a[0])?.day().into()))),
    pure("Time.Hour", "t", |a| Ok(Value::Int(time(&a[0])?.hour().into()))),
    pure("Time.Minute", "t", |a| Ok(Value::Int(time(&a[0])?.minute().into()))),
    pure("Time.Second", "t", |a| Ok(Value::Int(time(&a[0])?.second().into()))),
    pure("Time.Month", "t", |a| ok(layout::format(&time(&a[0])?, "January"))),
    pure("Time.Weekday", "t", |a| ok(layout::format(&time(&a[0])?, "Monday"))),
    pure("Time.IsZero", "t", |a| ok(time(&a[0])? == at(ZERO)?)),
    pure("Time.Before", "tt", |a| ok(instant(&a[0])? < instant(&a[1])?)),
    pure("Time.After", "tt", |a| ok(instant(&a[0])? > instant(&a[1])?)),
    pure("Time.Equal", "tt", |a| ok(instant(&a[0])? == instant(&a[1])?)),
    pure("Time.Sub", "tt", |a| Ok(duration::value(between(&time(&a[1])?, &time(&a[0])?)))),
    pure("Time.Add", "td", |a| add(&time(&a[0])?, duration::nanoseconds(&a[1]))),
    pure("Time.AddDate", "tiii", |a| value(&add_date(&time(&a[0])?, a).ok_or(RANGE)?)),
    pure("Duration.Hours", "d", |a| ok(duration::nanoseconds(&a[0]) as f64 / 3.6e12)),
    pure("Duration.Minutes", "d", |a| ok(duration::nanoseconds(&a[0]) as f64 / 6e10)),
    pure("Duration.Seconds", "d", |a| ok(duration::nanoseconds(&a[0]) as f64 / 1e9)),
];

/// A `time.Time`, which [`time`] reads back.
fn value(time: &ZonedDateTime) -> Result {
    let fields = [
        Field::new("seconds", Value::Int64(time.timestamp().as_second())),
        Field::new("nanoseconds", Value::Int(time.timestamp().subsec_nanosecond().into())),
        Field::new("offset", Value::Int(time.offset().seconds().into())),
    ];
    let text = Some(layout::format(time, "2006-01-02 15:04:05.999999999 -0700 MST"));
    let json = Some(layout::format(time, "2006-01-02T15:04:05.999999999Z07:00").into());
    ok(Struct { text, json, ..Struct::new("time.Time", fields) })
}

fn time(value: &Value) -> Result<ZonedDateTime> {
    let field = |name| value.field(name).map_or(0, Value::int);
    let instant = Timestamp::new(field("seconds"), field("nanoseconds") as i32);
    let offset = Offset::from_seconds(field("offset") as i32).map_err(|_| RANGE)?;
    Ok(instant.map_err(|_| RANGE)?.to_zoned_datetime(TimeZone::fixed(offset)))
}

fn instant(value: &Value) -> Result<Timestamp> {
    Ok(time(value)?.timestamp())
}

fn at(seconds: i64) -> Result<ZonedDateTime> {
    Ok(Timestamp::from_second(seconds).map_err(|_| RANGE)?.to_zoned_datetime(TimeZone::UTC))
}

/// Formats Unix seconds in UTC with a Go layout.
pub fn format_unix(seconds: i64, layout: &str) -> Result<String> {
    Ok(layout::format(&at(seconds)?, layout))
}

/// The reverse of [`format_unix`].
pub fn parse_unix(text: &str, layout: &str) -> Option<i64> {
    Some(layout::parse(layout, text)?.timestamp().as_second())
}

fn now(context: &mut Context<'_>) -> Result<ZonedDateTime> {
    at(context.chance.call("now", &[], context.site)?.time()?)
}

/// Sprig takes anything that is not a time or an integer to mean now.
fn time_or_now(context: &mut Context<'_>, value: &Value) -> Result<ZonedDateTime> {
    match value {
        Value::Int(seconds) | Value::Int64(seconds) => at(*seconds),
        _ if value.type_name() == "time.Time" => time(value),
        _ => now(context),
    }
}

fn date(context: &mut Context<'_>, layout: &str, value: &Value, zone: &str) -> Result {
    let zone = TimeZone::get(zone).unwrap_or(TimeZone::UTC);
    ok(layout::format(&time_or_now(context, value)?.with_time_zone(zone), layout))
}

fn parse(a: &[Value]) -> Result {
    let (layout, text) = (a[0].str(), a[1].str());
    let time = layout::parse(layout, text);
    value(&time.ok_or_else(|| format!("cannot parse {text:?} as {layout:?}"))?)
}

/// In nanoseconds, saturating as in Go.
fn between(start: &ZonedDateTime, end: &ZonedDateTime) -> i64 {
    let nanoseconds = end.timestamp().as_nanosecond() - start.timestamp().as_nanosecond();
    nanoseconds.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

fn age(context: &mut Context<'_>, value: &Value) -> Result<i64> {
    let now = now(context)?;
    Ok(between(&time_or_now(context, value)?, &now))
}

fn add(time: &ZonedDateTime, nanoseconds: i64) -> Result {
    let instant = time.timestamp().checked_add(SignedDuration::from_nanos(nanoseconds));
    value(&instant.map_err(|_| RANGE)?.to_zoned_datetime(time.time_zone().clone()))
}

fn modify(a: &[Value]) -> Result {
    let (text, time) = (a[0].str(), time(&a[1])?);
    add(&time, duration::parse(text).ok_or_else(|| format!("invalid duration {text:?}"))?)
}

fn seconds(value: &Value) -> i64 {
    if let Value::Int64(seconds) = value { *seconds } else { value.str().parse().unwrap_or(0) }
}

fn round(context: &mut Context<'_>, a: &[Value]) -> Result {
    ok(duration::round(match &a[0] {
        Value::Int64(nanoseconds) => *nanoseconds,
        time if time.type_name() == "time.Time" => age(context, time)?,
        other => duration::parse(other.str()).unwrap_or(0),
    }))
}

/// Days beyond the end of a month spill into the next, as in Go.
fn add_date(time: &ZonedDateTime, a: &[Value]) -> Option<ZonedDateTime> {
    let amount = |at: usize| i32::try_from(a[at].int()).ok().map(i64::from);
    let years = i64::from(time.year()) + amount(1)?;
    let months = years * 12 + i64::from(time.month()) - 1 + amount(2)?;
    let (year, month) = (months.div_euclid(12).try_into().ok()?, months.rem_euclid(12) as i8 + 1);
    let first = civil::Date::new(year, month, 1).ok()?.to_datetime(time.time());
    let days = SignedDuration::from_hours((i64::from(time.day()) - 1 + amount(3)?) * 24);
    let instant = time.offset().to_timestamp(first).ok()?.checked_add(days).ok()?;
    Some(instant.to_zoned_datetime(time.time_zone().clone()))
}
