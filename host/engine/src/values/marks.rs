//! Marking what a provider returns as secret, whatever it says itself.

use std::collections::HashSet;

use isoform_model::{Id, Path, Scrubber, Step, Value};

/// The secrets of one resource's inputs: where they are, and what they say.
pub(crate) struct Secrets {
    paths: Vec<Path>,
    texts: Scrubber,
    /// A Secret may well hold a user name that is also its own name. What the user wrote in the
    /// clear is no secret.
    public: HashSet<String>,
}

impl Secrets {
    pub(crate) fn of(inputs: &Value) -> Self {
        Self::with_config(inputs, &Value::Null)
    }

    /// Also those of the provider's config, from which `check` may fill in defaults.
    pub(crate) fn with_config(inputs: &Value, config: &Value) -> Self {
        let (texts, mut public) = (Scrubber::default(), HashSet::new());
        let paths: Vec<_> = inputs.secret_paths().iter().map(|at| by_name(inputs, at)).collect();
        texts.learn(config);
        if !paths.is_empty() || !texts.is_empty() {
            texts.learn(inputs);
            inputs.visit_strings(&mut |text, secret| {
                public.extend((!secret).then(|| text.to_owned()));
            });
        }
        Self { paths, texts, public }
    }

    /// Marks the same places in a value of the same shape, and copies anywhere in it.
    pub(crate) fn conceal(&self, value: &mut Value) {
        self.paths.iter().for_each(|path| value.conceal(path));
        self.conceal_copies(value);
    }

    /// Marks an id that was made from one of the secrets. `Secret/shop/postgres-db` was not made
    /// from `postgres`, if the name `postgres-db` is written in the clear.
    pub(crate) fn conceal_id(&self, id: &mut Id) {
        let is_public =
            |copy: &str| self.public.iter().any(|text| text.contains(copy) && id.contains(text));
        if !self.texts.find(id).into_iter().filter_map(|at| id.get(at)).all(is_public) {
            id.conceal();
        }
    }

    /// Marks the strings that contain one of the secrets.
    pub(crate) fn conceal_copies(&self, value: &mut Value) {
        if !self.texts.is_empty() {
            value.conceal_strings(&|text| !self.public.contains(text) && self.texts.is_in(text));
        }
    }
}

/// The path with names in the place of indexes, since a server may put items of its own first.
fn by_name(root: &Value, path: &Path) -> Path {
    let step = |(depth, step): (usize, &Step)| {
        let named = || {
            let item = root.get(&Path(path.0[..=depth].to_vec()))?;
            let value = item.field("name")?.as_str()?.to_owned();
            Some(Step::Match("name".into(), value))
        };
        matches!(step, Step::Index(_)).then(named).flatten().unwrap_or_else(|| step.clone())
    };
    Path(path.0.iter().enumerate().map(step).collect())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn places_and_copies_are_marked_but_not_what_was_public() {
        let mut inputs: Value = json!({
            "name": "postgres-db", "user": "postgres", "env": [{"name": "PIN", "value": 7}],
        })
        .into();
        inputs.conceal(&"user".parse().unwrap());
        inputs.conceal(&"env[0].value".parse().unwrap());
        let mut outputs: Value = json!({
            "name": "postgres-db", "url": "x://postgres@h", "encoded": "cG9zdGdyZXM=",
            "env": [{"name": "INJECTED", "value": 1}, {"name": "PIN", "value": 7}],
        })
        .into();
        Secrets::of(&inputs).conceal(&mut outputs);
        let marked: Vec<_> = outputs.secret_paths().iter().map(Path::to_string).collect();
        assert_eq!(marked, ["encoded", "env[1].value", "url"]);
        let mut ids = ["postgres/7", "Secret/shop/postgres-db"].map(Id::from);
        ids.iter_mut().for_each(|id| Secrets::of(&inputs).conceal_id(id));
        assert_eq!(ids.map(|id| id.value().is_secret()), [true, false]);
    }
}
