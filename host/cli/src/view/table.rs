//! Rows in aligned columns.

use console::{Alignment, measure_text_width, pad_str};

use super::{Line, Tone};

/// The rows under their heading, or nothing if there is no row. The cells must be clean.
pub fn lines<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Vec<Line> {
    let rows: Vec<_> = [heading.map(String::from)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| measure_text_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| width(column).unwrap_or(0));
    let line = |(position, row): (usize, &[String; N])| {
        let cells =
            row.iter().zip(widths).map(|(cell, to)| pad_str(cell, to, Alignment::Left, None));
        let tone = if position == 0 { Tone::Strong } else { Tone::Plain };
        Line::new(tone, cells.collect::<Vec<_>>().join("  ").trim_end())
    };
    if rows.len() == 1 { Vec::new() } else { rows.iter().enumerate().map(line).collect() }
}
