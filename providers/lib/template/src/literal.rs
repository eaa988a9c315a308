//! Go's string, character and number literals.

use crate::parse::Parser;
use crate::{Result, Value, text};

/// Reads an integer in Go's syntax: a sign, `0x`, `0o`, `0b` or a leading 0, and underscores.
pub fn parse_int(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, unsigned.get(2..)?),
        [b'0', b'o' | b'O', ..] => (8, unsigned.get(2..)?),
        [b'0', b'b' | b'B', ..] => (2, unsigned.get(2..)?),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if digits.contains('+') || unsigned.split('_').any(str::is_empty) {
        return None;
    }
    let size = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    i64::try_from(if text.starts_with('-') { -size } else { size }).ok()
}

/// Reads a float in Go's syntax, which allows underscores and forms such as `0x1.8p4`.
pub fn parse_float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_ascii_lowercase();
    let Some((sign, hex)) = text.split_once("0x") else { return text.parse().ok() };
    let (mantissa, exponent) = hex.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i32::from(exponent.parse::<i16>().ok()?) - 4 * fraction.len() as i32;
    Some(format!("{sign}{digits}").parse::<f64>().ok()? * 2_f64.powi(exponent))
}

/// Decodes the escape that follows a backslash, and returns its length.
fn unescape(rest: &[u8], quote: u8, out: &mut Vec<u8>) -> Option<usize> {
    let letter = *rest.first()?;
    let (digits, radix) = match letter {
        b'x' => (1..3, 16),
        b'u' => (1..5, 16),
        b'U' => (1..9, 16),
        b'0'..=b'7' => (0..3, 8),
        _ => {
            let named = b"abtnvfr".iter().zip(7..).find(|(name, _)| **name == letter);
            let literal = (letter == quote || letter == b'\\').then_some(letter);
            out.push(named.map(|(_, byte)| byte).or(literal)?);
            return Some(1);
        }
    };
    let add_digit = |code, &b| Some(code * radix + char::from(b).to_digit(radix)?);
    let code = rest.get(digits.clone())?.iter().try_fold(0, add_digit)?;
    match letter {
        b'u' | b'U' => out.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes()),
        _ => out.push(u8::try_from(code).ok()?),
    }
    Some(digits.end)
}

impl Parser<'_> {
    pub fn string(&mut self) -> Result<String> {
        if self.eat("`") {
            let (raw, _) = self.rest().split_once('`').ok_or("unterminated raw quoted string")?;
            self.pos += raw.len() + 1;
            return Ok(raw.replace('\r', ""));
        }
        self.quoted(b'"')
    }

    fn quoted(&mut self, quote: u8) -> Result<String> {
        let rest = self.rest().as_bytes();
        let (mut at, mut out) = (1, Vec::new());
        loop {
            at += match rest.get(at) {
                None | Some(b'\n') => return Err("unterminated quoted string".into()),
                Some(b'\\') => {
                    1 + unescape(&rest[at + 1..], quote, &mut out)
                        .ok_or("invalid escape in a quoted string")?
                }
                Some(&byte) if byte == quote => break,
                Some(&byte) => {
                    out.push(byte);
                    1
                }
            };
        }
        self.pos += at + 1;
        Ok(String::from_utf8(out).unwrap_or_else(|error| text::from_bytes(error.as_bytes()).into()))
    }

    pub fn character(&mut self) -> Result<Value> {
        match self.quoted(b'\'')?.chars().collect::<Vec<_>>()[..] {
            [c] => Ok(Value::Int(text::raw_byte(c).map_or(u32::from(c), u32::from).into())),
            _ => Err("malformed character constant".into()),
        }
    }

    pub fn number(&mut self) -> Result<Value> {
        let rest = self.rest();
        let continues = |pair: &&[u8]| {
            matches!(pair, [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] | [_, b'.' | b'_'])
                || pair[1].is_ascii_alphanumeric()
        };
        let (text, _) = rest.split_at(1 + rest.as_bytes().windows(2).take_while(continues).count());
        self.pos += text.len();
        let float = || parse_float(text).filter(|value| value.is_finite()).map(Value::Float);
        let number = match parse_int(text) {
            None if text.contains(['.', 'e', 'E', 'p', 'P']) => float(),
            integer => integer.map(Value::Int),
        };
        number.ok_or_else(|| format!("bad number syntax: {text:?}"))
    }
}
