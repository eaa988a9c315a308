//! JSON or YAML inside a string, read for comparison only.
//!
//! No scalar is given a type, since the program that reads the text may give it another. So `1.0`
//! differs from `1` and from `"1.0"`, and a number keeps all its digits.

use std::collections::HashSet;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StrInput};

/// Longer or deeper texts are compared as text.
const MOST_BYTES: usize = 4 << 20;
const MOST_LEVELS: usize = 64;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    pub text: String,
    /// It is in quotes or in a block, and so certainly a string.
    pub is_string: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Scalar(Scalar),
    List(Vec<Node>),
    /// In the order of the text.
    Map(Vec<(Scalar, Node)>),
}

impl Node {
    /// The scalar under `key`, if this is a map that has one.
    pub fn scalar_at(&self, key: &str) -> Option<&Scalar> {
        let Self::Map(entries) = self else { return None };
        match entries.iter().find(|(own, _)| own.text == key)? {
            (_, Self::Scalar(scalar)) => Some(scalar),
            _ => None,
        }
    }
}

/// What a text holds.
pub struct Stream {
    pub documents: Vec<Node>,
    pub comments: Vec<String>,
    pub is_json: bool,
}

impl Stream {
    /// None unless it is lists and maps whose meaning is plain to see. Repeated keys, anchors, tags
    /// and directives mean different things to different readers.
    pub fn parse(text: &str) -> Option<Self> {
        if text.len() > MOST_BYTES {
            return None;
        }
        let is_json = serde_json::from_str::<&serde_json::value::RawValue>(text).is_ok();
        // To YAML, a sentence with a colon is a map.
        if !is_json && !text.trim().contains('\n') {
            return None;
        }
        let mut reader = Reader { events: Parser::new_from_str(text), comments: Vec::new() };
        let documents = reader.until(&Event::StreamEnd, 0)?;
        // An empty document, as after a final `---`, is a scalar too.
        let is_prose =
            |node: &Node| matches!(node, Node::Scalar(it) if !it.text.is_empty() && it.text != "~");
        let is_data = !documents.iter().any(is_prose)
            && documents.iter().any(|node| !matches!(node, Node::Scalar(_)));
        is_data.then_some(Self { documents, comments: reader.comments, is_json })
    }
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    comments: Vec<String>,
}

impl<'a> Reader<'a> {
    /// The nodes up to the event `end`.
    fn until(&mut self, end: &Event<'a>, depth: usize) -> Option<Vec<Node>> {
        let mut nodes = Vec::new();
        loop {
            match self.events.next()?.ok()?.0 {
                event if event == *end => return Some(nodes),
                Event::StreamStart | Event::DocumentStart(_, None) | Event::DocumentEnd => {}
                Event::Comment(text, _) => self.comments.push(text.into_owned()),
                Event::Scalar(text, style, 0, None) => {
                    let (text, is_string) = (text.into_owned(), style != ScalarStyle::Plain);
                    nodes.push(Node::Scalar(Scalar { text, is_string }));
                }
                Event::SequenceStart(_, 0, None) if depth < MOST_LEVELS => {
                    nodes.push(Node::List(self.until(&Event::SequenceEnd, depth + 1)?));
                }
                Event::MappingStart(_, 0, None) if depth < MOST_LEVELS => {
                    nodes.push(map(self.until(&Event::MappingEnd, depth + 1)?)?);
                }
                _ => return None,
            }
        }
    }
}

/// From keys and values in turn.
fn map(nodes: Vec<Node>) -> Option<Node> {
    let (mut nodes, mut entries) = (nodes.into_iter(), Vec::new());
    while let Some(key) = nodes.next() {
        let Node::Scalar(key) = key else { return None };
        entries.push((key, nodes.next()?));
    }
    let distinct = entries.iter().map(|(key, _)| &key.text).collect::<HashSet<_>>().len();
    (distinct == entries.len()).then_some(Node::Map(entries))
}
