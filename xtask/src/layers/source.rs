//! The paths that one Rust file names. It is read as tokens, so that macros' arguments count too.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{LexError, TokenStream, TokenTree};

/// The parts of a path such as `crate::plan::Step`.
pub type Segments = Vec<String>;

#[derive(Default)]
pub struct Source {
    /// What each name that a `use` brings in stands for.
    pub aliases: BTreeMap<String, Segments>,
    /// All that the file needs. A `pub use` that only hands a name on is not among them.
    pub paths: BTreeSet<Segments>,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self, LexError> {
        let mut source = Self::default();
        source.scan(text.parse()?);
        Ok(source)
    }

    fn scan(&mut self, tokens: TokenStream) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            rest = &rest[self.scan_first(rest)..];
        }
    }

    /// Takes in whatever `tokens` start with, and returns its length.
    fn scan_first(&mut self, tokens: &[TokenTree]) -> usize {
        let is = |at: usize, text: &str| tokens.get(at).is_some_and(|own| own.to_string() == text);
        let visibility = usize::from(is(0, "pub"));
        let keyword = visibility + usize::from(visibility == 1 && is_group(tokens.get(1)));
        if is(0, "#") && is(1, "[cfg (test)]") && is(2, "mod") {
            // Unit tests may use any part of their crate.
            return tokens.len().min(5);
        }
        if is(keyword, "mod") {
            return tokens.len().min(keyword + 2);
        }
        if is(keyword, "use") && !is(keyword + 1, "<") {
            let end = (keyword..tokens.len()).find(|at| is(*at, ";")).unwrap_or(tokens.len());
            self.import(tokens[keyword + 1..end].iter().cloned().collect(), &[], visibility == 1);
            return end;
        }
        match &tokens[0] {
            TokenTree::Group(group) => self.scan(group.stream()),
            TokenTree::Ident(first) => {
                let (mut path, mut at) = (vec![first.to_string()], 1);
                while let Some(TokenTree::Ident(next)) = tokens.get(at + 2)
                    && is(at, ":")
                    && is(at + 1, ":")
                {
                    path.push(next.to_string());
                    at += 3;
                }
                self.paths.insert(path);
                return at;
            }
            _ => {}
        }
        1
    }

    /// Takes in a list such as `a::{self, b as c}, d::*`, which follows `prefix` in a `use`.
    fn import(&mut self, list: TokenStream, prefix: &[String], is_public: bool) {
        let tokens: Vec<_> = list.into_iter().collect();
        for item in tokens.split(|token| token.to_string() == ",").filter(|it| !it.is_empty()) {
            let words = item.iter().filter(|token| !is_group(Some(token))).map(ToString::to_string);
            let mut path: Segments = prefix.iter().cloned().chain(words).collect();
            path.retain(|word| word != ":" && word != "$");
            if let Some(TokenTree::Group(inner)) = item.last() {
                self.import(inner.stream(), &path, is_public);
                continue;
            }
            let renaming = path.iter().position(|word| word == "as");
            let alias = renaming.and_then(|at| path.split_off(at).pop());
            path.pop_if(|last| last == "self");
            if !is_public {
                self.paths.insert(path.clone());
            }
            if let Some(alias) = alias.or_else(|| path.last().cloned()) {
                self.aliases.insert(alias, path);
            }
        }
    }
}

fn is_group(token: Option<&TokenTree>) -> bool {
    matches!(token, Some(TokenTree::Group(_)))
}
