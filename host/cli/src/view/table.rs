//! Rows in aligned columns.

use console::{Alignment, measure_text_width, pad_str};

use super::{Line, Tone};

/// The rows under their heading, or nothing if there is no row. The cells must be clean.
/// If they need more than `columns`, each row becomes a block of lines. A column with no
/// text, not even in its heading, takes no room.
pub fn lines<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    columns: Option<usize>,
) -> Vec<Line> {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |(position, row): (usize, &[String; N])| {
        let cells = row
            .iter()
            .zip(widths)
            .filter(|(_, width)| *width > 0)
            .map(|(cell, to)| pad_str(cell, to, Alignment::Left, None));
        let tone = if position == 0 { Tone::Strong } else { Tone::Plain };
        Line::new(tone, cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    let lines: Vec<_> = rows.iter().enumerate().map(line).collect();
    let fits = |line: &Line| columns.is_none_or(|most| measure_text_width(&line.text) <= most);
    if rows.len() > 1 && lines.iter().all(fits) {
        return lines;
    }
    let cell = |(position, (label, cell)): (usize, (&str, &String))| match position {
        0 => Some(Line::new(Tone::Strong, cell)),
        _ if cell.is_empty() => None,
        _ => Some(Line::new(Tone::Plain, format!("  {}: {cell}", label.to_lowercase()))),
    };
    rows[1..]
        .iter()
        .flat_map(|row| heading.into_iter().zip(row).enumerate().filter_map(cell))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn rows_that_do_not_fit_become_blocks() {
        let texts = |columns| -> Vec<_> {
            let rows = [["api", "ready", ""].map(String::from)];
            let lines = super::lines(["NAME", "STATUS", "ID"], rows, columns);
            lines.into_iter().map(|line| line.text).collect()
        };
        assert_eq!(texts(Some(16)), ["NAME  STATUS  ID", "api   ready"]);
        assert_eq!(texts(Some(15)), ["api", "  status: ready"]);
    }
}
