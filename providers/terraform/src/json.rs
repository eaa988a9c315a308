//! JSON as a stream, so that what is skipped takes no memory.
//!
//! An error gives a position but never the text there, since a state is full of secrets.

use std::io::Read;

use isoform_sdk::{Json, Problem, serde_json};
use struson::reader::{
    JsonReader, JsonReaderPosition, JsonStreamReader, ReaderError, ReaderSettings, SyntaxErrorKind,
    ValueType,
};

/// How deep a value that is kept may nest. The host reads 128 levels.
const DEEPEST: u32 = 100;

pub type Result<T> = std::result::Result<T, ReaderError>;

pub struct Reader<'a>(JsonStreamReader<&'a mut dyn Read>);

/// Has `read` take the one value in `source`. None if there is nothing but white space.
pub fn document<T>(
    source: &mut dyn Read,
    read: impl FnOnce(&mut Reader<'_>) -> Result<T>,
) -> std::result::Result<Option<T>, Problem> {
    let settings = ReaderSettings {
        track_path: false,
        max_nesting_depth: None,
        restrict_number_values: false,
        ..ReaderSettings::default()
    };
    let mut reader = Reader(JsonStreamReader::new_custom(source, settings));
    match reader.0.peek() {
        Err(ReaderError::SyntaxError(it)) if it.kind == SyntaxErrorKind::IncompleteDocument => {
            return Ok(None);
        }
        first => first.map_err(problem)?,
    };
    let found = read(&mut reader).map_err(problem)?;
    reader.0.consume_trailing_whitespace().map_err(problem)?;
    Ok(Some(found))
}

impl Reader<'_> {
    pub fn skip(&mut self) -> Result<()> {
        self.0.skip_value()
    }

    /// Has `read` take the value of each member. Skips anything but an object, and says whether
    /// it was an object or null.
    pub fn members(
        &mut self,
        read: &mut dyn FnMut(String, &mut Self) -> Result<()>,
    ) -> Result<bool> {
        let kind = self.0.peek()?;
        if kind != ValueType::Object {
            return self.skip().map(|()| kind == ValueType::Null);
        }
        self.0.begin_object()?;
        while self.0.has_next()? {
            read(self.0.next_name_owned()?, self)?;
        }
        self.0.end_object().map(|()| true)
    }

    /// Has `read` take each item. Skips anything but a list.
    pub fn items(&mut self, read: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        if self.0.peek()? != ValueType::Array {
            return self.skip();
        }
        self.0.begin_array()?;
        while self.0.has_next()? {
            read(self)?;
        }
        self.0.end_array()
    }

    pub fn value(&mut self) -> Result<Json> {
        self.value_at(0)
    }

    fn value_at(&mut self, depth: u32) -> Result<Json> {
        if depth > DEEPEST {
            let location = self.0.current_position(false);
            return Err(ReaderError::MaxNestingDepthExceeded {
                max_nesting_depth: DEEPEST,
                location,
            });
        }
        Ok(match self.0.peek()? {
            ValueType::Null => self.0.next_null()?.into(),
            ValueType::Boolean => self.0.next_bool()?.into(),
            ValueType::Number => number(self.0.next_number_as_str()?),
            ValueType::String => self.0.next_string()?.into(),
            ValueType::Array => {
                let mut list = Vec::new();
                self.items(&mut |item| item.value_at(depth + 1).map(|value| list.push(value)))?;
                list.into()
            }
            ValueType::Object => {
                let mut map = serde_json::Map::new();
                self.members(&mut |key, member| {
                    map.insert(key, member.value_at(depth + 1)?);
                    Ok(())
                })?;
                map.into()
            }
        })
    }
}

/// Terraform's numbers have any size. A whole one that needs over 64 bits is most likely an id, so
/// it becomes a string rather than lose digits.
fn number(text: &str) -> Json {
    let whole =
        text.parse::<i64>().map(Json::from).or_else(|_| text.parse::<u64>().map(Json::from));
    let fraction = || {
        let value = text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e', 'E']))?;
        value.is_finite().then(|| value.into())
    };
    whole.ok().or_else(fraction).unwrap_or_else(|| text.into())
}

fn problem(error: ReaderError) -> Problem {
    let at = |position: JsonReaderPosition| {
        let place = |it: struson::reader::LinePosition| {
            format!(" at line {}, column {}", it.line + 1, it.column + 1)
        };
        position.line_pos.map(place).unwrap_or_default()
    };
    Problem::new(match error {
        ReaderError::SyntaxError(error) => match error.kind {
            SyntaxErrorKind::IncompleteDocument => format!("it is cut short{}", at(error.location)),
            SyntaxErrorKind::TrailingData => {
                format!("more text follows its JSON{}", at(error.location))
            }
            _ => format!("it is not valid JSON{}", at(error.location)),
        },
        ReaderError::MaxNestingDepthExceeded { location, .. } => {
            format!("a value nests more than {DEEPEST} levels deep{}", at(location))
        }
        ReaderError::IoError { error, .. } => error.to_string(),
        _ => "it is not valid JSON".into(),
    })
}
