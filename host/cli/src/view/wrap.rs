//! Breaking lines to the width of a terminal.

use console::measure_text_width;

use super::Line;

/// `text` in lines of at most `width` columns; all but the first are indented by `hang` more than
/// it. What stands in quotes or backticks stays whole, since users copy it.
pub fn wrap(text: &str, width: usize, hang: usize) -> Vec<String> {
    if measure_text_width(text) <= width {
        return vec![text.to_owned()];
    }
    let body = text.trim_start_matches(' ');
    let indent = text.len() - body.len();
    let mut quote = None;
    let words = body.split_inclusive(|c| {
        match quote {
            Some(open) if open == c => quote = None,
            None if matches!(c, '`' | '"') => quote = Some(c),
            _ => {}
        }
        matches!(c, ' ' | '、' | '。' | '，') && quote.is_none()
    });
    let (mut lines, mut line, mut used) = (Vec::new(), " ".repeat(indent), indent);
    for word in words {
        // A sign such as `~` does not get a line of its own.
        if used + measure_text_width(word.trim_end()) > width && used > indent + hang + 2 {
            lines.push(line.trim_end().to_owned());
            (line, used) = (" ".repeat(indent + hang), indent + hang);
        }
        line.push_str(word);
        used += measure_text_width(word);
    }
    lines.push(line);
    lines
}

/// The lines, broken to `width`.
pub fn lines(lines: &[Line], width: usize) -> Vec<Line> {
    let broken = lines.iter().map(|line| (line.tone, wrap(&line.text, width, 4)));
    broken
        .flat_map(|(tone, texts)| texts.into_iter().map(move |text| Line::new(tone, text)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn breaks_between_words_but_never_inside_a_command() {
        let lines = wrap("  why: you may run `isoform up --move` or not", 20, 4);
        assert_eq!(lines, ["  why: you may run", "      `isoform up --move`", "      or not"]);
    }

    #[test]
    fn no_width_loses_text() {
        for width in 0..30 {
            let lines = wrap("~ 日本語 \"a b\"  c `d", width, 2);
            assert_eq!(lines.concat().replace(' ', ""), "~日本語\"ab\"c`d");
        }
    }
}
