//! A `wait` rule as a record keeps it, which needs no stack file.

use isoform_model::formula::{Formula, Interpreter};
use isoform_model::program::Condition;
use isoform_model::{Diagnostic, Value};

use super::declaration::Declaration;

pub(crate) struct Rule {
    text: String,
    formula: Formula,
    interpreter: Interpreter,
}

impl Declaration {
    pub(crate) fn rule(&self, interpreter: Interpreter) -> Option<Rule> {
        self.wait.clone().map(|(text, formula)| Rule { text, formula, interpreter })
    }
}

impl Rule {
    /// Whether it holds; none if that depends on an unknown. An error means that a field is not
    /// there yet.
    pub(crate) fn verdict(&self, outputs: &Value) -> Option<bool> {
        match self.formula.evaluate(self.interpreter, &|_| outputs.clone()) {
            Ok(result) if result.has_unknown() => None,
            result => Some(result.is_ok_and(|result| result.as_bool() == Some(true))),
        }
    }
}

impl Condition for Rule {
    fn holds(&self, outputs: &Value) -> Result<bool, Diagnostic> {
        Ok(self.verdict(outputs) == Some(true))
    }

    fn text(&self) -> &str {
        &self.text
    }

    fn formula(&self) -> Formula {
        self.formula.clone()
    }
}
