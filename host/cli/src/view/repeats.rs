//! A change that several objects share is shown once, under a number that their headings give.

use std::collections::HashMap;

use super::{Line, Priority, Tone, paint};

/// A change that fewer objects share is easier to read where it is.
pub const FEWEST: usize = 3;

/// One change, or one reason for it.
pub struct Detail {
    /// Without indentation.
    pub lines: Vec<Line>,
    /// Another that reads the same may stand for it.
    pub may_fold: bool,
}

impl Detail {
    /// One that stays under its own heading.
    pub fn fixed(lines: Vec<Line>) -> Self {
        Self { lines, may_fold: false }
    }

    fn key(&self) -> Option<String> {
        self.may_fold.then(|| paint(&self.lines, false))
    }
}

/// What is said of a resource or a member.
pub struct Object {
    /// Without the numbers.
    pub heading: Line,
    /// What stands under the heading.
    pub details: Vec<Detail>,
    /// The numbers of the repeated changes that it has too.
    pub numbers: Vec<usize>,
}

impl Object {
    /// With nothing folded.
    pub fn new(heading: Line, details: Vec<Detail>) -> Self {
        Self { heading, details, numbers: Vec::new() }
    }

    /// The heading with its numbers, and the details under it.
    pub fn into_lines(mut self) -> Vec<Line> {
        if !self.numbers.is_empty() {
            self.heading.text.push_str(" with");
            self.heading.text.extend(self.numbers.iter().map(|number| format!(" [{number}]")));
        }
        let details = self.details.into_iter().flat_map(|detail| detail.lines);
        [self.heading].into_iter().chain(details.map(|line| line.behind("    "))).collect()
    }
}

/// Takes the changes that repeat out of the objects, and returns them. Those that exactly the same
/// objects share get one number.
pub fn fold(mut objects: Vec<&mut Object>) -> Vec<Line> {
    let mut sharers: HashMap<String, Vec<usize>> = HashMap::new();
    for (at, object) in objects.iter().enumerate() {
        for key in object.details.iter().filter_map(Detail::key) {
            let all = sharers.entry(key).or_default();
            if all.last() != Some(&at) {
                all.push(at);
            }
        }
    }
    let mut groups: Vec<Vec<Line>> = Vec::new();
    let mut numbers: HashMap<&[usize], usize> = HashMap::new();
    let mut number_of = |at: usize, detail: &Detail| {
        let all = &sharers.get(&detail.key()?).filter(|all| all.len() >= FEWEST)?[..];
        let number = *numbers.entry(all).or_insert_with(|| {
            let title = format!("  [{}] in {} objects", groups.len() + 1, all.len());
            groups.push(vec![Line::new(Tone::Strong, title).with(Priority::Heading)]);
            groups.len()
        });
        if all[0] == at {
            groups[number - 1].extend(detail.lines.iter().map(|it| it.clone().behind("      ")));
        }
        Some(number)
    };
    let folded: Vec<Vec<Option<usize>>> = (objects.iter().enumerate())
        .map(|(at, object)| object.details.iter().map(|detail| number_of(at, detail)).collect())
        .collect();
    for (object, folded) in objects.iter_mut().zip(folded) {
        object.numbers = folded.iter().flatten().copied().collect();
        object.numbers.sort_unstable();
        object.numbers.dedup();
        let mut folded = folded.into_iter();
        object.details.retain(|_| folded.next().flatten().is_none());
    }
    groups.concat()
}
