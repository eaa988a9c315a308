//! Comprehensions: `list.map(x, ...)` and its kin. A map is visited in the order of its keys.

use isoform_model::Value;

use super::eval::{MapBuilder, Outcome, marked, truth};
use super::{Expr, Fault, Machine, operators};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    All,
    Exists,
    ExistsOne,
    Filter,
    List,
    Map,
    MapEntry,
    SortBy,
}

/// One way to write a loop.
pub struct Form {
    pub usage: &'static str,
    pub kind: Kind,
    /// The numbers of variables that it takes.
    counts: &'static [usize],
    /// Whether a condition may stand before the body.
    filters: bool,
}

const fn form(usage: &'static str, kind: Kind, counts: &'static [usize], filters: bool) -> Form {
    Form { usage, kind, counts, filters }
}

const FORMS: &[Form] = &[
    form("list.all(x, test)", Kind::All, &[1, 2], false),
    form("list.exists(x, test)", Kind::Exists, &[1, 2], false),
    form("list.exists_one(x, test)", Kind::ExistsOne, &[1, 2], false),
    form("list.existsOne(x, test)", Kind::ExistsOne, &[1, 2], false),
    form("list.filter(x, test)", Kind::Filter, &[1], false),
    form("list.map(x, result)", Kind::List, &[1], true),
    form("list.sortBy(x, key)", Kind::SortBy, &[1], false),
    form("map.transformList(k, v, result)", Kind::List, &[2], true),
    form("map.transformMap(k, v, result)", Kind::Map, &[2], true),
    form("map.transformMapEntry(k, v, {key: result})", Kind::MapEntry, &[2], true),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    FORMS.iter().map(Form::name)
}

pub fn find(name: &str) -> Option<&'static Form> {
    FORMS.iter().find(|form| form.name() == name)
}

impl Form {
    pub fn name(&self) -> &'static str {
        self.usage.split(['.', '(']).nth(1).unwrap_or_default()
    }

    /// How many of so many arguments, the source included, are variables.
    pub fn variables(&self, arguments: usize) -> Option<usize> {
        let fits = |count: &usize| arguments == count + 2 || self.filters && arguments == count + 3;
        self.counts.iter().copied().find(fits)
    }
}

pub struct Loop {
    pub kind: Kind,
    pub source: Expr,
    /// It has two variables: the key or index, and the value.
    pub paired: bool,
    pub filter: Option<Expr>,
    pub body: Expr,
}

/// One turn of a loop.
struct Turn {
    key: Value,
    item: Value,
}

impl Loop {
    pub fn run(&self, machine: &mut Machine) -> Outcome {
        let source = machine.eval(&self.source)?;
        let secret = source.is_secret();
        let turns: Vec<Turn> = match source.unwrapped() {
            Value::List(items) => (0..)
                .zip(items.iter())
                .map(|(index, item)| Turn { key: Value::from(index), item: item.clone() })
                .collect(),
            Value::Map(map) if !map.is_open() => map
                .iter()
                .map(|(key, item)| Turn {
                    key: marked(key.into(), secret),
                    item: if self.paired { item.clone() } else { key.into() },
                })
                .collect(),
            Value::Map(_) | Value::Unknown => return Ok(marked(Value::Unknown, secret)),
            other => return Err(Fault::expected("what a loop visits", "a list or a map", other)),
        };
        machine.spend(turns.len())?;
        let turns = turns.into_iter().map(|turn| Turn { item: marked(turn.item, secret), ..turn });
        let result = match self.kind {
            Kind::All | Kind::Exists => {
                let test = |machine: &mut Machine, turn| self.at(machine, &turn, &self.body);
                machine.decide(self.kind == Kind::Exists, turns, test)?
            }
            _ => self.collect(machine, turns)?,
        };
        machine.weigh(&result)?;
        Ok(marked(result, secret))
    }

    fn at(&self, machine: &mut Machine, turn: &Turn, expr: &Expr) -> Outcome {
        let locals = self.paired.then(|| turn.key.clone()).into_iter().chain([turn.item.clone()]);
        machine.with_locals(locals, |machine| machine.eval(expr))
    }

    fn collect(&self, machine: &mut Machine, turns: impl Iterator<Item = Turn>) -> Outcome {
        let tests_only = matches!(self.kind, Kind::Filter | Kind::ExistsOne);
        let test = if tests_only { Some(&self.body) } else { self.filter.as_ref() };
        let (mut kept, mut secret) = (Vec::new(), false);
        for turn in turns {
            if let Some(test) = test {
                let verdict = self.at(machine, &turn, test)?;
                secret |= verdict.is_secret();
                match truth(&verdict)? {
                    Some(true) => {}
                    Some(false) => continue,
                    None => return Ok(marked(Value::Unknown, secret)),
                }
            }
            let result =
                if tests_only { turn.item.clone() } else { self.at(machine, &turn, &self.body)? };
            kept.push((turn, result));
        }
        let result = match self.kind {
            Kind::ExistsOne => (kept.len() == 1).into(),
            Kind::Map | Kind::MapEntry => self.entries(machine, kept)?,
            Kind::SortBy => {
                secret |= kept.iter().any(|(_, key)| key.is_secret());
                operators::sorted(kept.into_iter().map(|(turn, key)| (key, turn.item)).collect())?
            }
            _ => Value::List(kept.into_iter().map(|(_, result)| result).collect()),
        };
        if secret {
            machine.weigh(&result)?;
        }
        Ok(marked(result, secret))
    }

    fn entries(&self, machine: &mut Machine, kept: Vec<(Turn, Value)>) -> Outcome {
        let mut map = MapBuilder::default();
        for (turn, result) in kept {
            if self.kind == Kind::Map {
                // The keys of a secret map stay inside one, as the result is secret too.
                map.add(turn.key.unwrapped(), result)?;
                continue;
            }
            let entries = match &result {
                Value::Map(entries) if !entries.is_open() => entries,
                Value::Map(_) | Value::Unknown | Value::Secret(_) => {
                    map.add(&marked(Value::Unknown, result.is_secret()), Value::Null)?;
                    continue;
                }
                other => return Err(Fault::expected("each entry", "a map", other)),
            };
            machine.weigh(&result)?;
            entries.iter().try_for_each(|(key, value)| map.add(&key.into(), value.clone()))?;
        }
        map.finish()
    }
}
