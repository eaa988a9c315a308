//! The text of plain, quoted and block scalars.

use std::borrow::Cow;

use crate::error::Error;
use crate::scanner::{Scanner, is_space};

fn push_breaks(out: &mut String, count: usize) {
    out.extend(std::iter::repeat_n('\n', count));
}

/// One line break reads as a space; of several, the first is dropped.
fn fold(out: &mut String, breaks: usize) {
    if breaks == 1 { out.push(' ') } else { push_breaks(out, breaks.saturating_sub(1)) }
}

impl<'a> Scanner<'a> {
    pub fn plain_scalar(&mut self) -> Result<Cow<'a, str>, Error> {
        let (start, flow) = (self.pos, self.in_flow());
        let mut out = Cow::Borrowed("");
        let (mut gap, mut breaks) = (start, 0);
        while !self.at_document_marker() && self.peek(0) != b'#' {
            let word = self.pos;
            loop {
                match self.peek(0) {
                    b' ' | b'\t' | b'\n' | 0 => break,
                    b':' if is_space(self.peek(1)) => break,
                    b',' | b'?' | b'[' | b']' | b'{' | b'}' if flow => break,
                    _ => self.pos += 1,
                }
            }
            if self.pos == word {
                break;
            }
            match &mut out {
                _ if breaks > 0 => {
                    fold(out.to_mut(), breaks);
                    out.to_mut().push_str(self.since(word));
                }
                Cow::Borrowed(text) => *text = self.since(start),
                Cow::Owned(text) => text.push_str(self.since(gap)),
            }
            (gap, breaks) = (self.pos, 0);
            loop {
                match self.peek(0) {
                    b'\t' if breaks > 0 && self.column() <= self.indent => {
                        return self.fail("found a tab character that violates indentation");
                    }
                    b' ' | b'\t' => self.pos += 1,
                    b'\n' => {
                        self.newline();
                        breaks += 1;
                    }
                    _ => break,
                }
            }
            if self.pos == gap || !flow && self.column() <= self.indent {
                break;
            }
        }
        self.key_allowed |= breaks > 0;
        Ok(out)
    }

    pub fn quoted_scalar(&mut self, quote: u8) -> Result<String, Error> {
        self.pos += 1;
        let mut out = String::new();
        let escape = if quote == b'"' { b'\\' } else { quote };
        loop {
            if self.at_document_marker() {
                return self.fail("found unexpected document indicator");
            }
            out.push_str(self.take_while(|b| !is_space(b) && b != quote && b != escape));
            match (self.peek(0), self.peek(1)) {
                (0, _) => return self.fail("found unexpected end of stream"),
                (b'\'', b'\'') => {
                    out.push('\'');
                    self.pos += 2;
                }
                (b'\'' | b'"', _) => {
                    self.pos += 1;
                    return Ok(out);
                }
                (b'\\', b'\n') => {
                    self.pos += 1;
                    push_breaks(&mut out, self.skip_gap() - 1);
                }
                (b'\\', letter) => out.push(self.escape(letter)?),
                _ => {
                    let start = self.pos;
                    match self.skip_gap() {
                        0 => out.push_str(self.since(start)),
                        breaks => fold(&mut out, breaks),
                    }
                }
            }
        }
    }

    fn skip_gap(&mut self) -> usize {
        let mut breaks = 0;
        loop {
            self.take_while(|b| b == b' ' || b == b'\t');
            if self.peek(0) != b'\n' {
                return breaks;
            }
            self.newline();
            breaks += 1;
        }
    }

    fn escape(&mut self, letter: u8) -> Result<char, Error> {
        let digits = match letter {
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => {
                let named = crate::emit::ESCAPES.iter().find(|(name, _)| *name == letter);
                let c = match named {
                    Some(&(_, c)) => c,
                    None if b" \t'/".contains(&letter) => char::from(letter),
                    None => return self.fail("found unknown escape character"),
                };
                self.pos += 2;
                return Ok(c);
            }
        };
        let code = (0..digits)
            .try_fold(0, |code, i| Some(code << 4 | char::from(self.peek(2 + i)).to_digit(16)?));
        let Some(code) = code else { return self.fail("did not find expected hexdecimal number") };
        let Some(c) = char::from_u32(code) else {
            return self.fail("found invalid Unicode character escape code");
        };
        self.pos += 2 + digits;
        Ok(c)
    }

    pub fn block_scalar(&mut self) -> Result<String, Error> {
        let literal = self.peek(0) == b'|';
        self.pos += 1;
        let (mut chomp, mut indent) = (0, 0);
        loop {
            match self.peek(0) {
                sign @ (b'+' | b'-') if chomp == 0 => chomp = sign,
                b'0' if indent == 0 => {
                    return self.fail("found an indentation indicator equal to 0");
                }
                digit @ b'1'..=b'9' if indent == 0 => {
                    indent = self.indent.max(0) + isize::from(digit - b'0');
                }
                _ => break,
            }
            self.pos += 1;
        }
        self.take_while(|b| b == b' ' || b == b'\t');
        if self.peek(0) == b'#' {
            self.take_while(|b| b != b'\n');
        }
        match self.peek(0) {
            b'\n' => self.newline(),
            0 => {}
            _ => return self.fail("did not find expected comment or line break"),
        }
        let mut out = String::new();
        let mut blank_lines = self.block_indent(&mut indent)?;
        let (mut ended_line, mut was_indented) = (false, false);
        while self.column() == indent && self.peek(0) != 0 {
            let indented = matches!(self.peek(0), b' ' | b'\t');
            if ended_line && !literal && !indented && !was_indented {
                fold(&mut out, blank_lines + 1);
            } else {
                push_breaks(&mut out, blank_lines + usize::from(ended_line));
            }
            was_indented = indented;
            out.push_str(self.take_while(|b| b != b'\n'));
            ended_line = self.peek(0) == b'\n';
            if ended_line {
                self.newline();
            }
            blank_lines = self.block_indent(&mut indent)?;
        }
        push_breaks(&mut out, usize::from(ended_line && chomp != b'-'));
        push_breaks(&mut out, if chomp == b'+' { blank_lines } else { 0 });
        Ok(out)
    }

    /// Skips indentation and counts empty lines. An `indent` of 0 is yet to be detected.
    fn block_indent(&mut self, indent: &mut isize) -> Result<usize, Error> {
        let (mut breaks, mut widest) = (0, 0);
        loop {
            while (*indent == 0 || self.column() < *indent) && self.peek(0) == b' ' {
                self.pos += 1;
            }
            widest = widest.max(self.column());
            if (*indent == 0 || self.column() < *indent) && self.peek(0) == b'\t' {
                return self.fail("found a tab character where an indentation space is expected");
            }
            if self.peek(0) != b'\n' {
                break;
            }
            self.newline();
            breaks += 1;
        }
        if *indent == 0 {
            *indent = widest.max(self.indent + 1).max(1);
        }
        Ok(breaks)
    }
}
