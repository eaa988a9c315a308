//! The function library. `x.f(y)` and `f(x, y)` are the same call.

mod call;
mod collections;
mod encoding;
mod numbers;
mod operators;
mod stored;
mod text;

pub use call::Function;
pub use operators::sorted;
pub use stored::{TEXT, UNAVAILABLE};
pub use text::slug;

/// Every function that has a name.
pub fn all() -> impl Iterator<Item = &'static Function> {
    [text::FUNCTIONS, collections::FUNCTIONS, numbers::FUNCTIONS, encoding::FUNCTIONS]
        .into_iter()
        .flatten()
}

pub fn find(name: &str) -> Option<&'static Function> {
    operators::OPERATORS.iter().chain(all()).find(|function| function.name() == name)
}

/// Whether some function is called `word.something`.
pub fn is_namespace(word: &str) -> bool {
    all().any(|function| function.name().split_once('.').is_some_and(|(space, _)| space == word))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_lists_every_function() {
        let manual = include_str!("../../../../../docs/expressions.md");
        for usage in super::all().map(|function| function.usage) {
            assert!(manual.contains(&format!("`{usage}`")), "{usage}");
        }
    }
}
