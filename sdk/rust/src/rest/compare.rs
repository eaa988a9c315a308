//! Comparing declared values with live ones, and folding the differences in.

use isoform_protocol::json::keys;

use super::field::{ANY, Field, Flag, Shape};
use super::{items, plain};
use crate::Json;

/// How much of an object is compared.
#[derive(Clone, Copy)]
struct Scope {
    /// The fields that the declaration leaves out must be at their defaults.
    whole: bool,
    /// Both sides are declarations, so the fields that the API does not show count too.
    unread: bool,
}

const LIVE: Scope = Scope { whole: false, unread: false };
const LIVE_ITEM: Scope = Scope { whole: true, ..LIVE };
const DECLARED: Scope = Scope { unread: true, ..LIVE };

/// Absent, null, empty, false and zero are alike. An empty object is not: `everyone: {}` means
/// something.
fn is_blank(value: &Json) -> bool {
    value.is_null()
        || *value == false
        || *value == 0
        || *value == ""
        || value.as_array().is_some_and(Vec::is_empty)
}

impl Field {
    /// Whether `live` means what `declared` says. A null on either side stands for the default.
    pub fn agrees(&self, declared: &Json, live: &Json) -> bool {
        self.covers(declared, live, LIVE)
    }

    /// Whether two declarations mean the same.
    pub(super) fn is_same(&self, a: &Json, b: &Json) -> bool {
        self.covers(a, b, DECLARED) && self.covers(b, a, DECLARED)
    }

    fn covers(&self, declared: &Json, live: &Json, scope: Scope) -> bool {
        if declared == live {
            return true;
        }
        let [declared, live] =
            &[declared, live].map(|side| self.or_default(side).unwrap_or_default());
        if !self.is_many() {
            return self.covers_one(declared, live, scope);
        }
        let (declared, live) = (items(declared), items(live));
        let agree = |a, b| self.covers_one(a, b, Scope { whole: true, ..scope });
        if self.is(Flag::Set) {
            declared.iter().all(|a| live.iter().any(|b| agree(a, b)))
                && live.iter().all(|b| declared.iter().any(|a| agree(a, b)))
        } else {
            declared.len() == live.len() && declared.iter().zip(live).all(|(a, b)| agree(a, b))
        }
    }

    fn covers_one(&self, declared: &Json, live: &Json, scope: Scope) -> bool {
        match (self.shape, declared, live) {
            (Shape::Object(fields), ..) => {
                let left_out = fields.iter().map(|field| field.name).filter(|_| scope.whole);
                keys(declared).chain(left_out).all(|key| {
                    let part = self.part(key);
                    !(scope.unread || part.is_readable())
                        || part.covers(&declared[key], &live[key], scope)
                })
            }
            (Shape::Map, ..) => {
                keys(declared).chain(keys(live)).all(|key| declared[key] == live[key])
            }
            (_, Json::Object(_), Json::Object(_)) => {
                keys(declared).all(|key| ANY.agrees(&declared[key], &live[key]))
            }
            (_, Json::Array(_), Json::Array(_)) => ANY.list().agrees(declared, live),
            (_, Json::Number(a), Json::Number(b)) if a.is_f64() || b.is_f64() => {
                a.as_f64() == b.as_f64()
            }
            _ => {
                is_blank(declared) && is_blank(live)
                    || self.canonical(declared) == self.canonical(live)
            }
        }
    }

    /// A scalar as text that is equal for all spellings of it.
    pub(super) fn canonical(&self, value: &Json) -> String {
        let text = plain(value);
        let text = self.canon.map(|canon| canon(&text)).unwrap_or(text);
        if self.is(Flag::AnyCase) { text.to_ascii_lowercase() } else { text }
    }

    /// `live` in the shape of `declared`, and in its spelling wherever they agree.
    pub(super) fn fold(&self, declared: &Json, live: &Json) -> Json {
        if self.agrees(declared, live) {
            return declared.clone();
        }
        match self.shape {
            _ if self.is_many() => {
                let place =
                    |item| items(declared).iter().position(|a| self.covers_one(a, item, LIVE_ITEM));
                let mut placed: Vec<_> =
                    items(live).iter().map(|item| (place(item), item)).collect();
                if self.is(Flag::Set) {
                    placed.sort_by_key(|(place, _)| place.unwrap_or(usize::MAX));
                }
                let spelt = |(place, item): (Option<usize>, _)| match place {
                    Some(index) => declared[index].clone(),
                    None => self.project_one(item),
                };
                placed.into_iter().map(spelt).collect()
            }
            Shape::Object(_) if declared.is_object() => {
                let fold = |key| match self.part(key) {
                    part if part.is_readable() => (key, part.fold(&declared[key], &live[key])),
                    _ => (key, declared[key].clone()),
                };
                keys(declared).map(fold).collect()
            }
            _ => self.project(live),
        }
    }

    /// `old`, with the live value of each key that `new` declares for the first time.
    pub(super) fn extend(&self, old: &Json, new: &Json, live: &Json) -> Json {
        let mut extended = old.clone();
        for key in keys(new).filter(|_| self.is_divisible(old)) {
            let part = self.part(key);
            extended[key] = match &old[key] {
                Json::Null if live[key].is_null() || !part.is_readable() => continue,
                Json::Null => part.fold(&new[key], &live[key]),
                old => part.extend(old, &new[key], &live[key]),
            };
        }
        extended
    }

    /// What a user would write to declare `live`.
    pub(super) fn project(&self, live: &Json) -> Json {
        match live {
            Json::Array(list) if self.is_many() => {
                list.iter().map(|item| self.project_one(item)).collect()
            }
            _ => self.project_one(live),
        }
    }

    fn project_one(&self, live: &Json) -> Json {
        match self.shape {
            Shape::Object(fields) if live.is_object() => {
                // What stands in the place of an unread part, like `********`, is not its value.
                let mut projected = project(fields.iter().filter(|it| it.is_readable()), live);
                for key in
                    keys(live).filter(|key| self.is(Flag::Open) && self.part(key).name.is_empty())
                {
                    projected[key] = live[key].clone();
                }
                projected
            }
            _ => live.clone(),
        }
    }
}

/// The fields of `live` that are worth declaring.
pub(super) fn project<'a>(fields: impl Iterator<Item = &'a Field>, live: &Json) -> Json {
    let worth = |field: &&Field| {
        let value = &live[field.name];
        let says_something = value.is_number() || !field.covers(&Json::Null, value, LIVE_ITEM);
        !value.is_null() && (field.is(Flag::Required) || says_something)
    };
    fields.filter(worth).map(|field| (field.name, field.project(&live[field.name]))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::json;
    use crate::rest::{any, boolean, integer, map, object, text};

    const RULE: &[Field] = &[
        text("port", "").or_integer(),
        text("from", "").any_case().set(),
        boolean("enabled", "").default("true"),
    ];

    #[test]
    fn only_a_change_of_meaning_is_a_difference() {
        let (one, rules) = (object("", "", RULE), object("", "", RULE).set());
        for (field, declared, live, expected) in [
            (text("", ""), json!(""), json!(null), true),
            (text("", ""), json!("A"), json!("a"), false),
            (integer("", ""), json!(1), json!(1.0), true),
            (integer("", ""), json!(9007199254740993_u64), json!(9007199254740992_u64), false),
            (text("", "").list(), json!(["a", "b"]), json!(["b", "a"]), false),
            (text("", "").set(), json!([]), json!(["a"]), false),
            (map("", ""), json!({"a": "1"}), json!({"a": "1", "b": "2"}), false),
            (any("", ""), json!({"a": 1}), json!({"a": 1, "b": 2}), true),
            (any("", ""), json!({"everyone": {}}), json!({"email": {}}), false),
            (any("", ""), json!(null), json!({}), false),
            (one, json!({"port": 22}), json!({"port": "22", "from": ["x"]}), true),
            (rules, json!([{"port": 22}]), json!([{"port": "22", "from": ["x"]}]), false),
            (rules, json!([{"port": 22}]), json!([{"port": 22, "enabled": false}]), false),
            (rules, json!([{"port": 22}]), json!([{"port": 22, "enabled": true, "id": 7}]), true),
        ] {
            assert_eq!(field.agrees(&declared, &live), expected, "{declared} and {live}");
        }
    }

    #[test]
    fn folding_keeps_the_users_order_and_spelling_around_the_drift() {
        let declared = json!([{"port": 22, "from": ["A"]}, {"port": 80}, {"port": 443}]);
        let live = json!([
            {"port": "25", "id": 3, "from": [], "enabled": false},
            {"port": "80", "id": 2},
            {"port": "22", "id": 1, "from": ["a"]},
        ]);
        let expected =
            json!([{"port": 22, "from": ["A"]}, {"port": 80}, {"port": "25", "enabled": false}]);
        assert_eq!(object("", "", RULE).set().fold(&declared, &live), expected);
    }
}
