//! Rows in aligned columns.

use console::{Alignment, measure_text_width, pad_str};

use super::{Line, Tone, wrap};

/// How wide results are where nothing says otherwise, as in the log of a job.
pub const WIDTH: usize = 80;

/// A column of at most this width, such as a status, gets its room before the wider ones.
const NARROW: usize = 10;

const GAP: &str = "  ";

/// The rows under their heading, or nothing if there is no row. The cells must be clean.
///
/// No cell is cut short. One that does not fit in `columns` goes on a line below its row, behind
/// its heading. A column with no text, not even in its heading, takes no room.
pub fn lines<const N: usize>(
    heading: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
    columns: Option<usize>,
) -> Vec<Line> {
    let rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let widths = widths(heading, &rows, columns.unwrap_or(WIDTH));
    let fits = |at: usize, cell: &str| measure_text_width(cell) <= widths[at];
    let aligned = |tone, cells: [&str; N]| {
        let cells =
            cells.into_iter().enumerate().filter(|(at, _)| widths[*at] > 0).map(|(at, cell)| {
                pad_str(if fits(at, cell) { cell } else { "" }, widths[at], Alignment::Left, None)
            });
        Line::new(tone, cells.collect::<Vec<_>>().join(GAP).trim_end())
    };
    let mut lines = vec![aligned(Tone::Strong, heading)];
    for row in &rows {
        // The first cell says what the row is about, so it goes above.
        lines.extend((!fits(0, &row[0])).then(|| Line::new(Tone::Plain, &row[0])));
        let own = aligned(Tone::Plain, row.each_ref().map(String::as_str));
        lines.extend((!own.text.is_empty()).then_some(own));
        for at in (1..N).filter(|at| !fits(*at, &row[*at])) {
            let below = format!("  {}: {}", heading[at].to_lowercase(), row[at]);
            lines.extend(fitted(&[Line::new(Tone::Faint, below)], columns));
        }
    }
    lines
}

/// Lines that are no rows, broken to the same width.
pub fn fitted(lines: &[Line], columns: Option<usize>) -> Vec<Line> {
    wrap::lines(lines, columns.unwrap_or(WIDTH))
}

/// The width of each column, which is 0 if none of its cells fit.
fn widths<const N: usize>(heading: [&str; N], rows: &[[String; N]], room: usize) -> [usize; N] {
    let widest = |at: usize, most: usize| {
        let cells = rows.iter().map(|row| measure_text_width(&row[at]));
        cells.filter(|width| *width <= most).max().unwrap_or(0)
    };
    let space = |widths: &[usize]| -> usize {
        widths.iter().filter(|width| **width > 0).map(|width| width + GAP.len()).sum()
    };
    let mut widths: [usize; N] =
        std::array::from_fn(|at| widest(at, usize::MAX).max(heading[at].len()));
    let room = room + GAP.len();
    for at in 0..N {
        if space(&widths) <= room {
            break;
        }
        let narrow: Vec<_> = widths[at + 1..].iter().copied().filter(|it| *it <= NARROW).collect();
        let reserved = if widths[at] <= NARROW { 0 } else { space(&narrow) };
        let left = room.saturating_sub(space(&widths[..at]) + reserved + GAP.len());
        // One long cell must not push the next column out of every row.
        let most = if space(&widths[at + 1..]) == 0 { left } else { left.min(room / 2) };
        widths[at] = match widest(at, most) {
            width if at > 0 && (width == 0 || heading[at].len() > left) => 0,
            width => width.max(heading[at].len()),
        };
    }
    widths
}

#[cfg(test)]
mod tests {
    use insta::assert_snapshot;

    use super::*;
    use crate::view::paint;

    fn table(columns: Option<usize>) -> String {
        let rows = [
            ["api", "kubernetes:apps/v1/Deployment", "ready", "Deployment.apps/shop/api"],
            ["settings", "kubernetes:v1/ConfigMap", "unready", "ConfigMap/shop/settings-46c727fe"],
            ["reader", "kubernetes:rbac.authorization.k8s.io/v1/RoleBinding", "ready", "reader"],
            ["regions[europe-west]/storefront/pages[日本語]", "local:File", "ready", "ja.html"],
        ];
        let rows = rows.map(|row| row.map(String::from));
        paint(&lines(["ADDRESS", "TYPE", "STATUS", "ID"], rows, columns), false)
    }

    #[test]
    fn a_cell_that_does_not_fit_gets_a_line_of_its_own() {
        assert_snapshot!(table(None), @r"
        ADDRESS   TYPE                           STATUS   ID
        api       kubernetes:apps/v1/Deployment  ready    Deployment.apps/shop/api
        settings  kubernetes:v1/ConfigMap        unready
          id: ConfigMap/shop/settings-46c727fe
        reader                                   ready    reader
          type: kubernetes:rbac.authorization.k8s.io/v1/RoleBinding
        regions[europe-west]/storefront/pages[日本語]
                  local:File                     ready    ja.html
        ");
    }

    #[test]
    fn at_any_width_each_cell_is_whole_and_only_a_long_word_sticks_out() {
        let whole = table(Some(200));
        assert_eq!(whole.lines().count(), 5);
        for columns in 20..200 {
            let narrow = table(Some(columns));
            assert!(whole.split_whitespace().skip(4).all(|cell| narrow.contains(cell)), "{narrow}");
            for line in narrow.lines().filter(|line| measure_text_width(line) > columns) {
                assert_eq!(line.split_whitespace().filter(|it| !it.ends_with(':')).count(), 1);
            }
        }
    }
}
