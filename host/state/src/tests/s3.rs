//! Against MinIO.

use futures::future::join_all;
use isoform_test_cluster::minio::{BUCKET, Fault, Minio, Proxy};
use isoform_test_cluster::{tools, unique};

use super::*;

fn machine() -> Option<(Machine, Proxy)> {
    tools::MINIO.require()?;
    let (mut machine, proxy) = (Machine::new(), Minio::shared().unwrap().proxy().unwrap());
    proxy.env().iter().for_each(|(name, value)| machine.set(name, value));
    Some((machine, proxy))
}

async fn stack(machine: &Machine) -> Stack {
    let address = format!("s3://{BUCKET}/{}/a b+é", unique("test"));
    machine.backend(&address).await.unwrap().stack("shop", "feature/login")
}

#[tokio::test]
async fn of_eight_runs_at_once_each_builds_on_the_last() {
    let Some((machine, _proxy)) = machine() else { return };
    let stack = stack(&machine).await;
    let request = LockRequest { timeout: Duration::from_secs(600), ..request() };
    let run = async |_| {
        let (session, state) = stack.begin(&request).await.unwrap();
        session.journal().append(put(&state.records.len().to_string())).await.unwrap();
        finish(session).await;
    };
    join_all((0..8).map(run)).await;
    assert_eq!(stack.read().await.unwrap().records.len(), 8);
    assert_eq!(stack.backend.stacks("shop").await.unwrap(), ["feature/login"]);
    stack.remove(&request, true).await.unwrap();
    assert_eq!(stack.store.keys(None).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn a_write_whose_reply_is_lost_is_recognised_as_ones_own() {
    let Some((machine, proxy)) = machine() else { return };
    let stack = stack(&machine).await;
    proxy.set(Fault::LoseReplies);
    run(&stack, &["a", "b"]).await;
    assert_eq!(names(&stack.read().await.unwrap()), ["a", "b"]);
}

#[tokio::test]
async fn a_store_that_ignores_conditions_is_refused() {
    let Some((machine, proxy)) = machine() else { return };
    let stack = stack(&machine).await;
    proxy.set(Fault::IgnoreConditions);
    assert_says(stack.create().await, "ignores conditional writes");
    assert_says(stack.begin(&request()).await, "ignores conditional writes");
    assert!(!stack.exists().await.unwrap());
}

#[tokio::test]
async fn a_refused_delete_names_the_permission_and_is_not_tried_again() {
    let Some((machine, proxy)) = machine() else { return };
    let stack = stack(&machine).await;
    proxy.set(Fault::RefuseDeletes);
    assert_says(stack.store.delete(["lock/1".to_owned()]).await, "it needs `s3:DeleteObject`");
    assert_eq!(proxy.writes(), 1);
}

#[tokio::test]
async fn a_wrong_bucket_or_password_is_no_empty_state() {
    let Some((mut machine, proxy)) = machine() else { return };
    let elsewhere = machine.backend("s3://elsewhere").await.unwrap().stack("shop", "dev");
    assert_says(elsewhere.read().await, "404 NoSuchBucket");
    machine.set("AWS_SECRET_ACCESS_KEY", "wrong");
    assert_says(stack(&machine).await.read().await, "403 SignatureDoesNotMatch");
    proxy.set(Fault::Down);
    assert_says(stack(&machine).await.read().await, "no answer from 127.0.0.1");
}

/// Opening a backend sends nothing, whatever the settings.
#[tokio::test]
async fn bad_settings_are_refused_at_once() {
    for (changes, phrase) in [
        (&[("AWS_ACCESS_KEY_ID", ""), ("AWS_SECRET_ACCESS_KEY", "")][..], "no credentials"),
        (&[("AWS_SECRET_ACCESS_KEY", "")], "SecretAccessKey"),
        (&[("AWS_ACCESS_KEY_ID", "a\nb")], "control character"),
        (&[("AWS_ENDPOINT_URL", "127.0.0.1:9")], "not a plain http or https URL"),
        (&[("AWS_REGION", "eu west")], "not the name of an S3 region"),
        (&[("AWS_ENDPOINT_URL_STS", "sts example")], "AWS_ENDPOINT_URL_STS is not"),
    ] {
        let Some((mut machine, _proxy)) = machine() else { return };
        changes.iter().for_each(|(name, value)| machine.set(name, value));
        assert_says(machine.backend("s3://state").await, phrase);
    }
}
