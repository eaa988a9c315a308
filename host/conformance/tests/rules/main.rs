//! Each rule passes a sound provider and catches a faulty one.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a panic is how a test fails")]

mod notes;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use isoform_conformance::{Examples, Finding, Rule, Suite, Verdict};
use isoform_model::Scrubber;
use tokio_util::sync::CancellationToken;

use crate::notes::{Fault, Notes};

const EXAMPLES: &str = "
resources:
  - type: Note
    inputs: {title: 'note-${run}', body: first, password: '${env.PASSWORD}'}
    update: {body: second}
    replace: {title: 'other-${run}'}
lookups:
  - {type: Echo, inputs: {a: [1], b: 2}, outputs: {a: [1]}}
";

struct Run {
    verdicts: BTreeMap<Rule, Verdict>,
    errors: String,
    /// How many notes are left.
    left: usize,
}

async fn run(fault: Option<Fault>, examples: &str, interrupt_after: Option<Rule>) -> Run {
    let (notes, verdicts) = (Notes::new(fault), Mutex::new(BTreeMap::new()));
    let interrupt = CancellationToken::new();
    let observer = |finding: Finding| {
        if interrupt_after == Some(finding.rule) {
            interrupt.cancel();
        }
        verdicts.lock().unwrap().insert(finding.rule, finding.verdict);
    };
    let suite = Suite {
        provider: Arc::new(notes.clone()),
        cluster: None,
        scrubber: Scrubber::default(),
        interrupt: interrupt.clone(),
        report: Arc::new(drop),
        observer: &observer,
    };
    let variables = [("PASSWORD".into(), "correct horse".into())].into();
    let errors = match Examples::parse("examples.yaml", examples, &variables) {
        Ok(examples) => suite.run(&examples).await.err().unwrap_or_default(),
        Err(error) => vec![error],
    };
    let errors = errors.iter().map(|error| format!("{error}\n")).collect();
    let verdicts = verdicts.lock().unwrap().clone();
    Run { verdicts, errors, left: notes.count() }
}

#[tokio::test]
async fn a_sound_provider_passes_every_rule_and_nothing_is_left() {
    let run = run(None, EXAMPLES, None).await;
    assert_eq!(run.verdicts, Rule::ALL.map(|rule| (rule, Verdict::Passed)).into());
    assert_eq!((run.errors.as_str(), run.left), ("", 0));
}

#[tokio::test]
async fn each_rule_is_the_first_to_catch_its_faults() {
    use Fault::*;
    let cases = [
        (RenamesInEachRun, Rule::Check, "in the next run, `slug` is"),
        (BreaksItsPromise, Rule::Create, "not \"another\""),
        (LosesTheReplyToCreate, Rule::Create, "the connection was reset"),
        (NeverGetsReady, Rule::Create, "did not end in time: the ink is wet"),
        (FindsNothing, Rule::Find, "it says absent"),
        (FindsByTitle, Rule::Find, "for another token and owner"),
        (ReadsAnotherId, Rule::Read, "/` for `"),
        (ReadsInCapitals, Rule::EmptyDiff, "`body` is \"FIRST\", not \"first\""),
        (RefusesUnknowns, Rule::Unknowns, "with `body` unknown"),
        (GuessesUnknowns, Rule::Unknowns, "`check` made it \"guess\""),
        (TakesUnknownForSame, Rule::Unknowns, "`diff` says same"),
        (NeedsTheNetwork, Rule::Unknowns, "offline, `check` failed"),
        (ImportsOnlyItsOwn, Rule::Import, "is missing"),
        (UpdatesNothing, Rule::Update, "`body` is \"first\", not \"second\""),
        (MovesAStableOutput, Rule::Update, "the stable `born` went from 0 to 1"),
        (CannotRepeatAnUpdate, Rule::Update, "when repeated"),
        (ReadsTheState, Rule::Drift, "`body` has changed on the target"),
        (NeverReplaces, Rule::Replace, "says update, not replace"),
        (DeletesTheSuccessor, Rule::Replace, "is missing"),
        (DeletesNothing, Rule::Delete, "`read` still finds"),
        (CannotDeleteTwice, Rule::Delete, "the second time, `delete` failed: 404"),
        (LogsThePassword, Rule::Secrets, "log holds a secret"),
        (EncodesThePassword, Rule::Secrets, "`key` in the outputs is an encoded secret"),
        (NamesByThePassword, Rule::Secrets, "the id holds a secret"),
        (LooksUpWrongly, Rule::Lookup, "`a[0]` is null, not 1"),
    ];
    assert_eq!(cases.iter().map(|case| case.1).collect::<BTreeSet<_>>(), Rule::ALL.into());
    for (fault, rule, words) in cases {
        let run = run(Some(fault), EXAMPLES, None).await;
        let first = run.verdicts.iter().find(|(_, verdict)| matches!(verdict, Verdict::Failed(_)));
        let Some((caught_by, Verdict::Failed(why))) = first else { panic!("{fault:?} passed") };
        assert!(*caught_by == rule && why.contains(words), "{fault:?}: {caught_by}: {why}");
        // These two keep the suite from learning the right id, or from deleting it.
        assert!(run.left == 0 || matches!(fault, DeletesNothing | ReadsAnotherId), "{fault:?}");
    }
}

#[tokio::test]
async fn what_cannot_be_deleted_is_named() {
    let run = run(Some(Fault::RefusesToDelete), EXAMPLES, None).await;
    assert_eq!((run.errors.matches("may be left behind").count(), run.left), (2, 2));
}

#[tokio::test]
async fn an_interrupt_still_deletes_what_was_made() {
    let run = run(None, EXAMPLES, Some(Rule::Read)).await;
    assert_eq!((run.verdicts.keys().last(), run.left), (Some(&Rule::Read), 0));
}

#[tokio::test]
async fn a_rule_that_was_not_tried_is_skipped_and_not_passed() {
    let examples = "resources: [{type: Note, inputs: {title: a}, skip: {find: it has no search}}]";
    let run = run(Some(Fault::FindsNothing), examples, None).await;
    let skipped = run.verdicts.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Skipped(_)));
    let skipped: Vec<_> = skipped.map(|(rule, _)| rule.to_string()).collect();
    assert_eq!(skipped, ["find", "update", "drift", "replace", "secrets"]);
}

#[tokio::test]
async fn mistakes_in_the_examples_are_not_blamed_on_the_provider() {
    for (from, to, words) in [
        ("type: Note", "type: Noet", "did you mean `Note`?"),
        ("body: first", "bdoy: first", "`inputs` of Note does not fit its schema"),
        ("body: second", "body: first", "`update` of Note changes nothing"),
        ("env.PASSWORD", "env.UNSET", "the variable UNSET is not set"),
        ("update:", "updates:", "unknown field `updates`"),
        ("update: {body: second}", "skip: {delete: no}", "cannot skip the rule `delete`"),
        ("update: {body: second}", "secrets: [pin]", "there is no input `pin`"),
        (EXAMPLES, "config: {}", "lists no `resources`"),
    ] {
        let run = run(None, &EXAMPLES.replace(from, to), None).await;
        assert!(run.errors.contains(words) && run.verdicts.is_empty(), "{to}: {}", run.errors);
    }
}
