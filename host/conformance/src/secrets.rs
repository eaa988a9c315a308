//! Watches all that a provider returns for copies of its secret inputs.
//!
//! The engine marks a copy in a value by itself only as a last net. It can do nothing about text
//! that is stored with no marks.

use std::collections::BTreeSet;
use std::sync::Mutex;

use isoform_model::{MASK, Scrubber, Value};
use isoform_system::lock;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::rule::{Checked, skip};
use crate::values::leaves;

/// A shorter text turns up by chance.
const SHORTEST: usize = 6;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Default)]
pub(crate) struct Watch(Mutex<Seen>);

#[derive(Default)]
struct Seen {
    plain: Scrubber,
    transformed: BTreeSet<String>,
    leak: Option<String>,
}

impl Watch {
    pub fn learn(&self, inputs: &Value) {
        let mut seen = lock(&self.0);
        inputs.visit_strings(&mut |text, secret| {
            if secret && text.len() >= SHORTEST {
                seen.plain.add(text);
                let escaped = utf8_percent_encode(text, ESCAPED).to_string();
                let forms = [hex::encode(text), hex::encode_upper(text), escaped];
                seen.transformed.extend(forms.into_iter().filter(|form| form != text));
            }
        });
    }

    /// Text that cannot be marked. The host may have masked the secret in it already.
    pub fn text(&self, place: &str, text: &str) {
        let mut seen = lock(&self.0);
        if seen.plain.scrub(text).contains(MASK) || seen.transforms(text) {
            seen.leak.get_or_insert_with(|| format!("{place} holds a secret"));
        }
    }

    pub fn value(&self, place: &str, value: &Value) {
        let mut seen = lock(&self.0);
        for path in leaves(value) {
            if let Some(Value::String(text)) = value.get(&path)
                && seen.transforms(&text)
            {
                seen.leak.get_or_insert_with(|| {
                    format!("`{path}` in {place} is an encoded secret, and is not marked")
                });
            }
        }
    }

    pub fn verdict(&self) -> Checked {
        let seen = lock(&self.0);
        match &seen.leak {
            Some(leak) => Err(leak.clone().into()),
            None if seen.plain.is_empty() => {
                skip(format!("no input is a secret of {SHORTEST} or more characters"))
            }
            None => Ok(()),
        }
    }
}

impl Seen {
    fn transforms(&self, text: &str) -> bool {
        self.transformed.iter().any(|form| text.contains(form))
    }
}
