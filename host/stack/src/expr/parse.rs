//! From an expression's text to the `cel` crate's tree.

use cel::IdedExpr;
use cel::common::ast::{Expr, SelectExpr};
use isoform_model::Diagnostic;

use super::names::is_identifier;
use super::scan;
use crate::limits;

/// The CEL parser recurses through large stack frames, more so when it is not optimised.
const PARSER_STACK_BYTES: usize = 64 << 20;

/// Does `work` on a thread with room for the parser. None if that cannot start, or panics.
pub fn on_parser_thread<T: Send>(work: impl FnOnce() -> T + Send) -> Option<T> {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().stack_size(PARSER_STACK_BYTES);
        thread.spawn_scoped(threads, work).ok()?.join().ok()
    })
}

pub fn parse(text: &str) -> Result<IdedExpr, Diagnostic> {
    let refuse = |message: String| {
        Err(Diagnostic::mistake(message).with_help("move parts of it into `variables`"))
    };
    let too_deep =
        || refuse(format!("the expression nests over {} deep", limits::EXPRESSION_DEPTH));
    if text.len() > limits::EXPRESSION_BYTES {
        return refuse(format!("the expression is over {} bytes long", limits::EXPRESSION_BYTES));
    }
    if scan::depth(text) > limits::EXPRESSION_DEPTH.into() {
        return too_deep();
    }
    if let Some(reference) = reference(text.trim()) {
        return Ok(reference);
    }
    // An empty environment expands no macro, so loops arrive as the calls that the user wrote.
    let parser = cel::Env::default().parser().error_recovery_limit(1);
    let errors = match parser.max_recursion_depth(limits::EXPRESSION_DEPTH).parse(text) {
        Ok(tree) => return Ok(tree),
        Err(failure) => failure.errors,
    };
    if errors.iter().any(|error| error.msg.to_lowercase().contains("recursion")) {
        return too_deep();
    }
    let first = errors.iter().find(|error| error.pos.0 > 0).map(|error| error.pos);
    let rest = first.map_or_else(String::new, |(line, column)| {
        let line = text.lines().nth(line.unsigned_abs() - 1).unwrap_or_default();
        line.chars().skip(column.unsigned_abs().saturating_sub(1)).take(24).collect()
    });
    let message = match rest.trim() {
        _ if text.trim().is_empty() => "the expression is empty".to_owned(),
        "" => "the expression ends too early".to_owned(),
        rest => format!("the expression makes no sense from `{rest}` on"),
    };
    Err(Diagnostic::mistake(message).with_help(syntax_help(text)))
}

fn syntax_help(text: &str) -> String {
    let name_end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    let after_name = &text[name_end.unwrap_or(text.len())..];
    let has_word = |word| text.split_whitespace().any(|own| own == word);
    if text.contains(['“', '”', '‘', '’']) {
        "it has curly quotes; use ' or \"".into()
    } else if text.starts_with('{') && !text.contains(':') {
        format!("use one pair of braces; to keep this as text, write `$${{{text}}}`")
    } else if after_name.starts_with([':', '#', '%', '/', '@', '*', '^', ',']) {
        format!("if this is for a shell, write `$${{{text}}}`")
    } else if text.contains("${") {
        "expressions do not nest; inside one, write names bare and join text with `+`".into()
    } else if text.contains("?.") {
        "an optional field is written `a.?b`".into()
    } else if ["and", "or", "not"].into_iter().any(has_word) {
        "write `&&`, `||` and `!` for and, or and not".into()
    } else {
        "`${...}` holds a CEL expression; write `$${` for a literal `${`".into()
    }
}

/// `a.b['c-d'].e`, which is most expressions, read without the cost of the general parser.
fn reference(text: &str) -> Option<IdedExpr> {
    fn name(text: &str) -> Option<(&str, &str)> {
        let (name, rest) = text.split_at(text.find(['.', '[']).unwrap_or(text.len()));
        is_identifier(name).then_some((name, rest))
    }
    let node = |expr| IdedExpr { id: 0, expr };
    let (root, mut rest) = name(text)?;
    let mut tree = node(Expr::Ident(root.to_owned()));
    for _ in 0..limits::EXPRESSION_DEPTH {
        let field;
        (field, rest) = match rest.strip_prefix('.') {
            Some(after) => name(after)?,
            None if rest.is_empty() => return Some(tree),
            None => rest.strip_prefix("['")?.split_once("']")?,
        };
        if field.contains(['\'', '\\', '\n']) {
            return None;
        }
        let (operand, field) = (Box::new(tree), field.to_owned());
        tree = node(Expr::Select(SelectExpr { operand, field, test: false }));
    }
    None
}
