//! Values that must not be shown.

use std::rc::Rc;

use crate::{Field, Secret, Struct, Value, Walk};

impl Value {
    /// `value` as a secret that is shown as `masked`.
    pub fn secret(value: impl Into<Self>, masked: impl Into<Rc<str>>) -> Self {
        Self::Secret(Rc::new(Secret { value: value.into(), masked: masked.into() }))
    }

    /// Whether this very value is a secret. A list or a map never is, though it may hold some.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Secret(_))
    }

    /// The value of a secret; anything else as it is.
    pub fn bare(&self) -> &Self {
        if let Self::Secret(secret) = self { &secret.value } else { self }
    }

    /// Like [`str`](Self::str), but the masked text of a secret.
    pub fn masked_str(&self) -> &str {
        if let Self::Secret(secret) = self { &secret.masked } else { self.str() }
    }

    /// Strings joined end to end. What is secret in them stays so.
    pub fn concat(parts: &[&Self]) -> Self {
        let join = |text: fn(&Self) -> &str| parts.iter().map(|p| text(p)).collect::<String>();
        match parts.iter().any(|part| part.is_secret()) {
            true => Self::secret(join(Self::str), join(Self::masked_str)),
            false => join(Self::str).into(),
        }
    }

    /// The same data with no secret in it, at any depth.
    pub fn revealed(&self) -> Result<Self, String> {
        let copy = self.rewrite(&mut Walk::default(), &|secret| secret.value.clone(), &|_| None)?;
        Ok(copy.unwrap_or_else(|| self.clone()))
    }

    /// A copy in which each secret is replaced, and each key for which `rename` has another.
    /// `None` if nothing would change.
    pub fn rewrite(
        &self,
        walk: &mut Walk,
        replace: &dyn Fn(&Secret) -> Self,
        rename: &dyn Fn(&Rc<str>) -> Option<Rc<str>>,
    ) -> Result<Option<Self>, String> {
        let mut changed = false;
        let mut inner = |value: &Self| {
            let new = walk.enter(|walk| value.rewrite(walk, replace, rename))?;
            changed |= new.is_some();
            Ok::<_, String>(new.unwrap_or_else(|| value.clone()))
        };
        let copy = match self {
            Self::Secret(secret) => return Ok(Some(replace(secret))),
            Self::List(items, kind) => {
                Self::list(*kind, items.iter().map(inner).collect::<Result<Vec<_>, _>>()?)
            }
            Self::Map(map, kind) => {
                let (mut entries, mut renamed) = (map.entries(), false);
                for (key, value) in &mut entries {
                    *value = inner(value)?;
                    if let Some(new) = rename(key) {
                        (*key, renamed) = (new, true);
                    }
                }
                let copy = || Self::Map(entries.into_iter().collect(), *kind);
                return Ok((changed || renamed).then(copy));
            }
            Self::Struct(data) => data.with_fields(&mut inner)?.into(),
            _ => return Ok(None),
        };
        Ok(changed.then_some(copy))
    }
}

impl Struct {
    /// A copy whose fields have the values that `change` gives.
    pub fn with_fields<E>(
        &self,
        change: &mut dyn FnMut(&Value) -> Result<Value, E>,
    ) -> Result<Self, E> {
        let fields = self.fields.iter().map(|f| Ok(Field { value: change(&f.value)?, ..*f }));
        let (type_name, text, json) = (self.type_name, self.text.clone(), self.json.clone());
        Ok(Self { type_name, fields: fields.collect::<Result<_, E>>()?, text, json })
    }
}
