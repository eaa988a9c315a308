//! Pointing diagnostics at a resource's declaration, and collecting them.

use std::collections::HashSet;
use std::sync::Arc;

use isoform_model::program::Body;
use isoform_model::provider::Problem;
use isoform_model::record::Record;
use isoform_model::{Address, Diagnostic, Path, Step};

pub(crate) type Fallible<T> = Result<T, Vec<Diagnostic>>;

/// Gives diagnostics the address of a resource and the place where it is declared. The default
/// gives them neither.
#[derive(Clone, Default)]
pub(crate) struct Locator {
    pub(crate) address: Address,
    pub(crate) body: Option<Arc<dyn Body>>,
}

impl Locator {
    pub(crate) fn record(record: &Record) -> Self {
        Self { address: record.address.clone(), body: None }
    }

    /// Points a diagnostic at a part of the declaration, like `options.import`.
    pub(crate) fn at(&self, part: &str, diagnostic: Diagnostic) -> Diagnostic {
        self.locate(&part.parse().unwrap_or_default(), diagnostic)
    }

    /// A provider's problem with the part `section` of the declaration.
    pub(crate) fn explain(
        &self,
        section: &str,
        problem: Problem,
        make: impl FnOnce(String) -> Diagnostic,
    ) -> Diagnostic {
        let inner = problem.path.and_then(|path| path.parse::<Path>().ok());
        let path = inner.map(|inner| Path([vec![Step::Key(section.into())], inner.0].concat()));
        let diagnostic = Diagnostic { help: problem.help, ..make(problem.message) };
        self.locate(&path.unwrap_or_default(), diagnostic)
    }

    pub(crate) fn warning(&self, problem: &Problem) -> Diagnostic {
        self.explain("properties", problem.clone(), Diagnostic::warning)
    }

    pub(crate) fn errors(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        self.all(problems, Diagnostic::error)
    }

    pub(crate) fn mistakes(&self, problems: Vec<Problem>) -> Vec<Diagnostic> {
        self.all(problems, Diagnostic::mistake)
    }

    fn all(&self, mut problems: Vec<Problem>, make: fn(String) -> Diagnostic) -> Vec<Diagnostic> {
        if problems.is_empty() {
            problems.push(Problem::new("its provider failed and gave no reason"));
        }
        problems.into_iter().map(|problem| self.explain("properties", problem, make)).collect()
    }

    fn locate(&self, path: &Path, diagnostic: Diagnostic) -> Diagnostic {
        let located = diagnostic.at(self.body.as_ref().and_then(|body| body.locate(path)));
        if self.address.as_str().is_empty() { located } else { located.about(&self.address) }
    }
}

/// A headline, and a line for each of the details.
pub(crate) fn with_details(headline: &str, details: impl IntoIterator<Item = String>) -> String {
    details.into_iter().fold(headline.to_owned(), |text, line| text + "\n" + &line)
}

/// In the order of the files, without the repeats that a shared cause brings.
pub(crate) fn distinct(mut diagnostics: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let place = |d: &Diagnostic| d.span.as_ref().map(|s| (s.file.name.clone(), s.range.start));
    diagnostics.sort_by_cached_key(|d| (d.is_error(), place(d), d.address.clone()));
    let mut seen = HashSet::new();
    diagnostics.retain(|d| seen.insert((place(d), d.address.clone(), d.message.clone())));
    diagnostics
}

/// Fails if there are errors.
pub(crate) fn none(errors: Vec<Diagnostic>) -> Fallible<()> {
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// The errors of a result, if any.
pub(crate) fn errors_of<T>(result: Fallible<T>) -> Vec<Diagnostic> {
    result.err().unwrap_or_default()
}

/// Every result, or every error.
pub(crate) fn all<T>(results: impl IntoIterator<Item = Fallible<T>>) -> Fallible<Vec<T>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(more) => errors.extend(more),
        }
    }
    none(distinct(errors)).map(|()| values)
}
