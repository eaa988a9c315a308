//! Names for calls that stay the same from one render to the next.

use std::ops::Range;
use std::rc::Rc;

use crate::Value;
use crate::ast::Template;

/// One template that is being executed.
pub(crate) struct Frame {
    pub template: Rc<Template>,
    /// The action being executed.
    pub action: Range<usize>,
    /// The index or key, and the element, of each loop that is under way.
    pub loops: Vec<(Value, Value)>,
    /// Set when this renders a whole file with the data that the render began with.
    pub file_run: Option<usize>,
}

/// Where a function is being called from.
pub struct Site<'a>(pub(crate) &'a [Frame]);

impl Site<'_> {
    /// Identifies the call by the lines of the actions that led to it, and the loop elements that
    /// they are at. Other calls coming and going, and lines moving, do not change it.
    ///
    /// A file that is included for its checksum has the same sites as when it is rendered. The
    /// number tells those runs of the file apart.
    pub fn path(&self) -> (String, usize) {
        let first = self.0.iter().rposition(|frame| frame.file_run.is_some()).unwrap_or(0);
        let mut path = String::new();
        for Frame { template, action, loops, .. } in self.0.iter().skip(first) {
            // What stands before it on its line tells `admin: {{ rand }}` from `guest: {{ rand }}`.
            let before = template.text(&(template.start..action.start));
            let start = template.start + before.rfind('\n').map_or(0, |newline| newline + 1);
            let text = template.text(&(start..action.end)).trim();
            let first_line = text.lines().next().unwrap_or_default();
            let lines = template.text(&(template.start..start)).lines();
            let earlier = lines.filter(|line| line.trim_start().starts_with(first_line)).count();
            path += &format!("{}\0{text}\0{earlier}\0", template.name);
            for (key, element) in loops {
                // An element's name outlasts insertions before it; its index does not.
                let names = [
                    key.clone(),
                    element.clone(),
                    element.entry("name"),
                    element.entry("username"),
                ];
                let name = names.iter().map(Value::str).find(|name| !name.is_empty());
                path +=
                    &name.map_or_else(|| format!("#{}\0", key.int()), |name| format!("={name}\0"));
            }
        }
        (path, self.0.get(first).and_then(|frame| frame.file_run).unwrap_or(0))
    }
}
