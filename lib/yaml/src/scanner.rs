//! Text to tokens. Indentation becomes explicit start and end tokens.

use std::borrow::Cow;
use std::collections::VecDeque;

use crate::error::{Error, Stage};

/// How deeply collections may nest, counting what aliases bring in.
pub const MAX_DEPTH: usize = 200;

#[derive(Debug, PartialEq)]
pub(crate) enum Kind<'a> {
    End,
    Directive,
    DocumentStart,
    DocumentEnd,
    BlockList,
    BlockMap,
    BlockEnd,
    Open(u8),
    Close(u8),
    Dash,
    Comma,
    Key,
    Colon,
    Alias(&'a str),
    Anchor(&'a str),
    Tag(&'a str),
    Plain(Cow<'a, str>),
    Quoted(String),
}

pub(crate) struct Token<'a> {
    pub kind: Kind<'a>,
    pub offset: usize,
}

/// A token that turns out to start a key if a colon follows on the same line.
#[derive(Clone, Copy)]
struct Candidate {
    number: usize,
    offset: usize,
    line_start: usize,
    required: bool,
}

#[derive(Default)]
pub(crate) struct Scanner<'a> {
    pub text: &'a str,
    pub pos: usize,
    pub line_start: usize,
    pub indent: isize,
    pub key_allowed: bool,
    indents: Vec<isize>,
    /// One slot for the block context and one for each open flow collection.
    candidates: Vec<Option<Candidate>>,
    queue: VecDeque<Token<'a>>,
    taken: usize,
}

pub(crate) fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | 0)
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, indent: -1, key_allowed: true, candidates: vec![None], ..Self::default() }
    }

    pub fn next(&mut self) -> Result<Token<'a>, Error> {
        // A token stays queued while a key token may yet have to go in front of it.
        loop {
            let held =
                self.candidates.iter().position(|c| c.is_some_and(|c| c.number == self.taken));
            let waiting = match held {
                Some(level) => self.live_candidate(level)?.is_some(),
                None => false,
            };
            if !waiting && let Some(token) = self.queue.pop_front() {
                self.taken += 1;
                return Ok(token);
            }
            self.fetch()?;
        }
    }

    /// The byte so far ahead, or 0 at the end: the text holds no NUL.
    pub fn peek(&self, ahead: usize) -> u8 {
        self.text.as_bytes().get(self.pos + ahead).copied().unwrap_or(0)
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.pos).unwrap_or_default()
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.pos;
        let rest = self.text.as_bytes().get(start..).unwrap_or_default();
        self.pos += rest.iter().position(|&b| !wanted(b)).unwrap_or(rest.len());
        self.since(start)
    }

    pub fn newline(&mut self) {
        self.pos += 1;
        self.line_start = self.pos;
    }

    pub fn column(&self) -> isize {
        (self.pos - self.line_start) as isize
    }

    pub fn in_flow(&self) -> bool {
        self.candidates.len() > 1
    }

    pub fn at_document_marker(&self) -> bool {
        self.pos == self.line_start
            && matches!(&[self.peek(0), self.peek(1), self.peek(2)], b"---" | b"...")
            && is_space(self.peek(3))
    }

    pub fn fail<T>(&self, message: &str) -> Result<T, Error> {
        Err(Error::at(self.text, self.pos, Stage::Token, message))
    }

    fn live_candidate(&mut self, level: usize) -> Result<Option<Candidate>, Error> {
        let Some(key) = self.candidates[level] else { return Ok(None) };
        let too_long =
            self.pos - key.offset > 1024 && self.since(key.offset).chars().count() > 1024;
        if key.line_start == self.line_start && !too_long {
            return Ok(Some(key));
        }
        self.drop_candidate(level).map(|()| None)
    }

    fn drop_candidate(&mut self, level: usize) -> Result<(), Error> {
        match self.candidates[level].take() {
            Some(key) if key.required => self.fail("could not find expected ':'"),
            _ => Ok(()),
        }
    }

    fn save_candidate(&mut self, level: usize) -> Result<(), Error> {
        if self.key_allowed {
            self.drop_candidate(level)?;
            self.candidates[level] = Some(Candidate {
                number: self.taken + self.queue.len(),
                offset: self.pos,
                line_start: self.line_start,
                required: level == 0 && self.indent == self.column(),
            });
        }
        self.key_allowed = false;
        Ok(())
    }

    fn open_block(&mut self, column: isize, index: usize, kind: Kind<'a>, offset: usize) {
        if !self.in_flow() && self.indent < column {
            self.indents.push(std::mem::replace(&mut self.indent, column));
            self.queue.insert(index.min(self.queue.len()), Token { kind, offset });
        }
    }

    fn close_blocks(&mut self, column: isize) {
        while !self.in_flow() && self.indent > column {
            self.queue.push_back(Token { kind: Kind::BlockEnd, offset: self.pos });
            self.indent = self.indents.pop().unwrap_or(-1);
        }
    }

    fn skip_to_token(&mut self) {
        loop {
            let tabs = self.in_flow() || !self.key_allowed;
            self.take_while(|b| b == b' ' || tabs && b == b'\t');
            if self.peek(0) == b'#' {
                self.take_while(|b| b != b'\n');
            }
            if self.peek(0) != b'\n' {
                return;
            }
            self.newline();
            self.key_allowed |= !self.in_flow();
        }
    }

    /// Handles `-`, `?` or a `:` without a key, each of which may open a block collection.
    fn indicator(&mut self, opens: Kind<'a>, what: &str) -> Result<(), Error> {
        if !self.in_flow() && !self.key_allowed {
            return self.fail(&format!("{what} are not allowed in this context"));
        }
        self.key_allowed = opens == Kind::BlockList || !self.in_flow();
        self.open_block(self.column(), usize::MAX, opens, self.pos);
        self.drop_candidate(self.candidates.len() - 1)?;
        self.pos += 1;
        Ok(())
    }

    fn fetch(&mut self) -> Result<(), Error> {
        self.skip_to_token();
        self.close_blocks(self.column());
        let (offset, level) = (self.pos, self.candidates.len() - 1);
        let (byte, spaced) = (self.peek(0), is_space(self.peek(1)));
        let kind = match byte {
            _ if byte == 0 || self.at_document_marker() || byte == b'%' && self.column() == 0 => {
                self.boundary(byte)?
            }
            b'[' | b'{' => {
                self.save_candidate(level)?;
                if level > MAX_DEPTH {
                    return self.fail(&format!("exceeded max depth of {MAX_DEPTH}"));
                }
                self.candidates.push(None);
                self.key_allowed = true;
                self.pos += 1;
                Kind::Open(byte)
            }
            b']' | b'}' | b',' => {
                self.drop_candidate(level)?;
                self.key_allowed = byte == b',';
                self.pos += 1;
                if byte == b',' {
                    Kind::Comma
                } else {
                    self.candidates.truncate(level.max(1));
                    Kind::Close(byte)
                }
            }
            b'-' if spaced => {
                self.indicator(Kind::BlockList, "block sequence entries")?;
                Kind::Dash
            }
            b'?' if spaced || level > 0 => {
                self.indicator(Kind::BlockMap, "mapping keys")?;
                Kind::Key
            }
            b':' if spaced || level > 0 => {
                self.colon(level)?;
                Kind::Colon
            }
            b'|' | b'>' if level == 0 => {
                self.drop_candidate(level)?;
                self.key_allowed = true;
                Kind::Quoted(self.block_scalar()?)
            }
            b'|' | b'>' | b'%' | b'@' | b'`' | b'\t' => {
                return self.fail("found character that cannot start any token");
            }
            _ => {
                self.save_candidate(level)?;
                match byte {
                    b'*' => Kind::Alias(self.name()?),
                    b'&' => Kind::Anchor(self.name()?),
                    b'!' => Kind::Tag(self.take_while(|b| !is_space(b))),
                    b'\'' | b'"' => Kind::Quoted(self.quoted_scalar(byte)?),
                    _ => Kind::Plain(self.plain_scalar()?),
                }
            }
        };
        self.queue.push_back(Token { kind, offset });
        Ok(())
    }

    fn boundary(&mut self, byte: u8) -> Result<Kind<'a>, Error> {
        self.close_blocks(-1);
        (0..self.candidates.len()).try_for_each(|level| self.drop_candidate(level))?;
        self.key_allowed = false;
        Ok(match byte {
            0 => Kind::End,
            b'%' => {
                let line = self.take_while(|b| b != b'\n');
                if !line.starts_with("%YAML") && !line.starts_with("%TAG") {
                    return self.fail("found unknown directive name");
                }
                Kind::Directive
            }
            _ => {
                self.pos += 3;
                if byte == b'-' { Kind::DocumentStart } else { Kind::DocumentEnd }
            }
        })
    }

    fn colon(&mut self, level: usize) -> Result<(), Error> {
        let Some(key) = self.live_candidate(level)? else {
            return self.indicator(Kind::BlockMap, "mapping values");
        };
        let index = key.number.saturating_sub(self.taken).min(self.queue.len());
        self.queue.insert(index, Token { kind: Kind::Key, offset: key.offset });
        self.open_block((key.offset - key.line_start) as isize, index, Kind::BlockMap, key.offset);
        self.candidates[level] = None;
        self.key_allowed = false;
        self.pos += 1;
        Ok(())
    }

    fn name(&mut self) -> Result<&'a str, Error> {
        self.pos += 1;
        let name = self.take_while(|b| b.is_ascii_alphanumeric() || b == b'_' || b == b'-');
        if name.is_empty() || !(is_space(self.peek(0)) || b"?:,]}%@`".contains(&self.peek(0))) {
            return self.fail("did not find expected alphabetic or numeric character");
        }
        Ok(name)
    }
}
