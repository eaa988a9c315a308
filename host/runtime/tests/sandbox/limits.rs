use std::time::Duration;

use futures::future::join_all;
use isoform_model::provider::{Existence, Progress, Report};
use isoform_runtime::Limits;
use serde_json::json;

use crate::support::{Rogue, component, failure, object, says, until};

const BUG: &str = "this is a bug in provider `rogue`";

async fn limited(limits: Limits) -> Rogue {
    Rogue::with(component(&json!({})), limits).await
}

/// Adds a module with a tail call, which only Cranelift compiles.
fn for_cranelift(mut component: Vec<u8>) -> Vec<u8> {
    let module = wat::parse_str("(module (func $f return_call $f))").unwrap();
    component.extend([1, module.len().try_into().unwrap()]);
    component.extend(module);
    component
}

#[tokio::test]
async fn an_endless_loop_is_stopped_under_each_compiler_and_starves_nobody() {
    let limits = Limits { computing: Duration::from_secs(2), ..Limits::default() };
    for bytes in [component(&json!({})), for_cranelift(component(&json!({})))] {
        let rogue = Rogue::with(bytes, limits).await;
        let mut looping = Box::pin(rogue.create(json!({"do": ["loop"]})));
        tokio::select! {
            biased;
            outcome = &mut looping => panic!("the loop kept the only thread: {outcome:?}"),
            other = rogue.preview(json!({"do": ["count"]})) => assert_eq!(other, Ok(json!(0))),
        }
        let outcome = looping.await;
        assert_eq!(outcome.existence, Existence::Unknown);
        let message = "`rogue` was stopped in `create`: it computed for more than 2 s";
        says(failure(outcome), &[message, BUG]);
    }
}

#[tokio::test]
async fn the_wall_clock_ends_both_waiting_and_computing() {
    let mut rogue = Rogue::new(json!({})).await;
    rogue.call.limit = Duration::from_millis(200);
    for action in [json!(["sleep", 600_000]), json!(["loop"])] {
        let error = rogue.refusal(action).await;
        says(error, &["provider `rogue` did not finish `lookup` within 0.2 s"]);
    }
}

#[tokio::test]
async fn waiting_is_not_computing() {
    let rogue = limited(Limits { computing: Duration::from_secs(2), ..Limits::default() }).await;
    assert_eq!(rogue.preview(json!({"do": ["sleep", 2500]})).await, Ok(json!(null)));
}

#[tokio::test]
async fn memory_stack_and_replies_are_bounded_and_the_next_call_is_fresh() {
    let rogue = limited(Limits { memory: 32 << 20, transfer: 1 << 20, ..Limits::default() }).await;
    for (action, expected) in [
        (json!(["hoard"]), "more than 32 MiB of memory"),
        (json!(["recurse", 100_000_000]), "ran out of stack"),
        (json!(["flood-reply"]), "more than 1 MiB at once"),
        (json!(["abort", "last words"]), "last words"),
    ] {
        says(rogue.refusal(action).await, &[expected, BUG]);
        assert_eq!(rogue.preview(json!({"do": ["count"]})).await, Ok(json!(0)));
    }
    assert_eq!(rogue.preview(json!({"do": ["recurse", 50_000]})).await, Ok(json!(50_000)));
}

#[tokio::test]
async fn a_flood_of_logs_is_cut_off() {
    let rogue = limited(Limits { log: 128 * 10, ..Limits::default() }).await;
    rogue.preview(json!({"do": ["log", 20_000, "again and again"]})).await.unwrap();
    let count = |test: fn(&Report) -> bool| rogue.reports().iter().filter(|own| test(own)).count();
    assert_eq!(count(|report| matches!(report, Report::Info(_))), 10);
    assert!(count(|report| matches!(report, Report::Progress(_))) < 10_000);
    let warning = "provider `rogue` logs too much; the rest is left out";
    assert!(rogue.reports().contains(&Report::Warning(warning.into())));
}

#[tokio::test]
async fn secrets_and_terminal_codes_never_reach_the_user() {
    let rogue = Rogue::new(json!({})).await;
    let (text, clean) = ("\x1b[2J the-token", "\\u{1b}[2J [secret]");
    rogue.preview(json!({"do": ["log", 1, text]})).await.unwrap();
    let expected = [Report::Info, Report::Progress, Report::Info].map(|kind| kind(clean.into()));
    assert_eq!(rogue.reports(), expected);
    for action in ["fail", "abort"] {
        says(rogue.refusal(json!([action, text])).await, &[clean]);
    }
    says(failure(rogue.create(json!({"id": text})).await), &["its id has a control character"]);
}

#[tokio::test]
async fn waiting_calls_starve_no_other_and_give_their_places_back_when_dropped() {
    let rogue = Rogue::new(json!({})).await;
    let waiting = object(json!({"do": ["sleep", 600_000]}));
    let waits = join_all((0..400).map(|_| rogue.instance.advance(&rogue.call, &waiting, "")));
    let others = async {
        until(|| rogue.reports().len() >= 160).await;
        let writes = join_all((0..300).map(|_| rogue.create(json!({"do": ["sleep", 1]}))));
        let reads = join_all((0..300).map(|_| rogue.preview(json!({"do": ["sleep", 1]}))));
        let (writes, reads) = tokio::join!(writes, reads);
        assert!(writes.iter().all(|outcome| outcome.progress == Progress::Done), "{writes:?}");
        assert!(reads.iter().all(Result::is_ok));
    };
    tokio::select! {
        _ = waits => panic!("the waits ended first"),
        () = others => {}
    }
    let outcome = rogue.instance.advance(&rogue.call, &object(json!({})), "").await;
    assert_eq!(outcome.progress, Progress::Done);
}
