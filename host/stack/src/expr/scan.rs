//! Finds the expressions in a text.

/// A piece of a text.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(String),
    /// What stands between `${` and its `}`.
    Expression(&'a str),
    /// A `${` that nothing closes, and all after it.
    Unclosed(&'a str),
}

/// Splits `text` at its expressions. `$${` is the text `${`.
pub fn split(mut text: &str) -> Vec<Piece<'_>> {
    let plain = |text: &str| (!text.is_empty()).then(|| Piece::Text(text.replace("$${", "${")));
    let opening = |text: &str| {
        text.match_indices("${").map(|(at, _)| at).find(|&at| !text[..at].ends_with('$'))
    };
    let mut pieces = Vec::new();
    while let Some(start) = opening(text) {
        pieces.extend(plain(&text[..start]));
        let after = &text[start + 2..];
        let Some(end) = closing_brace(after) else {
            pieces.push(Piece::Unclosed(&text[start..]));
            return pieces;
        };
        pieces.push(Piece::Expression(&after[..end]));
        text = &after[end + 1..];
    }
    pieces.extend(plain(text));
    pieces
}

/// The offset of the `}` that ends the expression with which `text` starts.
pub fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    code(text).find_map(|(at, byte)| {
        match byte {
            b'{' => depth += 1,
            b'}' if depth == 0 => return Some(at),
            b'}' => depth -= 1,
            _ => {}
        }
        None
    })
}

/// How deeply the brackets of an expression nest.
pub fn depth(text: &str) -> usize {
    let levels = code(text).scan(0_usize, |depth, (_, byte)| {
        match byte {
            b'{' | b'[' | b'(' => *depth += 1,
            b'}' | b']' | b')' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    levels.max().unwrap_or_default()
}

/// The bytes of CEL text that lie outside its strings, with their offsets.
fn code(text: &str) -> impl Iterator<Item = (usize, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    std::iter::from_fn(move || {
        while let quote @ (b'\'' | b'"') = *bytes.get(at)? {
            let raw = matches!(bytes[..at], [.., b'r' | b'R']);
            let triple = [quote; 3];
            let fence = if bytes[at..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
            at += fence.len();
            while !bytes.get(at..)?.starts_with(fence) {
                at += if *bytes.get(at)? == b'\\' && !raw { 2 } else { 1 };
            }
            at += fence.len();
        }
        at += 1;
        Some((at - 1, bytes[at - 1]))
    })
}

#[cfg(test)]
mod tests {
    use super::Piece::{Expression, Text, Unclosed};
    use super::*;

    #[test]
    fn braces_in_strings_and_maps_close_nothing() {
        for inner in ["{'a': {}}", r"'}\'}'", r"r'\' + '}'", r#""""a"}""""#, "'' + '}'"] {
            let text = format!("a${{{inner}}}b");
            assert_eq!(split(&text), [Text("a".into()), Expression(inner), Text("b".into())]);
        }
    }

    #[test]
    fn a_doubled_dollar_escapes_only_a_brace() {
        assert_eq!(split("$$ $${A}"), [Text("$$ ${A}".into())]);
        assert_eq!(split("a ${'}"), [Text("a ".into()), Unclosed("${'}")]);
    }
}
