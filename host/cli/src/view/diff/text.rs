//! Where two texts differ. They must hold no secret.

use std::ops::Range;
use std::time::Instant;

use isoform_model::printable;
use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline, group_diff_ops};

use crate::view::{Line, Tone};

/// Of a longer line, only the parts that change are shown.
pub const LONG_LINE: usize = 200;

/// What stays in view around a change.
const CONTEXT_LINES: usize = 2;
const CONTEXT_BYTES: usize = 30;

/// Changes that are less than twice this many words apart are shown as one.
const NEARBY_WORDS: usize = 10;

/// `text`, cut off after so many characters.
pub fn clipped(text: &str, columns: usize) -> String {
    let end = text.char_indices().nth(columns);
    end.map_or_else(|| text.to_owned(), |(end, _)| format!("{}...", &text[..end]))
}

/// A line diff. Past the deadline it is still right, but no longer the shortest.
pub fn lines(old: &str, new: &str, deadline: Instant) -> Vec<Line> {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let mut lines = Vec::new();
    for hunk in hunks(&old, &new, CONTEXT_LINES, deadline) {
        let start = hunk.first().map_or(0, |op| op.new_range().start);
        lines.extend((start > 0).then(|| Line::new(Tone::Faint, format!("@ line {}", start + 1))));
        for (tag, olds, news) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let (olds, news) = (&old[olds], &new[news]);
            let is_long = |line: &&str| line.len() > LONG_LINE;
            if tag == DiffTag::Equal {
                lines.extend(olds.iter().map(|it| signed(' ', &clipped(it, LONG_LINE))));
            } else if olds.len() == news.len() && olds.iter().chain(news).any(is_long) {
                lines.extend(olds.iter().zip(news).flat_map(|(a, b)| excerpts(a, b, deadline)));
            } else {
                lines.extend(olds.iter().map(|line| signed('-', line)));
                lines.extend(news.iter().map(|line| signed('+', line)));
            }
        }
    }
    lines
}

/// The comments that go and those that come.
pub fn comments(old: &[String], new: &[String], deadline: Instant) -> Vec<Line> {
    let [old, new] = [old, new].map(|all| all.iter().map(String::as_str).collect::<Vec<_>>());
    let mut lines = Vec::new();
    for op in hunks(&old, &new, 0, deadline).concat().iter().filter(|op| op.tag() != DiffTag::Equal)
    {
        lines.extend(old[op.old_range()].iter().map(|text| signed('-', &format!("#{text}"))));
        lines.extend(new[op.new_range()].iter().map(|text| signed('+', &format!("#{text}"))));
    }
    lines
}

/// A line that goes (`-`), comes (`+`) or stays.
pub fn signed(sign: char, text: &str) -> Line {
    let tone = match sign {
        '-' => Tone::Removed,
        '+' => Tone::Added,
        _ => Tone::Faint,
    };
    Line::new(tone, format!("{sign} {}", printable(text)))
}

fn hunks(old: &[&str], new: &[&str], context: usize, deadline: Instant) -> Vec<Vec<DiffOp>> {
    let operations = capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(deadline));
    group_diff_ops(operations, context)
}

/// Each place in which two lines differ, with a little of what is around it.
fn excerpts(old: &str, new: &str, deadline: Instant) -> Vec<Line> {
    let [(old_words, old_starts), (new_words, new_starts)] = [old, new].map(words);
    let mut lines = Vec::new();
    for hunk in hunks(&old_words, &new_words, NEARBY_WORDS, deadline) {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { continue };
        let before = old_starts[first.old_range().start]..old_starts[last.old_range().end];
        let after = new_starts[first.new_range().start]..new_starts[last.new_range().end];
        // A word can be long too, as base64 is.
        let (a, b) = (&old.as_bytes()[before.clone()], &new.as_bytes()[after.clone()]);
        let head = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let ends = a[head..].iter().rev().zip(b[head..].iter().rev());
        let tail = ends.take_while(|(a, b)| a == b).count();
        let [before, after] = [before, after].map(|part| part.start + head..part.end - tail);
        if after.start > CONTEXT_BYTES {
            lines.push(Line::new(Tone::Faint, format!("@ byte {}", after.start + 1)));
        }
        lines.extend([signed('-', &around(old, before)), signed('+', &around(new, after))]);
    }
    lines
}

/// The words of a line, and where each starts. The last start is the line's end.
fn words(line: &str) -> (Vec<&str>, Vec<usize>) {
    let words: Vec<_> = line.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let ends = words.iter().scan(0, |end, word| {
        *end += word.len();
        Some(*end)
    });
    let starts = [0].into_iter().chain(ends).collect();
    (words, starts)
}

fn around(line: &str, part: Range<usize>) -> String {
    let start = line.floor_char_boundary(part.start.saturating_sub(CONTEXT_BYTES));
    let end = line.ceil_char_boundary(part.end + CONTEXT_BYTES);
    let dots = |is_cut| if is_cut { "..." } else { "" };
    format!("{}{}{}", dots(start > 0), &line[start..end], dots(end < line.len()))
}
