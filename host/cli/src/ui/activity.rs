//! What is going on, and the words for it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use console::truncate_str;

use crate::view::{Line, Tone, duration};

/// What takes less than this is never seen, so that the screen does not flicker.
const NOTICEABLE: Duration = Duration::from_millis(200);

/// How many activities one line in a pipe names.
const MOST_NAMED: usize = 3;

/// How many rows of a terminal one activity may take.
const MOST_ROWS_EACH: usize = 3;

/// Names an activity. The engine's come first: they say more than the phase around them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    Step(u64),
    Preparing(u64),
    Loading(u64),
    Phase(u64),
}

/// Something that has begun and not ended. Its text is clean.
pub struct Activity {
    /// "creating api"
    pub label: String,
    /// What it is waiting for.
    pub progress: Option<String>,
    /// The progress is newer than the last line about it.
    pub unreported: bool,
    pub started: Instant,
    pub last_reported: Instant,
}

impl Activity {
    pub fn new(label: String, started: Instant) -> Self {
        Self { label, progress: None, unreported: false, started, last_reported: started }
    }

    /// "creating api (12s): 1 of 2 pods ready"
    pub fn describe(&self, now: Instant) -> String {
        let progress = self.progress.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
        format!("{} ({}){progress}", self.label, duration(now - self.started))
    }
}

#[derive(Default)]
pub struct Activities {
    pub running: BTreeMap<Id, Activity>,
    /// Numbers those that the engine does not.
    pub counter: u64,
}

impl Activities {
    /// What is being waited for. A phase counts only while nothing inside it does.
    pub fn awaited(&self, now: Instant) -> Vec<&Activity> {
        let noticed = self.running.iter().filter(|(_, one)| now - one.started >= NOTICEABLE);
        let (phases, tasks): (Vec<_>, Vec<_>) =
            noticed.partition(|(id, _)| matches!(id, Id::Phase(_)));
        let shown =
            if tasks.is_empty() { phases.last().copied().into_iter().collect() } else { tasks };
        shown.into_iter().map(|(_, activity)| activity).collect()
    }

    /// A line for each, which may wrap while there is room, in at most `rows` rows.
    pub fn live_lines(&self, now: Instant, rows: usize, columns: usize) -> Vec<Line> {
        let all = self.awaited(now);
        let shown = if all.len() <= rows { all.len() } else { rows.saturating_sub(1) };
        let each = (rows / all.len().max(1)).clamp(1, MOST_ROWS_EACH);
        let line = |activity: &&Activity| {
            let turn = (now - activity.started).as_millis() / 100 % 4;
            let spinner = ['|', '/', '-', '\\'][turn as usize];
            let text = format!("{spinner} {}", activity.describe(now));
            Line::new(Tone::Note, truncate_str(&text, (each * columns).max(3), "..."))
        };
        let mut lines: Vec<Line> = all[..shown].iter().map(line).collect();
        if shown < all.len() {
            lines.push(Line::new(Tone::Faint, format!("  and {} more", all.len() - shown)));
        }
        lines
    }

    /// One line that ends a silence in a pipe.
    pub fn reminder(&self, now: Instant) -> Option<String> {
        let all = self.awaited(now);
        let mut parts: Vec<_> = all.iter().take(MOST_NAMED).map(|one| one.describe(now)).collect();
        parts.extend(
            (all.len() > MOST_NAMED).then(|| format!("and {} more", all.len() - MOST_NAMED)),
        );
        (!parts.is_empty()).then(|| format!("still {}", parts.join("; ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn running(steps: u64, start: Instant) -> Activities {
        let mut all = Activities::default();
        all.running.insert(Id::Phase(0), Activity::new("applying".into(), start));
        for id in 0..steps {
            all.running.insert(Id::Step(id), Activity::new(format!("creating r{id}"), start));
        }
        all
    }

    #[test]
    fn live_lines_fit_the_screen() {
        let start = Instant::now();
        let lines = running(10_000, start).live_lines(start + Duration::from_secs(12), 3, 80);
        let texts: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
        assert_eq!(texts, ["| creating r0 (12s)", "| creating r1 (12s)", "  and 9998 more"]);
    }

    #[test]
    fn a_reminder_names_the_steps_or_else_the_phase() {
        let start = Instant::now();
        let later = start + Duration::from_secs(65);
        assert_eq!(running(0, start).reminder(later).unwrap(), "still applying (1m05s)");
        let mut all = running(1, start);
        all.running.get_mut(&Id::Step(0)).unwrap().progress = Some("0 of 2 ready".into());
        assert_eq!(all.reminder(later).unwrap(), "still creating r0 (1m05s): 0 of 2 ready");
        assert_eq!(Activities::default().reminder(later), None);
    }
}
