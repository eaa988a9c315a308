//! Lines as code blocks, within a limit on their size.

use isoform_project::words::plural;

use crate::view::{Line, Priority};

/// Stands for lines that did not fit.
const GAP: &str = "      ...";

/// The tags and fences around a folded paragraph, and the fences of the block that it interrupts.
const FOLD_BYTES: usize = 80;

/// Lines that belong together.
pub struct Paragraph {
    /// HTML to stand in the place of the first line, with the other lines folded under it.
    pub summary: Option<String>,
    pub lines: Vec<Line>,
}

impl Paragraph {
    /// What it costs to show any line but the first.
    fn overhead(&self) -> usize {
        let fence = self.lines.iter().map(|line| backticks(&line.text, 0).len()).max().unwrap_or(0);
        let summary = self.summary.as_ref().filter(|_| self.lines.len() > 1);
        2 * fence + summary.map_or(0, |summary| summary.len() + FOLD_BYTES)
    }
}

/// The paragraphs in `room` bytes, and then how many lines did not fit. Neighbours that have
/// nothing to fold share a block.
pub fn blocks(language: &str, paragraphs: &[Paragraph], room: usize) -> String {
    let shown = fitting(paragraphs, room);
    let (mut page, mut open) = (String::new(), Vec::new());
    for (Paragraph { summary, lines }, shown) in paragraphs.iter().zip(&shown) {
        let Some(summary) = summary.as_ref().filter(|_| shown[1..].contains(&true)) else {
            add(&mut open, lines, shown);
            continue;
        };
        let mut folded = Vec::new();
        add(&mut folded, &lines[1..], &shown[1..]);
        page += &code(language, &std::mem::take(&mut open));
        let folded = code(language, &folded);
        page += &format!("\n<details><summary>{summary}</summary>\n{folded}\n</details>\n");
    }
    page += &code(language, &open);
    let lines = paragraphs.iter().flat_map(|it| &it.lines).zip(shown.iter().flatten());
    let hidden = lines.filter(|(line, shown)| !**shown && !line.text.is_empty()).count();
    if hidden > 0 {
        let more = plural(hidden, "more line");
        page += &format!("\n{more} did not fit; `isoform preview` shows all.\n");
    }
    page
}

/// For each line, whether it is shown: all that are essential, whatever their size; then headings,
/// and then details, each from the top for as long as they fit.
fn fitting(paragraphs: &[Paragraph], mut room: usize) -> Vec<Vec<bool>> {
    let size = |line: &Line| line.text.len() + 1;
    let mut overheads: Vec<_> = paragraphs.iter().map(Paragraph::overhead).collect();
    let sizes = paragraphs.iter().flat_map(|it| &it.lines).map(size);
    let all_fit = sizes.chain(overheads.iter().copied()).sum::<usize>() <= room;
    let mut shown: Vec<_> = paragraphs.iter().map(|it| vec![all_fit; it.lines.len()]).collect();
    if all_fit {
        return shown;
    }
    for priority in [Priority::Essential, Priority::Heading, Priority::Detail] {
        for (own, Paragraph { lines, .. }) in paragraphs.iter().enumerate() {
            for (at, line) in lines.iter().enumerate().filter(|(_, it)| it.priority == priority) {
                // Each heading may be followed by a gap.
                let gap = if priority == Priority::Detail { 0 } else { GAP.len() + 1 };
                let overhead = if at > 0 { std::mem::take(&mut overheads[own]) } else { 0 };
                let cost = size(line) + gap + overhead;
                if cost > room && priority != Priority::Essential {
                    return shown;
                }
                (shown[own][at], room) = (true, room.saturating_sub(cost));
            }
        }
    }
    shown
}

fn add<'a>(texts: &mut Vec<&'a str>, lines: &'a [Line], shown: &[bool]) {
    for (line, shown) in lines.iter().zip(shown) {
        match shown {
            true if line.text.is_empty() && texts.last().is_none_or(|last| last.is_empty()) => {}
            true => texts.push(&line.text),
            false if line.text.is_empty() || texts.last() == Some(&GAP) => {}
            false => texts.push(GAP),
        }
    }
}

fn code(language: &str, texts: &[&str]) -> String {
    let text = texts.join("\n");
    let fence = backticks(&text, 3);
    match text.trim_end() {
        "" => String::new(),
        text => format!("\n{fence}{language}\n{text}\n{fence}\n"),
    }
}

/// A run of backticks that nothing in `text` can close.
pub fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}
