//! A bar chart of the medians, as SVG.

use super::measure::Cost;

/// The rows that are drawn, in order. Those that deploy come first, then those that compare.
const SHOWN: [&str; 7] = [
    "`isoform up`",
    "`kubectl apply --server-side`",
    "`helm install`, no wait",
    "`tofu apply`",
    "`isoform preview`",
    "`kubectl diff --server-side`",
    "`tofu plan`",
];
const COLUMNS: [(&str, usize); 3] = [("Wall, s", 1), ("CPU, s", 1), ("Peak memory, MB", 0)];
const LABEL: usize = 200;
const COLUMN: usize = 200;
const LONGEST: f64 = 150.0;
const ROW: usize = 26;

pub fn bars(rows: &[(String, Cost)]) -> String {
    let row = |shown: &&str| rows.iter().find(|(label, _)| label == shown);
    let rows: Vec<_> = SHOWN.iter().filter_map(row).collect();
    let (width, height) = (LABEL + COLUMN * COLUMNS.len(), ROW * (rows.len() + 1) + 16);
    let mut svg = format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' \
         font-family='sans-serif' font-size='13'>\n<rect width='100%' height='100%' fill='white'/>\n"
    );
    let baseline = |row: usize| ROW * (row + 2) - 4;
    for (index, (label, _)) in rows.iter().enumerate() {
        svg += &format!("<text x='8' y='{}'>{}</text>\n", baseline(index), label.replace('`', ""));
    }
    for (column, (title, decimals)) in COLUMNS.into_iter().enumerate() {
        let x = LABEL + COLUMN * column;
        svg += &format!("<text x='{x}' y='22' font-weight='bold'>{title}</text>\n");
        let most = rows.iter().map(|(_, cost)| cost[column]).fold(f64::MIN_POSITIVE, f64::max);
        for (index, (label, cost)) in rows.iter().enumerate() {
            let (y, value) = (baseline(index), cost[column]);
            let length = (value / most * LONGEST).ceil() as usize;
            let colour = if label.contains("isoform") { "#1a7f64" } else { "#9aa4ad" };
            svg += &format!(
                "<rect x='{x}' y='{}' width='{length}' height='16' fill='{colour}'/>\
                 <text x='{}' y='{y}'>{value:.decimals$}</text>\n",
                y - 13,
                x + length + 5,
            );
        }
    }
    svg + "</svg>\n"
}
