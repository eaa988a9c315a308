//! What a record keeps so that a rollback can declare its resource again, with no stack file.
//!
//! The serialised form is part of the stored format. It is stored as one secret text, since only a
//! provider can tell which of the properties are secret.

use std::collections::BTreeMap;

use isoform_model::Value;
use isoform_model::formula::Formula;
use serde::{Deserialize, Serialize};

/// serde_json reads 128 levels. A part takes two, a formula's node three, and a value the rest.
const MOST_LEVELS: usize = 110;
/// A formula may take this, and four times its value. Variables that each use the last one twice
/// make one of any size, and a thousand resources could each store one large table.
const SPARE_BYTES: usize = 8192;

/// A resource's properties, and the options that its record's metadata lacks.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Declaration {
    pub(crate) properties: Part,
    /// The user's rule for readiness, as it was written and as a formula.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wait: Option<(String, Formula)>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) delete_before_replace: Option<bool>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) force_conflicts: bool,
    /// Whether it has the option `import`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) imports: bool,
}

impl Declaration {
    pub(crate) fn to_value(&self) -> Value {
        serde_json::to_string(self).map_or(Value::Null, |text| Value::from(text).secret())
    }

    pub(crate) fn from_value(stored: &Value) -> Option<Self> {
        serde_json::from_str(stored.as_str()?).ok()
    }
}

/// A part of the properties, told by how it differs from the checked inputs at the same place.
#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Part {
    /// It does not.
    #[default]
    Same,
    Value(Value),
    Map(BTreeMap<String, Self>),
    List(Vec<Self>),
    /// It comes from other resources: how, unless that is too large to store, and what that gave.
    Computed(Option<Formula>, Box<Self>),
}

impl Part {
    /// The `value` that `formula` gave, and that the provider made into `checked`.
    pub(crate) fn of(value: &Value, formula: Option<&Formula>, checked: &Value) -> Self {
        Self::at(0, value, formula, checked)
    }

    fn at(level: usize, value: &Value, formula: Option<&Formula>, checked: &Value) -> Self {
        let inner = |value: Option<&Value>, formula: Option<&Formula>, checked: Option<&Value>| {
            let [value, checked] = [value, checked].map(|it| it.unwrap_or(&Value::Null));
            Self::at(level + 2, value, formula, checked)
        };
        let item = |index: usize| checked.as_list().and_then(|items| items.get(index));
        let room = MOST_LEVELS.saturating_sub(level);
        match (formula.filter(|it| it.constant().is_none() && room > 0), value) {
            (Some(Formula::Map(entries)), Value::Map(map)) => {
                let entry = |(key, it): (&String, _)| {
                    (key.clone(), inner(map.get(key), Some(it), checked.field(key)))
                };
                Self::Map(entries.iter().map(entry).collect())
            }
            (Some(Formula::List(formulas)), Value::List(items))
                if formulas.len() == items.len() =>
            {
                let parts = items.iter().zip(&**formulas).enumerate();
                Self::List(parts.map(|(at, (it, f))| inner(Some(it), Some(f), item(at))).collect())
            }
            (Some(formula), _) => {
                let fits =
                    formula.fits(room / 3, &mut (SPARE_BYTES + 4 * value.to_json_text().len()));
                Self::Computed(
                    fits.then(|| formula.clone()),
                    inner(Some(value), None, Some(checked)).into(),
                )
            }
            _ if value.same_data(checked) => Self::Same,
            (_, Value::Map(map)) if room > 0 && checked.as_map().is_some() => {
                let entry =
                    |(key, it): (&str, _)| (key.into(), inner(Some(it), None, checked.field(key)));
                Self::Map(map.iter().map(entry).collect())
            }
            (_, Value::List(items)) if room > 0 && checked.as_list().is_some() => {
                let parts = items.iter().enumerate();
                Self::List(parts.map(|(at, it)| inner(Some(it), None, item(at))).collect())
            }
            _ => Self::Value(value.clone()),
        }
    }

    /// The properties again. A computed part is a constant, unless `keeps` says to keep its formula,
    /// given the value that it had.
    pub(crate) fn formula(
        &self,
        checked: &Value,
        keeps: &dyn Fn(Option<&Formula>, &Value) -> bool,
    ) -> Formula {
        let inner = |part: &Self, checked: Option<&Value>| {
            let formula = part.formula(checked.unwrap_or(&Value::Null), keeps);
            let is_null = formula.constant().is_some_and(Value::is_null);
            (!is_null || !matches!(part, Self::Computed(..))).then_some(formula)
        };
        match self {
            Self::Same => Formula::Value(checked.clone()),
            Self::Value(value) => Formula::Value(value.clone()),
            Self::Map(parts) => Formula::map(
                parts.iter().filter_map(|(key, it)| Some((key, inner(it, checked.field(key))?))),
            ),
            Self::List(parts) => {
                let item = |index: usize| checked.as_list().and_then(|items| items.get(index));
                let items = parts.iter().enumerate().filter_map(|(at, it)| inner(it, item(at)));
                Formula::list(items.collect())
            }
            Self::Computed(formula, result) => {
                let constant = result.formula(checked, keeps);
                let is_kept = constant.constant().is_some_and(|it| keeps(formula.as_ref(), it));
                formula.clone().filter(|_| is_kept).unwrap_or(constant)
            }
        }
    }

    /// The properties as they were evaluated.
    pub(crate) fn value(&self, checked: &Value) -> Value {
        self.formula(checked, &|_, _| false).constant().cloned().unwrap_or_default()
    }
}
