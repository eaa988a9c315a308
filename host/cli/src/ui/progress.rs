//! Showing work as it happens: live lines on a terminal, plain ones in a pipe.

use std::thread;
use std::time::{Duration, Instant};

use isoform_model::provider::Report;
use isoform_project::words::wording;
use isoform_project::{Busy, Diagnostic, Frontend, Operation, Task, TaskKind};
use serde_json::{Value as Json, json};

use super::activity::{Activity, Id};
use super::{Shared, Stream, Ui};
use crate::view::{Line, Tone, duration, name};

const TICK: Duration = Duration::from_millis(100);

/// Well under the ten seconds that are promised, for the sake of a busy machine.
const LONGEST_SILENCE: Duration = Duration::from_secs(7);

/// In a pipe, a step tells of its progress no more often than this.
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);

/// Shown as going on until it is dropped.
struct Running(Ui, Id);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.lock().activities.running.remove(&self.1);
    }
}

impl Ui {
    /// A thread of its own keeps ticking however busy the runtime is.
    pub fn start_ticking(&self) {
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
            let rows = rows.saturating_sub(2).max(1);
            return screen.draw(&activities.live_lines(now, rows, columns));
        }
        for activity in activities.running.values_mut() {
            if activity.unreported && now - activity.last_reported >= PROGRESS_INTERVAL {
                (activity.unreported, activity.last_reported) = (false, now);
                screen.progress_line(Tone::Faint, format!("  {}", activity.describe(now)));
            }
        }
        if screen.last_write.elapsed() >= LONGEST_SILENCE
            && let Some(message) = activities.reminder(now)
        {
            if self.json {
                screen.event("waiting", &json!({"message": message}));
            } else {
                screen.progress_line(Tone::Faint, format!("  {message}"));
            }
        }
    }

    pub(super) fn busy(&self, id: fn(u64) -> Id, label: &str) -> Busy {
        let activity = Activity::new(self.cleaner.line(label), Instant::now());
        let activities = &mut self.lock().activities;
        activities.counter += 1;
        let id = id(activities.counter);
        activities.running.insert(id, activity);
        Box::new(Running(self.clone(), id))
    }

    fn subject(&self, task: &Task) -> String {
        let deletes = matches!(task.kind, TaskKind::Step(Operation::Delete, _));
        let old = deletes && self.lock().staying.contains(&task.address);
        format!("{}{}", if old { "the old objects of " } else { "" }, name(&task.address))
    }

    pub(super) fn started(&self, task: &Task) {
        let label = match &task.kind {
            TaskKind::Preparing(words) => self.cleaner.line(words),
            TaskKind::Step(op, _) => format!("{} {}", wording(*op).doing, self.subject(task)),
        };
        let Shared { screen, activities, .. } = &mut *self.lock();
        match step_fields(task) {
            Some(fields) if self.json => screen.event("started", &fields),
            Some(_) if screen.live_size().is_none() => {
                screen.progress_line(Tone::Faint, format!("  {label}"));
            }
            _ => {}
        }
        activities.running.insert(id_of(task), Activity::new(label, Instant::now()));
    }

    pub(super) fn reported(&self, task: &Task, report: &Report) {
        let (level, text) = match report {
            Report::Progress(text) => return self.progressed(task, text),
            Report::Trace(_) if !self.trace => return,
            Report::Trace(text) => ("trace", text),
            Report::Info(text) => ("info", text),
            Report::Warning(text) => {
                return self.diagnostics(&[Diagnostic::warning(text).about(&task.address)]);
            }
        };
        let address = Some(&task.address).filter(|address| !address.as_str().is_empty());
        if self.json {
            let message = self.cleaner.scrub(text);
            let fields = json!({"address": address, "level": level, "message": message});
            return self.event("log", &fields);
        }
        let (stream, tone, lead) = match report {
            Report::Trace(_) => (Stream::Err, Tone::Faint, "trace: "),
            _ => (self.lock().screen.progress, Tone::Plain, "  "),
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
            Some(mut fields) if self.json => {
                fields["message"] = self.cleaner.scrub(text).into();
                screen.event("progress", &fields);
            }
            fields => activity.unreported = fields.is_some(),
        }
    }

    pub(super) fn finished(&self, task: &Task, succeeded: bool) {
        let address = self.subject(task);
        let Shared { screen, activities, .. } = &mut *self.lock();
        let activity = activities.running.remove(&id_of(task));
        let (Some(activity), TaskKind::Step(operation, _)) = (activity, &task.kind) else { return };
        let elapsed = activity.started.elapsed();
        if let Some(mut fields) = step_fields(task).filter(|_| self.json) {
            fields["succeeded"] = succeeded.into();
            fields["elapsedMs"] = json!(elapsed.as_millis());
            return screen.event("finished", &fields);
        }
        let (words, elapsed) = (wording(*operation), duration(elapsed));
        let (tone, outcome) = match succeeded {
            true => (Tone::of(*operation), format!("{} {}", words.sign, words.done)),
            false => (Tone::Removed, format!("! failed to {}", words.verb)),
        };
        screen.progress_line(tone, format!("{outcome} {address} ({elapsed})"));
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
