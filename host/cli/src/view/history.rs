//! A stack's revisions, and what one of them changed.

use std::collections::HashSet;

use isoform_project::{Action, GitCommit, Revision, RevisionDetails, Touched};
use serde_json::{Value as Json, json};

use super::plan::PlanView;
use super::{Cleaner, Line, Tone, json, name, table};

const HEADING: [&str; 9] =
    ["REV", "TIME (UTC)", "COMMAND", "RESULT", "BY", "COMMIT", "SUMMARY", "MESSAGE", "JOB"];

/// How many resources a cell names.
const MOST_NAMED: usize = 3;

/// A row for each revision. `by_resource` sums a revision up by what it touched.
pub fn table(
    revisions: &[Revision],
    by_resource: bool,
    columns: Option<usize>,
    cleaner: &Cleaner,
) -> Vec<Line> {
    let rows: Vec<_> = revisions.iter().map(|it| row(it, by_resource, cleaner)).collect();
    let title =
        |at: usize| if rows.iter().all(|row| row[at].is_empty()) { "" } else { HEADING[at] };
    let heading = std::array::from_fn(title);
    table::lines(heading, rows, columns)
}

fn row(revision: &Revision, by_resource: bool, cleaner: &Cleaner) -> [String; HEADING.len()] {
    let text = |text: &Option<String>| cleaner.line(text.as_deref().unwrap_or_default());
    let subject = revision.message.as_deref().and_then(|message| message.lines().next());
    let summary = match revision.touched.as_deref().filter(|_| by_resource) {
        Some(touched) => {
            let mut named: Vec<_> = touched.iter().take(MOST_NAMED).map(in_words).collect();
            let more = touched.len() - named.len();
            named.extend((more > 0).then(|| format!("and {more} more")));
            named.join(", ")
        }
        None => name(&revision.summary),
    };
    [
        revision.number.to_string(),
        revision.time.strftime("%Y-%m-%d %H:%M").to_string(),
        command(revision),
        outcome(revision).into(),
        name(&revision.by),
        revision.git.as_ref().map(name).unwrap_or_default(),
        summary,
        text(&subject.map(str::to_owned)),
        text(&revision.job),
    ]
}

fn command(Revision { operation, restored, .. }: &Revision) -> String {
    name(restored.map_or_else(|| operation.clone(), |number| format!("{operation} to {number}")))
}

fn outcome(revision: &Revision) -> &'static str {
    match revision {
        Revision { running: true, .. } => "running",
        Revision { unfinished: true, .. } => "unfinished",
        Revision { succeeded: true, .. } => "succeeded",
        _ => "failed",
    }
}

fn commit(GitCommit { id, dirty, .. }: &GitCommit) -> String {
    name(format!("{id}{}", if *dirty { "-dirty" } else { "" }))
}

/// "api updated (incomplete)"
fn in_words(Touched { address, action, moved_from, failed }: &Touched) -> String {
    let mut words = format!("{} {}", name(address), action.done());
    if let Some(from) = moved_from {
        let also = if *action == Action::Rename { "" } else { " and renamed" };
        words.push_str(&format!("{also} from {}", name(from)));
    }
    words + if *failed { " (incomplete)" } else { "" }
}

/// One revision: who ran what, then its difference, then what only the log knows.
pub fn details(details: &RevisionDetails, full: bool, cleaner: &Cleaner) -> Vec<Line> {
    let RevisionDetails { revision, difference } = details;
    let mut lines = facts(revision, cleaner);
    let mut touched: Vec<_> = revision.touched.iter().flatten().collect();
    match difference {
        Ok(difference) => {
            let (steps, outputs) = (&difference.steps[..], &difference.outputs[..]);
            let body = PlanView { steps, outputs, full, ..PlanView::default() }.body(cleaner);
            if body.is_empty() {
                let same = "It declares the same as the revision before it.";
                lines.extend([Line::new(Tone::Plain, same), Line::blank()]);
            }
            lines.extend(body);
            let shown: HashSet<_> = steps.iter().map(|step| &step.address).collect();
            touched.retain(|it| it.failed || !shown.contains(&it.address));
        }
        Err(pruned) => {
            let text =
                format!("The snapshot of revision {pruned} was pruned, so there is no diff.");
            lines.extend([Line::new(Tone::Note, text), Line::blank()]);
        }
    }
    if touched.is_empty() {
        lines.pop();
    } else {
        lines.push(Line::new(Tone::Strong, "From the log:"));
        lines.extend(touched.into_iter().map(in_words).map(Line::indented));
    }
    lines
}

/// A paragraph of what its entry says.
fn facts(revision: &Revision, cleaner: &Cleaner) -> Vec<Line> {
    let Revision { number, time, by, job, git, message, summary, .. } = revision;
    let result = match summary.as_str() {
        "" => outcome(revision).into(),
        summary => format!("{}: {}", outcome(revision), name(summary)),
    };
    let facts = [
        ("Command", Some(command(revision))),
        ("Result", Some(result)),
        ("Time", Some(format!("{time:.0}"))),
        ("By", Some(name(by))),
        ("Commit", git.as_ref().map(commit)),
        ("Job", job.as_deref().map(|job| cleaner.line(job))),
        ("Message", message.as_deref().map(|message| cleaner.text(message))),
    ];
    let mut lines = vec![Line::new(Tone::Strong, format!("Revision {number}"))];
    for (label, text) in facts {
        let mut label = format!("{label}:");
        for line in text.iter().flat_map(|text| text.lines()) {
            let line = format!("{:8} {line}", std::mem::take(&mut label));
            lines.push(Line::indented(line.trim_end()));
        }
    }
    lines.push(Line::blank());
    lines
}

/// The fields of the event `history`.
pub fn list_fields(revisions: &[Revision], more: bool, cleaner: &Cleaner) -> Json {
    let revisions = revisions.iter().map(|revision| fields(revision, cleaner));
    json!({"revisions": revisions.collect::<Json>(), "more": more})
}

/// The fields of the event `revision`.
pub fn details_fields(details: &RevisionDetails, cleaner: &Cleaner) -> Json {
    let mut fields = fields(&details.revision, cleaner);
    fields["pruned"] = json!(details.difference.as_ref().err());
    fields["diff"] = details.difference.as_ref().map_or(Json::Null, |difference| {
        let steps = difference.steps.iter().map(|step| json::step(step, cleaner));
        json!({"steps": steps.collect::<Json>(), "outputs": json::changes(&difference.outputs, cleaner)})
    });
    fields
}

fn fields(revision: &Revision, cleaner: &Cleaner) -> Json {
    let touched = |Touched { address, action, moved_from, failed }: &Touched| json!({"address": address, "action": action, "movedFrom": moved_from, "failed": failed});
    json!({
        "revision": revision.number,
        "time": revision.time,
        "command": revision.operation,
        "by": revision.by,
        "job": revision.job,
        "commit": revision.git.as_ref().map(|git| &git.id),
        "dirty": revision.git.as_ref().is_some_and(|git| git.dirty),
        "message": revision.message.as_deref().map(|message| cleaner.scrub(message)),
        "outcome": outcome(revision),
        "succeeded": revision.succeeded,
        "summary": revision.summary,
        "resources": revision.resources,
        "changed": revision.changed,
        "restored": revision.restored,
        "snapshot": revision.has_snapshot(),
        "touched": revision.touched.as_ref().map(|all| all.iter().map(touched).collect::<Json>()),
    })
}
