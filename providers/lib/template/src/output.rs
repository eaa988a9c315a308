//! The text that templates write, and which parts of it are secret.

use std::ops::Range;
use std::rc::Rc;

use crate::Value;

pub const NO_VALUE: &str = "<no value>";

#[derive(Default)]
pub struct Output {
    pub text: String,
    /// The parts that hold secrets, in order, each with its masked text.
    masks: Vec<(Range<usize>, Rc<str>)>,
}

impl Output {
    /// Says that what has been written since `start` is shown as `masked`.
    pub fn mask(&mut self, start: usize, masked: &str) {
        self.masks.truncate(self.masks.partition_point(|(part, _)| part.start < start));
        if start < self.text.len() {
            self.masks.push((start..self.text.len(), masked.into()));
        }
    }

    /// What has been written since `start`.
    pub fn since(&self, start: usize) -> &str {
        self.text.get(start..).unwrap_or_default()
    }

    /// Removes what has been written since `start` and returns it, if `erase` without `<no value>`.
    pub fn take(&mut self, start: usize, erase: bool) -> Value {
        let finish = |text: &str| match erase && text.contains(NO_VALUE) {
            true => Rc::<str>::from(text.replace(NO_VALUE, "")),
            false => text.into(),
        };
        let masks = self.masks.split_off(self.masks.partition_point(|(p, _)| p.start < start));
        let mut value = finish(self.since(start)).into();
        if !masks.is_empty() {
            let (mut masked, mut copied) = (String::new(), start);
            for (part, mask) in masks {
                masked.extend([self.text.get(copied..part.start).unwrap_or_default(), &mask]);
                copied = part.end;
            }
            value = Value::secret(value, finish(&(masked + self.since(copied))));
        }
        self.text.truncate(start);
        value
    }
}
