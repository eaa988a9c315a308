//! Go's `fmt.Sprintf`, with its complaints about wrong arguments: they end up in manifests.

use std::rc::Rc;

use data_encoding::{HEXLOWER, HEXUPPER};
use isoform_template::text::{raw_byte, to_bytes};
use isoform_template::{ListType, Result, Value, Walk, check_length};

const MAX_WIDTH: usize = 1_000_000;

/// One directive, such as `%-8.3f`.
struct Spec<'a> {
    flags: &'a str,
    left: bool,
    plus: bool,
    width: usize,
    precision: Option<usize>,
    verb: char,
}

struct Reader<'a> {
    rest: &'a str,
    args: &'a [Value],
    next: usize,
    reordered: bool,
    bad_index: bool,
}

impl<'a> Reader<'a> {
    fn take(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn index(&mut self) {
        if let Some((number, rest)) =
            self.rest.strip_prefix('[').and_then(|rest| rest.split_once(']'))
        {
            (self.rest, self.reordered) = (rest, true);
            match number.parse::<usize>() {
                Ok(number) if (1..=self.args.len()).contains(&number) => self.next = number - 1,
                _ => self.bad_index = true,
            }
        }
    }

    fn argument(&mut self) -> Option<&'a Value> {
        self.args.get(self.next).inspect(|_| self.next += 1)
    }

    /// Reads a width or a precision, and whether it is negative.
    fn number(&mut self) -> Result<(usize, bool)> {
        self.index();
        let number = match self.take(|c| c.is_ascii_digit()) {
            "" if self.eat('*') => self.argument().map_or(0, Value::int),
            "" => 0,
            digits => digits.parse().unwrap_or(i64::MAX),
        };
        let size = usize::try_from(number.unsigned_abs()).ok().filter(|size| *size <= MAX_WIDTH);
        Ok((size.ok_or("the width is too large")?, number < 0))
    }
}

pub fn format(layout: &str, args: &[Value]) -> Result<String> {
    let mut reader = Reader { rest: layout, args, next: 0, reordered: false, bad_index: false };
    let mut out = String::new();
    loop {
        out += reader.take(|c| c != '%');
        if !reader.eat('%') {
            break;
        }
        let flags = reader.take(|c| "#0+- ".contains(c));
        let (width, negative) = reader.number()?;
        let precision = if reader.eat('.') { Some(reader.number()?.0.min(1000)) } else { None };
        reader.index();
        let Some(verb) = reader.rest.chars().next() else {
            out += "%!(NOVERB)";
            break;
        };
        reader.eat(verb);
        let plus = flags.contains('+') && verb != 'v';
        let spec =
            Spec { flags, plus, left: negative || flags.contains('-'), width, precision, verb };
        if verb == '%' {
            out.push('%');
        } else if std::mem::take(&mut reader.bad_index) {
            out += &format!("%!{verb}(BADINDEX)");
        } else if let Some(arg) = reader.argument() {
            spec.write(arg, &mut out)?;
        } else {
            out += &format!("%!{verb}(MISSING)");
        }
        check_length(out.len())?;
    }
    if !reader.reordered && reader.next < args.len() {
        let extra: Vec<_> = args[reader.next..].iter().map(described).collect();
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    Ok(out)
}

fn described(value: &Value) -> String {
    match value {
        Value::Nil => "<nil>".into(),
        _ => format!("{}={}", value.type_name(), value.print().unwrap_or_default()),
    }
}

impl Spec<'_> {
    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn write(&self, value: &Value, out: &mut String) -> Result<()> {
        match (self.verb, value) {
            ('T', _) => self.pad("", value.type_name(), out),
            ('v', Value::List(..) | Value::Map(..)) if self.has('#') => {
                go_syntax(value, out, &mut Walk::default())?
            }
            ('s' | 'q' | 'x' | 'X', Value::List(_, ListType::Bytes)) => {
                self.scalar(&value.text()?.into(), out)
            }
            _ => value
                .print_with(out, &mut Walk::default(), &|value, out| self.scalar(value, out))?,
        }
        Ok(())
    }

    fn pad(&self, sign: &str, text: &str, out: &mut String) {
        if self.width == 0 {
            return out.extend([sign, text]);
        }
        let missing = self.width.saturating_sub(sign.len() + text.chars().count());
        match (self.left, self.has('0')) {
            (true, _) => out.extend([sign, text, &" ".repeat(missing)]),
            (_, true) => out.extend([sign, &"0".repeat(missing), text]),
            _ => out.extend([&" ".repeat(missing), sign, text]),
        }
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            _ if self.plus => "+",
            _ if self.has(' ') => " ",
            _ => "",
        }
    }

    fn scalar(&self, value: &Value, out: &mut String) {
        let (negative, text) = match value {
            Value::Str(text) => (None, self.string(text)),
            Value::Int(n) | Value::Int64(n) => {
                ((!"cqU".contains(self.verb)).then_some(*n < 0), self.integer(*n))
            }
            Value::Float(n) => (Some(n.is_sign_negative()), self.float(n.abs())),
            Value::Bool(value) => (None, matches!(self.verb, 'v' | 't').then(|| value.to_string())),
            _ => (None, (self.verb == 'v').then(|| "<nil>".into())),
        };
        match (text, value) {
            (Some(text), _) => {
                self.pad(negative.map_or("", |negative| self.sign(negative)), &text, out)
            }
            (None, Value::Nil) => *out += &format!("%!{}(<nil>)", self.verb),
            (None, _) => {
                *out += &format!("%!{}({}=", self.verb, value.type_name());
                Spec { verb: 'v', ..*self }.scalar(value, out);
                out.push(')');
            }
        }
    }

    fn string(&self, text: &str) -> Option<String> {
        let end = self.precision.and_then(|count| text.char_indices().nth(count));
        let text = end.map_or(text, |(end, _)| text.split_at(end).0);
        let breaks_raw = |c: char| c == '`' || c.is_control() && c != '\t';
        Some(match self.verb {
            'q' if self.has('#') && !text.contains(breaks_raw) => format!("`{text}`"),
            'q' => quote(text, '"', self.has('+')),
            'v' if self.has('#') => quote(text, '"', false),
            's' | 'v' => text.into(),
            'x' => HEXLOWER.encode(&to_bytes(text)),
            'X' => HEXUPPER.encode(&to_bytes(text)),
            _ => return None,
        })
    }

    fn integer(&self, value: i64) -> Option<String> {
        let size = value.unsigned_abs();
        let c = u32::try_from(value).ok().and_then(char::from_u32).unwrap_or('\u{fffd}');
        let (prefix, digits) = match self.verb {
            'd' | 'v' => ("", size.to_string()),
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            'O' => return Some(format!("0o{size:o}")),
            'U' => return Some(format!("U+{size:04X}")),
            'c' => return Some(c.into()),
            'q' => return Some(quote(&c.to_string(), '\'', self.has('+'))),
            _ => return None,
        };
        let prefix = if self.has('#') { prefix } else { "" };
        Some(format!("{prefix}{digits:0>0$}", self.precision.unwrap_or(0)))
    }

    fn float(&self, value: f64) -> Option<String> {
        let scientific = |digits: usize| {
            let text = format!("{value:.digits$e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            (mantissa.to_owned(), exponent.parse::<isize>().unwrap_or(0))
        };
        let trimmed = |text: String| match text.contains('.') {
            true => text.trim_end_matches('0').trim_end_matches('.').into(),
            false => text,
        };
        let text = match (self.verb, self.precision) {
            ('v' | 'g' | 'G', None) => Value::Float(value).print().ok()?,
            ('x', None) => hex_float(value),
            ('X', None) => hex_float(value).to_ascii_uppercase(),
            ('f' | 'F', digits) => format!("{value:.*}", digits.unwrap_or(6)),
            ('e' | 'E', digits) => {
                let (mantissa, exponent) = scientific(digits.unwrap_or(6));
                format!("{mantissa}e{exponent:+03}")
            }
            ('v' | 'g' | 'G', Some(digits)) => {
                let decimals = digits.saturating_sub(1);
                let (mantissa, exponent) = scientific(decimals);
                match decimals.checked_add_signed(-exponent).filter(|_| exponent >= -4) {
                    Some(decimals) => trimmed(format!("{value:.decimals$}")),
                    None => format!("{}e{exponent:+03}", trimmed(mantissa)),
                }
            }
            _ => return None,
        };
        Some(if self.verb.is_ascii_uppercase() { text.replace('e', "E") } else { text })
    }
}

fn hex_float(value: f64) -> String {
    let bits = value.to_bits();
    let (lead, exponent) = if value.is_normal() {
        (1, (bits >> 52) as i64 - 1023)
    } else {
        (0, if bits == 0 { 0 } else { -1022 })
    };
    let digits = format!("{lead}.{:013x}", bits & ((1 << 52) - 1));
    format!("0x{}p{exponent:+03}", digits.trim_end_matches('0').trim_end_matches('.'))
}

/// `%#v`.
fn go_syntax(value: &Value, out: &mut String, walk: &mut Walk) -> Result<()> {
    let keyed = |(key, item): (Rc<str>, Value)| (quote(&key, '"', false) + ":", item);
    let parts: Vec<_> = match value {
        Value::List(items, _) => items.iter().map(|item| (String::new(), item.clone())).collect(),
        Value::Map(map, _) => map.entries().into_iter().map(keyed).collect(),
        Value::Str(text) => return Value::from(quote(text, '"', false)).print_to(out),
        Value::Nil => return Value::from("interface {}(nil)").print_to(out),
        _ => return value.print_to(out),
    };
    out.extend([value.type_name(), "{"]);
    for (index, (key, item)) in parts.iter().enumerate() {
        out.extend([if index > 0 { ", " } else { "" }, key]);
        walk.enter(|walk| go_syntax(item, out, walk))?;
    }
    out.push('}');
    Ok(())
}

pub fn is_printable(c: char) -> bool {
    // Format characters and private-use ones.
    let invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{206f}' | '\u{e000}'..='\u{f8ff}' | '\u{feff}'
        | '\u{e0000}'..='\u{e00ff}' | '\u{f0000}'..);
    c == ' ' || !c.is_control() && !c.is_whitespace() && !invisible
}

/// Writes a Go literal.
pub fn quote(text: &str, mark: char, ascii: bool) -> String {
    let mut out = String::with_capacity(text.len() + 2);
    out.push(mark);
    for c in text.chars() {
        let code = u32::from(c);
        match c {
            _ if c == mark || c == '\\' => out.extend(['\\', c]),
            ' '..='~' => out.push(c),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            _ if !ascii && is_printable(c) => out.push(c),
            _ => {
                out += &match raw_byte(c) {
                    Some(byte) => format!("\\x{byte:02x}"),
                    None if code < 0x80 => format!("\\x{code:02x}"),
                    None if code < 0x10000 => format!("\\u{code:04x}"),
                    None => format!("\\U{code:08x}"),
                }
            }
        }
    }
    out.push(mark);
    out
}
