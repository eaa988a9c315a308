//! Tokens to values, with anchors, merge keys and tags applied.

use serde_json::{Map, Value};

use crate::error::{Error, Stage};
use crate::resolve;
use crate::scanner::{Kind, MAX_DEPTH, Scanner, Token};

/// Roughly the bytes of memory that anchors and aliases may copy in one stream.
const MAX_COPIED: usize = 64 << 20;

/// One document of a stream.
#[derive(Debug, Clone, PartialEq)]
pub struct Document {
    /// The line of the document's first content, counted from 1.
    pub line: usize,
    /// The content; null for a document that holds only comments.
    pub value: Value,
}

pub(crate) struct Parser<'a> {
    scanner: Scanner<'a>,
    ahead: Option<Token<'a>>,
    anchors: Map<String, Value>,
    copied: usize,
    /// An offset and its line, so that lines are counted once for the whole stream.
    counted: (usize, usize),
    started: bool,
}

/// The approximate size and the height of a value.
fn measure(value: &Value) -> (usize, usize) {
    let add = |(size, height): (usize, usize), (key, child): (usize, &Value)| {
        let inner = measure(child);
        (size + key + inner.0, height.max(inner.1 + 1))
    };
    match value {
        Value::String(text) => (32 + text.len(), 0),
        Value::Array(items) => items.iter().map(|item| (0, item)).fold((32, 1), add),
        Value::Object(map) => map.iter().map(|(k, v)| (32 + k.len(), v)).fold((256, 1), add),
        _ => (32, 0),
    }
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let (scanner, anchors) = (Scanner::new(text), Map::new());
        Self { scanner, ahead: None, anchors, copied: 0, counted: (0, 1), started: false }
    }

    fn take(&mut self) -> Result<Token<'a>, Error> {
        self.ahead.take().map_or_else(|| self.scanner.next(), Ok)
    }

    fn peek(&mut self) -> Result<&Token<'a>, Error> {
        let token = self.take()?;
        Ok(self.ahead.insert(token))
    }

    fn eat(&mut self, kind: &Kind<'_>) -> Result<bool, Error> {
        let found = self.peek()?.kind == *kind;
        if found {
            self.ahead = None;
        }
        Ok(found)
    }

    fn unexpected<T>(&mut self, wanted: &str) -> Result<T, Error> {
        let offset = self.peek()?.offset;
        let message = format!("did not find expected {wanted}");
        Err(Error::at(self.scanner.text, offset, Stage::Grammar, message))
    }

    fn invalid(&self, offset: usize, message: impl Into<String>) -> Error {
        Error::at(self.scanner.text, offset, Stage::Content, message)
    }

    pub fn document(&mut self) -> Result<Option<Document>, Error> {
        let mut may_be_bare = !std::mem::replace(&mut self.started, true);
        while self.eat(&Kind::DocumentEnd)? {
            may_be_bare = true;
            self.scanner.key_allowed = true;
        }
        if self.peek()?.kind == Kind::End {
            return Ok(None);
        }
        while self.eat(&Kind::Directive)? {
            may_be_bare = false;
        }
        if !self.eat(&Kind::DocumentStart)? && !may_be_bare {
            return self.unexpected("<document start>");
        }
        self.anchors.clear();
        let offset = self.peek()?.offset;
        let passed = self.scanner.text.get(self.counted.0..offset).unwrap_or_default();
        self.counted = (offset, self.counted.1 + passed.matches('\n').count());
        let value = match self.peek()?.kind {
            Kind::End | Kind::Directive | Kind::DocumentStart | Kind::DocumentEnd => Value::Null,
            _ => self.node(0, false)?,
        };
        Ok(Some(Document { line: self.counted.1, value }))
    }

    /// `in_map` admits a list whose dashes are no deeper than the key that it belongs to.
    fn node(&mut self, depth: usize, in_map: bool) -> Result<Value, Error> {
        let (mut anchor, mut tag) = (None, None);
        let mut token = self.take()?;
        let offset = token.offset;
        if depth > MAX_DEPTH {
            return Err(self.invalid(offset, format!("exceeded max depth of {MAX_DEPTH}")));
        }
        loop {
            match token.kind {
                Kind::Anchor(name) if anchor.is_none() => anchor = Some(name),
                Kind::Tag(name) if tag.is_none() => tag = Some(name),
                _ => break,
            }
            token = self.take()?;
        }
        let decorated = anchor.is_some() || tag.is_some();
        let value = match token.kind {
            Kind::Alias(name) if !decorated => self.alias(name, depth, offset)?,
            Kind::Plain(text) => {
                resolve::scalar(text, tag, true).map_err(|e| self.invalid(offset, e))?
            }
            Kind::Quoted(text) => {
                resolve::scalar(text.into(), tag, false).map_err(|e| self.invalid(offset, e))?
            }
            Kind::BlockMap => self.block_map(depth + 1)?,
            Kind::BlockList => {
                let list = self.block_list(depth + 1)?;
                if !self.eat(&Kind::BlockEnd)? {
                    return self.unexpected("'-' indicator");
                }
                list
            }
            Kind::Open(bracket) => self.flow(bracket == b'[', depth + 1)?,
            _ => {
                let list = in_map && token.kind == Kind::Dash;
                self.ahead = Some(token);
                if list {
                    self.block_list(depth + 1)?
                } else if decorated {
                    resolve::scalar("".into(), tag, true).map_err(|e| self.invalid(offset, e))?
                } else {
                    return self.unexpected("node content");
                }
            }
        };
        if let Some(name) = anchor {
            self.charge(measure(&value).0, offset)?;
            self.anchors.insert(name.into(), value.clone());
        }
        Ok(value)
    }

    fn charge(&mut self, size: usize, offset: usize) -> Result<(), Error> {
        self.copied += size;
        if self.copied > MAX_COPIED {
            return Err(self.invalid(offset, "document contains excessive aliasing"));
        }
        Ok(())
    }

    fn alias(&mut self, name: &str, depth: usize, offset: usize) -> Result<Value, Error> {
        let Some(value) = self.anchors.get(name).cloned() else {
            return Err(self.invalid(offset, format!("unknown anchor '{name}' referenced")));
        };
        let (size, height) = measure(&value);
        if depth + height > MAX_DEPTH {
            return Err(self.invalid(offset, format!("exceeded max depth of {MAX_DEPTH}")));
        }
        self.charge(size, offset).map(|()| value)
    }

    /// A node that may be left out, which makes it null.
    fn optional(&mut self, depth: usize, in_map: bool) -> Result<Value, Error> {
        match self.peek()?.kind {
            Kind::Key | Kind::Colon | Kind::BlockEnd => Ok(Value::Null),
            Kind::Dash if !in_map => Ok(Value::Null),
            _ => self.node(depth, in_map),
        }
    }

    fn optional_in_flow(&mut self, depth: usize) -> Result<Value, Error> {
        match self.peek()?.kind {
            Kind::Colon | Kind::Comma | Kind::Close(_) => Ok(Value::Null),
            _ => self.node(depth, false),
        }
    }

    fn block_list(&mut self, depth: usize) -> Result<Value, Error> {
        let mut items = Vec::new();
        while self.eat(&Kind::Dash)? {
            items.push(self.optional(depth, false)?);
        }
        Ok(Value::Array(items))
    }

    fn block_map(&mut self, depth: usize) -> Result<Value, Error> {
        let mut map = Map::new();
        while self.eat(&Kind::Key)? {
            self.entry(&mut map, |parser| parser.optional(depth, true))?;
        }
        if self.eat(&Kind::BlockEnd)? { Ok(Value::Object(map)) } else { self.unexpected("key") }
    }

    fn flow(&mut self, list: bool, depth: usize) -> Result<Value, Error> {
        let close = Kind::Close(if list { b']' } else { b'}' });
        let (mut items, mut map) = (Vec::new(), Map::new());
        while !self.eat(&close)? {
            let keyed = self.eat(&Kind::Key)?;
            if !list {
                self.entry(&mut map, |parser| parser.optional_in_flow(depth))?;
            } else if keyed {
                let mut pair = Map::new();
                self.entry(&mut pair, |parser| parser.optional_in_flow(depth + 1))?;
                items.push(Value::Object(pair));
            } else {
                items.push(self.node(depth, false)?);
            }
            if !self.eat(&Kind::Comma)? && self.peek()?.kind != close {
                return self.unexpected(if list { "',' or ']'" } else { "',' or '}'" });
            }
        }
        Ok(if list { Value::Array(items) } else { Value::Object(map) })
    }

    fn entry(
        &mut self,
        map: &mut Map<String, Value>,
        read: impl Fn(&mut Self) -> Result<Value, Error>,
    ) -> Result<(), Error> {
        let first = self.peek()?;
        let offset = first.offset;
        let merge = matches!(&first.kind, Kind::Plain(text) if text == "<<")
            || first.kind == Kind::Tag("!!merge");
        let key = read(self)?;
        let value = if self.eat(&Kind::Colon)? { read(self)? } else { Value::Null };
        if !merge {
            map.insert(resolve::key(key).map_err(|e| self.invalid(offset, e))?, value);
            return Ok(());
        }
        let sources = match value {
            Value::Array(sources) => sources,
            one => vec![one],
        };
        for source in sources.into_iter().rev() {
            let Value::Object(source) = source else {
                let message = "map merge requires map or sequence of maps as the value";
                return Err(self.invalid(offset, message));
            };
            map.extend(source);
        }
        Ok(())
    }
}
