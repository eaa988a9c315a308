//! Files that are written inside a test.

/// Removes a first empty line and the indentation that all lines share. The result ends with a
/// newline.
pub fn dedent(text: &str) -> String {
    let text = text.strip_prefix('\n').unwrap_or(text).trim_end();
    let lines = || text.lines().filter(|line| !line.trim().is_empty());
    let indent = lines().map(|line| line.len() - line.trim_start_matches(' ').len()).min();
    text.lines().flat_map(|line| [line.get(indent.unwrap_or(0)..).unwrap_or(""), "\n"]).collect()
}

/// These resources as the entries of a `resources` section.
pub(crate) fn entries(resources: &[&str]) -> String {
    let resources: String = resources.iter().map(|resource| dedent(resource)).collect();
    resources.lines().flat_map(|line| ["  ", line, "\n"]).collect()
}
