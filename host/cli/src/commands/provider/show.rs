//! What the `provider` commands print.

use isoform_conformance::{Finding, Verdict};
use isoform_project::{LoadedProvider, PinChange, Pushed, TestEvent};
use isoform_sources::LOCK_FILE;
use serde_json::json;

use crate::ui::Ui;
use crate::view::{Line, Tone, name, table};

pub fn inspected(ui: &Ui, LoadedProvider { provider, source, code }: LoadedProvider) {
    let described = provider.description();
    let source = source.map_or_else(|| "bundled".to_owned(), |source| source.to_string());
    let (size, digest) = code.unzip();
    let [resources, lookups] = [&described.resources, &described.lookups]
        .map(|types| types.keys().map(String::as_str).collect::<Vec<_>>());
    let grants = described.grants_in_words();

    let title = format!("{} {}", described.name, described.version);
    let mut lines = vec![Line::new(Tone::Strong, name(title))];
    let about = ui.cleaner.line(&described.description);
    lines.extend((!about.is_empty()).then(|| Line::new(Tone::Plain, about)));
    lines.push(Line::blank());
    let facts = [
        ("Source", Some(source.clone())),
        ("Size", size.map(|size| format!("{} KB", size.div_ceil(1000)))),
        ("Digest", digest.as_ref().map(ToString::to_string)),
    ];
    lines.extend(labelled(&facts));
    lines.extend(labelled(&[("Resources", kinds(&resources)), ("Lookups", kinds(&lookups))]));
    lines.extend(grant_lines(&grants));
    let fields = json!({
        "name": described.name, "version": described.version,
        "description": described.description, "source": source, "size": size, "digest": digest,
        "resources": resources, "lookups": lookups, "grants": grants,
    });
    ui.result("provider", &fields, &table::fitted(&lines, ui.columns()));
}

/// A paragraph of the facts that there are.
fn labelled(facts: &[(&str, Option<String>)]) -> Vec<Line> {
    let width = facts.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let line = |(label, value): &(&str, Option<String>)| {
        Some(Line::new(Tone::Plain, format!("{label:width$}  {}", name(value.as_ref()?))))
    };
    let mut lines: Vec<_> = facts.iter().filter_map(line).collect();
    lines.extend((!lines.is_empty()).then(Line::blank));
    lines
}

fn kinds(kinds: &[&str]) -> Option<String> {
    let named = kinds.iter().copied().filter(|kind| *kind != "*");
    let all: Vec<_> = named.chain(kinds.contains(&"*").then_some("* (any other kind)")).collect();
    (!all.is_empty()).then(|| all.join(", "))
}

/// What the user is about to accept.
pub fn consent(ui: &Ui, PinChange { source, old, new }: &PinChange) {
    let (old, grants) = (old.as_ref(), new.accepted.in_words());
    let added = old.map(|old| new.accepted.wider_than(&old.accepted)).unwrap_or_default();
    let dropped = old.map(|old| old.accepted.wider_than(&new.accepted)).unwrap_or_default();
    let title = format!("{} {} from {source}", new.name, new.version);
    let mut lines = vec![Line::new(Tone::Strong, name(title))];
    match old.filter(|old| old.digest != new.digest) {
        Some(old) => lines.extend([
            Line::new(Tone::Removed, name(format!("- {} ({})", old.digest, old.version))),
            Line::new(Tone::Added, name(format!("+ {} ({})", new.digest, new.version))),
        ]),
        None => lines.push(Line::new(Tone::Faint, new.digest.to_string())),
    }
    lines.push(Line::blank());
    lines.extend(grant_lines(&grants));
    if !(added.is_empty() && dropped.is_empty()) {
        lines.push(Line::new(Tone::Strong, "Since it was accepted:"));
        lines.extend(dropped.iter().map(|grant| Line::new(Tone::Removed, format!("- {grant}"))));
        lines.extend(added.iter().map(|grant| Line::new(Tone::Added, format!("+ {grant}"))));
    }
    lines.push(Line::blank());
    let fields = json!({
        "source": source.to_string(), "name": new.name, "version": new.version,
        "digest": new.digest, "grants": grants, "added": added, "dropped": dropped,
        "previousDigest": old.map(|old| &old.digest),
    });
    ui.result("consent", &fields, &lines);
}

pub fn added(ui: &Ui, PinChange { source, old, new }: &PinChange) {
    ui.done(&match old {
        Some(old) if old == new => format!("{LOCK_FILE} has it already."),
        Some(_) => format!("Updated {LOCK_FILE}."),
        None => format!(
            "Added to {LOCK_FILE}. To use it, the stack file needs:\n\n  \
             providers:\n    {}: {{source: {}}}",
            new.name,
            json!(source.to_string())
        ),
    });
}

pub fn pushed(ui: &Ui, Pushed { component, reference, manifest }: &Pushed) {
    let described = component.provider.description();
    let title = format!("Pushed {} {} to {reference}", described.name, described.version);
    let lines = [
        Line::new(Tone::Strong, name(title)),
        Line::new(Tone::Plain, format!("Digest   {}", component.digest)),
        Line::new(Tone::Plain, format!("Manifest {manifest}")),
    ];
    let fields =
        json!({"source": reference.to_string(), "digest": component.digest, "manifest": manifest});
    ui.result("pushed", &fields, &lines);
}

pub fn test(ui: &Ui, event: TestEvent<'_>) {
    match event {
        TestEvent::Starting(provider) => {
            let (own, version) = (&provider.name, &provider.version);
            let grants = provider.grants_in_words();
            let title = Line::new(Tone::Strong, name(format!("Testing {own} {version}")));
            let lines = [vec![title], grant_lines(&grants), vec![Line::blank()]].concat();
            let fields = json!({"name": own, "version": version, "grants": grants});
            ui.result("testing", &fields, &lines);
        }
        TestEvent::Finding(one) => finding(ui, one),
        TestEvent::Finished(verdicts, untested) => totals(ui, verdicts, untested),
    }
}

fn finding(ui: &Ui, Finding { example, rule, verdict }: &Finding) {
    let (word, tone, detail) = match verdict {
        Verdict::Passed => ("passed", Tone::Added, None),
        Verdict::Skipped(why) => ("skipped", Tone::Faint, Some(why)),
        Verdict::Failed(why) => ("failed", Tone::Removed, Some(why)),
    };
    let mut lines = vec![Line::new(tone, format!("{word:8} {}: {rule}", name(example)))];
    match verdict {
        Verdict::Passed => {}
        Verdict::Skipped(why) => lines[0].text += &format!(" ({})", ui.cleaner.line(why)),
        Verdict::Failed(why) => {
            let text = format!("The rule: {}.\nBut {}", rule.statement(), ui.cleaner.text(why));
            let indented = |line| Line::new(Tone::Plain, format!("{:9}{line}", ""));
            lines.extend(text.lines().map(indented));
        }
    }
    let fields = json!({
        "example": example, "rule": rule, "statement": rule.statement(), "verdict": word,
        "message": detail.map(|text| ui.cleaner.scrub(text)),
    });
    ui.result("rule", &fields, &lines);
}

fn totals(ui: &Ui, verdicts: &[Verdict], untested: &[&str]) {
    let passed = verdicts.iter().filter(|verdict| **verdict == Verdict::Passed).count();
    let failed = verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Failed(_))).count();
    let skipped = verdicts.len() - passed - failed;
    let mut lines = vec![Line::blank()];
    if !untested.is_empty() {
        lines.push(Line::new(Tone::Note, name(format!("No example of {}.", untested.join(", ")))));
    }
    let totals = format!("{passed} passed, {failed} failed, {skipped} skipped.");
    lines.push(Line::new(Tone::Strong, totals));
    let fields =
        json!({"passed": passed, "failed": failed, "skipped": skipped, "untested": untested});
    ui.result("conformance", &fields, &lines);
}

/// What a provider may do, under a heading.
fn grant_lines(grants: &[String]) -> Vec<Line> {
    if grants.is_empty() {
        return vec![Line::new(Tone::Strong, "It asks for no grants: it can only compute.")];
    }
    let heading = Line::new(Tone::Strong, "It may:");
    [heading].into_iter().chain(grants.iter().map(Line::indented)).collect()
}
