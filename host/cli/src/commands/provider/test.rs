//! `isoform provider test`

use std::fs;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use clap::Args;
use isoform_conformance::{Examples, Finding, Suite, Verdict};
use isoform_model::Diagnostic;
use isoform_model::host::{Connection, ConnectionSource, Host};
use isoform_model::provider::Report;
use isoform_sources::Source;
use serde_json::json;

use super::subject::{SourceArg, Subject, grant_lines};
use crate::context::Context;
use crate::failure::{FAILED, Failure, Outcome};
use crate::project::Project;
use crate::ui::Ui;
use crate::view::{Line, Tone, name};

/// Hold a provider to the rules of the provider interface
///
/// Takes each example through its whole life. It creates, changes and deletes real objects on the
/// target that the examples' config names, or on the cluster of your kubeconfig, with all the
/// grants that the provider asks for.
#[derive(Args)]
#[command(after_help = "Examples:
  isoform provider test
  isoform provider test ./acme.wasm --examples staging.yaml")]
pub struct TestArgs {
    #[command(flatten)]
    source: SourceArg,
    /// The config and the inputs to test with
    #[arg(long, value_name = "FILE", default_value = "conformance.yaml")]
    examples: PathBuf,
    /// Run a provider from a registry without being asked
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(context: &Context, args: &TestArgs) -> Outcome {
    let file = args.examples.display().to_string();
    let bytes = fs::read(&args.examples).map_err(|error| {
        Diagnostic::mistake(format!("cannot read {file}: {error}")).with_help(
            "it lists what to test, as in\nresources: [{type: KIND, inputs: {...}, update: {...}}]",
        )
    })?;
    let text = isoform_yaml::decode(&bytes);
    let text = text.map_err(|error| Diagnostic::mistake(format!("{file}: {error}")))?;
    let examples = Examples::parse(&file, &text, &context.variables)?;
    let project = Project::open_for_state(context)?;
    let subject = args.source.load(&project).await?;
    announce(&project, &subject, args.yes).await?;

    let described = subject.provider.description();
    let mut cluster = None;
    if described.uses_cluster() {
        let ambient = Connection { source: ConnectionSource::Ambient, context: None, id: None };
        let connect = async { project.providers.connect(&ambient).await.map_err(Diagnostic::from) };
        let reached = context.wait("connecting to the cluster", connect).await?;
        context.ui.note(&format!("Testing on the cluster {}.", reached.label));
        cluster = Some(reached);
    }
    let (ui, findings) = (context.ui.clone(), Mutex::new(Vec::new()));
    let observer = |finding: Finding| {
        show(&context.ui, &finding);
        findings.lock().unwrap_or_else(PoisonError::into_inner).push(finding.verdict);
    };
    let suite = Suite {
        provider: subject.provider.clone(),
        cluster,
        scrubber: ui.scrubber().clone(),
        interrupt: context.interrupt.clone(),
        report: Arc::new(move |report| match report {
            Report::Warning(line) => ui.diagnostics(&[Diagnostic::warning(line)]),
            Report::Info(line) | Report::Trace(line) => ui.note(&line),
            Report::Progress(_) => {}
        }),
        observer: &observer,
    };
    // Not dropped on an interrupt, since the suite then deletes what it has made.
    let phase = context.ui.phase("testing the provider");
    let ended = suite.run(&examples).await;
    drop(phase);
    let verdicts = findings.lock().unwrap_or_else(PoisonError::into_inner);
    let failed =
        !verdicts.is_empty() && summarise(&context.ui, &verdicts, &examples.untested(described));
    ended?;
    if context.interrupt.is_cancelled() {
        return Err(Diagnostic::error("interrupted before all rules were tried").into());
    }
    if failed { Err(Failure::Shown(FAILED)) } else { Ok(()) }
}

/// Shows the grants that the provider is about to get. A stranger's code needs consent to them.
async fn announce(project: &Project, subject: &Subject, yes: bool) -> Outcome {
    let (context, described) = (&project.context, subject.provider.description());
    let grants = described.grants_in_words();
    let title = format!("Testing {} {}", described.name, described.version);
    let mut lines = vec![Line::new(Tone::Strong, name(title))];
    lines.extend(grant_lines(&grants));
    lines.push(Line::blank());
    let fields = json!({"name": described.name, "version": described.version, "grants": grants});
    context.ui.result("testing", &fields, &lines);
    if let Some(source @ Source::Registry(_)) = &subject.source
        && !yes
        && !project
            .providers
            .sources
            .pin(source)?
            .is_some_and(|pin| described.authority().wider_than(&pin.accepted).is_empty())
    {
        context.ui.require_terminal()?;
        context.confirm("Run this provider?").await?;
    }
    Ok(())
}

fn show(ui: &Ui, Finding { example, rule, verdict }: &Finding) {
    let (word, tone, detail) = match verdict {
        Verdict::Passed => ("passed", Tone::Added, None),
        Verdict::Skipped(why) => ("skipped", Tone::Faint, Some(why)),
        Verdict::Failed(why) => ("failed", Tone::Removed, Some(why)),
    };
    let mut lines = vec![Line::new(tone, format!("{word:8} {}: {rule}", name(example)))];
    match verdict {
        Verdict::Passed => {}
        Verdict::Skipped(why) => lines[0].text += &format!(" ({})", ui.cleaner().line(why)),
        Verdict::Failed(why) => {
            let text = format!("The rule: {}.\nBut {}", rule.statement(), ui.cleaner().text(why));
            lines
                .extend(text.lines().map(|line| Line::new(Tone::Plain, format!("{:9}{line}", ""))));
        }
    }
    let fields = json!({
        "example": example, "rule": rule, "statement": rule.statement(), "verdict": word,
        "message": detail.map(|text| ui.cleaner().scrub(text)),
    });
    ui.result("rule", &fields, &lines);
}

/// Returns whether any rule failed.
fn summarise(ui: &Ui, verdicts: &[Verdict], untested: &[&str]) -> bool {
    let passed = verdicts.iter().filter(|verdict| **verdict == Verdict::Passed).count();
    let failed = verdicts.iter().filter(|verdict| matches!(verdict, Verdict::Failed(_))).count();
    let skipped = verdicts.len() - passed - failed;
    let mut lines = vec![Line::blank()];
    if !untested.is_empty() {
        lines.push(Line::new(Tone::Note, name(format!("No example of {}.", untested.join(", ")))));
    }
    lines.push(Line::new(
        Tone::Strong,
        format!("{passed} passed, {failed} failed, {skipped} skipped."),
    ));
    let fields =
        json!({"passed": passed, "failed": failed, "skipped": skipped, "untested": untested});
    ui.result("conformance", &fields, &lines);
    failed > 0
}
