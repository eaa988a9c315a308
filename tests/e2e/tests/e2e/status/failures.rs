//! Runs that failed, and left little or nothing in the state.

use super::*;

#[test]
fn a_command_that_failed_is_not_healthy_be_it_its_first_run_or_a_later_one() {
    let project = Project::new();
    let command = resource("seed", "local:Command", "create: [test, -e, ok], triggers: one");
    project.declare(&[&command]).up().fails();
    let output = project.isoform("status").fails().says("The last `up` failed");
    output.says("isoform history 1").says("! seed is missing").says("Status: 1 missing.");
    let events = project.isoform("status seed --json").fails().events();
    let failed = json!({"revision": 1, "operation": "up", "notCreated": ["seed"]});
    assert_eq!(events.iter().find(|it| it["event"] == "status").unwrap()["failedRun"], failed);

    project.write("ok", "");
    project.up().succeeds();
    project.isoform("status").succeeds().never_says("failed");
    project.remove("ok");
    project.edit("triggers: one", "triggers: two").up().fails();
    project.isoform("status").fails().says("its last run did not succeed");
}

#[test]
fn an_update_that_was_refused_is_unfinished() {
    let cloud = Cloudflare::start();
    let zone = cloud.add_zone("example.com");
    let properties = format!("zone_id: '{zone}', name: www, type: A, content: 192.0.2.1");
    let project = Project::with(cloud.env());
    project.declare(&[&resource("www", "cloudflare:DnsRecord", &properties)]).up().succeeds();
    // The service allows no two records that are alike.
    let twin = json!({"name": "www.example.com", "type": "A", "content": "192.0.2.2", "ttl": 1});
    cloud.by_hand("POST", &format!("/zones/{zone}/dns_records"), twin);
    project.edit("192.0.2.1", "192.0.2.2").up().fails();
    project.isoform("status").exits(3).says("revision 2 failed to change it");

    project.edit("192.0.2.2", "192.0.2.1").up().succeeds();
    project.isoform("status").succeeds().never_says("failed");
}

#[test]
fn a_job_that_failed_unawaited_is_not_ready_once_its_ttl_has_removed_it() {
    let job = job("name: migrate", "backoffLimit: 0, ttlSecondsAfterFinished: 0,", "wait: false");
    let (ns, project) = deployed(&[&job.replace("db:v1", "db:sim-crash")]);
    eventually("its removal", || !ns.has("jobs", "migrate"));
    status_once_it_says(&project, &["it failed, and its TTL has removed it"]).fails();
    ns.kubectl("delete events --all");
    project.isoform("status").succeeds().says("it was not seen to succeed");
}
