//! The formulas of templates, and of the values that a `forEach` or a component passes on.

use isoform_model::formula::Formula;
use isoform_model::program::{NodeId, Scope};
use isoform_model::{Map, Value};

use crate::expr::formula::{GET, MAP, OPTIONAL, TEXT, apply};
use crate::expr::{Roots, as_text};
use crate::template::{Evaluator, Template};

impl Template {
    /// Evaluates all of it that does not come from a resource.
    pub fn formula(&self, roots: &dyn Roots) -> Formula {
        // As in evaluation, an expression that is null drops its entry.
        let kept = |part: &Self| {
            let is_null = |it: &Formula| it.constant().is_some_and(Value::is_null);
            Some(part.formula(roots)).filter(|it| !is_null(it) || part.constant().is_some())
        };
        match self {
            Self::Constant(value) => Formula::Value(value.clone()),
            Self::Whole(placeholder) => placeholder.expression.formula(roots),
            Self::Text(parts) => {
                let parts: Vec<_> = parts.iter().map(|part| part.formula(roots)).collect();
                match parts.iter().all(|part| part.constant().is_some()) {
                    true => Formula::Value(Evaluator::new(roots).value(self)),
                    false => apply(TEXT, parts),
                }
            }
            Self::List(items) => Formula::list(items.iter().filter_map(kept).collect()),
            Self::Map(entries, _) => {
                map(entries.iter().filter_map(|(key, value)| kept(key).zip(kept(value))).collect())
            }
        }
    }
}

fn map(entries: Vec<(Formula, Formula)>) -> Formula {
    let key = |key: &Formula| Some(as_text(key.constant()?)?.into_owned());
    let named: Option<Vec<_>> = entries.iter().map(|(k, v)| Some((key(k)?, v.clone()))).collect();
    named.map(Formula::map).unwrap_or_else(|| {
        let optional =
            |it: Formula| if it.constant().is_some() { it } else { apply(OPTIONAL, [it]) };
        apply(MAP, entries.into_iter().flat_map(|(key, value)| [key, optional(value)]))
    })
}

/// The formula of a node, which is a constant unless its value comes from a resource.
pub fn of_node(scope: &dyn Scope, id: &NodeId) -> Formula {
    scope.formula(id).unwrap_or_else(|| Formula::Value(scope.value(id).unwrap_or_default()))
}

/// The entry of a map that is known to have `key`.
pub fn entry(map: &Formula, key: &str) -> Formula {
    map.field(key).unwrap_or_else(|| apply(GET, [map.clone(), Formula::Value(key.into())]))
}

/// A component's inputs as they are `bound`. `formula` is that of the properties that are `given`.
pub fn inputs(formula: &Formula, given: &Value, bound: &Map) -> Formula {
    Formula::map(bound.iter().map(|(key, value)| {
        let computed = given.field(key).filter(|it| !it.is_null()).map(|_| entry(formula, key));
        let computed = computed.filter(|it| it.constant().is_none());
        (key, computed.unwrap_or_else(|| Formula::Value(value.clone())))
    }))
}
