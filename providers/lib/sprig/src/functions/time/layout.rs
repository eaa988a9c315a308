//! Go's layouts, which spell out the reference time `Mon Jan 2 15:04:05 MST 2006`. They cannot be
//! translated for `strptime`: `01` must be two digits, and `Z07:00` is `Z` in UTC.

use jiff::ZonedDateTime;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
/// Longer elements come before their prefixes.
const ELEMENTS: &str = "January Jan Monday Mon MST 2006 002 01 02 03 04 05 06 15 1 2 __2 _2 3 4 5 PM pm \
    -070000 -07:00:00 -0700 -07:00 -07 Z070000 Z07:00:00 Z0700 Z07:00 Z07";

/// Cuts a layout into elements and single literal characters.
fn elements(mut layout: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let fits = |element: &&str| {
            layout.strip_prefix(element).is_some_and(|after| match *element {
                "Jan" | "Mon" => !after.starts_with(|c: char| c.is_ascii_lowercase()),
                "_2" => !after.starts_with("006"),
                _ => true,
            })
        };
        let digits = || layout.bytes().skip(1).take_while(u8::is_ascii_digit);
        let fraction = matches!(first, '.' | ',')
            && (digits().all(|b| b == b'0') || digits().all(|b| b == b'9'));
        let length = if fraction {
            1 + digits().count()
        } else {
            ELEMENTS.split(' ').find(fits).map_or(first.len_utf8(), str::len)
        };
        let (element, rest) = layout.split_at(length);
        layout = rest;
        Some(element)
    })
}

fn is_zone(element: &str) -> bool {
    element.starts_with("-07") || element.starts_with("Z07")
}

fn is_fraction(element: &str) -> bool {
    element.len() > 1 && element.starts_with(['.', ','])
}

fn zone(element: &str, offset: i32) -> String {
    if offset == 0 && element.starts_with('Z') {
        return "Z".into();
    }
    let (sign, size) = (if offset < 0 { '-' } else { '+' }, offset.abs());
    let colon = if element.contains(':') { ":" } else { "" };
    let full =
        format!("{sign}{:02}{colon}{:02}{colon}{:02}", size / 3600, size / 60 % 60, size % 60);
    full.chars().take(element.len()).collect()
}

/// `.000` keeps its zeros, and `.999` drops those at the end.
fn fraction(element: &str, nanoseconds: i32) -> String {
    let full = format!("{}{nanoseconds:09}", &element[..1]);
    let text = full.get(..element.len()).unwrap_or(&full);
    let trimmed = text.trim_end_matches('0').trim_end_matches(['.', ',']);
    if element.ends_with('9') { trimmed.into() } else { text.into() }
}

pub fn format(t: &ZonedDateTime, layout: &str) -> String {
    let (offset, time_zone) = (t.offset().seconds(), t.time_zone());
    let month = MONTHS[t.month() as usize - 1];
    let day = DAYS[t.weekday().to_monday_zero_offset() as usize];
    let one = |element: &str| {
        let number = match element {
            "2006" => t.year(),
            "06" => t.year() % 100,
            "002" | "__2" => t.day_of_year(),
            "1" | "01" => t.month().into(),
            "2" | "02" | "_2" => t.day().into(),
            "15" => t.hour().into(),
            "3" | "03" => (i16::from(t.hour()) + 11) % 12 + 1,
            "4" | "04" => t.minute().into(),
            "5" | "05" => t.second().into(),
            "January" => return month.into(),
            "Jan" => return month[..3].into(),
            "Monday" => return day.into(),
            "Mon" => return day[..3].into(),
            "PM" | "pm" if t.hour() < 12 => return element.replace('P', "A").replace('p', "a"),
            "MST" if offset != 0 && time_zone.iana_name().is_none() => {
                return zone("-0700", offset);
            }
            "MST" => return time_zone.to_offset_info(t.timestamp()).abbreviation().into(),
            _ if is_zone(element) => return zone(element, offset),
            _ if is_fraction(element) => return fraction(element, t.subsec_nanosecond()),
            _ => return element.into(),
        };
        let width = element.len();
        match element.starts_with('_') {
            true => format!("{number:width$}"),
            false => format!("{number:0width$}"),
        }
    };
    elements(layout).map(one).collect()
}

struct Input<'a>(&'a str);

impl Input<'_> {
    fn eat(&mut self, text: &str) -> Option<()> {
        self.0.strip_prefix(text).map(|rest| self.0 = rest)
    }

    fn number(&mut self, least: usize, most: usize) -> Option<i16> {
        let count = self.0.bytes().take(most).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = self.0.split_at(count);
        self.0 = rest;
        digits.parse().ok().filter(|_| count >= least)
    }

    /// Returns the position of the name, counted from 1.
    fn name(&mut self, names: &[&str], short: bool) -> Option<i16> {
        names.iter().zip(1..).find_map(|(name, position)| {
            let name = if short { &name[..3] } else { name };
            let (head, rest) = self.0.split_at_checked(name.len())?;
            head.eq_ignore_ascii_case(name).then(|| self.0 = rest).map(|()| position)
        })
    }

    fn fraction(&mut self) -> Option<i32> {
        let rest = self.0.strip_prefix(['.', ','])?;
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        (!digits.is_empty()).then(|| self.0 = rest)?;
        format!("{digits:0<9.9}").parse().ok()
    }

    fn zone(&mut self, element: &str) -> Option<i32> {
        if element.starts_with('Z') && self.eat("Z").is_some() {
            return Some(0);
        }
        let sign = self.eat("+").map(|()| 1).or_else(|| self.eat("-").map(|()| -1))?;
        let mut seconds = 0;
        for unit in [3600, 60, 1].into_iter().take(element.replace(':', "").len() / 2) {
            if unit != 3600 && element.contains(':') {
                self.eat(":")?;
            }
            seconds += unit * i32::from(self.number(2, 2)?);
        }
        Some(sign * seconds)
    }
}

pub fn parse(layout: &str, text: &str) -> Option<ZonedDateTime> {
    let mut input = Input(text);
    let (mut year, mut month, mut day, mut year_day) = (0, 1, 1, None);
    let (mut hour, mut minute, mut second, mut nanos, mut half, mut offset) = (0, 0, 0, 0, None, 0);
    for element in elements(layout) {
        if element.len() > 1 && element.starts_with('_') {
            input.0 = input.0.trim_start_matches(' ');
        }
        let least = if element.starts_with('0') { 2 } else { 1 };
        match element {
            "2006" => year = input.number(4, 4)?,
            "06" => year = (input.number(2, 2)? + 31) % 100 + 1969,
            "January" | "Jan" => month = input.name(&MONTHS, element == "Jan")?,
            "Monday" | "Mon" => drop(input.name(&DAYS, element == "Mon")?),
            "1" | "01" => month = input.number(least, 2)?,
            "2" | "02" | "_2" => day = input.number(least, 2)?,
            "002" | "__2" => year_day = Some(input.number(least, 3)?),
            "15" | "3" | "03" => hour = input.number(least, 2)?,
            "4" | "04" => minute = input.number(least, 2)?,
            "5" | "05" => {
                (second, nanos) = (input.number(least, 2)?, input.fraction().unwrap_or(0))
            }
            "PM" | "pm" => half = Some(input.name(&["am", "pm"], false)? - 1),
            "MST" => input.0 = input.0.trim_start_matches(|c: char| c.is_ascii_uppercase()),
            " " => input.0 = input.0.strip_prefix(' ').unwrap_or(input.0).trim_start_matches(' '),
            _ if is_zone(element) => offset = input.zone(element)?,
            _ if is_fraction(element) => nanos = input.fraction().unwrap_or(nanos),
            _ => input.eat(element)?,
        }
    }
    let hour = half.map_or(hour, |half| hour % 12 + 12 * half);
    let mut civil =
        DateTime::new(year, month as i8, day as i8, hour as i8, minute as i8, second as i8, nanos)
            .ok()?;
    if let Some(day) = year_day {
        civil = civil.with().day_of_year(day).build().ok()?;
    }
    let offset = Offset::from_seconds(offset).ok()?;
    let time = offset.to_timestamp(civil).ok()?.to_zoned_datetime(TimeZone::fixed(offset));
    input.0.is_empty().then_some(time)
}
