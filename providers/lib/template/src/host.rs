//! The interface between templates and the functions that they call.

use std::ops::Range;
use std::rc::Rc;

use crate::Value;
use crate::ast::Template;

/// Supplies functions and methods.
pub trait Host {
    /// The number by which a function will be called, if it exists.
    fn resolve(&self, name: &str) -> Option<usize>;
    /// The number by which a method will be called, with the receiver as first argument.
    fn method(&self, receiver: &Value, name: &str) -> Option<usize>;
    /// Calls a function or a method.
    fn call(&mut self, number: usize, args: &[Value], site: Site<'_>) -> Result<Value, String>;
    /// A copy in which every scalar and every key is secret.
    fn conceal(&mut self, value: &Value) -> Value;
    /// A copy with the masked text for each secret; `None` if the value holds none.
    fn masked(&self, value: &Value) -> Result<Option<Value>, String>;
    /// The key of a map as a value, which may be secret.
    fn key(&self, key: Rc<str>) -> Value;
}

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
#[derive(Clone, Copy)]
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
                let names = [key, element, &element.entry("name"), &element.entry("username")];
                let name = names.into_iter().map(Value::str).find(|name| !name.is_empty());
                path +=
                    &name.map_or_else(|| format!("#{}\0", key.int()), |name| format!("={name}\0"));
            }
        }
        (path, self.0.get(first).and_then(|frame| frame.file_run).unwrap_or(0))
    }
}
