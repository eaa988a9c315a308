//! Dates and durations. The local time zone is UTC.

mod duration;
mod layout;

use isoform_template::{Field, Site, Struct, Value};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, civil};

use crate::Body::{Pure, Stateful};
use crate::{Function, Library, Outcome, ok};

const SECOND: i64 = 1_000_000_000;
const DAY: &str = "2006-01-02";

pub const FUNCTIONS: &[Function] = &[
    Function("now", "", Stateful(|l, _, s| now(l, s)?.value())),
    Function("date", "sa", Stateful(|l, a, s| show(or_now(&a[1], l, s)?, a[0].str(), ""))),
    Function(
        "dateInZone date_in_zone",
        "sas",
        Stateful(|l, a, s| show(or_now(&a[1], l, s)?, a[0].str(), a[2].str())),
    ),
    Function("htmlDate", "a", Stateful(|l, a, s| show(or_now(&a[0], l, s)?, DAY, ""))),
    Function(
        "htmlDateInZone",
        "as",
        Stateful(|l, a, s| show(or_now(&a[0], l, s)?, DAY, a[1].str())),
    ),
    Function("dateModify date_modify", "st", Pure(|a| modify(a).or_else(|_| ok(&a[1])))),
    Function("mustDateModify must_date_modify", "st", Pure(modify)),
    Function(
        "toDate",
        "ss",
        Pure(|a| {
            layout::parse(a[0].str(), a[1].str()).map_or_else(|| Time::zero()?.value(), Time::value)
        }),
    ),
    Function(
        "mustToDate",
        "ss",
        Pure(|a| {
            layout::parse(a[0].str(), a[1].str())
                .ok_or_else(|| format!("cannot parse {:?} as {:?}", a[1].str(), a[0].str()))?
                .value()
        }),
    ),
    Function("unixEpoch", "t", Pure(|a| ok(Time::of(&a[0])?.instant.as_second().to_string()))),
    Function(
        "ago",
        "a",
        Stateful(|l, a, s| {
            ok(duration::format((now(l, s)?.since(or_now(&a[0], l, s)?) / SECOND) * SECOND))
        }),
    ),
    Function("duration", "a", Pure(|a| ok(duration::format(seconds(&a[0]).wrapping_mul(SECOND))))),
    Function("durationRound", "a", Stateful(round)),
    Function("Time.Format", "ts", Pure(|a| ok(layout::format(Time::of(&a[0])?, "", a[1].str())))),
    Function("Time.String Duration.String", "a", Pure(|a| ok(a[0].print()?))),
    Function("Time.UTC Time.Local", "t", Pure(|a| Time::utc(Time::of(&a[0])?.instant).value())),
    Function("Time.Unix", "t", Pure(|a| Ok(Value::Int64(Time::of(&a[0])?.instant.as_second())))),
    Function(
        "Time.UnixMilli",
        "t",
        Pure(|a| Ok(Value::Int64(Time::of(&a[0])?.instant.as_millisecond()))),
    ),
    Function(
        "Time.UnixNano",
        "t",
        Pure(|a| Ok(Value::Int64(Time::of(&a[0])?.instant.as_nanosecond() as i64))),
    ),
    Function("Time.Year", "t", Pure(|a| part(a, |t| t.year()))),
    Function("Time.YearDay", "t", Pure(|a| part(a, |t| t.day_of_year()))),
    Function("Time.Day", "t", Pure(|a| part(a, |t| t.day().into()))),
    Function("Time.Hour", "t", Pure(|a| part(a, |t| t.hour().into()))),
    Function("Time.Minute", "t", Pure(|a| part(a, |t| t.minute().into()))),
    Function("Time.Second", "t", Pure(|a| part(a, |t| t.second().into()))),
    Function("Time.Month", "t", Pure(|a| ok(layout::format(Time::of(&a[0])?, "", "January")))),
    Function("Time.Weekday", "t", Pure(|a| ok(layout::format(Time::of(&a[0])?, "", "Monday")))),
    Function("Time.IsZero", "t", Pure(|a| ok(Time::of(&a[0])?.instant == Time::zero()?.instant))),
    Function("Time.Before", "tt", Pure(|a| ok(difference(a)? < 0))),
    Function("Time.After", "tt", Pure(|a| ok(difference(a)? > 0))),
    Function("Time.Equal", "tt", Pure(|a| ok(difference(a)? == 0))),
    Function("Time.Sub", "tt", Pure(|a| Ok(duration::value(difference(a)?)))),
    Function("Time.Add", "td", Pure(|a| Time::of(&a[0])?.add(duration::nanoseconds(&a[1])))),
    Function("Time.AddDate", "tiii", Pure(|a| add_date(Time::of(&a[0])?, a).ok_or(RANGE)?.value())),
    Function("Duration.Hours", "d", Pure(|a| ok(duration::nanoseconds(&a[0]) as f64 / 3.6e12))),
    Function("Duration.Minutes", "d", Pure(|a| ok(duration::nanoseconds(&a[0]) as f64 / 6e10))),
    Function("Duration.Seconds", "d", Pure(|a| ok(duration::nanoseconds(&a[0]) as f64 / 1e9))),
];

const RANGE: &str = "the time is out of range";

#[derive(Clone, Copy)]
struct Time {
    instant: Timestamp,
    offset: Offset,
}

impl Time {
    fn utc(instant: Timestamp) -> Self {
        Self { instant, offset: Offset::UTC }
    }

    fn at(seconds: i64) -> Outcome<Self> {
        Timestamp::from_second(seconds).map(Self::utc).map_err(|_| RANGE.into())
    }

    /// Go's zero time, the start of the year 1.
    fn zero() -> Outcome<Self> {
        Self::at(-62_135_596_800)
    }

    fn of(value: &Value) -> Outcome<Self> {
        let field = |name| value.field(name).map_or(0, Value::int);
        let instant =
            Timestamp::new(field("seconds"), field("nanoseconds") as i32).map_err(|_| RANGE)?;
        Ok(Self {
            instant,
            offset: Offset::from_seconds(field("offset") as i32).map_err(|_| RANGE)?,
        })
    }

    fn value(self) -> Outcome {
        let fields = [
            ("seconds", self.instant.as_second()),
            ("nanoseconds", self.instant.subsec_nanosecond().into()),
            ("offset", self.offset.seconds().into()),
        ];
        ok(Struct {
            type_name: "time.Time",
            fields: fields.map(|(name, number)| Field::new(name, Value::Int64(number))).into(),
            text: Some(layout::format(self, "", "2006-01-02 15:04:05.999999999 -0700 MST")),
            json: Some(layout::format(self, "", "2006-01-02T15:04:05.999999999Z07:00").into()),
        })
    }

    fn civil(self) -> civil::DateTime {
        self.offset.to_datetime(self.instant)
    }

    fn add(self, nanoseconds: i64) -> Outcome {
        let instant =
            self.instant.checked_add(SignedDuration::from_nanos(nanoseconds)).map_err(|_| RANGE)?;
        Self { instant, ..self }.value()
    }

    /// In nanoseconds, saturating as in Go.
    fn since(self, earlier: Self) -> i64 {
        (self.instant.as_nanosecond() - earlier.instant.as_nanosecond())
            .clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }
}

/// Formats Unix seconds in UTC with a Go layout.
pub fn format_unix(seconds: i64, layout: &str) -> Outcome<String> {
    Ok(layout::format(Time::at(seconds)?, "", layout))
}

/// The reverse of [`format_unix`].
pub fn parse_unix(text: &str, layout: &str) -> Option<i64> {
    Some(layout::parse(layout, text)?.instant.as_second())
}

fn now(library: &mut Library<'_>, site: &Site<'_>) -> Outcome<Time> {
    Time::at(library.chance.time(site)?)
}

/// Sprig takes anything that is not a time or an integer to mean now.
fn or_now(value: &Value, library: &mut Library<'_>, site: &Site<'_>) -> Outcome<Time> {
    match value {
        Value::Int(seconds) | Value::Int64(seconds) => Time::at(*seconds),
        _ if value.type_name() == "time.Time" => Time::of(value),
        _ => now(library, site),
    }
}

fn show(time: Time, layout: &str, zone: &str) -> Outcome {
    let zone = TimeZone::get(zone).unwrap_or(TimeZone::UTC);
    let info = zone.to_offset_info(time.instant);
    ok(layout::format(Time { offset: info.offset(), ..time }, info.abbreviation(), layout))
}

fn modify(a: &[Value]) -> Outcome {
    Time::of(&a[1])?.add(
        duration::parse(a[0].str()).ok_or_else(|| format!("invalid duration {:?}", a[0].str()))?,
    )
}

fn seconds(value: &Value) -> i64 {
    if let Value::Int64(seconds) = value { *seconds } else { value.str().parse().unwrap_or(0) }
}

fn round(library: &mut Library<'_>, a: &[Value], site: &Site<'_>) -> Outcome {
    ok(duration::round(match &a[0] {
        Value::Int64(nanoseconds) => *nanoseconds,
        time if time.type_name() == "time.Time" => now(library, site)?.since(Time::of(time)?),
        other => duration::parse(other.str()).unwrap_or(0),
    }))
}

fn part(a: &[Value], pick: fn(civil::DateTime) -> i16) -> Outcome {
    Ok(Value::Int(pick(Time::of(&a[0])?.civil()).into()))
}

fn difference(a: &[Value]) -> Outcome<i64> {
    Ok(Time::of(&a[0])?.since(Time::of(&a[1])?))
}

/// Days beyond the end of a month spill into the next, as in Go.
fn add_date(time: Time, a: &[Value]) -> Option<Time> {
    let amount = |at: usize| i32::try_from(a[at].int()).ok().map(i64::from);
    let old = time.civil();
    let months =
        (i64::from(old.year()) + amount(1)?) * 12 + i64::from(old.month()) - 1 + amount(2)?;
    let first = civil::Date::new(
        months.div_euclid(12).try_into().ok()?,
        months.rem_euclid(12) as i8 + 1,
        1,
    )
    .ok()?;
    let start = time.offset.to_timestamp(first.to_datetime(old.time())).ok()?;
    let days = SignedDuration::from_hours((i64::from(old.day()) - 1 + amount(3)?) * 24);
    Some(Time { instant: start.checked_add(days).ok()?, ..time })
}
