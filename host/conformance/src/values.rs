//! Making up and comparing values.

use std::hash::{BuildHasher, RandomState};

use isoform_model::{Path, Step, Value};

/// So many random hex digits.
pub(crate) fn random_hex(digits: usize) -> String {
    let random = RandomState::new();
    (0..digits).map(|index| format!("{:x}", random.hash_one(index) % 16)).collect()
}

/// The first place where `found` lacks something that `expected` has. An unknown expects anything.
pub(crate) fn mismatch(expected: &Value, found: &Value) -> Option<String> {
    leaves(expected).into_iter().find_map(|path| {
        let (wanted, got) = (expected.get(&path)?, found.get(&path).unwrap_or_default());
        let any_map = wanted.as_map().is_some() && got.as_map().is_some();
        if wanted.is_unknown() || any_map || wanted.same_data(&got) {
            return None;
        }
        let subject = if path.0.is_empty() { "the whole".into() } else { format!("`{path}`") };
        let wanted = if got.is_secret() { wanted.secret() } else { wanted };
        Some(format!("{subject} is {got}, not {wanted}"))
    })
}

/// Where two values differ, for a message.
pub(crate) fn difference(before: &Value, after: &Value) -> Option<String> {
    mismatch(before, after).or_else(|| {
        let is_new = |path: &Path| before.get(path).is_none();
        Some(format!("`{}` has appeared", leaves(after).into_iter().find(is_new)?))
    })
}

/// The paths of the scalars, and of the empty lists and maps.
pub(crate) fn leaves(value: &Value) -> Vec<Path> {
    fn below(value: &Value, path: Path) -> Vec<Path> {
        match value.expand(&path.join(Step::Any)) {
            parts if parts.is_empty() => vec![path],
            parts => parts.into_iter().flat_map(|part| below(value, part)).collect(),
        }
    }
    below(value, Path::default())
}
