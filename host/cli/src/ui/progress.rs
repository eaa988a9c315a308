//! Showing work as it happens: live lines on a terminal, plain ones in a pipe.

use std::thread;
use std::time::{Duration, Instant};

use isoform_engine::{Event, Operation, Task, TaskKind};
use isoform_model::Diagnostic;
use isoform_model::provider::Report;
use serde_json::{Value as Json, json};

use super::activity::{Activity, Id};
use super::{Shared, Stream, Ui};
use crate::view::words::{duration, wording};
use crate::view::{Line, Tone, name};

const TICK: Duration = Duration::from_millis(100);

/// Well under the ten seconds that are promised, for the sake of a busy machine.
const LONGEST_SILENCE: Duration = Duration::from_secs(7);

/// In a pipe, a step tells of its progress no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Shown as going on until it is dropped.
#[must_use]
pub struct Busy(Ui, Id);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.lock().activities.running.remove(&self.1);
    }
}

impl Ui {
    /// Names a part of the command, such as "planning", for when nothing inside it has a name.
    pub fn phase(&self, label: &str) -> Busy {
        self.busy(Id::Phase, label)
    }

    /// Names some work that goes on beside the engine's.
    pub fn loading(&self, label: &str) -> Busy {
        self.busy(Id::Loading, label)
    }

    /// Shows one of the engine's events.
    pub fn observe(&self, event: &Event) {
        match event {
            Event::Started(task) => self.started(task),
            Event::Reported(task, report) => self.reported(task, report),
            Event::Finished { task, succeeded } => self.finished(task, *succeeded),
        }
    }

    /// A thread of its own keeps ticking however busy the runtime is.
    pub(super) fn start_ticking(&self) {
        let ui = self.clone();
        thread::spawn(move || {
            loop {
                thread::sleep(TICK);
                ui.tick();
            }
        });
    }

    fn tick(&self) {
        let Shared { screen, activities, .. } = &mut *self.lock();
        let now = Instant::now();
        if let Some((rows, columns)) = screen.live_size() {
            // The last column stays free, since terminals differ on when a full line wraps.
            let (rows, columns) = (rows.saturating_sub(2).max(1), columns.saturating_sub(1).max(3));
            return screen.draw(&activities.live_lines(now, rows, columns), columns);
        }
        for activity in activities.running.values_mut() {
            if activity.untold && now - activity.last_told >= PROGRESS_INTERVAL {
                (activity.untold, activity.last_told) = (false, now);
                let line = Line::new(Tone::Faint, format!("  {}", activity.describe(now)));
                screen.lines(self.settings.progress, &[line]);
            }
        }
        if screen.silence() >= LONGEST_SILENCE
            && let Some(message) = activities.reminder(now)
        {
            if self.is_json() {
                screen.event("waiting", &json!({"message": message}));
            } else {
                screen.lines(
                    self.settings.progress,
                    &[Line::new(Tone::Faint, format!("  {message}"))],
                );
            }
        }
    }

    fn busy(&self, id: fn(u64) -> Id, label: &str) -> Busy {
        let activity = Activity::new(self.cleaner.line(label), Instant::now());
        let activities = &mut self.lock().activities;
        activities.counter += 1;
        let id = id(activities.counter);
        activities.running.insert(id, activity);
        Busy(self.clone(), id)
    }

    fn subject(&self, task: &Task) -> String {
        let deletes = matches!(task.kind, TaskKind::Step(Operation::Delete, _));
        let old = deletes && self.lock().staying.contains(&task.address);
        format!("{}{}", if old { "the old objects of " } else { "" }, name(&task.address))
    }

    fn started(&self, task: &Task) {
        let label = match &task.kind {
            TaskKind::Preparing(words) => self.cleaner.line(words),
            TaskKind::Step(op, _) => format!("{} {}", wording(*op).doing, self.subject(task)),
        };
        let Shared { screen, activities, .. } = &mut *self.lock();
        match step_fields(task) {
            Some(fields) if self.is_json() => screen.event("started", &fields),
            Some(_) if !screen.is_live() => {
                screen
                    .lines(self.settings.progress, &[Line::new(Tone::Faint, format!("  {label}"))]);
            }
            _ => {}
        }
        activities.running.insert(id_of(task), Activity::new(label, Instant::now()));
    }

    fn reported(&self, task: &Task, report: &Report) {
        let (level, text) = match report {
            Report::Progress(text) => return self.progressed(task, text),
            Report::Trace(_) if !self.settings.trace => return,
            Report::Trace(text) => ("trace", text),
            Report::Info(text) => ("info", text),
            Report::Warning(text) => {
                return self.diagnostics(&[Diagnostic::warning(text).about(&task.address)]);
            }
        };
        let address = Some(&task.address).filter(|address| !address.as_str().is_empty());
        if self.is_json() {
            let message = self.cleaner.scrub(text);
            return self
                .event("log", &json!({"address": address, "level": level, "message": message}));
        }
        let (stream, tone, lead) = match report {
            Report::Trace(_) => (Stream::Err, Tone::Faint, "trace: "),
            _ => (self.settings.progress, Tone::Plain, "  "),
        };
        // Each line is marked as the provider's, so that none can pass for Isoform's own.
        let source = address.map(|address| name(address) + " ").unwrap_or_default();
        let line = |line| Line::new(tone, format!("{lead}{source}| {line}"));
        self.lines(stream, &self.cleaner.text(text).lines().map(line).collect::<Vec<_>>());
    }

    fn progressed(&self, task: &Task, text: &str) {
        let progress = Some(self.cleaner.line(text)).filter(|text| !text.is_empty());
        let Shared { screen, activities, .. } = &mut *self.lock();
        let running = activities.running.get_mut(&id_of(task));
        let Some(activity) = running.filter(|activity| activity.progress != progress) else {
            return;
        };
        activity.progress = progress;
        match step_fields(task) {
            Some(mut fields) if self.is_json() => {
                fields["message"] = self.cleaner.scrub(text).into();
                screen.event("progress", &fields);
            }
            fields => activity.untold = fields.is_some(),
        }
    }

    fn finished(&self, task: &Task, succeeded: bool) {
        let address = self.subject(task);
        let Shared { screen, activities, .. } = &mut *self.lock();
        let activity = activities.running.remove(&id_of(task));
        let (Some(activity), TaskKind::Step(operation, _)) = (activity, &task.kind) else { return };
        let elapsed = activity.started.elapsed();
        if let Some(mut fields) = step_fields(task).filter(|_| self.is_json()) {
            fields["succeeded"] = succeeded.into();
            fields["elapsedMs"] = json!(elapsed.as_millis());
            return screen.event("finished", &fields);
        }
        let (words, elapsed) = (wording(*operation), duration(elapsed));
        let line = if succeeded {
            Line::new(words.tone, format!("{} {} {address} ({elapsed})", words.sign, words.done))
        } else {
            Line::new(Tone::Removed, format!("! failed to {} {address} ({elapsed})", words.verb))
        };
        screen.lines(self.settings.progress, &[line]);
    }
}

fn id_of(task: &Task) -> Id {
    match task.kind {
        TaskKind::Preparing(_) => Id::Preparing(task.id),
        TaskKind::Step(..) => Id::Step(task.id),
    }
}

/// What the events of a step have in common; none for any other task.
fn step_fields(task: &Task) -> Option<Json> {
    let TaskKind::Step(operation, resource_type) = &task.kind else { return None };
    Some(json!({
        "task": task.id,
        "address": task.address,
        "type": resource_type.to_string(),
        "operation": wording(*operation).key,
    }))
}
