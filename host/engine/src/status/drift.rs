//! The fields of one object that were changed or added outside, and who did it.

use isoform_model::provider::Writer;
use isoform_model::{Path, Step, Value};

use super::report::{Addition, Drift, Write};
use crate::planning::within_member;
use crate::values::changes;

/// The inputs of a resource or of one member.
pub(super) struct Comparison<'a> {
    /// The member's name.
    pub(super) member: Option<&'a str>,
    /// As they were applied, less what is ignored.
    pub(super) declared: &'a Value,
    /// As they are, less what is ignored.
    pub(super) live: &'a Value,
    /// As they are. Writers' pointers lead into this.
    pub(super) whole: &'a Value,
    /// The resource's `ignoreChanges`.
    pub(super) ignored: &'a [Path],
}

impl Comparison<'_> {
    pub(super) fn drift(&self, writers: &[Writer]) -> Vec<Drift> {
        let changes = changes(Some(self.declared), Some(self.live)).into_iter();
        changes
            .map(|change| Drift { write: self.last_write(&change.path, writers), change })
            .collect()
    }

    /// The latest of those that have set the field, a part of it, or a value that holds it whole.
    /// Nobody holds a field that was removed.
    fn last_write(&self, path: &Path, writers: &[Writer]) -> Option<Write> {
        let place = Path::from_pointer(&self.whole.expand(path).pop()?.to_pointer());
        let overlaps = |pointer: &String| {
            Path::from_pointer(pointer).0.iter().zip(&place.0).all(|(own, other)| own == other)
        };
        let holders = writers.iter().filter(|writer| writer.inputs.iter().any(overlaps));
        holders.max_by_key(|writer| &writer.time).and_then(write)
    }

    pub(super) fn additions(&self, writers: &[Writer]) -> Vec<Addition> {
        let mut found = Vec::new();
        for writer in writers {
            let shown =
                writer.added.iter().filter(|it| !it.parse().is_ok_and(|it| self.ignores(&it)));
            found.extend(shown.map(|path| Addition { path: path.clone(), write: write(writer) }));
        }
        found
    }

    fn ignores(&self, path: &Path) -> bool {
        self.ignored.iter().any(|Path(pattern)| {
            let own = self.member.map_or(Some(&pattern[..]), |name| within_member(pattern, name));
            own.is_some_and(|pattern| self.covers(pattern, path))
        })
    }

    /// Whether `path` lies in what `pattern` names. One may name an item `[0]`, and the other
    /// `[name=api]`.
    fn covers(&self, pattern: &[Step], Path(path): &Path) -> bool {
        let places = |steps: &[Step]| self.whole.expand(&Path(steps.to_vec()));
        let agree = |depth: usize| {
            let is_named = |place: &Path| places(&pattern[..=depth]).contains(place);
            pattern[depth] == Step::Any
                || pattern[depth] == path[depth]
                || places(&path[..=depth]).iter().any(is_named)
        };
        pattern.len() <= path.len() && (0..pattern.len()).all(agree)
    }
}

fn write(Writer { name, time, .. }: &Writer) -> Option<Write> {
    let time = (!time.is_empty()).then(|| time.clone());
    (!name.is_empty()).then(|| Write { by: name.clone(), time })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn writer(name: &str, time: &str, inputs: &[&str], added: &[&str]) -> Writer {
        let texts = |texts: &[&str]| texts.iter().map(|&text| text.into()).collect();
        Writer { name: name.into(), time: time.into(), inputs: texts(inputs), added: texts(added) }
    }

    #[test]
    fn a_change_goes_to_the_last_writer_of_its_place() {
        let declared = &json!({"args": ["a"], "c": [{"name": "api", "image": "1"}], "x": 1}).into();
        let live = &json!({"args": ["b"], "c": [{"name": "api", "image": "2"}], "xy": 1}).into();
        let writers = [
            writer("second", "2026-01-02", &["/c/0/image"], &[]),
            writer("first", "2026-01-01", &["/c/0/image", "/args", "/xy"], &[]),
        ];
        let drift =
            Comparison { member: None, declared, live, whole: live, ignored: &[] }.drift(&writers);
        let by = |it: &Drift| {
            format!("{} {}", it.change.path, it.write.as_ref().map_or("?", |it| &it.by))
        };
        let expected = ["args[0] first", "c[name=api].image second", "x ?", "xy first"];
        assert_eq!(drift.iter().map(by).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn an_ignored_addition_is_left_out_however_its_item_is_named() {
        let live = &json!({"c": [{"name": "api"}, {"name": "log"}]}).into();
        let added = ["c[name=api].env[name=A]", "c[name=log].env[name=B]", "c[name=log].tty", "x"];
        let ignored = &["objects.web.c[0].env", "objects.*.c[*].tty", "objects.db.x", "x"]
            .map(|it| it.parse().unwrap());
        let comparison =
            Comparison { member: Some("web"), declared: live, live, whole: live, ignored };
        let shown = comparison.additions(&[writer("kubectl", "", &[], &added)]);
        assert_eq!(shown.iter().map(|it| &it.path).collect::<Vec<_>>(), [added[1], added[3]]);
    }
}
