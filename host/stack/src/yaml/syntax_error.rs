//! Names the cause of a syntax error where YAML's own words would not help.

use std::ops::Range;
use std::sync::Arc;

use isoform_model::{Diagnostic, SourceFile, Span};

use crate::expr::scan::closing_brace;
use crate::report::mistake;

/// Explains the error at `at` in `text`, which is the file with earlier culprits blanked out. If an
/// expression is to blame, also gives its range, so that parsing can go on without it.
pub fn explain(
    file: &Arc<SourceFile>,
    text: &str,
    at: usize,
    cause: &str,
) -> (Diagnostic, Option<Range<usize>>) {
    let at = text.floor_char_boundary(at);
    let span = |range| Span { file: file.clone(), range };
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let line = text[start..].split('\n').next().unwrap_or_default();
    if let Some(found) = expression_around(line, at - start) {
        let (before, written) = (&line[..found.start], &line[found.clone()]);
        let inside = |quote| before.matches(quote).count() % 2 == 1 && written.contains(quote);
        let quoted = format!("quote the whole value: \"{}\"", written.replace('"', "'"));
        let (message, help) = if inside('"') || inside('\'') {
            ("a quote in this expression ends YAML's own quotes", "use \" outside and ' inside")
        } else if before.matches('"').count() % 2 == 1 {
            ("YAML reads the backslash in this expression", "write it twice: \\\\")
        } else if at - start > found.start + 2 && written.contains(": ") {
            ("YAML reads the `: ` in this expression as the start of a map", &*quoted)
        } else {
            ("inside `{ }` or `[ ]`, YAML reads an expression's braces as its own", &*quoted)
        };
        let range = start + found.start..start + found.end;
        return (mistake(&span(range.clone()), message, help), Some(range));
    }
    let help = isoform_yaml::remedy(text, 1 + text[..start].matches('\n').count(), cause);
    let end = text.ceil_char_boundary((at + 1).min(start + line.len()));
    (mistake(&span(at..end), format!("this is not valid YAML: {cause}"), help), None)
}

fn expression_around(line: &str, column: usize) -> Option<Range<usize>> {
    let start = line.get(..line.ceil_char_boundary(column + 2))?.rfind("${")?;
    let end = start + 2 + closing_brace(&line[start + 2..])? + 1;
    (start..end).contains(&column).then_some(start..end)
}
